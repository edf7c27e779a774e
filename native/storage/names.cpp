#include "storage/names.h"

#include <algorithm>
#include <numeric>

#include "input/hashing.h"
#include "storage/entries.h"

namespace hive::storage {
namespace {

constexpr uint64_t kSeed = 0x6869766568697665;
constexpr size_t kShortestField = 4;  // not sp, tr, ref or pdb

template <class Visit> void visit_keys(const Label& label, Visit visit) {
  const auto with_unversioned = [&](std::string_view key) {
    if (key.empty()) return;
    visit(key);
    size_t end = key.size();
    while (end && key[end - 1] >= '0' && key[end - 1] <= '9') --end;
    if (end > 1 && end < key.size() && key[end - 1] == '.') visit(key.substr(0, end - 1));
  };
  const std::string_view name = label.name;
  with_unversioned(name), with_unversioned(label.accession);
  for (size_t start = 0, end; start < name.size(); start = end + 1) {
    end = std::min(name.find('|', start), name.size());
    if (end - start >= kShortestField && end - start < name.size())
      with_unversioned(name.substr(start, end - start));
  }
}

// Hashes spread evenly, so two passes over their top bits leave only a few in each bucket.
void sort_hashes(uint64_t* words, size_t size, uint64_t* spare) {
  constexpr int kBits = 10;
  constexpr size_t kFew = 32;
  if (size <= kFew) return std::sort(words, words + size);
  const auto [least, most] = std::minmax_element(words, words + size);
  const uint64_t base = *least, span = *most - base;
  if (!span) return;
  const int shift = std::max(64 - __builtin_clzll(span) - kBits, 0);
  size_t ends[1 << kBits] = {};
  for (size_t i = 0; i < size; ++i) ++ends[(words[i] - base) >> shift];
  std::exclusive_scan(std::begin(ends), std::end(ends), ends, size_t{0});
  for (size_t i = 0; i < size; ++i) spare[ends[(words[i] - base) >> shift]++] = words[i];
  std::copy_n(spare, size, words);
  size_t start = 0;
  for (const size_t end : ends) {
    if (end - start > kFew) sort_hashes(words + start, end - start, spare);
    start = end;
  }
  for (size_t i = 1; i < size; ++i) {  // which moves each word only within its small bucket
    const uint64_t word = words[i];
    size_t at = i;
    for (; at && words[at - 1] > word; --at) words[at] = words[at - 1];
    words[at] = word;
  }
}

void sort_hashes(Words& words) {
  const Buffer<uint64_t> spare(words.size());
  sort_hashes(words.data(), words.size(), spare.data());
}

// Returns a word that was there twice, or 0.
uint64_t sort_distinct(Words& words) {
  sort_hashes(words);
  const auto twice = std::adjacent_find(words.begin(), words.end());
  const uint64_t repeated = twice == words.end() ? 0 : *twice;
  words.erase(std::unique(twice, words.end()), words.end());
  return repeated;
}

// The first word from `at` on that is at least `word`. Quick if it is near.
const uint64_t* gallop(const uint64_t* at, const uint64_t* end, uint64_t word) {
  long step = 1;
  for (; step < end - at && at[step] < word; step *= 2) at += step;
  return std::lower_bound(at, at + std::min(step, long(end - at)), word);
}

}  // namespace

uint64_t key_hash(std::string_view key) { return input::hash(key, kSeed); }

std::vector<std::string_view> keys_of(std::string_view label) {
  std::vector<std::string_view> keys;
  visit_keys(Label(label), [&](std::string_view key) { keys.push_back(key); });
  return keys;
}

NameIndex::NameIndex(const std::vector<std::string_view>& labels) {
  for (const std::string_view piece : labels) {
    visit_labels(piece, [&](const Label& label) {
      const uint64_t place = hashes.size(), of_name = key_hash(label.name);
      hashes.push_back(of_name);
      visit_keys(label, [&](std::string_view key) {
        keys.push_back((key == label.name ? of_name : key_hash(key)) >> 32 << 32 | place);
      });
    });
  }
  repeated = sort_distinct(hashes);
  sort_distinct(keys);
}

bool repeats_names(std::string_view labels) {
  input::WordTable seen;
  bool repeats = false;
  visit_labels(labels, [&](const Label& label) {
    const uint64_t hash = key_hash(label.name);
    seen.reserve(1);
    repeats |= seen.find_or_add(hash, [&](uint64_t word) { return word == hash; }) != 0;
  });
  return repeats;
}

NewNames new_names(const std::vector<Array<uint64_t>>& earlier,
                   const std::vector<Array<uint64_t>>& added, uint32_t part, uint32_t parts) {
  if (part >= parts) throw std::invalid_argument("no such part");
  const auto share = [&](const Array<uint64_t>& hashes) {
    const uint64_t width = UINT64_MAX / parts;
    const uint64_t* begin = std::lower_bound(hashes.begin(), hashes.end(), part * width);
    return std::pair(begin, part + 1 == parts ? hashes.end()
                                              : gallop(begin, hashes.end(), (part + 1) * width));
  };
  Words own;
  for (const auto& hashes : added) {
    const auto [begin, end] = share(hashes);
    own.insert(own.end(), begin, end);
  }
  NewNames found{0, sort_distinct(own)};
  std::vector<bool> known(own.size());
  for (const auto& hashes : earlier) {
    auto [other, other_end] = share(hashes);
    const uint64_t *at = own.data(), *const end = at + own.size();
    while (at < end && other < other_end) {
      if (*at < *other) {
        at = gallop(at, end, *other);
      } else if (*other < *at) {
        other = gallop(other, other_end, *at);
      } else {
        found.repeated = *other++;
        known[size_t(at++ - own.data())] = true;
      }
    }
  }
  found.count = uint64_t(std::count(known.begin(), known.end(), false));
  return found;
}

}  // namespace hive::storage
