// Find the identical sequences of a segment while it is being written.
//
// Residues are not kept: a candidate is compared with its earlier copy in the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hashing.h"

namespace hive::input {

// Sequences, packed and hashed for an index. Any thread may make one.
class PackedBlock {
 public:
  // `lengths` holds one uint32 for each sequence.
  // Throws std::invalid_argument if the arguments disagree.
  PackedBlock(std::string_view residues, std::string_view lengths, std::string_view labels);

  std::size_t size() const { return hashes_.size(); }
  const std::vector<std::uint64_t>& label_starts() const { return label_starts_; }

 private:
  friend class SequenceIndex;
  std::string packed_;
  std::vector<std::uint64_t> hashes_, starts_{0}, label_starts_{0};
};

// Reads a file that its owner keeps appending to.
class GrowingFile {
 public:
  GrowingFile(int fd, std::uint64_t offset) : fd_(fd), offset_(offset) {}
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  // `size` bytes from its offset, valid until the next call. Throws if it is shorter.
  const char* first(std::uint64_t size);

 private:
  int fd_;
  std::uint64_t offset_;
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
  // In memory, of whole blocks that are all in the first member. `take_residues` gives the rest.
  explicit SequenceIndex(const std::vector<const PackedBlock*>& blocks);
  std::string take_residues() { return std::move(unseen_); }

  // Takes the block's sequences from `begin` on, one for each uint32 of `members`.
  // Returns the packed residues of those not seen before, valid until the next call.
  std::string_view add(const PackedBlock& block, std::size_t begin, std::string_view members);

  Copies copies() const;
  const std::vector<std::uint64_t>& starts() const { return starts_; }
  const std::vector<std::uint64_t>& label_starts() const { return label_starts_; }
  const std::vector<std::uint32_t>& sequence_ids() const { return sequence_ids_; }

 private:
  void note(const PackedBlock& block, std::size_t begin, std::size_t end);
  std::uint32_t identify(std::string_view residues, std::uint64_t hash);
  bool is_stored_as(std::uint32_t id, std::string_view residues) const;

  GrowingFile file_;
  const char* written_ = nullptr;  // the residues of earlier blocks
  WordTable sequences_;            // 32 bits of a sequence's hash, then its id + 1
  std::vector<std::uint64_t> starts_{0}, label_starts_{0};
  std::vector<std::uint32_t> sequence_ids_, members_;  // by position
  std::string unseen_;
};

}  // namespace hive::input
