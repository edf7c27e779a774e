// The vector layer for SSE4.1, AVX2 and AVX-512BW; HIVE_WIDTH (16, 32 or 64 bytes) picks one.
// neon.h offers the same names. Arithmetic on floats uses the compiler's vector operators.
#pragma once

// GCC 12 warns about its own AVX-512 header (its bug 105593).
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>

namespace {

constexpr int kWidth = HIVE_WIDTH;
constexpr int kRegisters = kWidth == 64 ? 32 : 16;
constexpr int kMostLanes = kWidth == 16 ? 2 : 4;  // as many as fit the registers

// shift_in moves the bytes of `v` up, and fills in from `fill`, whose elements are all equal.
#if HIVE_WIDTH == 16
#define HIVE_OP(name) _mm_##name
using Ints = __m128i;
template <int Bytes> Ints shift_in(Ints v, Ints fill) {
  return _mm_alignr_epi8(v, fill, 16 - Bytes);
}
#elif HIVE_WIDTH == 32
#define HIVE_OP(name) _mm256_##name
using Ints = __m256i;
template <int Bytes> Ints shift_in(Ints v, Ints fill) {
  const Ints below = _mm256_inserti128_si256(fill, _mm256_castsi256_si128(v), 1);
  return _mm256_alignr_epi8(v, below, 16 - Bytes);
}
#else
#define HIVE_OP(name) _mm512_##name
using Ints = __m512i;
template <int Bytes> Ints shift_in(Ints v, Ints fill) {
  return _mm512_alignr_epi8(v, _mm512_alignr_epi64(v, fill, 6), 16 - Bytes);
}
#endif

// Keeps a value in a register as it is, which the compiler would load again or regroup.
HIVE_INLINE Ints held(Ints v) {
#ifndef HIVE_EMULATED
  asm("" : "+v"(v));
#endif
  return v;
}

inline Ints splat_i8(int8_t x) { return HIVE_OP(set1_epi8)(x); }
inline Ints splat_i16(int16_t x) { return HIVE_OP(set1_epi16)(x); }
inline Ints adds_i8(Ints a, Ints b) { return HIVE_OP(adds_epi8)(a, b); }
inline Ints adds_u8(Ints a, Ints b) { return HIVE_OP(adds_epu8)(a, b); }
inline Ints subs_u8(Ints a, Ints b) { return HIVE_OP(subs_epu8)(a, b); }
inline Ints adds_i16(Ints a, Ints b) { return HIVE_OP(adds_epi16)(a, b); }
inline Ints max_i8(Ints a, Ints b) { return HIVE_OP(max_epi8)(a, b); }
inline Ints max_u8(Ints a, Ints b) { return HIVE_OP(max_epu8)(a, b); }
inline Ints max_i16(Ints a, Ints b) { return HIVE_OP(max_epi16)(a, b); }

// Moves the bytes up, and the last ones of `before` to the front.
template <int Bytes> Ints shift_after(Ints v, Ints before) {
#if HIVE_WIDTH == 32
  return _mm256_alignr_epi8(v, _mm256_permute2x128_si256(before, v, 0x21), 16 - Bytes);
#else
#if HIVE_WIDTH == 64
  if constexpr (Bytes % 4 == 0) return _mm512_alignr_epi32(v, before, 16 - Bytes / 4);
#endif
  return shift_in<Bytes>(v, before);
#endif
}

inline __m128i load_16(const void* p) { return _mm_loadu_si128(static_cast<const __m128i*>(p)); }

// These treat each 16 bytes as a vector of its own.
template <int Bytes> Ints shift_each_16(Ints v, Ints fill) {
  return HIVE_OP(alignr_epi8)(v, fill, 16 - Bytes);
}
#if HIVE_WIDTH == 16
inline Ints repeat_16(const void* p) { return load_16(p); }
#elif HIVE_WIDTH == 32
inline Ints repeat_16(const void* p) { return _mm256_broadcastsi128_si256(load_16(p)); }
#else
inline Ints repeat_16(const void* p) { return _mm512_broadcast_i32x4(load_16(p)); }
#endif
HIVE_INLINE Ints gather_16(const int8_t* const (&rows)[kWidth / 16], size_t offset) {
#if HIVE_WIDTH == 16
  return load_16(rows[0] + offset);
#elif HIVE_WIDTH == 32
  const Ints low = _mm256_castsi128_si256(load_16(rows[0] + offset));
  return _mm256_inserti128_si256(low, load_16(rows[1] + offset), 1);
#else
  Ints all = repeat_16(rows[0] + offset);
#pragma GCC unroll 3
  for (int l = 1; l < 4; ++l)
    all = _mm512_mask_broadcast_i32x4(all, __mmask16(0xf << 4 * l), load_16(rows[l] + offset));
  return all;
#endif
}

// greater_i8 has one bit for each element where a > b.
#if HIVE_WIDTH == 64
inline uint64_t greater_i8(Ints a, Ints b) { return _mm512_cmpgt_epi8_mask(a, b); }
inline bool any_greater_i16(Ints a, Ints b) { return _mm512_cmpgt_epi16_mask(a, b) != 0; }
inline uint64_t non_negative_i8(Ints v) { return ~_mm512_movepi8_mask(v); }
inline Ints and_of(Ints a, Ints b, Ints c) { return _mm512_ternarylogic_epi64(a, b, c, 0x80); }
#else
inline uint64_t non_negative_i8(Ints v) {
  return ~uint32_t(HIVE_OP(movemask_epi8)(v)) & ((uint64_t{1} << kWidth) - 1);
}
inline Ints and_of(Ints a, Ints b, Ints c) { return a & held(b & c); }
inline uint64_t greater_i8(Ints a, Ints b) {
  return static_cast<uint32_t>(HIVE_OP(movemask_epi8)(HIVE_OP(cmpgt_epi8)(a, b)));
}
inline bool any_greater_i16(Ints a, Ints b) {
  return HIVE_OP(movemask_epi8)(HIVE_OP(cmpgt_epi16)(a, b)) != 0;
}
#endif
#undef HIVE_OP

// The vector for loads at any offset. One of 64 bytes would nearly always span two cache lines.
#if HIVE_WIDTH == 64
using Sliding = __m256i;
inline Sliding adds_i8(Sliding a, Sliding b) { return _mm256_adds_epi8(a, b); }
inline Sliding max_i8(Sliding a, Sliding b) { return _mm256_max_epi8(a, b); }
#else
using Sliding = Ints;
#endif

// load_spaced fills each 16 bytes from `spacing` further on; pick shuffles within each 16 bytes.
#if HIVE_WIDTH == 16
inline Sliding load_spaced(const char* p, int) { return load_16(p); }
inline Sliding pick(Sliding v, Sliding index) { return _mm_shuffle_epi8(v, index); }
#else
inline Sliding load_spaced(const char* p, int spacing) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(load_16(p)), load_16(p + spacing), 1);
}
inline Sliding pick(Sliding v, Sliding index) { return _mm256_shuffle_epi8(v, index); }
#endif

