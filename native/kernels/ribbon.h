// Whether any ungapped diagonal crosses a threshold, for several profiles at once.
#pragma once

#include "kernels/ungapped.h"

namespace {

constexpr int kRibbonDepth = kRegisters == 32 ? 16 : 13, kRibbonBytes = kRibbonDepth * kWidth;
// Signs gather in chains of ANDs, whose links take a group of cells each, to hide their latency.
constexpr int kChains = kRegisters == 32 ? 2 : 1, kGroup = 4 - kChains;

// Scales each cell's scores, rounding up, so that its threshold becomes 128.
void scale_scores(const RibbonPiece& piece, int move_cost, int8_t* __restrict scaled) {
  constexpr int kOne = 64;
  const int cells = piece.depth * kWidth;
  int16_t factors[kRibbonBytes];
  for (int c = 0; c < cells; ++c) {
    const int threshold = piece.floors[c] + move_cost;
    const int least = threshold > kLeastThreshold ? threshold : kLeastThreshold;
    const int exact = int(128 * kOne / float(least) + 0.999f);
    // A factor a little too large is the better one if it leaves less to round.
    const int whole = (exact + kOne - 1) & -kOne, half = (exact + kOne / 2 - 1) & -(kOne / 2);
    factors[c] = int16_t(whole * 15 <= exact * 16 ? whole : half * 30 <= exact * 31 ? half : exact);
  }
  const int8_t* scores = piece.scores;
  for (int code = 0; code < kCodes; ++code, scores += cells, scaled += kRibbonBytes) {
    for (int c = 0; c < cells; ++c) {
      int16_t score = int16_t(int16_t(scores[c] * factors[c]) + (kOne - 1)) >> 6;
      score = score < -128 ? int16_t{-128} : score;
      scaled[c] = int8_t(score > 127 ? int16_t{127} : score);
    }
  }
}

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128: saturation gives the floor, and a cell
// that has crossed is one whose sign bit is clear. From row to row the registers trade names, so
// that each vector of cells costs one addition and a share of an AND. Without a carry the last cell
// leads into the first, which spares a register and can only raise a score.
template <int Depth, bool Carry> struct Strip {
  static constexpr int kRows = Depth > 4 ? kCrossingRows / Depth* Depth : Depth == 3 ? 9 : 8;
  Ints cells[Depth];

  HIVE_INLINE Strip() {
#pragma GCC unroll 16
    for (Ints& cell : cells) cell = splat_i8(-128);
  }

  // `row` must be a constant once loops are unrolled.
  HIVE_INLINE void add(const Ints* scores, int row, const int8_t* in, int8_t* out,
                       Ints (&signs)[kChains]) {
    scores = held(scores);
    const auto cell = [&](int q) HIVE_INLINE_LAMBDA -> Ints& {
      return cells[(q + Depth * kRows - row - 1) % Depth];
    };
    cell(0) = Carry ? shift_through(cell(0), in - row, out - row) : turn(cell(0));
#pragma GCC unroll 16
    for (int q = Depth - 1; q >= 0; --q) {
      cell(q) = adds_i8(cell(q), scores[q]);
      if (q % kGroup) continue;
      Ints rest = cell(q), &all = signs[(q / 2 + row) % kChains];
      if (kGroup == 3 && q + 2 < Depth) rest = held(rest & cell(q + 2));
      all = q + 1 < Depth ? and_of(all, rest, cell(q + 1)) : all & rest;
      pin(all, cell(q));
    }
  }
};

// Shallow strips wait on their shifts, so they take several stretches of the residues in turn.
// Those overlap by the longest diagonal.
template <int Depth, bool Carry>
__attribute__((noinline)) size_t crossings_at(const int8_t* scores, const RibbonPass& pass) {
  constexpr int kStreams = Depth <= 2 ? 4 : Depth <= 4 ? 2 : 1, kRows = Strip<Depth, Carry>::kRows;
  constexpr int kOverlap = kStreams > 1 ? Depth * kWidth : 0;
  const int apart = pass.rows > kOverlap ? (pass.rows - kOverlap) / kStreams : 0;
  const int rows = pass.rows - (kStreams - 1) * apart;
  const uint16_t* residues = pass.residues;
  const int8_t* in = Carry ? pass.carry_in + pass.rows + kCrossingRows : nullptr;
  int8_t* out = Carry ? pass.carry_out + pass.rows + kCrossingRows : nullptr;
  Crossing* found = pass.crossings;
  Strip<Depth, Carry> strips[kStreams];
  for (int first = 0; first < rows; first += kRows, residues += kRows) {
    Ints signs[kStreams][kChains];
#pragma GCC unroll 8
    for (int i = 0; i < kStreams * kChains; ++i) signs[i / kChains][i % kChains] = splat_i8(-1);
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (int s = 0; s < kStreams; ++s) {
        const int8_t* of_code = scores + residues[s * ptrdiff_t{apart} + row];
        strips[s].add(reinterpret_cast<const Ints*>(of_code), row, in, out, signs[s]);
      }
    }
    if (Carry) in -= kRows, out -= kRows;
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) {
      *found = {non_negative_i8(signs[s][0] & signs[s][kChains - 1]), first + s * apart, kRows};
      found += found->elements != 0;
    }
  }
  return found - pass.crossings;
}

template <int Depth = kRibbonDepth>
HIVE_INLINE size_t crossings_of(int depth, const int8_t* scores, const RibbonPass& pass) {
  if constexpr (Depth > 1) {
    if (depth < Depth) return crossings_of<Depth - 1>(depth, scores, pass);
  }
  if constexpr (2 * Depth >= kRibbonDepth) {
    if (pass.carry_in) return crossings_at<Depth, true>(scores, pass);
  }
  return crossings_at<Depth, false>(scores, pass);
}

size_t crossings(const RibbonPiece& piece, const RibbonPass& pass) {
  alignas(64) int8_t scaled[kCodes * kRibbonBytes];
  scale_scores(piece, pass.move_cost, scaled);
  return crossings_of(piece.depth, scaled, pass);
}

}  // namespace
