// A run of a database's entries. A small database is one segment.
#pragma once

#include <map>
#include <memory>

#include "search/targets.h"

namespace hive {
namespace input {
class PackedBlock;
}

struct Segment {
  // Arrays by the names that they have in a database's file.
  using Sections = std::map<std::string, std::string_view>;

  // `owner` keeps the sections in place. A shard has no labels, and its own `first_id`.
  Segment(const Sections& sections, std::shared_ptr<const void> owner, uint32_t first_position = 0,
          uint32_t first_id = 0, Checking checking = Checking::kNow);

  // In memory, from what the FASTA parser gives.
  static std::shared_ptr<Segment> of_sequences(std::string_view residues, std::string_view lengths,
                                               std::string labels, uint32_t first_position = 0);
  // `labels` are those of all the blocks.
  static std::shared_ptr<Segment> of_blocks(const std::vector<const input::PackedBlock*>& blocks,
                                            std::string labels, uint32_t first_position);

  std::shared_ptr<const void> owner;
  uint32_t first_position;
  std::optional<Sequences> sequences;  // one of these two
  std::optional<Profiles> profiles;
  Labels labels;
  Array<uint32_t> sequence_ids;
  bool repeats_names = false;  // known only to `of_sequences`
};

// Those of a built database, in order. An entry is known by its position in the whole.
struct Segments {
  uint32_t entries() const;
  std::string_view label_at(size_t position) const;
  std::string residues_at(size_t position) const;  // digital codes

  std::vector<std::shared_ptr<const Segment>> all;

 private:
  const Segment& at(size_t position) const;
};

}  // namespace hive
