// Upper bounds on the Viterbi and Forward scores. They spare most targets the exact ones.
#pragma once

#include "kernels/ungapped.h"

namespace {

// One target in each 16 bytes of a vector.
constexpr int kBoundLanes = kWidth / 16;
// Few deletions outlast kCarrySteps nodes, but asking costs a branch that is hard to foresee.
constexpr int kCarrySteps = 4, kDepthWorthAsking = 14;

// The Viterbi filter's recurrence, in bytes. Saturation at -128 stands for a new begin, so when
// the J state raises that, every cell of the lane is lowered instead. Deletions that enter an
// element (`carry`) join as the next row reads it; only those that cross it whole need a loop.
// A lane whose target has ended takes the next.
void viterbi_bound(const BoundModel& model, BoundLane* targets, size_t count, void* work,
                   const StopFlag& stop) {
  struct Cell {
    Ints onward, insert;
  };
  struct {
    BoundLane* target;
    Sequence left;
    int restart;
  } lanes[kBoundLanes] = {};
  const int depth = model.depth;
  const Ints floor = splat_i8(-128), bonus = repeat_16(model.exit_bonus);
  Cell* row = static_cast<Cell*>(work);
  Ints to_last = splat_i8(0), across = to_last;
  for (int q = 0; q < depth; ++q) {
    row[q] = {floor, floor};
    across =
        adds_i8(to_last = across, repeat_16(model.transitions + (q * kBoundRows + kExtendD) * 16));
  }
  Ints top = floor, carry = floor, last = floor;
  alignas(64) int8_t bytes[kWidth];
  // Hands each lane's top height to `byte_of`, and returns a vector of its answers.
  const auto by_lane = [&](auto byte_of) HIVE_INLINE_LAMBDA {
    *reinterpret_cast<Ints*>(bytes) = adds_i8(top, bonus);
    for (int l = 0; l < kBoundLanes; ++l) {
      int8_t end = -128;
      for (int e = 0; e < 16; ++e) end = bytes[16 * l + e] > end ? bytes[16 * l + e] : end;
      __builtin_memset(bytes + 16 * l, byte_of(lanes[l], end), 16);
    }
    return *reinterpret_cast<const Ints*>(bytes);
  };
  const auto change_all = [&](auto change) HIVE_INLINE_LAMBDA {
    for (int q = 0; q < depth; ++q) row[q] = {change(row[q].onward), change(row[q].insert)};
    top = change(top), carry = change(carry), last = change(last);
  };

  while (!stop.load(std::memory_order_relaxed)) {
    int rows = kUnbounded;
    const Ints ended = by_lane([&](auto& lane, int end) {
      const bool has_ended = lane.left.length <= 0;
      if (has_ended && lane.target) lane.target->height += end + 128;
      if (has_ended) lane = {nullptr, {}, 126};
      if (has_ended && count) {
        const int restart = targets->restart < 254 ? targets->restart : 254;
        lane = {targets, targets->sequence, restart - 128};
        targets->height = 0, ++targets, --count;
      }
      if (lane.target && lane.left.length < rows) rows = lane.left.length;
      return has_ended ? -1 : 0;
    });
    if (rows == kUnbounded) return;
    change_all([&](Ints v) { return (v & ~ended) | (floor & ended); });
    const Ints notable = by_lane([](auto& lane, int) { return lane.restart; });

    for (int i = 0; i < rows && !stop.load(std::memory_order_relaxed); ++i) {
      const int8_t* emissions[kBoundLanes];
#pragma GCC unroll 4
      for (int l = 0; l < kBoundLanes; ++l) {
        const size_t code = lanes[l].target ? lanes[l].left.residues[i] : kGapCode;
        emissions[l] = model.emissions + code * depth * 16;
      }
      Ints previous = shift_each_16(max_i8(last, adds_i8(carry, to_last)), floor);
      Ints D = floor;
      const int8_t* t = model.transitions;
      int q = 0;
      const auto step = [&](bool carries) HIVE_INLINE_LAMBDA {
        const Ints M = adds_i8(previous, gather_16(emissions, size_t(q) * 16));
        const auto after = [&](Ints v, BoundRow r) { return adds_i8(v, repeat_16(t + r * 16)); };
        const Ints I = row[q].insert, extend_D = repeat_16(t + kExtendD * 16);
        top = max_i8(top, M);
        previous = carries ? max_i8(row[q].onward, carry) : row[q].onward;
        last = max_i8(max_i8(M, I), D);
        row[q] = {last, max_i8(after(M, kOpenI), after(I, kExtendI))};
        D = max_i8(after(M, kOpenD), adds_i8(D, extend_D));
        if (carries) carry = adds_i8(carry, extend_D);
        ++q, t += kBoundRows * 16;
      };
      // Extending never gains, so a carry that has reached the floor stays there.
      while (q < depth && q < kCarrySteps) step(true);
      if (depth < kDepthWorthAsking || greater_i8(carry, floor)) {
        while (q < depth) step(true);
      }
      while (q < depth) step(false);
      carry = shift_each_16(D, floor);
      D = shift_each_16(adds_i8(carry, across), floor);
      carry = max_i8(carry, D);
      for (D = adds_i8(D, across); greater_i8(D, floor); D = adds_i8(D, across)) {
        D = shift_each_16(D, floor);
        carry = max_i8(carry, D);
      }
      if (__builtin_expect(!greater_i8(adds_i8(top, bonus), notable), 1)) continue;
      const Ints drop = by_lane([&](auto& lane, int end) {
        const int gain = end > lane.restart ? end - lane.restart : 0;
        if (!lane.target) return -128;
        if (end == 127 || gain > 128 || lane.target->height > 255) {
          lane.target->height = kUnbounded, lane.left.length = rows = i + 1;
          return -128;
        }
        lane.target->height += gain;
        return -gain;
      });
      change_all([&](Ints v) { return adds_i8(v, drop); });
    }
    for (auto& lane : lanes) {
      if (lane.target) lane.left = {lane.left.residues + rows, lane.left.length - rows};
    }
  }
}

inline Floats sum_everywhere(Floats v) {
  v += swap_neighbours(v);
  return sum_of_quads(v + swap_halves(v));
}

// Forward for one target, striped over the whole vector; ForwardBound explains the cells.
struct ForwardSum {
  struct Cell {
    Floats onward, insert;
  };
  Cell* row;
  ForwardLane* lane;
  int done;
  Floats carry, N, C;  // the special states are the same in every element
  float limit;

