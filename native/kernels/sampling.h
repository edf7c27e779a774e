// The loops of domains/sampling.cpp that wide vectors shorten.
#pragma once

namespace {

void draw(uint32_t state, uint32_t* __restrict draws, int16_t* __restrict coarse) {
  constexpr int kApart = 64;
  uint32_t times = 1, plus = 0, states[kApart];
  for (uint32_t& next : states) {
    times *= kRandomMultiplier, plus = plus * kRandomMultiplier + 1;
    next = state * times + plus;
  }
  for (int first = 0; first < kDraws; first += kApart) {
    for (int i = 0; i < kApart; ++i) {
      draws[first + i] = states[i], coarse[first + i] = int16_t(states[i] >> kCoarseShift);
      states[i] = states[i] * times + plus;
    }
  }
}

int count_inside(const int16_t* coarse, const int16_t* lows, const int16_t* highs) {
  using Shorts = int16_t __attribute__((vector_size(kWidth), aligned(2), may_alias));
  const auto at = [](const int16_t* words) { return *reinterpret_cast<const Shorts*>(words); };
  for (int done = 0;; done += kWidth / 2) {
    const auto draws = at(coarse + done);
    const auto inside = (draws > at(lows + done)) & (draws < at(highs + done));
    if (const uint64_t outside = non_negative_i8(Ints(inside)))
      return done + __builtin_ctzll(outside) / 2;
  }
}

void weigh_odds(const float* odds, const float* visits, int nodes, float share, float* sums) {
  constexpr int kEach = kWidth == 16 ? 4 : 8, kVectors = (kAminoAcids + kEach - 1) / kEach;
  using Part = float __attribute__((vector_size(kEach * sizeof(float)), aligned(4), may_alias));
  Part totals[kVectors] = {};
  for (int node = 0; node < nodes; ++node, odds += kNodeOdds) {
    const float usage = visits[node] * share;
#pragma GCC unroll 5
    for (int v = 0; v < kVectors; ++v) totals[v] += reinterpret_cast<const Part*>(odds)[v] * usage;
  }
#pragma GCC unroll 5
  for (int v = 0; v < kVectors; ++v) reinterpret_cast<Part*>(sums)[v] = totals[v];
}

void add_odds(const float* odds, Sequence sequence, float* sums) {
  constexpr int kEach = kWidth / 4;
  int i = 0;
  for (; i + kEach <= sequence.length; i += kEach) {
    Floats sum;
    __builtin_memcpy(&sum, sums + i, sizeof sum);
    sum += look_up(odds, widen(sequence.residues + i));
    __builtin_memcpy(sums + i, &sum, sizeof sum);
  }
  for (; i < sequence.length; ++i) sums[i] += odds[sequence.residues[i]];
}

}  // namespace
