// The filters before Forward, for a run of profiles.
#pragma once

#include <functional>
#include <vector>

#include "filters/bias.h"
#include "filters/ribbon.h"
#include "settings.h"
#include "stages.h"

namespace hive {

// A subject that passed the MSV filter.
struct Candidate : Subject {
  Count passed;  // the last filter that it passed
  NullScore null;
  float nats = 0;  // at most its score in that filter
  bool may_pass_forward = true;
};

// Any number of threads may run it, and they share its tables.
class Cascade {
 public:
  // `residues` is how many it will see in all. The profiles and settings must outlive it.
  Cascade(const Profile* profiles, size_t count, size_t residues, const Settings& settings,
          const Kernels& kernels);
  ~Cascade();

  // Calls `keep` with the index and the candidates of each profile that has any.
  using Keep = std::function<void(size_t, const std::vector<Candidate>&)>;
  void run(const std::vector<Subject>& subjects, StageTimer& timer, const StopFlag& stop,
           const Keep& keep) const;

 private:
  class Filters;

  const Profile* profiles_;
  const size_t count_;
  const Settings& settings_;
  const Kernels& kernels_;
  // Both are empty if the residues are too few to repay keeping tables.
  std::vector<std::unique_ptr<Filters>> filters_;
  std::optional<Ribbons> ribbons_;
};

}  // namespace hive
