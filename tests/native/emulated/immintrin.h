// Stands in for the compiler's header, so that the AVX-512 layer runs on any CPU through SIMDe.
#pragma once
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

// Those that SIMDe 0.7 lacks, as Intel defines them.
using __mmask16 = simde__mmask16;
template <int Count> __m512i alignr_in_each_quarter(__m512i a, __m512i b) {
  __m128i high[4], low[4];
  __builtin_memcpy(high, &a, sizeof a);
  __builtin_memcpy(low, &b, sizeof b);
  for (int i = 0; i < 4; ++i) low[i] = _mm_alignr_epi8(high[i], low[i], Count);
  __builtin_memcpy(&b, low, sizeof b);
  return b;
}
inline __m512i align_bytes(__m512i a, __m512i b, int count) {
  const __m512i both[2] = {b, a};
  __builtin_memcpy(&b, reinterpret_cast<const char*>(both) + count, sizeof b);
  return b;
}
inline __m512i widen_bytes(__m128i v) {
  uint8_t bytes[16];
  uint32_t words[16];
  __builtin_memcpy(bytes, &v, sizeof v);
  for (int i = 0; i < 16; ++i) words[i] = bytes[i];
  return _mm512_loadu_si512(words);
}
#undef _mm512_alignr_epi32
#undef _mm512_alignr_epi64
#undef _mm512_cvtepu8_epi32
#undef _mm512_shuffle_f32x4
#define _mm512_alignr_epi32(a, b, count) align_bytes(a, b, 4 * (count))
#define _mm512_alignr_epi64(a, b, count) align_bytes(a, b, 8 * (count))
#define _mm512_cvtepu8_epi32(v) widen_bytes(v)
#define _mm512_shuffle_f32x4(a, b, order) __m512(_mm512_shuffle_i32x4(__m512i(a), __m512i(b), order))
#undef _mm512_alignr_epi8
#undef _mm512_cmpgt_epi16_mask
#define _mm512_alignr_epi8(a, b, count) alignr_in_each_quarter<count>(a, b)
#define _mm512_cmpgt_epi16_mask(a, b) uint32_t(~_mm512_cmpge_epi16_mask(b, a))