// Stops the compiler from reordering a computation around `a` and `b`, which spills registers.
template <class V> HIVE_INLINE void pin([[maybe_unused]] V& a, [[maybe_unused]] V& b) {
#ifndef HIVE_EMULATED
  asm volatile("" : "+v"(a), "+v"(b));
#endif
}

// Floats come in quads. No operation below moves a value from one quad to another.
using Floats4 = __m128;
inline Floats4 load_quad(const float* p) { return _mm_loadu_ps(p); }
inline Floats4 splat_quad(float x) { return _mm_set1_ps(x); }
inline void repeat_quad(const float* p, Floats4& v) { v = _mm_loadu_ps(p); }
inline Floats4 shift_up(Floats4 v) { return Floats4(_mm_slli_si128(__m128i(v), 4)); }
inline Floats4 shift_down(Floats4 v) { return Floats4(_mm_srli_si128(__m128i(v), 4)); }
inline Floats4 swap_neighbours(Floats4 v) { return _mm_shuffle_ps(v, v, 0xb1); }
inline Floats4 swap_halves(Floats4 v) { return _mm_shuffle_ps(v, v, 0x4e); }
inline Floats4 interleave(Floats4 a, Floats4 b) { return _mm_unpacklo_ps(a, b); }
inline Floats4 maximum(Floats4 a, Floats4 b) { return _mm_max_ps(a, b); }
inline bool any_greater(Floats4 a, Floats4 b) { return _mm_movemask_ps(_mm_cmpgt_ps(a, b)) != 0; }

