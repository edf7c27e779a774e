// The Viterbi filter. Saturating 16-bit integers give the same score at any width.
#pragma once

#include "kernels/ungapped.h"

namespace {

// After row i, onward[q] is the best way from row i into the next node's match state, and
// insert[q] is I(i+1, k). D lives only in a register. As in msv(), one running maximum is E.
int viterbi(const ViterbiModel& model, Sequence sequence, void* work, const StopFlag& stop) {
  struct Cell {
    Ints onward, insert;
  };
  const int depth = model.depth;
  const Ints impossible = splat_i16(-32768);
  const Ints* transitions = reinterpret_cast<const Ints*>(model.transitions);
  Cell* row = static_cast<Cell*>(work);
  for (int q = 0; q < depth; ++q) row[q] = {impossible, impossible};
  Ints top = impossible;
  Ints notable = splat_i16(kViterbiBase - kViterbiExit);
  Ints begin = splat_i16(int16_t(kViterbiBase + model.move));

  for (int i = 0; i < sequence.length && !stop.load(std::memory_order_relaxed); ++i) {
    const Ints* emissions =
        reinterpret_cast<const Ints*>(model.emissions) + sequence.residues[i] * depth;
    Ints previous = shift_in<2>(row[depth - 1].onward, impossible);
    Ints D = impossible;
    const Ints* t = transitions;
    for (int q = 0; q < depth; ++q, t += kViterbiRows) {
      const Ints M = adds_i16(max_i16(previous, adds_i16(begin, t[kVBM])), emissions[q]);
      const Ints I = row[q].insert;
      top = max_i16(top, M);
      previous = row[q].onward;
      row[q].onward =
          max_i16(max_i16(adds_i16(M, t[kVMM]), adds_i16(I, t[kVIM])), adds_i16(D, t[kVDM]));
      row[q].insert = max_i16(adds_i16(M, t[kVMI]), adds_i16(I, t[kVII]));
      D = max_i16(adds_i16(M, t[kVMD]), adds_i16(D, t[kVDD]));
    }
    if (any_greater_i16(top, notable)) {
      const int end = top_element<int16_t>(top);
      if (end == 32767) break;
      notable = splat_i16(int16_t(end));
      begin = splat_i16(int16_t(end + kViterbiExit + model.move));
    }
    // Deletions that cross from one element to the next, while they can still beat a new begin.
    for (int q = 0;; q = q + 1 < depth ? q + 1 : 0) {
      if (q == 0) D = shift_in<2>(D, impossible);
      t = transitions + q * kViterbiRows;
      if (!any_greater_i16(adds_i16(D, t[kVSlack]), begin)) break;
      row[q].onward = max_i16(row[q].onward, adds_i16(D, t[kVDM]));
      D = adds_i16(D, t[kVDD]);
    }
  }
  return top_element<int16_t>(top);
}

}  // namespace
