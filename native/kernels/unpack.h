// Unpacks stored residues; packing.h describes the format.
#pragma once

#include "kernels/ungapped.h"

namespace {

// Each 16 bytes of a vector take two groups.
size_t unpack_groups(const char* packed, size_t groups, uint8_t* codes) {
  using Bytes = uint8_t __attribute__((vector_size(kSlide)));
  using Words = uint16_t __attribute__((vector_size(kSlide)));
  constexpr size_t kStep = kSlide / 8;
  Bytes nibble_at, fifth_at, bit, is_high;
  for (int i = 0; i < kSlide; ++i) {
    nibble_at[i] = uint8_t(i / 8 % 2 * 5 + i % 4), fifth_at[i] = uint8_t(i / 8 % 2 * 5 + 4);
    bit[i] = uint8_t(1 << i % 8), is_high[i] = i % 8 < 4 ? 0 : 255;
  }
  size_t done = 0;
  for (; done + kStep + 2 <= groups; done += kStep) {  // a load reads 6 bytes too many
    const Sliding both = load_spaced(packed + done * 5, 10);
    const Bytes nibbles = Bytes(pick(both, Sliding(nibble_at)));
    const Bytes low = ((nibbles & ~is_high) | (Bytes(Words(nibbles) >> 4) & is_high)) & 15;
    const Bytes code = low | (Bytes((Bytes(pick(both, Sliding(fifth_at))) & bit) == bit) & 16);
    const Bytes valid = code < kCodes - 1 ? code : Bytes{} + (kCodes - 1);
    __builtin_memcpy(codes + done * 8, &valid, kSlide);
  }
  return done;
}

}  // namespace
