// A segment's entries in order of position: to copy them, to print them, and to choose among them.
#pragma once

#include <string>
#include <vector>

#include "search/targets.h"

namespace hive::storage {

template <class Visit> void visit_labels(std::string_view labels, Visit visit) {
  while (!labels.empty()) {
    const Label label(labels);
    labels.remove_prefix(label.name.size() + label.accession.size() + label.description.size() + 3);
    visit(label);
  }
}

struct Unpacked {
  std::string residues;
  std::vector<uint32_t> lengths;
};

// These throw std::invalid_argument at arrays that disagree.
Unpacked unpack_entries(std::string_view residues, Array<uint64_t> starts, Array<uint32_t> ids);
// Each entry's membership bits, moved up by `shift`.
std::vector<uint32_t> members_by_position(Array<uint32_t> positions, Array<uint32_t> members,
                                          unsigned shift);
// `letters` are those of all the sequences, end to end.
std::string fasta_text(std::string_view letters, Array<uint32_t> lengths, std::string_view labels);

// The taxon that each description names, or 0.
std::vector<uint32_t> taxa_in(std::string_view labels);
// A bit for each entry of the columns: whether its taxon is among `wanted`.
std::string mask_of_taxa(const std::vector<Array<uint32_t>>& columns, Array<uint32_t> wanted);

}  // namespace hive::storage
