// Scoring and aligning envelopes, each as a single domain.
#pragma once

#include "domains/domain.h"
#include "domains/passes.h"

namespace hive {

struct Envelope {
  Domain* domain;     // in: its envelope; out: the rest, apart from the final scores
  Sequence target;    // the whole of it
  float* null2_nats;  // of the target's residues, from index 1
  bool null2_known;   // sampling has set them
};

constexpr int envelope_states(bool align) { return align ? 4 : 2; }

// `memory` has room for envelope_states() floats to a cell.
void score_envelopes(const Profile& profile, const Envelope* envelopes, const LaneGroup& group,
                     bool aligned, float* memory, const Kernels& kernels, const StopFlag& stop);

}  // namespace hive
