// Whether any ungapped diagonal crosses a threshold, for several profiles at once.
#pragma once

#include "kernels/ungapped.h"

namespace {

constexpr int kRibbonDepth = kRegisters == 32 ? 16 : 12;

// Scales each cell's scores, rounding up, so that its threshold becomes 128.
void scale_scores(const RibbonPiece& piece, int move_cost, int8_t* __restrict scaled) {
  constexpr int kOne = 64;
  const int cells = piece.depth * kWidth;
  int16_t factors[kRibbonDepth * kWidth];
  for (int c = 0; c < cells; ++c) {
    const int threshold = piece.floors[c] + move_cost;
    const int least = threshold > kLeastThreshold ? threshold : kLeastThreshold;
    const int exact = int(128 * kOne / float(least) + 0.999f);
    // A factor a little too large is the better one if it leaves less to round.
    const int whole = (exact + kOne - 1) & -kOne, half = (exact + kOne / 2 - 1) & -(kOne / 2);
    factors[c] = int16_t(whole * 15 <= exact * 16 ? whole : half * 30 <= exact * 31 ? half : exact);
  }
  const int8_t* scores = piece.scores;
  for (int code = 0; code < kCodes; ++code, scores += cells, scaled += cells) {
    for (int c = 0; c < cells; ++c) {
      int16_t score = int16_t(int16_t(scores[c] * factors[c]) + (kOne - 1)) >> 6;
      score = score < -128 ? int16_t{-128} : score;
      scaled[c] = int8_t(score > 127 ? int16_t{127} : score);
    }
  }
}

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128: saturation gives the floor, and a cell
// that has crossed is one whose sign bit is clear. From row to row the registers trade names, so
// that each vector of cells costs one addition and a share of an AND.
template <int Depth, bool Carry> struct Strip {
  static constexpr int kRows = Depth > 4 ? kCrossingRows / Depth* Depth : Depth == 3 ? 9 : 8;
  Ints cells[Depth];

  HIVE_INLINE Strip() {
#pragma GCC unroll 16
    for (Ints& cell : cells) cell = splat_i8(-128);
  }

  // `row` must be a constant once loops are unrolled.
  HIVE_INLINE void add(const Ints* scores, int row, const int8_t* in, int8_t* out,
                       Ints (&signs)[2]) {
    asm volatile("" : "+r"(scores));  // so that each load has a base and a constant
    const auto cell = [&](int q) HIVE_INLINE_LAMBDA -> Ints& {
      return cells[(q + Depth * kRows - row - 1) % Depth];
    };
    cell(0) =
        Carry ? shift_through(cell(0), in - row, out - row) : shift_in<1>(cell(0), splat_i8(-128));
#pragma GCC unroll 16
    for (int q = Depth - 1; q >= 0; --q) {
      cell(q) = adds_i8(cell(q), scores[q]);
      if (q % 2) continue;
      Ints& all = signs[(q / 2 + row) % 2];
      all = q + 1 < Depth ? and_of(all, cell(q), cell(q + 1)) : all & cell(q);
      pin(all, cell(q));
    }
  }
};

// Shallow strips wait on their shifts, so they take several stretches of the residues in turn.
// Those overlap by the longest diagonal.
template <int Depth, bool Carry>
__attribute__((noinline)) size_t crossings_at(const Ints* scores, const RibbonPass& pass) {
  constexpr int kStreams = Depth <= 2 ? 4 : Depth <= 4 ? 2 : 1, kRows = Strip<Depth, Carry>::kRows;
  constexpr int kOverlap = kStreams > 1 ? Depth * kWidth : 0;
  const int apart = pass.rows > kOverlap ? (pass.rows - kOverlap) / kStreams : 0;
  const int rows = pass.rows - (kStreams - 1) * apart;
  const uint8_t* residues = pass.residues;
  const int8_t* in = Carry ? pass.carry_in + pass.rows + kCrossingRows : nullptr;
  int8_t* out = Carry ? pass.carry_out + pass.rows + kCrossingRows : nullptr;
  Crossing* found = pass.crossings;
  Strip<Depth, Carry> strips[kStreams];
  for (int first = 0; first < rows; first += kRows, residues += kRows) {
    Ints signs[kStreams][2];
#pragma GCC unroll 4
    for (auto& pair : signs) pair[0] = pair[1] = splat_i8(-128);
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (int s = 0; s < kStreams; ++s) {
        const Ints* of_code = scores + size_t{residues[s * ptrdiff_t{apart} + row]} * Depth;
        strips[s].add(of_code, row, in, out, signs[s]);
      }
    }
    if (Carry) in -= kRows, out -= kRows;
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) {
      *found = {non_negative_i8(signs[s][0] & signs[s][1]), first + s * apart, kRows};
      found += found->elements != 0;
    }
  }
  return found - pass.crossings;
}

template <int Depth = kRibbonDepth>
HIVE_INLINE size_t crossings_of(int depth, const Ints* scores, const RibbonPass& pass) {
  if constexpr (Depth > 1) {
    if (depth < Depth) return crossings_of<Depth - 1>(depth, scores, pass);
  }
  if constexpr (2 * Depth >= kRibbonDepth) {
    if (pass.carry_in) return crossings_at<Depth, true>(scores, pass);
  }
  return crossings_at<Depth, false>(scores, pass);
}

size_t crossings(const RibbonPiece& piece, const RibbonPass& pass) {
  Ints scaled[kCodes * kRibbonDepth];
  scale_scores(piece, pass.move_cost, reinterpret_cast<int8_t*>(scaled));
  return crossings_of(piece.depth, scaled, pass);
}

}  // namespace
