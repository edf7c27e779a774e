// The two indexes of a segment's names. They are part of the format.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "search/targets.h"

namespace hive::storage {

using Words = std::vector<uint64_t>;

uint64_t key_hash(std::string_view key);

// What an entry is found by: its name, its accession, each field of four or more characters in a
// name like sp|P69905|HBA_HUMAN, and each of those without a version such as ".2".
std::vector<std::string_view> keys_of(std::string_view label);

struct NameIndex {
  // `labels` are in pieces, each of whole labels.
  explicit NameIndex(const std::vector<std::string_view>& labels);

  Words hashes;           // of the distinct names, ascending
  Words keys;             // the top half of a key's hash, then its entry's place; ascending
  uint64_t repeated = 0;  // the hash of a name that is repeated, if one is
};

// Names count as equal if their 64-bit hashes are. That can cost a needless warning, no more.
bool repeats_names(std::string_view labels);

struct NewNames {
  uint64_t count = 0;
  uint64_t repeated = 0;  // a hash that two segments share, if any do
};

// Of the hashes in `added`, those that `earlier` lacks, within part `part` of `parts` of all hashes.
NewNames new_names(const std::vector<Array<uint64_t>>& earlier,
                   const std::vector<Array<uint64_t>>& added, uint32_t part, uint32_t parts);

}  // namespace hive::storage
