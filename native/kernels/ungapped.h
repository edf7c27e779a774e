// The ungapped filters: single diagonals (SSV), and several joined through the J state (MSV).
#pragma once

namespace {

// H(i, k) = max(0, H(i-1, k-1) + score), held minus 128 so that saturation gives the floor.
// Each register follows its diagonals: at row i, register r is at vector (r + i) % Depth of the
// tile. Rows are unrolled Depth times, so registers rotate by name, and one shifts per row.
template <int Depth, bool Chained> struct Diagonals {
  Ints cells[Depth];
  Ints best[2];
  size_t row_bytes;  // not a constant, as one multiplication beats the shifts it would become

  template <int Row> HIVE_INLINE bool rows(const int8_t* scores, const uint8_t*& residue,
                                           const uint8_t* end, Edge*& edge) {
    const Ints* row = reinterpret_cast<const Ints*>(scores + *residue * row_bytes);
    asm("" : "+r"(row));  // one base register, with a constant offset for each load
    Ints& wrapping = cells[(Depth - Row) % Depth];
    if constexpr (Chained) {
      const Edge incoming = load_edge(edge);
      store_edge(edge++, edge_of(wrapping));
      wrapping = shift_in<1>(wrapping, incoming);
    } else {
      wrapping = shift_in<1>(wrapping, edge_i8(-128));
    }
#pragma GCC unroll 16
    for (int step = 1; step <= Depth; ++step) {
      const int q = step % Depth;
      Ints& cell = cells[(q + Depth - Row) % Depth];
      cell = adds_i8(cell, row[q]);
      pin(cell);
      best[q % 2] = max_i8(best[q % 2], cell);
      pin(best[q % 2]);
    }
    if (++residue == end) return false;
    if constexpr (Row + 1 < Depth) {
      return rows<Row + 1>(scores, residue, end, edge);
    } else {
      return true;
    }
  }
};

template <int Depth, bool Chained> bool sweep_tiles(const Tiles& tiles, Sequence sequence,
                                                    const Ints* limits, int8_t offset, Ints* best,
                                                    uint64_t* reached, Edge* edges) {
  if (Chained) {
    for (int i = 0; i < sequence.length; ++i) store_edge(edges + i, edge_i8(-128));
  }
  uint64_t any = 0;
  for (int tile = 0; tile < tiles.count; ++tile) {
    const int8_t* scores = tiles.scores + size_t(tile) * kCodes * Depth * kWidth;
    Diagonals<Depth, Chained> diagonals;
    diagonals.row_bytes = Depth * kWidth;
    asm("" : "+r"(diagonals.row_bytes));
    diagonals.best[0] = diagonals.best[1] = splat_i8(-128);
#pragma GCC unroll 16
    for (Ints& cell : diagonals.cells) cell = splat_i8(-128);
    const uint8_t* residue = sequence.residues;
    const uint8_t* end = residue + sequence.length;
    Edge* edge = edges;
    while (diagonals.template rows<0>(scores, residue, end, edge)) {
    }
    best[tile] = max_i8(diagonals.best[0], diagonals.best[1]);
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
  const auto sweep = tiles.count > 1 ? sweep_tiles<Depth, true> : sweep_tiles<Depth, false>;
  return sweep(tiles, sequence, reinterpret_cast<const Ints*>(limits), offset,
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
