// The filters between the ungapped sweep and Forward, for one profile.
#pragma once

#include <vector>

#include "filters/bias.h"
#include "settings.h"
#include "stages.h"

namespace hive {

// A target that the sweep reported. `id` is the caller's.
struct Candidate {
  uint32_t id;
  Sequence sequence;
  int best_diagonal;
  Count passed = kTargets;  // out: the last filter that it passed, if any
  float msv_nats = 0;
  NullScore null{0};
};

void run_filters(const Profile& profile, std::vector<Candidate>& candidates,
                 const Settings& settings, const Kernels& kernels, StageTimer& timer,
                 const StopFlag& stop);

}  // namespace hive
