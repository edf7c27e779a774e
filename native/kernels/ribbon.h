// Whether any ungapped diagonal crosses a threshold, for several profiles at once.
#pragma once

#include "kernels/ungapped.h"

namespace {

constexpr int kRibbonDepth = kRegisters == 32 ? 16 : 13, kRibbonBytes = kRibbonDepth * kWidth;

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

template <int Bytes> Ints turn(Ints v) { return shift_after<Bytes>(v, v); }

// Gathers sign bits in chains of ANDs, to hide their latency. Strips note a row only as they take
// the next, when its sums are ready: an AND that waits for its sum holds up other sums.
struct Signs {
  static constexpr int kChains = kRegisters == 32 ? 2 : 1;
  Ints chains[kChains];

  HIVE_INLINE Signs() {
    for (Ints& all : chains) all = splat_i8(-1);
  }
  HIVE_INLINE void note(int link, Ints& a, Ints& b) {
    Ints& all = chains[link % kChains];
    all = &a == &b ? all & a : and_of(all, a, b);
    pin(all, a);
  }
  HIVE_INLINE uint64_t clear() const { return non_negative_i8(chains[0] & chains[kChains - 1]); }
};

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128: saturation gives the floor, and a cell
// that has crossed is one whose sign bit is clear. From row to row the registers trade names, so
// that each vector of cells costs one addition and a share of an AND. Without a carry the last cell
// leads into the first, which spares a register and can only raise a score.
template <int Depth, bool Carry> struct Strip {
  static constexpr int kDepth = Depth, kRows = 16 / Depth * Depth;
  static constexpr bool kCarries = Carry, kSlides = false;
  Ints cells[Depth];

  // `row` must be a constant once loops are unrolled. The last 16 bytes of `carried` are a queue:
  // each row takes the cell before its first from the top, and puts its last cell at the bottom.
  HIVE_INLINE void add(const Ints* scores, int row, Ints& carried, Signs& signs) {
    scores = held(scores);
    const auto cell = [&](int q) HIVE_INLINE_LAMBDA -> Ints& {
      return cells[(q + Depth * kRows - row - 1) % Depth];
    };
#pragma GCC unroll 8
    for (int q = Depth; q > 0; q -= 2) {
      Ints &upper = cell(q), &lower = cell(q > 1 ? q - 1 : q);
      if (row) signs.note(row * ((Depth + 1) / 2) + q / 2, upper, lower);
      if (q == Depth) {
        const Ints shifted = shift_after<1>(upper, Carry ? carried : upper);
        if (Carry) carried = shift_each_16<1>(carried, upper);
        upper = shifted;
      }
      if (q > 1) lower = adds_i8(lower, scores[q - 1]);
      upper = adds_i8(upper, scores[q % Depth]);
      if (q > 1) pin(upper, lower);
    }
  }
};

// A shallow strip would spend much of its time turning. This turns by several elements at once,
// and in between its loads move along scores that were turned beforehand.
template <int Depth, int Turn> struct SlidingStrip {
  static constexpr int kDepth = Depth, kRows = Turn * Depth;
  static constexpr bool kCarries = false, kSlides = true;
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

  HIVE_INLINE void add(const Ints* scores, int row, Ints&, Signs& signs) {
    scores = held(scores);
#pragma GCC unroll 8
    for (int q = 0; q < Depth; q += 2) {
      Ints &lower = cells[q], &upper = cells[q + 1 < Depth ? q + 1 : q];
      if (row) signs.note(row * ((Depth + 1) / 2) + q / 2, upper, lower);
      lower = adds_i8(row ? lower : turn<Turn>(lower), scores[row + q]);
      if (q + 1 < Depth) upper = adds_i8(row ? upper : turn<Turn>(upper), scores[row + q + 1]);
    }
  }
};

template <class Cells>
__attribute__((noinline)) size_t crossings_at(const int8_t* scores, const RibbonPass& pass) {
  constexpr int kRows = Cells::kRows, kDepth = Cells::kDepth;
  constexpr bool kCarries = Cells::kCarries;
  const int rows = pass.rows;
  const uint16_t* residues = pass.residues;
  const int8_t* in = kCarries ? pass.carry_in + rows + kCrossingRows : nullptr;
  int8_t* out = kCarries ? pass.carry_out + rows + kCrossingRows : nullptr;
  Crossing* found = pass.crossings;
  Cells strip;
#pragma GCC unroll 16
  for (Ints& cell : strip.cells) cell = splat_i8(-128);
  for (int first = 0; first < rows; first += kRows, residues += kRows) {
    Signs signs;
    Ints carried = kCarries ? repeat_16(in) : Ints{};
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row)
      strip.add(reinterpret_cast<const Ints*>(scores + residues[row]), row, carried, signs);
    if constexpr (kCarries) {
      if constexpr (kRows < 16) carried = shift_each_16<16 - kRows>(carried, carried);
      __builtin_memcpy(out, reinterpret_cast<const char*>(&carried) + kWidth - 16, 16);
      in -= kRows, out -= kRows;
    }
#pragma GCC unroll 8
    for (int q = 0; q < kDepth; q += 2)
      signs.note(q / 2, strip.cells[q], strip.cells[q + 1 < kDepth ? q + 1 : q]);
    *found = {signs.clear(), first, kRows, Cells::kSlides};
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
    if (pass.carry_in) return crossings_at<Strip<Depth, true>>(scores, pass);
  }
  using Shallow = SlidingStrip<Depth, SlidingStrip<Depth, 8>::kFits ? 8 : 4>;
  if constexpr (Shallow::kFits) {
    Shallow::spread(scores);
    return crossings_at<Shallow>(scores, pass);
  } else {
    return crossings_at<Strip<Depth, false>>(scores, pass);
  }
}

size_t crossings(const RibbonPiece& piece, const RibbonPass& pass) {
  alignas(64) int8_t scaled[kCodes * kCodeBytes];
  scale_scores(piece, pass.move_cost, scaled);
  return crossings_of(piece.depth, scaled, pass);
}

}  // namespace
