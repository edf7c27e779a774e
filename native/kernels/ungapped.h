// The ungapped filters: single diagonals (SSV), and several joined through the J state (MSV).
#pragma once

namespace {

template <class Element, class Vector> int top_element(Vector v) {
  Element elements[sizeof v / sizeof(Element)];
  __builtin_memcpy(elements, &v, sizeof v);
  Element top = elements[0];
  for (Element element : elements) top = element > top ? element : top;
  return top;
}

constexpr int kSlide = sizeof(Sliding);

HIVE_INLINE Sliding lowest() {
  using Bytes = int8_t __attribute__((vector_size(kSlide)));
  return Sliding(Bytes{} + int8_t{-128});
}

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128 so that saturation gives the floor.
template <int Depth> struct Diagonals {
  Sliding cells[Depth], best[2];

  HIVE_INLINE explicit Diagonals(Sliding best_so_far) {
    best[0] = best[1] = best_so_far;
#pragma GCC unroll 16
    for (Sliding& cell : cells) cell = lowest();
  }

  // Even vectors come from one row of scores, and odd ones from its twin.
  HIVE_INLINE void add(const int8_t* even, const int8_t* odd) {
#pragma GCC unroll 16
    for (int q = 0; q < Depth; ++q) {
      Sliding scores;
      __builtin_memcpy(&scores, (q % 2 ? odd : even) + q * kSlide, kSlide);
      cells[q] = adds_i8(cells[q], scores);
      pin(cells[q]);
      best[q % 2] = max_i8(best[q % 2], cells[q]);
      pin(best[q % 2]);
    }
  }
};

// Each element keeps one diagonal, so nothing is ever shifted: the loads slide along the scores
// instead, by one node for each residue, starting at `node`.
template <int Depth> __attribute__((noinline)) Sliding band(const DiagonalModel& model,
                                                            Sequence sequence, int node,
                                                            Sliding best) {
  Diagonals<Depth> diagonals(best);
  const size_t row_bytes = model.row_bytes;
  const int period = model.vectors * kSlide;
  const uint8_t* residue = sequence.residues;
  for (int left = sequence.length; left > 0;) {
    // Which of the twins keeps a load within one cache line changes every 32 nodes.
    const int stretch = kSlide == 32 ? 32 : period - node, rows = left < stretch ? left : stretch;
    const bool swapped = kSlide == 32 && node & 32;
    const int8_t* scores = model.scores + node + (swapped ? model.twin : 0);
    const ptrdiff_t to_odd = kSlide != 32 ? 0 : swapped ? -model.twin : model.twin;
    const auto add_row = [&](int step) HIVE_INLINE_LAMBDA {
      const int8_t *even = scores + residue[step] * row_bytes, *odd = even + to_odd;
      asm volatile("" : "+r"(even), "+r"(odd));  // so that each load has a base and a constant
      diagonals.add(even + step, odd + step);
    };
    constexpr int kTogether = Depth < 7 ? 8 : 4;
    const uint8_t* end = residue + rows;
    for (; end - residue >= kTogether; residue += kTogether, scores += kTogether) {
#pragma GCC unroll 8
      for (int step = 0; step < kTogether; ++step) add_row(step);
    }
    for (; residue < end; ++residue, ++scores) add_row(0);
    left -= rows;
    node = node + rows < period ? node + rows : 0;
  }
  return max_i8(diagonals.best[0], diagonals.best[1]);
}

template <int Depth = kMostDepth> HIVE_INLINE Sliding band_of(int depth, const DiagonalModel& model,
                                                              Sequence sequence, int node,
                                                              Sliding best) {
  if constexpr (Depth > 1) {
    if (depth < Depth) return band_of<Depth - 1>(depth, model, sequence, node, best);
  }
  return band<Depth>(model, sequence, node, best);
}

int ungapped(const DiagonalModel& model, Sequence sequence) {
  Sliding best = lowest();
  for (int done = 0, bands = (model.vectors + kMostDepth - 1) / kMostDepth; bands > 0; --bands) {
    const int depth = bands > 1 ? (model.vectors - done) / bands : model.vectors - done;
    best = band_of(depth, model, sequence, done * kSlide, best);
    done += depth;
  }
  return top_element<int8_t>(best) + 128;
}

int ceiling(long rounds) {
  constexpr int kDepth = 10;
  alignas(64) static const int8_t zeros[kDepth * kSlide] = {};
  Diagonals<kDepth> diagonals(lowest());
  for (; rounds > 0; --rounds) {
#pragma GCC unroll 16
    for (int row = 0; row < kCeilingVectors / kDepth; ++row) {
      const int8_t* scores = zeros;
      asm volatile("" : "+r"(scores));
      diagonals.add(scores, scores);
    }
  }
  return top_element<int8_t>(max_i8(diagonals.best[0], diagonals.best[1]));
}

// E only feeds J and C, which never fall, so one running maximum serves for every row. It is
// reduced to a number only when it passes `notable`, above which it would raise B.
int msv(const MsvModel& model, Sequence sequence, void* work, const StopFlag& stop) {
  const int depth = model.depth;
  const Ints zero = splat_i8(0), bias = splat_i8(int8_t(model.bias));
  Ints* row = static_cast<Ints*>(work);
  for (int q = 0; q < depth; ++q) row[q] = zero;
  Ints top = zero;
  Ints notable = splat_i8(int8_t(kMsvBase + kMsvExitCost));
  Ints begin = splat_i8(int8_t(kMsvBase - model.entry_cost));
  for (int i = 0; i < sequence.length && !stop.load(std::memory_order_relaxed); ++i) {
    const Ints* costs = reinterpret_cast<const Ints*>(model.costs) + sequence.residues[i] * depth;
    Ints previous = shift_in<1>(row[depth - 1], zero);
    for (int q = 0; q < depth; ++q) {
      const Ints cell = subs_u8(adds_u8(max_u8(previous, begin), bias), costs[q]);
      top = max_u8(top, cell);
      previous = row[q];
      row[q] = cell;
    }
    if (greater_i8(subs_u8(top, notable), zero)) {
      const int end = top_element<uint8_t>(top);
      if (end >= 255 - model.bias) break;
      notable = splat_i8(int8_t(end));
      begin = splat_i8(int8_t(end - kMsvExitCost - model.entry_cost));
    }
  }
  return top_element<uint8_t>(top);
}

}  // namespace
