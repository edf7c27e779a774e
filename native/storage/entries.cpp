#include "storage/entries.h"

#include <algorithm>
#include <stdexcept>

#include "input/species.h"

namespace hive::storage {
namespace {

constexpr size_t kLineResidues = 60;

void require(bool sound) {
  if (!sound) throw std::invalid_argument("the arrays of a segment disagree");
}

}  // namespace

Unpacked unpack_entries(std::string_view residues, Array<uint64_t> starts, Array<uint32_t> ids) {
  Unpacked all;
  for (const size_t id : ids) {
    require(id + 1 < starts.size() && starts[id] <= starts[id + 1] &&
            starts[id + 1] <= residues.size());
    const std::string_view packed = residues.substr(starts[id], starts[id + 1] - starts[id]);
    const size_t start = all.residues.size();
    all.residues.resize(start + unpacked_size(packed.size()));
    unpack(packed, reinterpret_cast<uint8_t*>(all.residues.data() + start));
    all.residues.resize(start + all.lengths.emplace_back(uint32_t(unpacked_length(packed))));
  }
  return all;
}

std::vector<uint32_t> members_by_position(Array<uint32_t> positions, Array<uint32_t> members,
                                          unsigned shift) {
  require(positions.size() == members.size() && shift < 32);
  std::vector<uint32_t> all(members.size());
  for (size_t copy = 0; copy < all.size(); ++copy) {
    require(positions[copy] < all.size());
    all[positions[copy]] = members[copy] << shift;
  }
  return all;
}

std::string fasta_text(std::string_view letters, Array<uint32_t> lengths, std::string_view labels) {
  std::string text;
  text.reserve(labels.size() + letters.size() + letters.size() / 32 + 2 * lengths.size());
  const uint32_t* length = lengths.begin();
  visit_labels(labels, [&](const Label& label) {
    require(length < lengths.end() && *length <= letters.size());
    (text += '>') += label.name;
    for (const std::string_view field : {label.accession, label.description})
      if (!field.empty()) (text += ' ') += field;
    text += '\n';
    const std::string_view own = letters.substr(0, *length++);
    for (size_t at = 0; at < own.size(); at += kLineResidues)
      (text += own.substr(at, kLineResidues)) += '\n';
    letters.remove_prefix(own.size());
  });
  return text;
}

std::vector<uint32_t> taxa_in(std::string_view labels) {
  std::vector<uint32_t> taxa;
  visit_labels(labels, [&](const Label& label) { taxa.push_back(taxon_in(label.description)); });
  return taxa;
}

std::string mask_of_taxa(const std::vector<Array<uint32_t>>& columns, Array<uint32_t> wanted) {
  // NCBI's ids all fit the table. Larger ones, such as hashes of GTDB's names, are looked up.
  constexpr uint32_t kTabled = 1 << 23;
  std::vector<bool> table(kTabled);
  std::vector<uint32_t> large;
  for (const uint32_t taxon : wanted) {
    if (taxon < kTabled) {
      table[taxon] = true;
    } else {
      large.push_back(taxon);
    }
  }
  std::sort(large.begin(), large.end());
  size_t entries = 0, position = 0;
  for (const auto& column : columns) entries += column.size();
  std::string mask(divide_up<size_t>(entries, 8), '\0');
  for (const auto& column : columns) {
    for (const uint32_t taxon : column) {
      const bool among =
          taxon < kTabled ? table[taxon] : std::binary_search(large.begin(), large.end(), taxon);
      mask[position / 8] |= char(among << position % 8);
      ++position;
    }
  }
  return mask;
}

}  // namespace hive::storage
