// Forward, with every sum and product in the order that HMMER's SSE code uses.
#pragma once

#include "kernels/rows.h"

namespace {

// Carries runs of deletions from each element of a quad into the next, up to three times, and
// returns `end` plus the finished D cells. Both are long chains, so they run side by side.
template <int N>
HIVE_INLINE Quads<N> finish_deletions(const FloatModel& model, Quads<N>* D, const Quads<N>& end) {
  using V = Quads<N>;
  const int Q = model.quads;
  V run = shift_up(D[Q - 1] * Transitions<N>(model, Q - 1)[kDD]), sum = end;
  int q = 0;
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    if (!still_matters(run, D[0])) break;
    V grew = V::all(0);
    sum = end, q = 0;
    const auto step = [&]() HIVE_INLINE_LAMBDA {
      const V cell = run + D[q];
      if (round == 1) grew = grew | (cell > D[q]);
      D[q] = cell, sum = cell + sum;
      run = run * Transitions<N>(model, q++)[kDD];
    };
    bool matters = true;
    while (matters && q + kStepsPerCheck < Q) {
#pragma GCC unroll 8
      for (int s = 0; s < kStepsPerCheck; ++s) step();
      matters = still_matters(run, D[q]);
    }
    if (!matters) break;
    while (q < Q) step();
    // From 100 nodes on, HMMER stops after a round that changed nothing. After the first, that
    // leaves a run too small to matter anyway.
    if (round == 1 && model.nodes >= 100) run = run & quad_any(grew);
    run = shift_up(run);
  }
  for (; q < Q; ++q) sum = D[q] + sum;
  return sum;
}

template <int N, bool Keeps> void forward(Pass& pass) {
  using V = Quads<N>;
  const FloatModel model = pass.model;
  const int Q = model.quads;
  const V zero = V::all(0), one = V::all(1), rescale_above = V::all(1e4f);
  const bool all_states = Keeps && pass.keep == Keep::kAllStates;
  const size_t step = Keeps ? size_t(Q) * (all_states ? 3 : 2) : 0;
  V* row = reinterpret_cast<V*>(step ? pass.matrix : pass.work);
  V* D = all_states ? row + 2 * Q : reinterpret_cast<V*>(pass.work) + 2 * Q;
  for (int q = 0; q < Q; ++q) row[2 * q] = row[2 * q + 1] = D[q] = zero;

  SpecialStates<N> x(pass);
  x.N_ = one;
  x.B = x.move;
  x.record(pass, &Lane::forward, 0);

  for (int i = 1; i <= pass.rows && !stopped(pass); ++i) {
    const auto* above = reinterpret_cast<const Emitting<N>*>(row);
    const V* D_above = D;
    row += step;
    D += all_states ? step : 0;
    auto* cells = reinterpret_cast<Emitting<N>*>(row);
    const Odds<N> odds(pass, i);
    const V begin = x.B;
    const auto match = [&](int q, const V& m, const V& ins, const V& del) HIVE_INLINE_LAMBDA {
      const Transitions<N> t(model, q);
      return (begin * t[kBM] + m * t[kMM] + ins * t[kIM] + del * t[kDM]) * odds[q];
    };

    // The last quad's M comes first, so that the row's deletions can be summed in the same loop.
    const V last = match(Q - 1, above[Q - 2].M, above[Q - 2].I, D_above[Q - 2]);
    V deletion = shift_up(last * Transitions<N>(model, Q - 1)[kMD]);
    V M = match(0, shift_up(above[Q - 1].M), shift_up(above[Q - 1].I), shift_up(D_above[Q - 1]));
    V end = zero;
    for (int q = 0; q < Q; ++q) {  // the tables have room for the unused match(Q)
      const Transitions<N> t(model, q);
      const V m = above[q].M, ins = above[q].I, del = D_above[q];
      cells[q] = {M, m * t[kMI] + ins * t[kII]};
      if (Keeps) fetch_ahead(cells, q, step * sizeof(V));
      if (all_states) fetch_ahead(D, q, step * sizeof(V));
      D[q] = deletion;
      end = end + M;
      deletion = deletion * t[kDD] + M * t[kMD];
      M = match(q + 1, m, ins, del);
    }
    x.E = quad_sum(finish_deletions(model, D, end));
    x.N_ = x.N_ * x.loop;
    x.C = x.C * x.loop + x.E * x.E_to_C;
    x.J = x.J * x.loop + x.E * x.E_to_J;
    x.B = x.J * x.move + x.N_ * x.move;
    x.scale = one;
    if (any_greater(x.E, rescale_above)) {
      x.scale = select(x.E > rescale_above, x.E, one);
      x.divide_by_scale();
      const V factor = one / x.scale;
      for (int q = 0; q < Q; ++q) {
        cells[q] = {cells[q].M * factor, cells[q].I * factor};
        D[q] = D[q] * factor;
      }
    }
    x.record(pass, &Lane::forward, i);
  }
}

template <int N> void forward(Pass& pass) {
  pass.keep == Keep::kNothing ? forward<N, false>(pass) : forward<N, true>(pass);
}

}  // namespace
