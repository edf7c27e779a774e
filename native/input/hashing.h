// A hash of short texts, and a set of such hashes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace hive::input {

template <class Number> Number load(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

inline std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
  const auto product = static_cast<__uint128_t>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// Never 0. Databases store the hashes of names, so this is part of their format.
inline std::uint64_t hash(std::string_view bytes, std::uint64_t seed) {
  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;
  const auto word = [&](std::size_t at) { return load<std::uint64_t>(bytes.data() + at); };
  // Two chains, since each step waits for a multiplication.
  std::uint64_t first = fold(seed ^ bytes.size(), kGolden), second = seed + kGolden;
  const auto absorb = [&](std::size_t at) {
    first = fold(word(at) ^ seed, word(at + 8) ^ first);
    second = fold(word(at + 16) ^ seed, word(at + 24) ^ second);
  };
  char padded[32] = {};
  if (bytes.size() < sizeof padded) {
    std::copy(bytes.begin(), bytes.end(), padded);
    bytes = {padded, sizeof padded};
  }
  for (std::size_t at = 0; at + 32 < bytes.size(); at += 32) absorb(at);
  absorb(bytes.size() - 32);
  return fold(first ^ kGolden, second ^ seed) | 1;
}

// Open addressing over nonzero words, placed by their top 32 bits.
class WordTable {
 public:
  void reserve(std::size_t more);
  void prefetch(std::uint64_t word) const { __builtin_prefetch(&slots_[home(word)]); }

  // The first stored word with the same top bits that `same` accepts.
  // Without one, stores `word` and returns 0. Needs room from `reserve`.
  template <class Same> std::uint64_t find_or_add(std::uint64_t word, Same same) {
    std::size_t slot = home(word);
    for (; slots_[slot]; slot = (slot + 1) & (slots_.size() - 1))
      if (slots_[slot] >> 32 == word >> 32 && same(slots_[slot])) return slots_[slot];
    slots_[slot] = word;
    ++count_;
    return 0;
  }

 private:
  std::size_t home(std::uint64_t word) const { return word >> 32 << 32 >> (64 - bits_); }

  int bits_ = 4;
  std::size_t count_ = 0;
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(16);
};

inline void WordTable::reserve(std::size_t more) {
  if ((count_ + more) * 3 <= slots_.size() * 2) return;
  int bits = bits_;
  while ((count_ + more) * 3 > std::size_t{2} << bits) ++bits;
  const auto old = std::exchange(slots_, std::vector<std::uint64_t>(std::size_t{1} << bits));
  bits_ = bits;
  count_ = 0;
  for (std::uint64_t word : old)
    if (word) find_or_add(word, [](std::uint64_t) { return false; });
}

}  // namespace hive::input
