// N targets side by side, each in its own quad of floats (a "lane").
//
// HMMER's Forward and Backward round according to their 4-way striping, and one changed bit can
// change a sampled alignment. So wider vectors hold more targets, never more of one target.
// Where N quads exceed the registers' width they take several, which hides latency.
#pragma once

namespace {

template <int Count> struct Register { using Type = Floats4; };
#if HIVE_WIDTH >= 32
template <> struct Register<2> { using Type = Floats8; };
#endif
#if HIVE_WIDTH == 64
template <> struct Register<4> { using Type = Floats16; };
#endif

template <int Count, class QuadOf> HIVE_INLINE auto joined(int first, QuadOf quad_of) {
  if constexpr (Count == 1) {
    return quad_of(first);
#if HIVE_WIDTH >= 32
  } else {
    return join(joined<Count / 2>(first, quad_of), joined<Count / 2>(first + Count / 2, quad_of));
#endif
  }
}

template <int N> struct Quads {
  static constexpr int kPerPart = N < kWidth / 16 ? N : kWidth / 16;
  static constexpr int kParts = N / kPerPart;
  using Part = typename Register<kPerPart>::Type;
  using Mask = decltype(Part{} > Part{});

  Part part[kParts];

  // Copies go part by part: GCC would otherwise move the whole through the stack.
  Quads() = default;
  HIVE_INLINE Quads(const Quads& other) { *this = other; }
  HIVE_INLINE Quads& operator=(const Quads& other) {
    part[0] = other.part[0];
    if constexpr (kParts == 2) part[1] = other.part[1];
    return *this;
  }

  template <class PartOf> static HIVE_INLINE Quads make(PartOf part_of) {
    static_assert(kParts <= 2);
    Quads made;
    made.part[0] = part_of(0);
    if constexpr (kParts == 2) made.part[1] = part_of(1);
    return made;
  }
  template <class QuadOf> static HIVE_INLINE Quads gather(QuadOf quad_of) {
    return make([&](int p) { return joined<kPerPart>(p * kPerPart, quad_of); });
  }
  // One value for each lane, in all four of its elements.
  template <class ValueOf> static HIVE_INLINE Quads each(ValueOf value_of) {
    return gather([&](int lane) { return splat_quad(value_of(lane)); });
  }
  static HIVE_INLINE Quads all(float x) {
    return each([&](int) { return x; });
  }
  static HIVE_INLINE Quads repeat(const float* quad) {
    Part v;
    repeat_quad(quad, v);
    return make([&](int) { return v; });
  }
  HIVE_INLINE float first(int lane) const { return part[lane / kPerPart][lane % kPerPart * 4]; }
  HIVE_INLINE Floats4 quad(int lane) const {
    const Part& v = part[lane / kPerPart];
    const int at = lane % kPerPart * 4;
    return Floats4{v[at], v[at + 1], v[at + 2], v[at + 3]};
  }
};

#define HIVE_PARTWISE(signature, expression)                  \
  template <int N> HIVE_INLINE Quads<N> signature {           \
    using Part [[maybe_unused]] = typename Quads<N>::Part;    \
    using Mask [[maybe_unused]] = typename Quads<N>::Mask;    \
    return Quads<N>::make([&](int p) { return expression; }); \
  }
HIVE_PARTWISE(operator+(const Quads<N>& a, const Quads<N>& b), a.part[p] + b.part[p])
HIVE_PARTWISE(operator*(const Quads<N>& a, const Quads<N>& b), a.part[p] * b.part[p])
HIVE_PARTWISE(operator/(const Quads<N>& a, const Quads<N>& b), a.part[p] / b.part[p])
HIVE_PARTWISE(operator&(const Quads<N>& a, const Quads<N>& b),
              Part(Mask(a.part[p]) & Mask(b.part[p])))
HIVE_PARTWISE(operator|(const Quads<N>& a, const Quads<N>& b),
              Part(Mask(a.part[p]) | Mask(b.part[p])))
HIVE_PARTWISE(operator>(const Quads<N>& a, const Quads<N>& b), Part(a.part[p] > b.part[p]))
HIVE_PARTWISE(operator~(const Quads<N>& a), Part(~Mask(a.part[p])))
HIVE_PARTWISE(maximum(const Quads<N>& a, const Quads<N>& b), maximum(a.part[p], b.part[p]))
HIVE_PARTWISE(shift_up(const Quads<N>& a), shift_up(a.part[p]))
HIVE_PARTWISE(shift_down(const Quads<N>& a), shift_down(a.part[p]))
HIVE_PARTWISE(swap_neighbours(const Quads<N>& a), swap_neighbours(a.part[p]))
HIVE_PARTWISE(swap_halves(const Quads<N>& a), swap_halves(a.part[p]))
HIVE_PARTWISE(interleave(const Quads<N>& a, const Quads<N>& b), interleave(a.part[p], b.part[p]))
#undef HIVE_PARTWISE

template <int N>
HIVE_INLINE Quads<N> select(const Quads<N>& mask, const Quads<N>& yes, const Quads<N>& no) {
  return (mask & yes) | (~mask & no);
}

template <int N> HIVE_INLINE bool any_greater(const Quads<N>& a, const Quads<N>& b) {
  bool found = false;
  for (int p = 0; p < Quads<N>::kParts; ++p) found |= any_greater(a.part[p], b.part[p]);
  return found;
}

// Reductions within each quad, with the result in all four elements.
template <int N> HIVE_INLINE Quads<N> quad_sum(const Quads<N>& a) {
  const Quads<N> pairs = a + swap_neighbours(a);
  return pairs + swap_halves(pairs);
}
template <int N> HIVE_INLINE Quads<N> quad_maximum(const Quads<N>& a) {
  const Quads<N> pairs = maximum(a, swap_neighbours(a));
  return maximum(pairs, swap_halves(pairs));
}
template <int N> HIVE_INLINE Quads<N> quad_any(const Quads<N>& mask) {
  const Quads<N> pairs = mask | swap_neighbours(mask);
  return pairs | swap_halves(pairs);
}

}  // namespace
