// How databases store residues: eight digital codes in five bytes. This is part of their format.
//
// Bytes 0 to 3 hold the low four bits of codes 0 to 3, and above them those of codes 4 to 7.
// Bit j of byte 4 is the fifth bit of code j. A sequence's last group is filled with code 31.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <string_view>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "buffer.h"
#include "kernels/kernels.h"

namespace hive {

constexpr size_t kGroupCodes = 8, kGroupBytes = 5;
constexpr uint8_t kFiller = 31;

constexpr size_t packed_size(size_t length) { return divide_up(length, kGroupCodes) * kGroupBytes; }
// With the filler.
constexpr size_t unpacked_size(size_t bytes) { return bytes / kGroupBytes * kGroupCodes; }

inline void pack_onto(std::string& out, std::string_view residues) {
  const auto pack_group = [](const char* codes, char* group) {
    uint64_t word;
    std::memcpy(&word, codes, sizeof word);
    const uint64_t low = word & 0x0f0f0f0f0f0f0f0f, fifth = word >> 4 & 0x0101010101010101;
    const auto nibbles = uint32_t(low | low >> 28);
    std::memcpy(group, &nibbles, sizeof nibbles);
    group[4] = char(fifth * 0x0102040810204080 >> 56);
  };
  const size_t start = out.size();
  out.resize(start + packed_size(residues.size()));
  char* group = &out[start];
#ifdef __SSE2__
  for (; residues.size() >= 2 * kGroupCodes;
       residues.remove_prefix(2 * kGroupCodes), group += 2 * kGroupBytes) {
    const __m128i codes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(residues.data()));
    const __m128i low = codes & _mm_set1_epi8(0x0f), nibbles = low | _mm_srli_epi64(low, 28);
    const int fifth = _mm_movemask_epi8(_mm_slli_epi16(codes, 3));
    const int halves[] = {_mm_cvtsi128_si32(nibbles), _mm_cvtsi128_si32(_mm_srli_si128(nibbles, 8))};
    std::memcpy(group, &halves[0], 4), group[4] = char(fifth);
    std::memcpy(group + kGroupBytes, &halves[1], 4), group[9] = char(fifth >> 8);
  }
#endif
  for (; residues.size() >= kGroupCodes;
       residues.remove_prefix(kGroupCodes), group += kGroupBytes) {
    pack_group(residues.data(), group);
  }
  if (residues.empty()) return;
  char last[kGroupCodes];
  std::memset(last, kFiller, sizeof last);
  residues.copy(last, sizeof last);
  pack_group(last, group);
}

inline uint64_t unpack_group(const char* group) {
  static constexpr auto kFifthBits = [] {
    std::array<uint64_t, 256> spread = {};
    for (uint64_t bits = 0; bits < 256; ++bits) {
      for (int j = 0; j < 8; ++j) spread[bits] |= (bits >> j & 1) << (8 * j + 4);
    }
    return spread;
  }();
  uint32_t nibbles;
  std::memcpy(&nibbles, group, sizeof nibbles);
  return ((nibbles | uint64_t{nibbles} << 28) & 0x0f0f0f0f0f0f0f0f) | kFifthBits[uint8_t(group[4])];
}

// Writes unpacked_size() codes. The filler, and whatever else is no code, becomes the last code.
inline void unpack(std::string_view packed, uint8_t* codes) {
  const size_t groups = packed.size() / kGroupBytes;
  for (size_t group = 0; group < groups; ++group) {
    const uint64_t word = unpack_group(packed.data() + group * kGroupBytes);
    std::memcpy(codes + group * kGroupCodes, &word, sizeof word);
  }
  for (size_t i = 0; i < groups * kGroupCodes; ++i)
    codes[i] = codes[i] < kCodes ? codes[i] : kCodes - 1;
}

inline void unpack(std::string_view packed, uint8_t* codes, const Kernels& kernels) {
  const size_t done = kernels.unpack_groups(packed.data(), packed.size() / kGroupBytes, codes);
  unpack(packed.substr(done * kGroupBytes), codes + done * kGroupCodes);
}

// Of one packed sequence.
inline size_t unpacked_length(std::string_view packed) {
  const size_t size = unpacked_size(packed.size());
  if (!size) return 0;
  const uint64_t last = unpack_group(packed.data() + packed_size(size) - kGroupBytes);
  return size - __builtin_clzll((last ^ kFiller * 0x0101010101010101) | 1) / 8;
}

}  // namespace hive
