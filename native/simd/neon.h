// The vector layer for 64-bit Arm. x86.h says what each name means.
#pragma once

#include <arm_neon.h>

#include <cstdint>

namespace {

constexpr int kWidth = 16;
constexpr int kRegisters = 32;
constexpr int kMostLanes = 2;

using Ints = int8x16_t;
using Sliding = Ints;
inline int16x8_t as_i16(Ints v) { return vreinterpretq_s16_s8(v); }
inline uint8x16_t as_u8(Ints v) { return vreinterpretq_u8_s8(v); }
inline Ints as_ints(int16x8_t v) { return vreinterpretq_s8_s16(v); }
inline Ints as_ints(uint8x16_t v) { return vreinterpretq_s8_u8(v); }

inline Ints splat_i8(int8_t x) { return vdupq_n_s8(x); }
inline Ints splat_i16(int16_t x) { return as_ints(vdupq_n_s16(x)); }
template <int Bytes> Ints shift_in(Ints v, Ints fill) { return vextq_s8(fill, v, 16 - Bytes); }

template <int Bytes> Ints shift_after(Ints v, Ints before) { return shift_in<Bytes>(v, before); }

template <int Bytes> Ints shift_each_16(Ints v, Ints fill) { return shift_in<Bytes>(v, fill); }
inline Ints repeat_16(const int8_t* p) { return vld1q_s8(p); }
inline Ints gather_16(const int8_t* const (&rows)[1], size_t offset) {
  return vld1q_s8(rows[0] + offset);
}

inline Ints load_spaced(const char* p, int) { return vld1q_s8(reinterpret_cast<const int8_t*>(p)); }
inline Ints pick(Ints v, Ints index) { return vqtbl1q_s8(v, as_u8(index)); }

inline Ints adds_i8(Ints a, Ints b) { return vqaddq_s8(a, b); }
inline Ints adds_u8(Ints a, Ints b) { return as_ints(vqaddq_u8(as_u8(a), as_u8(b))); }
inline Ints subs_u8(Ints a, Ints b) { return as_ints(vqsubq_u8(as_u8(a), as_u8(b))); }
inline Ints adds_i16(Ints a, Ints b) { return as_ints(vqaddq_s16(as_i16(a), as_i16(b))); }
inline Ints max_i8(Ints a, Ints b) { return vmaxq_s8(a, b); }
inline Ints max_u8(Ints a, Ints b) { return as_ints(vmaxq_u8(as_u8(a), as_u8(b))); }
inline Ints max_i16(Ints a, Ints b) { return as_ints(vmaxq_s16(as_i16(a), as_i16(b))); }

inline uint64_t greater_i8(Ints a, Ints b) {
  const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const uint8x16_t bits = vandq_u8(vcgtq_s8(a, b), weights);
  return vaddv_u8(vget_low_u8(bits)) | uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
}
inline uint64_t non_negative_i8(Ints v) {
  return vmaxvq_s8(v) < 0 ? 0 : greater_i8(v, splat_i8(-1));
}
inline Ints and_of(Ints a, Ints b, Ints c) { return a & b & c; }
inline bool any_greater_i16(Ints a, Ints b) {
  return vmaxvq_u16(vcgtq_s16(as_i16(a), as_i16(b))) != 0;
}

inline void pin(Sliding& a, Sliding& b) { asm volatile("" : "+w"(a), "+w"(b)); }

inline Ints held(Ints v) { return v; }

using Floats4 = float32x4_t;
inline Floats4 load_quad(const float* p) { return vld1q_f32(p); }
inline Floats4 splat_quad(float x) { return vdupq_n_f32(x); }
inline void repeat_quad(const float* p, Floats4& v) { v = vld1q_f32(p); }
inline Floats4 shift_up(Floats4 v) { return vextq_f32(vdupq_n_f32(0), v, 3); }
inline Floats4 shift_down(Floats4 v) { return vextq_f32(v, vdupq_n_f32(0), 1); }
inline Floats4 swap_neighbours(Floats4 v) { return vrev64q_f32(v); }
inline Floats4 swap_halves(Floats4 v) { return vextq_f32(v, v, 2); }
inline Floats4 interleave(Floats4 a, Floats4 b) { return vzip1q_f32(a, b); }
inline Floats4 maximum(Floats4 a, Floats4 b) { return vmaxq_f32(a, b); }
inline bool any_greater(Floats4 a, Floats4 b) { return vmaxvq_u32(vcgtq_f32(a, b)) != 0; }

using Floats = Floats4;
inline Floats sum_of_quads(Floats v) { return v; }
using Words = int32x4_t;
inline Words widen(const uint8_t* codes) { return Words{codes[0], codes[1], codes[2], codes[3]}; }
inline Floats look_up(const float* table, Words codes) {
  codes &= 31;
  return Floats{table[codes[0]], table[codes[1]], table[codes[2]], table[codes[3]]};
}
template <int Count> Floats shift_floats(Floats v) { return vextq_f32(Floats{}, v, 4 - Count); }
inline Floats mul_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

}  // namespace
