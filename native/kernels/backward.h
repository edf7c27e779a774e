// Backward, with every sum and product in the order that HMMER's SSE code uses.
#pragma once

#include "kernels/rows.h"

namespace {

template <int N> HIVE_INLINE void carry_deletions_down(const FloatModel& model, Quads<N>* D) {
  const int Q = model.quads;
  Quads<N> run = D[1] * Transitions<N>(model, 0)[kDD];
  for (int round = 0; round < 3; ++round) {
    run = shift_down(run);
    const auto step = [&](int q) HIVE_INLINE_LAMBDA {
      run = run * Transitions<N>(model, q)[kDD];
      D[q] = D[q] + run;
    };
    int q = Q - 1;
    for (; q >= kStepsPerCheck; q -= kStepsPerCheck) {
#pragma GCC unroll 8
      for (int s = 0; s < kStepsPerCheck; ++s) step(q - s);
      if (!still_matters(run, D[q - kStepsPerCheck + 1])) return;
    }
    for (; q >= 0; --q) step(q);
    if (!still_matters(run, D[0])) return;
  }
}

// A lane shorter than the pass holds zeros until its last row, where C starts it.
// Between rows, M holds its cells times their odds.
template <int N, bool Multiply> void backward(Pass& pass) {
  using V = Quads<N>;
  const FloatModel model = pass.model;
  const int Q = model.quads;
  const V zero = V::all(0), one = V::all(1);
  const V rescale_above = V::all(1e4f), unsafe_above = V::all(0x1.1c3792p53f);  // just below 1e16
  V* M = reinterpret_cast<V*>(pass.work);
  V *I = M + Q, *D = I + Q;
  for (int q = 0; q < Q; ++q) I[q] = M[q] = zero;
  SpecialStates<N> x(pass);
  V begin = zero, own_scales = zero;

  for (int i = pass.rows; i >= 1 && !stopped(pass); --i) {
    const V start = V::each(
        [&](int l) { return i == pass.lane[l].sequence.length ? pass.lane[l].move : 0.0f; });
    x.B = quad_sum(begin);
    x.C = x.C * x.loop + start;
    x.J = x.B * x.move + x.J * x.loop;
    x.N_ = x.B * x.move + x.N_ * x.loop;
    const V end = x.E = x.C * x.E_to_C + x.J * x.E_to_J;

    auto* product = reinterpret_cast<Emitting<N>*>(pass.matrix) + (Multiply ? size_t(i) * Q : 0);
    V below = shift_down(M[0]);
    V deletion = shift_down(M[1] * Transitions<N>(model, 1)[kDM] + end);
    for (int q = Q - 1; q >= 0; --q) {
      const Transitions<N> t(model, q), next(model, q + 1);
      const V m = below, ins = I[q];
      if (Multiply) fetch_ahead(product, q, -Q * ptrdiff_t{sizeof *product});
      below = M[q];
      I[q] = ins * t[kII] + m * next[kIM];
      M[q] = ins * t[kMI] + m * next[kMM] + end;
      D[q] = deletion = m * next[kDM] + (deletion * t[kDD] + end);
    }
    carry_deletions_down(model, D);

    const V forward_scale = V::each([&](int l) {
      return i <= pass.lane[l].sequence.length ? pass.lane[l].forward[i].scale : 1.0f;
    });
    own_scales = own_scales | (x.B > unsafe_above);
    x.scale = select(own_scales, select(x.B > rescale_above, x.B, one), forward_scale);
    V factor = one;
    if (any_greater(x.scale, one)) {
      x.divide_by_scale();
      factor = one / x.scale;
      for (int q = 0; q < Q; ++q) I[q] = I[q] * factor;
    }
    x.record(pass, &Lane::backward, i);

    const Odds<N> odds(pass, i);
    deletion = shift_down(D[0]);
    begin = zero;
    for (int q = Q - 1; q >= 0; --q) {
      const Transitions<N> t(model, q);
      const V m = (M[q] + deletion * t[kMD]) * factor;
      deletion = D[q];
      if (Multiply) product[q] = {product[q].M * m, product[q].I * I[q]};
      const V emitted = M[q] = m * odds[q];
      begin = begin + emitted * t[kBM];
    }
  }

  begin = zero;  // row 0 sums in the other direction
  for (int q = 0; q < Q; ++q) begin = begin + M[q] * Transitions<N>(model, q)[kBM];
  x.B = quad_sum(begin);
  x.N_ = x.B * x.move + x.N_ * x.loop;
  x.E = x.J = x.C = zero;
  x.scale = one;
  x.record(pass, &Lane::backward, 0);
  for (int l = 0; l < N; ++l) pass.lane[l].own_scales = (own_scales & one).first(l) != 0;
}

template <int N> void backward(Pass& pass) {
  pass.keep == Keep::kNothing ? backward<N, false>(pass) : backward<N, true>(pass);
}

}  // namespace
