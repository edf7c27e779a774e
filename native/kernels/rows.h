// What Forward, Backward and decoding share.
#pragma once

namespace {

template <int N> struct Emitting { Quads<N> M, I; };

// The transitions of one quad of nodes, for every lane.
template <int N> struct Transitions {
  const float* quads;
  Transitions(const FloatModel& model, int q) : quads(model.transitions + q * kTransitions * 4) {}
  HIVE_INLINE Quads<N> operator[](Transition t) const { return Quads<N>::repeat(quads + t * 4); }
};

// Each lane's emission odds at row i. Past its end they are 0, which keeps its cells finite.
template <int N> struct Odds {
  const float* of_lane[N];
  HIVE_INLINE Odds(const Pass& pass, int i) {
    for (int lane = 0; lane < N; ++lane) {
      const Sequence& sequence = pass.lane[lane].sequence;
      const int code = i <= sequence.length ? sequence.residues[i - 1] : kGapCode;
      of_lane[lane] = pass.model.odds + code * pass.model.quads * 4;
    }
  }
  HIVE_INLINE Quads<N> operator[](int q) const {
    return Quads<N>::gather([&](int lane) { return load_quad(of_lane[lane] + q * 4); });
  }
};

// The special states of every lane, and the transitions between them.
template <int N> struct SpecialStates {
  using V = Quads<N>;
  V E, N_, J, B, C, scale;
  V move, loop, E_to_C, E_to_J;

  explicit SpecialStates(const Pass& pass) {
    E = N_ = J = B = C = V::all(0);
    scale = V::all(1);
    move = V::each([&](int lane) { return pass.lane[lane].move; });
    loop = V::each([&](int lane) { return 1.0f - pass.lane[lane].move; });
    E_to_C = V::all(pass.multihit ? 0.5f : 1.0f);
    E_to_J = V::all(pass.multihit ? 0.5f : 0.0f);
  }
  HIVE_INLINE void divide_by_scale() {
    E = E / scale, N_ = N_ / scale, J = J / scale, B = B / scale, C = C / scale;
  }
  HIVE_INLINE void record(const Pass& pass, Specials* Lane::*rows, int i) const {
    const V first = interleave(interleave(E, J), interleave(N_, B)), rest = interleave(C, scale);
#pragma GCC unroll 4
    for (int l = 0; l < N; ++l) {
      if (i > pass.lane[l].sequence.length || !(pass.lane[l].*rows)) continue;
      const Floats4 quads[2] = {first.quad(l), rest.quad(l)};
      auto* out = reinterpret_cast<char*>(pass.lane[l].*rows + i);
      __builtin_memcpy(out, &quads[0], 4 * sizeof(float));
      __builtin_memcpy(out + sizeof *quads, &quads[1], 2 * sizeof(float));
    }
  }
};

// Whether a run of deletions still matters to the D cells that it is added to. From 2^-26 of a
// cell down it never will: the cell reaches every later one by the same factors as the run does.
template <int N> HIVE_INLINE bool still_matters(const Quads<N>& run, const Quads<N>& D) {
  return any_greater(run * Quads<N>::all(0x1p26f), D);
}
constexpr int kStepsPerCheck = 6;

// Few matrices fit the inner caches, so a pass asks for its next row while it works on this one.
// The address may lie past the matrix.
template <class Cell> HIVE_INLINE void fetch_ahead(const Cell* row, int q, ptrdiff_t row_bytes) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(row + q) + row_bytes;
  for (size_t line = 0; line < sizeof(Cell); line += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(address + line), 0, 2);
}

inline bool stopped(const Pass& pass) { return pass.stop->load(std::memory_order_relaxed); }

}  // namespace
