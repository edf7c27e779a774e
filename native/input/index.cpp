#include "index.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "../packing.h"
#include "fasta.h"

namespace hive::input {
namespace {

constexpr std::size_t kMaxEntries = std::numeric_limits<std::uint32_t>::max() - 1;
constexpr std::size_t kCheckedAtOnce = 4096;
constexpr std::size_t kLookahead = 8;  // entries whose slots are on their way from memory

// Random, so that no file is slow every time. Nothing stored depends on it.
std::uint64_t seed() {
  static const std::uint64_t drawn = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32 | random();
  }();
  return drawn;
}

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

bool are_codes(std::string_view residues) {
  unsigned char highest = 0;
  for (char code : residues) {
    const auto value = static_cast<unsigned char>(code);
    highest = value > highest ? value : highest;
  }
  return highest < sizeof kSymbols - 1;
}

}  // namespace

PackedBlock::PackedBlock(std::string_view residues, std::string_view lengths,
                         std::string_view labels) {
  require(lengths.size() % 4 == 0, "lengths must hold one uint32 for each sequence");
  const std::size_t count = lengths.size() / 4;
  const std::uint64_t own_seed = seed();
  packed_.reserve(packed_size(residues.size()) + count * kGroupBytes);
  hashes_.reserve(count), starts_.reserve(count + 1), label_starts_.reserve(count + 1);
  std::size_t label_end = 0, checked = 0;
  for (; !lengths.empty(); lengths.remove_prefix(4)) {
    const std::size_t length = load<std::uint32_t>(lengths.data());
    require(length <= kMaxResidues, "a sequence is too long");
    require(length <= residues.size(), "the lengths exceed the residues");
    if (length > checked) {  // a stretch at a time, which packing then finds in the cache
      const std::string_view more = residues.substr(checked, length + kCheckedAtOnce);
      require(are_codes(more), "residues must be digital codes");
      checked += more.size();
    }
    checked -= length;
    pack_onto(packed_, residues.substr(0, length));
    residues.remove_prefix(length);
    for (int field = 0; field < 3; ++field) {
      label_end = labels.find('\0', label_end) + 1;
      require(label_end, "each sequence needs a label of three fields");
    }
    hashes_.push_back(hash(std::string_view(packed_).substr(starts_.back()), own_seed));
    starts_.push_back(packed_.size());
    label_starts_.push_back(label_end);
  }
  require(residues.empty() && label_end == labels.size(), "residues or labels are left over");
}

GrowingFile::~GrowingFile() {
  if (data_) munmap(data_, mapped_);
}

const char* GrowingFile::first(std::uint64_t size) {
  struct stat status;
  if (fstat(fd_, &status)) throw std::system_error(errno, std::generic_category());
  require(offset_ + size <= static_cast<std::uint64_t>(status.st_size),
          "the file lacks the residues of an earlier block");
  const std::uint64_t lead = offset_ % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  if (lead + size > mapped_) {  // a map may run past the end, and sees what is written there later
    const std::size_t wanted = lead + size + size / 4 + (std::size_t{1} << 28);
    void* data = mmap(nullptr, wanted, PROT_READ, MAP_SHARED, fd_, off_t(offset_ - lead));
    if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category());
    madvise(data, wanted, MADV_RANDOM);
    if (data_) munmap(data_, mapped_);
    data_ = data;
    mapped_ = wanted;
  }
  return static_cast<const char*>(data_) + lead;
}

SequenceIndex::SequenceIndex(int fd, std::uint64_t offset) : file_(fd, offset) {
  require(fd >= 0 && offset < std::uint64_t{1} << 62, "not a place in an open file");
}

SequenceIndex::SequenceIndex(const std::vector<const PackedBlock*>& blocks) : file_(-1, 0) {
  std::size_t count = 0, bytes = 0;
  for (const PackedBlock* block : blocks) count += block->size(), bytes += block->packed_.size();
  require(count <= kMaxEntries, "too many sequences for one index");
  sequences_.reserve(count), unseen_.reserve(bytes), members_.assign(count, 1);
  for (const PackedBlock* block : blocks) note(*block, 0, block->size());
}

std::string_view SequenceIndex::add(const PackedBlock& block, std::size_t begin,
                                    std::string_view members) {
  const std::size_t count = members.size() / 4;
  require(members.size() % 4 == 0 && begin <= block.size() && count <= block.size() - begin,
          "members must hold one uint32 for each sequence");
  require(count <= kMaxEntries - sequence_ids_.size(), "too many sequences for one index");

  if (starts_.back()) written_ = file_.first(starts_.back());
  sequences_.reserve(count);
  unseen_.clear();
  note(block, begin, begin + count);
  for (; !members.empty(); members.remove_prefix(4))
    members_.push_back(load<std::uint32_t>(members.data()));
  return unseen_;
}

void SequenceIndex::note(const PackedBlock& block, std::size_t begin, std::size_t end) {
  const std::string_view packed = block.packed_;
  for (std::size_t i = begin; i < end; ++i) {
    if (i + kLookahead < end) sequences_.prefetch(block.hashes_[i + kLookahead]);
    const std::size_t size = block.starts_[i + 1] - block.starts_[i];
    sequence_ids_.push_back(identify(packed.substr(block.starts_[i], size), block.hashes_[i]));
    label_starts_.push_back(label_starts_.back() + block.label_starts_[i + 1] -
                            block.label_starts_[i]);
  }
}

std::uint32_t SequenceIndex::identify(std::string_view residues, std::uint64_t hash) {
  const auto id_in = [](std::uint64_t word) { return static_cast<std::uint32_t>(word) - 1; };
  const std::uint64_t word = hash >> 32 << 32 | starts_.size();
  const std::uint64_t earlier = sequences_.find_or_add(
      word, [&](std::uint64_t other) { return is_stored_as(id_in(other), residues); });
  if (earlier) return id_in(earlier);
  unseen_.append(residues);
  starts_.push_back(starts_.back() + residues.size());
  return id_in(word);
}

bool SequenceIndex::is_stored_as(std::uint32_t id, std::string_view residues) const {
  const std::uint64_t start = starts_[id], written = starts_.back() - unseen_.size();
  if (starts_[id + 1] - start != residues.size()) return false;
  if (start >= written)
    return std::string_view(unseen_).substr(start - written, residues.size()) == residues;
  return std::string_view(written_ + start, residues.size()) == residues;
}

// A counting sort. Filling each group from its end leaves `starts` at the beginnings.
Copies SequenceIndex::copies() const {
  Copies copies;
  copies.starts.resize(starts_.size());
  copies.positions.resize(sequence_ids_.size());
  copies.members.resize(sequence_ids_.size());
  for (std::uint32_t id : sequence_ids_) ++copies.starts[id];
  std::partial_sum(copies.starts.begin(), copies.starts.end(), copies.starts.begin());
  for (std::size_t position = sequence_ids_.size(); position--;) {
    const std::uint32_t copy = --copies.starts[sequence_ids_[position]];
    copies.positions[copy] = static_cast<std::uint32_t>(position);
    copies.members[copy] = members_[position];
  }
  return copies;
}

}  // namespace hive::input
