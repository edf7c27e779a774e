// Setting up Forward and Backward passes, and reading their results.
#pragma once

#include <vector>

#include "profile.h"

namespace hive {

// Consecutive items that share a pass.
struct LaneGroup {
  size_t first;
  int count;
  int lanes;
};

// Bytes of a matrix with `states` floats to a cell.
size_t matrix_bytes(const FloatModel& model, int rows, int lanes, int states);

// Groups items, whose lengths must descend. Only a single lane's matrix exceeds `most_bytes`.
std::vector<LaneGroup> group_lanes(const std::vector<int>& lengths, const Kernels& kernels,
                                   const FloatModel& model, int states, size_t most_bytes);

// A pass with its working rows. The caller fills in the lanes.
struct OwnedPass : Pass {
  OwnedPass(const FloatModel& model, const LaneGroup& group, bool multihit, Keep keep,
            const StopFlag& stop);
  // `target_length` is that of the whole target, of which `sequence` may be a part.
  Lane& set_lane(int index, Sequence sequence, int target_length);

 private:
  Buffer<float> rows_;
};

float forward_nats(const Lane& lane);

// One lane's cells in a pass's matrix.
class LaneMatrix {
 public:
  LaneMatrix(const Pass& pass, const float* matrix, int lane)
      : cells_(matrix + lane * 4),
        vector_(pass.lanes * 4),
        deletes_(2 * pass.model.quads * vector_),
        row_(pass.model.quads * vector_ * (pass.keep == Keep::kAllStates ? 3 : 2)) {}

  float M(int i, Stripe k) const { return cells_[i * row_ + 2 * k.q * vector_ + k.r]; }
  float I(int i, Stripe k) const { return cells_[i * row_ + (2 * k.q + 1) * vector_ + k.r]; }
  float D(int i, Stripe k) const { return cells_[i * row_ + deletes_ + k.q * vector_ + k.r]; }
  const float* M_quad(int i, int q) const { return cells_ + i * row_ + 2 * q * vector_; }
  const float* D_quad(int i, int q) const { return cells_ + i * row_ + deletes_ + q * vector_; }

 private:
  const float* cells_;
  ptrdiff_t vector_, deletes_, row_;
};

}  // namespace hive