  HIVE_INLINE void start(ForwardLane* next, int depth) {
    lane = next, done = 0, limit = next->limit;
    carry = C = Floats{}, N = C + 1;
    for (int q = 0; q < depth; ++q) row[q] = {C, C};
  }
  bool ended() const { return done == lane->sequence.length || !(C[0] <= limit); }
  void finish() const { lane->C = done == lane->sequence.length ? C[0] : __builtin_inff(); }
};

// Until one of them ends. Two share the transitions, and hide each other's latency.
template <int Count>
HIVE_INLINE void add_rows(const SumModel& model, ForwardSum* sums, const StopFlag& stop) {
  const int depth = model.depth;
  const Floats* transitions = reinterpret_cast<const Floats*>(model.transitions);
  const Floats *crossing = transitions + depth * kSumRows, exit = crossing[kSumExit];
  for (bool ended = false; !ended; ended |= stop.load(std::memory_order_relaxed)) {
    const Floats* odds[Count];
    ForwardSum::Cell* rows[Count];
    Floats B[Count], entering[Count], carry[Count], D[Count], E[Count];
#pragma GCC unroll 2
    for (int s = 0; s < Count; ++s) {
      const ForwardSum& sum = sums[s];
      const size_t code = sum.lane->sequence.residues[sum.done];
      odds[s] = reinterpret_cast<const Floats*>(model.odds) + code * depth, rows[s] = sum.row;
      B[s] = (sum.N + sum.C) * sum.lane->move, carry[s] = sum.carry, D[s] = E[s] = Floats{};
      entering[s] = shift_floats<1>(
          mul_add(carry[s], crossing[kSumCarry - kSumRows], rows[s][depth - 1].onward));
    }
    const Floats* t = transitions;
    for (int q = 0; q < depth; ++q, t += kSumRows) {
      const Floats from_I = t[kSumFromI], from_D = t[kSumFromD], II = t[kSumII], DD = t[kSumDD];
      const Floats from_carry = t[kSumCarry];
#pragma GCC unroll 2
      for (int s = 0; s < Count; ++s) {
        const Floats M = (entering[s] + B[s]) * odds[s][q], I = rows[s][q].insert;
        entering[s] = mul_add(carry[s], from_carry, rows[s][q].onward);
        rows[s][q] = {mul_add(D[s], from_D, mul_add(I, from_I, M)), mul_add(I, II, M)};
        D[s] = mul_add(D[s], DD, M);
        E[s] += M;
      }
    }
#pragma GCC unroll 2
    for (int s = 0; s < Count; ++s) {
      ForwardSum& sum = sums[s];
      Floats run = mul_add(shift_floats<1>(D[s]), crossing[0], D[s]);
      run = mul_add(shift_floats<2>(run), crossing[1], run);
      if constexpr (kWidth >= 32) run = mul_add(shift_floats<4>(run), crossing[2], run);
      if constexpr (kWidth == 64) run = mul_add(shift_floats<8>(run), crossing[3], run);
      sum.carry = shift_floats<1>(run);
      const float loop = 1 - sum.lane->move;
      sum.C = mul_add(sum.C, Floats{} + loop, sum_everywhere(E[s] * exit));
      sum.N *= loop, sum.limit *= loop, ++sum.done;
      ended |= sum.ended();
    }
  }
}

void forward_bound(const SumModel& model, ForwardLane* lanes, size_t count, void* work,
                   const StopFlag& stop) {
  ForwardSum sums[2];
  int running = 0;
  for (int s = 0; s < 2; ++s) sums[s].row = static_cast<ForwardSum::Cell*>(work) + s * model.depth;
  while (!stop.load(std::memory_order_relaxed)) {
    for (; running < 2 && count; --count) sums[running++].start(lanes++, model.depth);
    if (!running) return;
    running == 2 ? add_rows<2>(model, sums, stop) : add_rows<1>(model, sums, stop);
    for (int s = running - 1; s >= 0; --s) {
      if (!sums[s].ended()) continue;
      sums[s].finish();
      const ForwardSum freed = sums[s];
      sums[s] = sums[--running], sums[running] = freed;
    }
  }
}

}  // namespace
