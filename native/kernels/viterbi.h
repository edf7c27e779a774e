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

// The same recurrence in a third of the operations. Saturation at -128 stands for a new begin, so
// when the J state raises that, every cell is lowered instead. Deletions that enter an element
// (`carry`) join as the next row reads it; only those that cross it whole need a loop.
int viterbi_bound(const BoundModel& model, Sequence sequence, void* work, const StopFlag& stop) {
  struct Cell {
    Ints onward, insert;
  };
  const int depth = model.depth;
  const Ints floor = splat_i8(-128), bonus = *reinterpret_cast<const Ints*>(model.exit_bonus);
  const int restart = (model.restart < 254 ? model.restart : 254) - 128;
  const Ints notable = splat_i8(int8_t(restart));
  const Ints* transitions = reinterpret_cast<const Ints*>(model.transitions);
  Cell* row = static_cast<Cell*>(work);
  Ints to_last = splat_i8(0), across = to_last;
  for (int q = 0; q < depth; ++q) {
    row[q] = {floor, floor};
    across = adds_i8(to_last = across, transitions[q * kBoundRows + kExtendD]);
  }
  Ints top = floor, carry = floor, last = floor;
  int lowered = 0;

  for (int i = 0; i < sequence.length && !stop.load(std::memory_order_relaxed); ++i) {
    const Ints* emissions =
        reinterpret_cast<const Ints*>(model.emissions) + sequence.residues[i] * depth;
    Ints previous = shift_in<1>(max_i8(last, adds_i8(carry, to_last)), floor);
    Ints D = floor;
    const Ints* t = transitions;
    for (int q = 0; q < depth; ++q, t += kBoundRows) {
      const Ints M = adds_i8(previous, emissions[q]), I = row[q].insert;
      top = max_i8(top, M);
      previous = max_i8(row[q].onward, carry);
      last = max_i8(max_i8(M, I), D);
      row[q] = {last, max_i8(adds_i8(M, t[kOpenI]), adds_i8(I, t[kExtendI]))};
      D = max_i8(adds_i8(M, t[kOpenD]), adds_i8(D, t[kExtendD]));
      carry = adds_i8(carry, t[kExtendD]);
    }
    carry = shift_in<1>(D, floor);
    for (D = adds_i8(carry, across); greater_i8(D, floor); D = adds_i8(D, across)) {
      D = shift_in<1>(D, floor);
      carry = max_i8(carry, D);
    }
    if (greater_i8(adds_i8(top, bonus), notable)) {
      const int end = top_element<int8_t>(adds_i8(top, bonus)), gain = end - restart;
      if (end == 127 || gain > 128) return kUnbounded;
      const auto lower = [drop = splat_i8(int8_t(-gain))](Ints& v) { v = adds_i8(v, drop); };
      for (int q = 0; q < depth; ++q) lower(row[q].onward), lower(row[q].insert);
      lower(top), lower(carry), lower(last);
      lowered += gain;
    }
  }
  return lowered + top_element<int8_t>(adds_i8(top, bonus)) + 128;
}

}  // namespace
