// The ungapped filters: single diagonals (SSV), and several joined through the J state (MSV).
#pragma once

namespace {

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128 so that saturation gives the floor.
// Each register follows its diagonals: at row i, register r is at vector (r + i) % Depth of the
// tile. Rows are unrolled Depth times, so registers rotate by name, and one shifts per row.
template <int Depth, bool Chained, int Streams> struct Diagonals {
  Ints cells[Streams][Depth];
  Ints best[2];
  const int8_t* scores;
  size_t row_bytes;  // not a constant, as one multiplication beats the shifts it would become
  const uint8_t *residue, *end;
  ptrdiff_t second;  // how far ahead the second stream reads
  Edge* edge;

  template <int Row> HIVE_INLINE bool rows() {
#pragma GCC unroll 2
    for (int stream = 0; stream < Streams; ++stream) {
      const Ints* row =
          reinterpret_cast<const Ints*>(scores + residue[stream * second] * row_bytes);
      asm("" : "+r"(row));  // one base register, with a constant offset for each load
      Ints& wrapping = cells[stream][(Depth - Row) % Depth];
      const Edge incoming = Chained ? load_edge(edge) : edge_i8(-128);
      if (Chained) store_edge(edge++, edge_of(wrapping));
      wrapping = shift_in<1>(wrapping, incoming);
#pragma GCC unroll 16
      for (int step = 1; step <= Depth; ++step) {
        const int q = step % Depth, half = (q + stream) % 2;
        Ints& cell = cells[stream][(q + Depth - Row) % Depth];
        cell = adds_i8(cell, row[q]);
        pin(cell);
        best[half] = max_i8(best[half], cell);
        pin(best[half]);
      }
    }
    if (++residue == end) return false;
    if constexpr (Row + 1 < Depth) {
      return rows<Row + 1>();
    } else {
      return true;
    }
  }

  // Each stream takes `length` rows.
  static HIVE_INLINE Ints run(const int8_t* scores, Sequence sequence, int length, Edge* edges) {
    Diagonals d;
    d.best[0] = d.best[1] = splat_i8(-128);
#pragma GCC unroll 32
    for (int r = 0; r < Streams * Depth; ++r) d.cells[r / Depth][r % Depth] = splat_i8(-128);
    d.scores = scores, d.row_bytes = Depth * kWidth, d.edge = edges;
    d.residue = sequence.residues, d.end = d.residue + length, d.second = sequence.length - length;
    asm("" : "+r"(d.row_bytes));
    while (d.template rows<0>()) {
    }
    return max_i8(d.best[0], d.best[1]);
  }
};

// A shallow tile mostly waits for its shifts, so it takes both halves of a target at once. They
// overlap by the longest diagonal.
template <int Depth> HIVE_INLINE Ints single_tile(const Tiles& tiles, Sequence sequence) {
  if constexpr (Depth <= 3) {
    if (sequence.length > 2 * tiles.longest) {
      const int half = (sequence.length + tiles.longest) / 2;
      return Diagonals<Depth, false, 2>::run(tiles.scores, sequence, half, nullptr);
    }
  }
  return Diagonals<Depth, false, 1>::run(tiles.scores, sequence, sequence.length, nullptr);
}

template <int Depth>
__attribute__((noinline)) bool sweep_tiles(const Tiles& tiles, Sequence sequence,
                                           const Ints* limits, int8_t offset, Ints* best,
                                           uint64_t* reached, Edge* edges) {
  if (tiles.count == 1) {
    *best = single_tile<Depth>(tiles, sequence);
  } else if constexpr (Depth <= kMaxChainedDepth) {
    for (int i = 0; i < sequence.length; ++i) store_edge(edges + i, edge_i8(-128));
    for (int tile = 0; tile < tiles.count; ++tile) {
      const int8_t* scores = tiles.scores + size_t(tile) * kCodes * Depth * kWidth;
      best[tile] = Diagonals<Depth, true, 1>::run(scores, sequence, sequence.length, edges);
    }
  }
  uint64_t any = 0;
  for (int tile = 0; tile < tiles.count; ++tile) {
    const uint64_t below = greater_i8(adds_i8(limits[tile], splat_i8(offset)), best[tile]);
    any |= reached[tile] = ~below & (~uint64_t{0} >> (64 - kWidth));
  }
  return any != 0;
}

template <int Depth = kMaxDepth> bool ungapped(const Tiles& tiles, Sequence sequence,
                                               const int8_t* limits, int8_t offset, int8_t* best,
                                               uint64_t* reached, void* edges) {
  if constexpr (Depth > 1) {
    if (tiles.depth < Depth) {
      return ungapped<Depth - 1>(tiles, sequence, limits, offset, best, reached, edges);
    }
  }
  return sweep_tiles<Depth>(tiles, sequence, reinterpret_cast<const Ints*>(limits), offset,
                            reinterpret_cast<Ints*>(best), reached, static_cast<Edge*>(edges));
}

int ceiling(long rounds) {
  constexpr int kCells = 10;
  Ints cells[kCells], scores[kCells], best[2];
#pragma GCC unroll 16
  for (int q = 0; q < kCells; ++q) scores[q] = cells[q] = best[q % 2] = splat_i8(int8_t(-q));
  for (const Ints* row = scores; rounds > 0; --rounds) {
    asm volatile("" : "+r"(row) : : "memory");
#pragma GCC unroll 128
    for (int step = 0; step < kCeilingVectors; ++step) {
      Ints& cell = cells[step % kCells];
      cell = adds_i8(cell, row[step % kCells]);
      pin(cell);
      best[step % 2] = max_i8(best[step % 2], cell);
      pin(best[step % 2]);
      if (step % kCells == 0) asm volatile("" : "+r"(row));
    }
  }
  return greater_i8(best[0], best[1]) != 0;
}

template <class Element> int top_element(Ints v) {
  Element elements[kWidth / sizeof(Element)];
  __builtin_memcpy(elements, &v, kWidth);
  Element top = elements[0];
  for (Element element : elements) top = element > top ? element : top;
  return top;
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
    Ints previous = shift_in<1>(row[depth - 1], edge_i8(0));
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
