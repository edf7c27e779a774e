// The filters before Forward, for one profile.
#pragma once

#include <vector>

#include "filters/bias.h"
#include "settings.h"
#include "stages.h"

namespace hive {

struct Subject {
  uint32_t id;  // the caller's
  int move_cost;
  Sequence sequence;
};

// A subject that passed the MSV filter.
struct Candidate : Subject {
  Count passed;  // the last filter that it passed
  float msv_nats;
  NullScore null;
};

std::vector<Candidate> run_filters(const Profile& profile, const std::vector<Subject>& subjects,
                                   const Settings& settings, const Kernels& kernels,
                                   StageTimer& timer, const StopFlag& stop);

}  // namespace hive
