// Upper bounds on the Viterbi and Forward scores. They spare most targets the exact ones.
#pragma once

#include "kernels/ungapped.h"

namespace {

// One target in each 16 bytes of a vector.
constexpr int kBoundLanes = kWidth / 16;
// Asking whether deletions go on costs a branch that is hard to foresee.
constexpr int kDepthWorthAsking = 12;

// The cells of a node lie beside its transitions, which are repeated for every lane.
struct BoundStep {
  Ints onward, insert, t[kBoundRows];
};
static_assert(sizeof(BoundStep) == kBoundVectors * kWidth);

template <int Value> struct Constant { static constexpr int value = Value; };

// The Viterbi filter's recurrence, in bytes. Saturation at -128 stands for a new begin, so when
// the J state raises that, every cell of the lane is lowered instead. Deletions that enter an
// element (`carry`) join as the next row reads it; only those that cross it whole need a loop.
// A lane whose target has ended takes the next, or else repeats another lane unwatched.
void viterbi_bound(const BoundModel& model, BoundLane* targets, size_t count, void* work,
                   const StopFlag& stop) {
  struct {
    BoundLane* target;
    Sequence left;
    int restart, enough;  // as cells hold them
  } lanes[kBoundLanes] = {};
  const int depth = model.depth;
  const Ints floor = splat_i8(-128), bonus = repeat_16(model.exit_bonus);
  BoundStep* steps = static_cast<BoundStep*>(work);
  Ints to_last = splat_i8(0), across = to_last;
  for (int q = 0; q < depth; ++q) {
    steps[q].onward = steps[q].insert = floor;
    for (int t = 0; t < kBoundRows; ++t)
      steps[q].t[t] = repeat_16(model.transitions + (q * kBoundRows + t) * 16);
    across = adds_i8(to_last = across, steps[q].t[kExtendD]);
  }
  Ints top = floor, carry = floor;
  // Hands the top height of each lane's last row to `byte_of`, and returns a vector of its answers.
  const auto by_lane = [&](auto byte_of) HIVE_INLINE_LAMBDA {
    alignas(64) int8_t bytes[kWidth];
    Ints ends = adds_i8(top, bonus);
    ends = max_i8(ends, shift_each_16<8>(ends, ends));
    ends = max_i8(ends, shift_each_16<4>(ends, ends));
    ends = max_i8(ends, shift_each_16<2>(ends, ends));
    *reinterpret_cast<Ints*>(bytes) = max_i8(ends, shift_each_16<1>(ends, ends));
    for (int l = 0; l < kBoundLanes; ++l)
      __builtin_memset(bytes + 16 * l, byte_of(lanes[l], bytes[16 * l]), 16);
    return *reinterpret_cast<const Ints*>(bytes);
  };
  const auto change_all = [&](auto change) HIVE_INLINE_LAMBDA {
    for (BoundStep* step = steps; step < steps + depth; ++step)
      step->onward = change(step->onward), step->insert = change(step->insert);
    carry = change(carry);
  };
  const auto notable_heights = [&]() HIVE_INLINE_LAMBDA {
    return by_lane([](auto& lane, int) {
      return !lane.target ? 127 : lane.enough > lane.restart ? lane.restart : lane.enough - 1;
    });
  };

  while (!stop.load(std::memory_order_relaxed)) {
    Sequence shortest = {nullptr, INT32_MAX};
    const Ints ended = by_lane([&](auto& lane, int) {
      const bool has_ended = lane.left.length <= 0;
      if (has_ended) lane = {};
      for (; !lane.target && count; ++targets, --count) {
        const int restart = targets->restart < 254 ? targets->restart : 254;
        targets->rows = targets->enough > 0 ? 0 : targets->sequence.length;
        if (targets->enough > 0)
          lane = {targets, targets->sequence, restart - 128, targets->enough - 128};
      }
      if (lane.target && lane.left.length < shortest.length) shortest = lane.left;
      return has_ended ? -1 : 0;
    });
    if (shortest.length == INT32_MAX) return;
    change_all([&](Ints v) { return (v & ~ended) | (floor & ended); });
    for (auto& lane : lanes) lane.left.residues = (lane.target ? lane.left : shortest).residues;
    Ints notable = notable_heights();

    int rows = shortest.length;
    const size_t row_bytes = size_t(depth) * 16;
    for (long i = 0; i < rows && !stop.load(std::memory_order_relaxed); ++i) {
      const Ints last = max_i8(steps[depth - 1].onward, adds_i8(carry, to_last));
      Ints previous = shift_each_16<1>(last, floor), D = floor;
      BoundStep* next = steps;
      top = floor;
      const int8_t* emissions[kBoundLanes];
#pragma GCC unroll 4
      for (int l = 0; l < kBoundLanes; ++l)
        emissions[l] = model.emissions + lanes[l].left.residues[i] * row_bytes;
      const auto take = [&](auto count, bool carries) HIVE_INLINE_LAMBDA {
#pragma GCC unroll 4
        for (int q = 0; q < count.value; ++q) {
          BoundStep& step = next[q];
          const Ints M = adds_i8(previous, gather_16(emissions, q * 16)), I = held(step.insert);
          const Ints extend_D = carries ? held(step.t[kExtendD]) : step.t[kExtendD];
          top = max_i8(top, M);
          previous = carries ? max_i8(carry, step.onward) : step.onward;
          step.onward = max_i8(max_i8(M, I), D);
          step.insert = max_i8(adds_i8(M, step.t[kOpenI]), adds_i8(I, step.t[kExtendI]));
          D = max_i8(adds_i8(M, step.t[kOpenD]), adds_i8(D, extend_D));
          if (carries) carry = adds_i8(carry, extend_D);
        }
        next = held(next + count.value);
#pragma GCC unroll 4
        for (int l = 0; l < kBoundLanes; ++l) emissions[l] = held(emissions[l] + count.value * 16);
      };
      const auto take_the_rest = [&](bool carries) HIVE_INLINE_LAMBDA {
        while (next != steps + (depth & ~3)) take(Constant<4>(), carries);
        if (depth & 2) take(Constant<2>(), carries);
        if (depth & 1) take(Constant<1>(), carries);
      };
      // Few deletions outlast four nodes, and a carry that has reached the floor stays there.
      if (depth >= kDepthWorthAsking) take(Constant<4>(), true);
      if (depth < kDepthWorthAsking || greater_i8(carry, floor)) {
        take_the_rest(true);
      } else {
        take_the_rest(false);
      }
      carry = shift_each_16<1>(D, floor);
      D = shift_each_16<1>(adds_i8(carry, across), floor);
      carry = max_i8(carry, D);
      for (D = adds_i8(D, across); greater_i8(D, floor); D = adds_i8(D, across)) {
        D = shift_each_16<1>(D, floor);
        carry = max_i8(carry, D);
      }
      if (__builtin_expect(!greater_i8(adds_i8(top, bonus), notable), 1)) continue;
      const Ints drop = by_lane([&](auto& lane, int end) {
        const int gain = end > lane.restart ? end - lane.restart : 0;
        if (!lane.target) return -128;
        const int length = lane.target->sequence.length;
        if (end >= lane.enough) lane.target->rows = length - lane.left.length + int(i + 1);
        lane.enough -= gain;
        if (end < 127 && gain <= 128 && lane.enough > -128) return -gain;
        lane.target->rows = length, lane.enough = 127, lane.left.length = rows = int(i + 1);
        return -128;
      });
      notable = notable_heights();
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
