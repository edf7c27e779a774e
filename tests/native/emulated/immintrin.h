// Stands in for the compiler's header, so that the AVX-512 layer runs on any CPU through SIMDe.
#pragma once
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

// Two that SIMDe 0.7 lacks, as Intel defines them.
template <int Count> __m512i alignr_in_each_quarter(__m512i a, __m512i b) {
  __m128i high[4], low[4];
  __builtin_memcpy(high, &a, sizeof a);
  __builtin_memcpy(low, &b, sizeof b);
  for (int i = 0; i < 4; ++i) low[i] = _mm_alignr_epi8(high[i], low[i], Count);
  __builtin_memcpy(&b, low, sizeof b);
  return b;
}
#undef _mm512_alignr_epi8
#undef _mm512_cmpgt_epi16_mask
#define _mm512_alignr_epi8(a, b, count) alignr_in_each_quarter<count>(a, b)
#define _mm512_cmpgt_epi16_mask(a, b) uint32_t(~_mm512_cmpge_epi16_mask(b, a))
