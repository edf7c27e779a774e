// Find the identical sequences of a database while it is being written.
//
// Residues are not kept: a candidate is compared with its earlier copy in the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hive::input {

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

// Reads a file that its owner keeps appending to.
class GrowingFile {
 public:
  explicit GrowingFile(int fd) : fd_(fd) {}
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  // Its first `size` bytes, valid until the next call. Throws if it is shorter.
  const char* first(std::uint64_t size);

 private:
  int fd_;
  void* data_ = nullptr;
  std::size_t mapped_ = 0;
};

// The copies of distinct sequence i are [starts[i], starts[i + 1]), by ascending position.
struct Copies {
  std::vector<std::uint32_t> starts, positions, members;
};

class SequenceIndex {
 public:
  // The caller appends each result of `add` to `fd`, the first at `offset`.
  SequenceIndex(int fd, std::uint64_t offset);

  // Returns the packed residues of the sequences not seen before, valid until the next call.
  // `lengths` and `members` hold one uint32 for each sequence.
  // Throws std::invalid_argument, and changes nothing, if the arguments disagree.
  std::string_view add(std::string_view residues, std::string_view lengths, std::string_view labels,
                       std::string_view members);

  Copies copies() const;
  const std::vector<std::uint64_t>& starts() const { return starts_; }
  const std::vector<std::uint64_t>& label_starts() const { return label_starts_; }
  const std::vector<std::uint32_t>& sequence_ids() const { return sequence_ids_; }

  // By 64-bit hash alone, which is enough for a warning.
  std::uint64_t repeated_names = 0;
  std::string first_repeated_name;

 private:
  struct Entry {
    std::string_view residues, name;
    std::uint64_t hash, name_hash, label_end;
  };

  void split(std::string_view residues, std::string_view lengths, std::string_view labels);
  std::uint32_t identify(const Entry& entry);
  bool is_stored_as(std::uint32_t id, std::string_view residues) const;

  GrowingFile file_;
  const char* written_ = nullptr;  // the residues of earlier blocks
  std::uint64_t offset_, seed_;
  WordTable sequences_, names_;  // a sequence is 32 bits of its hash, then its id + 1
  std::vector<std::uint64_t> starts_{0}, label_starts_{0};
  std::vector<std::uint32_t> sequence_ids_, members_;  // by position
  std::vector<Entry> block_;
  std::string packed_, unseen_;
};

}  // namespace hive::input
