#include "search/segment.h"

#include "input/index.h"
#include "storage/names.h"

namespace hive {
namespace {

std::string_view section(const Segment::Sections& sections, const char* name) {
  const auto found = sections.find(name);
  return found == sections.end() ? std::string_view() : found->second;
}

}  // namespace

Segment::Segment(const Sections& all, std::shared_ptr<const void> owner, uint32_t first_position,
                 uint32_t first_id, Checking checking)
    : owner(std::move(owner)),
      first_position(first_position),
      labels(section(all, "labels"), section(all, "label_starts")),
      sequence_ids(section(all, "sequence_ids")) {
  if (all.count("tables")) {
    profiles.emplace(section(all, "tables"), section(all, "table_starts"));
  } else {
    sequences.emplace(section(all, "residues"), section(all, "starts"), section(all, "copy_starts"),
                      section(all, "positions"), section(all, "members"), first_id, checking);
  }
}

uint32_t Segments::entries() const {
  return all.empty() ? 0 : all.back()->first_position + uint32_t(all.back()->labels.size());
}

const Segment& Segments::at(size_t position) const {
  const auto after = std::partition_point(all.begin(), all.end(),
                                          [&](auto& s) { return s->first_position <= position; });
  if (after == all.begin()) throw std::invalid_argument("no such sequence");
  return *after[-1];
}

std::string_view Segments::label_at(size_t position) const {
  const Segment& own = at(position);
  return own.labels.text(position - own.first_position);
}

std::string Segments::residues_at(size_t position) const {
  const Segment& own = at(position);
  const size_t place = position - own.first_position;
  const size_t id = place < own.sequence_ids.size() ? own.sequence_ids[place] : SIZE_MAX;
  if (!own.sequences || id >= own.sequences->size())
    throw std::invalid_argument("no such sequence");
  const std::string_view packed = own.sequences->packed(id, id + 1);
  std::string codes(unpacked_size(packed.size()), '\0');
  unpack(packed, reinterpret_cast<uint8_t*>(codes.data()));
  codes.resize(unpacked_length(packed));
  return codes;
}

std::shared_ptr<Segment> Segment::of_sequences(std::string_view residues, std::string_view lengths,
                                               std::string labels, uint32_t first_position) {
  const input::PackedBlock block(residues, lengths, labels);
  const bool repeats = storage::repeats_names(labels);
  const auto segment = of_blocks({&block}, std::move(labels), first_position);
  segment->repeats_names = repeats;
  return segment;
}

std::shared_ptr<Segment> Segment::of_blocks(const std::vector<const input::PackedBlock*>& blocks,
                                            std::string labels, uint32_t first_position) {
  struct Arrays {
    std::string labels, residues;
    std::vector<uint64_t> starts, label_starts;
    input::Copies copies;
  };
  input::SequenceIndex index(blocks);
  const auto own =
      std::make_shared<Arrays>(Arrays{std::move(labels), index.take_residues(), index.starts(),
                                      index.label_starts(), index.copies()});
  const Sections sections = {{"residues", own->residues},
                             {"starts", bytes_of(own->starts)},
                             {"copy_starts", bytes_of(own->copies.starts)},
                             {"positions", bytes_of(own->copies.positions)},
                             {"members", bytes_of(own->copies.members)},
                             {"labels", own->labels},
                             {"label_starts", bytes_of(own->label_starts)}};
  return std::make_shared<Segment>(sections, own, first_position);
}

}  // namespace hive
