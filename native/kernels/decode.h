// Posterior decoding of an envelope: its null2 odds, and its optimal accuracy matrix.
#pragma once

#include "kernels/rows.h"

namespace {

// Accuracy adds posteriors along paths, and an impossible transition passes on 0.
// These are the masks of one quad of nodes. All but `begin` and `carry` are for leaving it.
template <int N> struct Possible {
  Quads<N> begin, MM, IM, DM, MD, MI, II, DD;
  Quads<N> carry;  // a deletion that entered this element can reach this node's M
};

// Returns where a deletion can cross a whole element.
template <int N> Quads<N> find_possible(const FloatModel& model, Possible<N>* possible) {
  const Quads<N> zero = Quads<N>::all(0);
  Quads<N> open = ~zero, carry = zero;
  for (int q = 0; q < model.quads; ++q) {
    const Transitions<N> t(model, q), next(model, q + 1);
    possible[q] = {t[kBM] > zero,    next[kMM] > zero, next[kIM] > zero,
                   next[kDM] > zero, t[kMD] > zero,    t[kMI] > zero,
                   t[kII] > zero,    t[kDD] > zero,    carry};
    carry = open & possible[q].DM;
    open = open & possible[q].DD;
  }
  return open;
}

template <int N> void mean_odds(Pass& pass, Emitting<N>* usage) {
  using V = Quads<N>;
  const int Q = pass.model.quads;
  const V share = V::each([&](int l) {
    return pass.lane[l].sequence.length ? 1.0f / float(pass.lane[l].sequence.length) : 0.0f;
  });
  for (int q = 0; q < Q; ++q) usage[q] = {usage[q].M * share, usage[q].I * share};
  constexpr int kTogether = 4;
  for (int code = 0; code < kAminoAcids; code += kTogether) {
    V sums[kTogether] = {};
    for (int q = 0; q < Q; ++q) {
#pragma GCC unroll 4
      for (int c = 0; c < kTogether; ++c) {
        const V odds = V::repeat(pass.model.odds + ((code + c) * Q + q) * 4);
        sums[c] = sums[c] + usage[q].M * odds + usage[q].I;
      }
    }
    for (int c = 0; c < kTogether; ++c) {
      for (int l = 0; l < N; ++l) pass.lane[l].null2[code + c] = quad_sum(sums[c]).first(l);
    }
  }
}

// onward[q] holds the best accuracies with which the next row reaches M of the next node and I
// of this one. Deletions from earlier elements (`carry`) join when the next row reads it.
template <int N, bool Align> void decode(Pass& pass) {
  using V = Quads<N>;
  const int Q = pass.model.quads;
  const V zero = V::all(0), never = V::all(-__builtin_inff());
  auto* usage = reinterpret_cast<Emitting<N>*>(pass.work);
  auto* onward = usage + Q;
  auto* possible = reinterpret_cast<Possible<N>*>(onward + Q);
  const V crossable = find_possible(pass.model, possible);
  V last_carry = ~zero;
  for (int q = 0; q < Q; ++q) {
    usage[q] = {zero, zero};
    onward[q] = {zero, never & possible[q].MI & possible[q].II};
    last_carry = last_carry & (q + 1 < Q ? possible[q].DD : possible[q].DM);
  }
  V carry = zero;
  // Few profiles forbid anything but what leads from the last node. Quads 1 to here need no masks.
  int all_possible = 1;
  for (; all_possible < Q; ++all_possible) {
    const Possible<N>& t = possible[all_possible];
    const V all = t.begin & t.MM & t.IM & t.DM & t.MD & t.MI & t.II & t.DD & t.carry;
    if (any_greater(~all & V::all(1), zero)) break;
  }

  for (int i = 1; i <= pass.rows && !stopped(pass); ++i) {
    const auto of_row = [&](float AccuracyRow::*field) HIVE_INLINE_LAMBDA {
      return V::each([&](int l) {
        return i <= pass.lane[l].sequence.length ? pass.lane[l].accuracy[i].*field : 0.0f;
      });
    };
    const V weight = of_row(&AccuracyRow::weight), begin = of_row(&AccuracyRow::begin);
    const auto* product = reinterpret_cast<const Emitting<N>*>(pass.matrix) + size_t(i) * Q;
    auto* before = reinterpret_cast<Emitting<N>*>(pass.accuracy) + (Align ? size_t(i) * Q : 0);
    V previous = shift_up(maximum(onward[Q - 1].M, carry & last_carry));
    V D = zero, end = zero;
    const auto step = [&](int q, auto through) HIVE_INLINE_LAMBDA {
      const V match = product[q].M * weight, insert = product[q].I * weight;
      usage[q] = {match + usage[q].M, insert + usage[q].I};
      fetch_ahead(product, q, Q * sizeof *product);
      if constexpr (Align) {
        fetch_ahead(before, q, Q * sizeof *before);
        const Possible<N>& t = possible[q];
        const Emitting<N> from = {
            maximum(previous, maximum(through(begin, t.begin), through(carry, t.carry))),
            onward[q].I};
        before[q] = from;
        const V M = from.M + match, I = from.I + insert;
        end = maximum(end, M);
        previous = onward[q].M;
        onward[q] = {maximum(maximum(through(M, t.MM), through(I, t.IM)), through(D, t.DM)),
                     maximum(through(M, t.MI), through(I, t.II))};
        D = maximum(through(M, t.MD), through(D, t.DD));
      }
    };
    const auto masked = [](const V& v, const V& mask) HIVE_INLINE_LAMBDA { return v & mask; };
    step(0, masked);
    int q = 1;
    for (; q < all_possible; ++q)
      step(q, [](const V& v, const V&) HIVE_INLINE_LAMBDA { return v; });
    for (; q < Q; ++q) step(q, masked);
    if constexpr (Align) {
      carry = shift_up(D);
      for (int round = 0; round < 2; ++round) carry = shift_up(maximum(D, carry & crossable));
      end = quad_maximum(end);
      for (int l = 0; l < N; ++l) {
        if (i <= pass.lane[l].sequence.length) pass.lane[l].accuracy[i].end = end.first(l);
      }
    }
  }
  mean_odds(pass, usage);
}

template <int N> void decode(Pass& pass) {
  pass.accuracy ? decode<N, true>(pass) : decode<N, false>(pass);
}

}  // namespace
