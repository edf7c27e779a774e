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

// So that each load through the pointer has a base and a constant.
template <class T> HIVE_INLINE T* held(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

constexpr int kSlide = sizeof(Sliding);

HIVE_INLINE Sliding lowest() {
  using Bytes = int8_t __attribute__((vector_size(kSlide)));
  return Sliding(Bytes{} + int8_t{-128});
}

constexpr int kWindowBytes = 2 * kSlide, kTileBytes = kCodes * kWindowBytes;

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128 so that saturation gives the floor.
template <int Depth> struct Diagonals {
  static constexpr int kMaxima = Depth < 4 ? 2 : Depth < kMostDepth ? 4 : 3;  // to hide latency
  Sliding cells[Depth], maxima[kMaxima];

  HIVE_INLINE explicit Diagonals(Sliding best_so_far) {
#pragma GCC unroll 16
    for (Sliding& maximum : maxima) maximum = best_so_far;
#pragma GCC unroll 16
    for (Sliding& cell : cells) cell = lowest();
  }

  // `step` must be a constant once loops are unrolled.
  HIVE_INLINE void add(const int8_t* window, int step) {
    window = held(window);
#pragma GCC unroll 16
    for (int q = 0; q < Depth; ++q) {
      Sliding scores, &maximum = maxima[(step * Depth + q) % kMaxima];
      __builtin_memcpy(&scores, window + q * kTileBytes + step, kSlide);
      cells[q] = adds_i8(cells[q], scores);
      maximum = max_i8(maximum, cells[q]);
      pin(maximum, cells[q]);
    }
  }

  HIVE_INLINE Sliding best() const {
    Sliding top = maxima[0];
#pragma GCC unroll 16
    for (const Sliding& maximum : maxima) top = max_i8(top, maximum);
    return top;
  }
};

// Each element keeps one diagonal, so nothing is ever shifted: the loads slide along the scores
// instead, by one node for each residue, starting at `cell` of the ring.
template <int Depth> __attribute__((noinline)) Sliding band(const DiagonalModel& model,
                                                            Sequence sequence, int cell,
                                                            Sliding best) {
  constexpr int kTogether = Depth < 7 ? 8 : 4;
  Diagonals<Depth> diagonals(best);
  const uint8_t* residue = sequence.residues;
  int tile = unsigned(cell) / kSlide, slid = unsigned(cell) % kSlide;
  for (int left = sequence.length; left > 0; left -= kSlide - slid, slid = 0) {
    const int8_t* scores = model.scores + tile * kTileBytes + slid;
    const uint8_t* end = residue + (left < kSlide - slid ? left : kSlide - slid);
    for (; end - residue >= kTogether; residue += kTogether, scores += kTogether) {
#pragma GCC unroll 8
      for (int step = 0; step < kTogether; ++step) {
        diagonals.add(scores + size_t{residue[step]} * kWindowBytes, step);
      }
    }
    for (; residue < end; ++residue, ++scores) {
      diagonals.add(scores + size_t{*residue} * kWindowBytes, 0);
    }
    tile = tile + 1 < model.vectors ? tile + 1 : 0;
  }
  return diagonals.best();
}

template <int Depth = kMostDepth> HIVE_INLINE Sliding band_of(int depth, const DiagonalModel& model,
                                                              Sequence sequence, int cell,
                                                              Sliding best) {
  if constexpr (Depth > 1) {
    if (depth < Depth) return band_of<Depth - 1>(depth, model, sequence, cell, best);
  }
  return band<Depth>(model, sequence, cell, best);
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

int ungapped_near(const DiagonalModel& model, Sequence sequence, int cell, int count) {
  const int wanted = (count + kSlide - 1) / kSlide;
  const int depth = wanted < model.vectors ? wanted : model.vectors;
  const Sliding best = band_of<kNearDiagonals / kSlide>(depth, model, sequence, cell, lowest());
  return top_element<int8_t>(best) + 128;
}

int ceiling(long rounds) {
  constexpr int kDepth = 10;
  alignas(64) static const int8_t zeros[kDepth * kTileBytes] = {};
  Diagonals<kDepth> diagonals(lowest());
  for (; rounds > 0; --rounds) {
#pragma GCC unroll 16
    for (int step = 0; step < kCeilingVectors / kDepth; ++step) diagonals.add(zeros, step);
  }
  return top_element<int8_t>(diagonals.best());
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
