#include "index.h"

#include <sys/mman.h>
#include <sys/stat.h>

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
constexpr std::size_t kLookahead = 8;  // entries whose slots are on their way from memory

template <class Number> Number load(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
  const auto product = static_cast<__uint128_t>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// Never 0. The seed is random, so no file is slow every time; nothing stored depends on it.
std::uint64_t hash(std::string_view bytes, std::uint64_t seed) {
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

void WordTable::reserve(std::size_t more) {
  if ((count_ + more) * 3 <= slots_.size() * 2) return;
  int bits = bits_;
  while ((count_ + more) * 3 > std::size_t{2} << bits) ++bits;
  const auto old = std::exchange(slots_, std::vector<std::uint64_t>(std::size_t{1} << bits));
  bits_ = bits;
  count_ = 0;
  for (std::uint64_t word : old)
    if (word) find_or_add(word, [](std::uint64_t) { return false; });
}

GrowingFile::~GrowingFile() {
  if (data_) munmap(data_, mapped_);
}

const char* GrowingFile::first(std::uint64_t size) {
  struct stat status;
  if (fstat(fd_, &status)) throw std::system_error(errno, std::generic_category());
  require(size <= static_cast<std::uint64_t>(status.st_size),
          "the file lacks the residues of an earlier block");
  if (size > mapped_) {  // a map may run past the end, and sees what is written there later
    const std::size_t wanted = size + size / 4 + (std::size_t{1} << 28);
    void* data = mmap(nullptr, wanted, PROT_READ, MAP_SHARED, fd_, 0);
    if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category());
    madvise(data, wanted, MADV_RANDOM);
    if (data_) munmap(data_, mapped_);
    data_ = data;
    mapped_ = wanted;
  }
  return static_cast<const char*>(data_);
}

SequenceIndex::SequenceIndex(int fd, std::uint64_t offset) : file_(fd), offset_(offset) {
  require(fd >= 0 && offset < std::uint64_t{1} << 62, "not a place in an open file");
  std::random_device random;
  seed_ = std::uint64_t{random()} << 32 | random();
}

std::string_view SequenceIndex::add(std::string_view residues, std::string_view lengths,
                                    std::string_view labels, std::string_view members) {
  require(lengths.size() % 4 == 0 && members.size() == lengths.size(),
          "lengths and members must hold one uint32 for each sequence");
  require(lengths.size() / 4 <= kMaxEntries - sequence_ids_.size(),
          "a database holds at most 4,294,967,294 sequences");
  require(are_codes(residues), "residues must be digital codes");
  split(residues, lengths, labels);

  if (starts_.back()) written_ = file_.first(offset_ + starts_.back()) + offset_;
  sequences_.reserve(block_.size());
  names_.reserve(block_.size());
  unseen_.clear();
  for (std::size_t i = 0; i < block_.size(); ++i) {
    if (i + kLookahead < block_.size()) {
      sequences_.prefetch(block_[i + kLookahead].hash);
      names_.prefetch(block_[i + kLookahead].name_hash);
    }
    const Entry& entry = block_[i];
    sequence_ids_.push_back(identify(entry));
    members_.push_back(load<std::uint32_t>(members.data() + 4 * i));
    label_starts_.push_back(entry.label_end);
    const auto same_name = [&](std::uint64_t word) { return word == entry.name_hash; };
    if (names_.find_or_add(entry.name_hash, same_name) && !repeated_names++)
      first_repeated_name = entry.name;
  }
  return unseen_;
}

void SequenceIndex::split(std::string_view residues, std::string_view lengths,
                          std::string_view labels) {
  const std::uint64_t labels_end = label_starts_.back() + labels.size();
  const auto take_field = [&] {
    const std::size_t end = labels.find('\0');
    require(end != labels.npos, "each sequence needs a label of three fields");
    const std::string_view field = labels.substr(0, end);
    labels.remove_prefix(end + 1);
    return field;
  };
  block_.clear();
  packed_.clear();
  packed_.reserve(packed_size(residues.size()) +
                  lengths.size() / 4 * kGroupBytes);  // views stay valid
  for (; !lengths.empty(); lengths.remove_prefix(4)) {
    const std::size_t length = load<std::uint32_t>(lengths.data());
    require(length <= kMaxResidues, "a sequence is too long");
    require(length <= residues.size(), "the lengths exceed the residues");
    const std::size_t start = packed_.size();
    pack_onto(packed_, residues.substr(0, length));
    const std::string_view sequence = std::string_view(packed_).substr(start), name = take_field();
    residues.remove_prefix(length);
    take_field();
    take_field();
    block_.push_back(
        {sequence, name, hash(sequence, seed_), hash(name, seed_), labels_end - labels.size()});
  }
  require(residues.empty() && labels.empty(), "residues or labels are left over");
}

std::uint32_t SequenceIndex::identify(const Entry& entry) {
  const auto id_in = [](std::uint64_t word) { return static_cast<std::uint32_t>(word) - 1; };
  const std::uint64_t word = entry.hash >> 32 << 32 | starts_.size();
  const std::uint64_t earlier = sequences_.find_or_add(
      word, [&](std::uint64_t other) { return is_stored_as(id_in(other), entry.residues); });
  if (earlier) return id_in(earlier);
  unseen_.append(entry.residues);
  starts_.push_back(starts_.back() + entry.residues.size());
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