#if HIVE_WIDTH >= 32
using Floats8 = __m256;
inline Floats8 join(Floats4 a, Floats4 b) {
  return _mm256_insertf128_ps(_mm256_castps128_ps256(a), b, 1);
}
inline void repeat_quad(const float* p, Floats8& v) {
  v = _mm256_broadcast_ps(reinterpret_cast<const Floats4*>(p));
}
inline Floats8 shift_up(Floats8 v) { return Floats8(_mm256_slli_si256(__m256i(v), 4)); }
inline Floats8 shift_down(Floats8 v) { return Floats8(_mm256_srli_si256(__m256i(v), 4)); }
inline Floats8 swap_neighbours(Floats8 v) { return _mm256_shuffle_ps(v, v, 0xb1); }
inline Floats8 swap_halves(Floats8 v) { return _mm256_shuffle_ps(v, v, 0x4e); }
inline Floats8 interleave(Floats8 a, Floats8 b) { return _mm256_unpacklo_ps(a, b); }
inline Floats8 maximum(Floats8 a, Floats8 b) { return _mm256_max_ps(a, b); }
inline bool any_greater(Floats8 a, Floats8 b) {
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ)) != 0;
}
#endif

#if HIVE_WIDTH == 64
using Floats16 = __m512;
inline Floats16 join(Floats8 a, Floats8 b) {
  return Floats16(_mm512_insertf64x4(_mm512_castpd256_pd512(__m256d(a)), __m256d(b), 1));
}
inline void repeat_quad(const float* p, Floats16& v) { v = _mm512_broadcast_f32x4(load_quad(p)); }
inline Floats16 shift_up(Floats16 v) {
  return Floats16(_mm512_alignr_epi8(Ints(v), _mm512_setzero_si512(), 12));
}
inline Floats16 shift_down(Floats16 v) {
  return Floats16(_mm512_alignr_epi8(_mm512_setzero_si512(), Ints(v), 4));
}
inline Floats16 swap_neighbours(Floats16 v) { return _mm512_shuffle_ps(v, v, 0xb1); }
inline Floats16 swap_halves(Floats16 v) { return _mm512_shuffle_ps(v, v, 0x4e); }
inline Floats16 interleave(Floats16 a, Floats16 b) { return _mm512_unpacklo_ps(a, b); }
inline Floats16 maximum(Floats16 a, Floats16 b) { return _mm512_max_ps(a, b); }
inline bool any_greater(Floats16 a, Floats16 b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ) != 0;
}
#endif

// A whole vector of floats. shift_floats moves them up, and fills in zeros. mul_add may round once
// or twice, so only bounds use it. look_up takes one of 32 floats by each word's low five bits.
using Words = int32_t __attribute__((vector_size(kWidth)));
#if HIVE_WIDTH == 16
using Floats = Floats4;
inline Floats sum_of_quads(Floats v) { return v; }
inline Words widen(const uint8_t* codes) { return Words{codes[0], codes[1], codes[2], codes[3]}; }
inline Floats look_up(const float* table, Words codes) {
  codes &= 31;
  return Floats{table[codes[0]], table[codes[1]], table[codes[2]], table[codes[3]]};
}
#elif HIVE_WIDTH == 32
using Floats = Floats8;
inline Floats sum_of_quads(Floats v) { return v + _mm256_permute2f128_ps(v, v, 1); }
inline Words widen(const uint8_t* codes) {
  return Words(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(codes))));
}
inline Floats look_up(const float* table, Words codes) {
  const Ints index = Ints(codes);
  const auto of = [&](int first) {
    return _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + first), index);
  };
  const Floats bit_3 = Floats(_mm256_slli_epi32(index, 28));
  return _mm256_blendv_ps(_mm256_blendv_ps(of(0), of(8), bit_3),
                          _mm256_blendv_ps(of(16), of(24), bit_3),
                          Floats(_mm256_slli_epi32(index, 27)));
}
#else
using Floats = Floats16;
inline Floats sum_of_quads(Floats v) {
  v += _mm512_shuffle_f32x4(v, v, 0x4e);
  return v + _mm512_shuffle_f32x4(v, v, 0xb1);
}
inline Words widen(const uint8_t* codes) { return Words(_mm512_cvtepu8_epi32(load_16(codes))); }
inline Floats look_up(const float* table, Words codes) {
  return _mm512_permutex2var_ps(_mm512_loadu_ps(table), Ints(codes), _mm512_loadu_ps(table + 16));
}
#endif
#if HIVE_WIDTH == 64
template <int Count> Floats shift_floats(Floats v) {
  return Floats(_mm512_alignr_epi32(Ints(v), _mm512_setzero_si512(), 16 - Count));
}
inline Floats mul_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
#else
template <int Count> Floats shift_floats(Floats v) {
  return Floats(shift_in<4 * Count>(Ints(v), Ints{}));
}
#endif
#if HIVE_WIDTH == 32
inline Floats mul_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
#elif HIVE_WIDTH == 16
inline Floats mul_add(Floats a, Floats b, Floats c) { return a * b + c; }
#endif

}  // namespace
