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
  for (int code = 0; code < kCodes; ++code, scores += cells, scaled += kCodeBytes) {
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
  static constexpr int kRows = 16 / Depth * Depth;
  Ints cells[Depth];

  // `row` must be a constant once loops are unrolled.
  HIVE_INLINE void add(const Ints* scores, int row, const int8_t* in, int8_t* out,
                       Ints (&signs)[kChains]) {
    scores = held(scores);
    const auto cell = [&](int q) HIVE_INLINE_LAMBDA -> Ints& {
      return cells[(q + Depth * kRows - row - 1) % Depth];
    };
    cell(0) = Carry ? shift_through(cell(0), in - row, out - row) : turn<1>(cell(0));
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

// A shallow strip would spend much of its time turning. This turns by several elements at once,
// and in between its loads move along scores that were turned beforehand.
template <int Depth, int Turn> struct SlidingStrip {
  static constexpr int kRows = Turn * Depth;
  static constexpr bool kFits = kRows <= kCrossingRows && (kRows + Depth) * kWidth <= kCodeBytes;
  Ints cells[Depth];

  // Element e of vector v becomes cell (e - Turn) * Depth + v, round the ring.
  static HIVE_INLINE void spread(int8_t* scaled) {
    for (int code = 0; code < kCodes; ++code, scaled += kCodeBytes) {
      Ints* scores = reinterpret_cast<Ints*>(scaled);
      for (int q = 0; q < Depth; ++q) scores[kRows + q] = scores[q];
      for (int v = kRows - 1; v >= 0; --v) scores[v] = turn<1>(scores[v + Depth]);
    }
  }

  HIVE_INLINE void add(const Ints* scores, int row, const int8_t*, int8_t*,
                       Ints (&signs)[kChains]) {
    scores = held(scores);
#pragma GCC unroll 8
    for (int q = 0; q < Depth; ++q) {
      cells[q] = adds_i8(row ? cells[q] : turn<Turn>(cells[q]), scores[row + q]);
      const int done = row * Depth + q;
      if (Depth > 1 && done % 2 == 0) continue;
      Ints& all = signs[done / 2 % kChains];
      all = and_of(all, cells[q], cells[(q + Depth - 1) % Depth]);
      pin(all, cells[q]);
    }
  }
};

template <class Cells, bool Carry, bool Slides>
__attribute__((noinline)) size_t crossings_at(const int8_t* scores, const RibbonPass& pass) {
  constexpr int kRows = Cells::kRows;
  const int rows = pass.rows;
  const uint16_t* residues = pass.residues;
  const int8_t* in = Carry ? pass.carry_in + rows + kCrossingRows : nullptr;
  int8_t* out = Carry ? pass.carry_out + rows + kCrossingRows : nullptr;
  Crossing* found = pass.crossings;
  Cells strip;
#pragma GCC unroll 16
  for (Ints& cell : strip.cells) cell = splat_i8(-128);
  for (int first = 0; first < rows; first += kRows, residues += kRows) {
    Ints signs[kChains];
    for (Ints& all : signs) all = splat_i8(-1);
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row)
      strip.add(reinterpret_cast<const Ints*>(scores + residues[row]), row, in, out, signs);
    if (Carry) in -= kRows, out -= kRows;
    *found = {non_negative_i8(signs[0] & signs[kChains - 1]), first, kRows, Slides};
    found += found->elements != 0;
  }
  return found - pass.crossings;
}

template <int Depth = kRibbonDepth>
HIVE_INLINE size_t crossings_of(int depth, int8_t* scores, const RibbonPass& pass) {
  if constexpr (Depth > 1) {
    if (depth < Depth) return crossings_of<Depth - 1>(depth, scores, pass);
  }
  if constexpr (2 * Depth >= kRibbonDepth) {
    if (pass.carry_in) return crossings_at<Strip<Depth, true>, true, false>(scores, pass);
  }
  using Shallow = SlidingStrip<Depth, SlidingStrip<Depth, 8>::kFits ? 8 : 4>;
  if constexpr (Shallow::kFits) {
    Shallow::spread(scores);
    return crossings_at<Shallow, false, true>(scores, pass);
  } else {
    return crossings_at<Strip<Depth, false>, false, false>(scores, pass);
  }
}

size_t crossings(const RibbonPiece& piece, const RibbonPass& pass) {
  alignas(64) int8_t scaled[kCodes * kCodeBytes];
  scale_scores(piece, pass.move_cost, scaled);
  return crossings_of(piece.depth, scaled, pass);
}

}  // namespace
