#include "domains/passes.h"

#include "statistics.h"

namespace hive {

size_t matrix_bytes(const FloatModel& model, int rows, int lanes, int states) {
  return size_t(rows + 1) * model.quads * states * lanes * 4 * sizeof(float);
}

std::vector<LaneGroup> group_lanes(const std::vector<int>& lengths, const Kernels& kernels,
                                   const FloatModel& model, int states, size_t most_bytes) {
  std::vector<LaneGroup> groups;
  for (size_t first = 0; first < lengths.size(); first += groups.back().count) {
    int lanes = 1;
    // Doubling the lanes costs up to half as much again, so the added ones must do that much.
    while (lanes < kernels.most_lanes && first + lanes < lengths.size() &&
           2 * lengths[first + lanes] >= lengths[first] &&
           matrix_bytes(model, lengths[first], 2 * lanes, states) <= most_bytes) {
      lanes *= 2;
    }
    groups.push_back({first, int(std::min<size_t>(lanes, lengths.size() - first)), lanes});
  }
  return groups;
}

OwnedPass::OwnedPass(const FloatModel& model, const LaneGroup& group, bool multihit, Keep keep,
                     const StopFlag& stop)
    : Pass{model, multihit, keep, group.lanes, 0, {}, nullptr, nullptr, nullptr, &stop} {
  work = rows_.reserve(size_t(kWorkRows) * model.quads * lanes * 4);
}

Lane& OwnedPass::set_lane(int index, Sequence sequence, int target_length) {
  lane[index].sequence = sequence;
  lane[index].move = move_probability(target_length, multihit);
  rows = std::max(rows, sequence.length);
  return lane[index];
}

float forward_nats(const Lane& lane) {
  float scaled_out = 0;
  for (int i = 1; i <= lane.sequence.length; ++i) {
    const float scale = lane.forward[i].scale;
    if (scale != 1) scaled_out = float(scaled_out + std::log(double(scale)));
  }
  return float(scaled_out + std::log(double(lane.forward[lane.sequence.length].C * lane.move)));
}

}  // namespace hive
