// Some of a database's sequences, searched as if the others were not there.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace hive {

class Subset {
 public:
  // Bit p % 8 of byte p / 8 stands for position p.
  explicit Subset(std::string_view mask) : words_(mask.size() / 8 + 1) {
    mask.copy(reinterpret_cast<char*>(words_.data()), mask.size());
    before_.reserve(words_.size());
    for (const uint64_t word : words_) {
      before_.push_back(size_);
      size_ += uint32_t(__builtin_popcountll(word));
    }
  }

  uint32_t size() const { return size_; }
  bool has(uint32_t position) const {
    return position / 64 < words_.size() && words_[position / 64] >> position % 64 & 1;
  }
  // How many come before a position.
  uint32_t rank(uint32_t position) const {
    if (position / 64 >= words_.size()) return size_;
    const uint64_t below = words_[position / 64] & ((uint64_t{1} << position % 64) - 1);
    return before_[position / 64] + uint32_t(__builtin_popcountll(below));
  }

 private:
  std::vector<uint64_t> words_;
  std::vector<uint32_t> before_;
  uint32_t size_ = 0;
};

}  // namespace hive
