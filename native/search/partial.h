// One query's result against a part of a database: counts, and nameless hits in any order.
// Its bytes pass between machines of one release, all little-endian, and are never stored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domains/hit.h"
#include "search/scratch.h"
#include "stages.h"

namespace hive {

// Its bytes are the head, then the pile. Each block holds whole hits, and the head may too.
struct Partial {
  std::string head;
  Pile hits = {};

  std::string joined() const;
};

class PartialWriter {
 public:
  // `target` is the id of a distinct sequence, or the place of a profile, in its segment.
  void add(uint32_t target, const Hit& hit, Scratch* scratch);
  Partial finish(uint32_t first_position);  // of the segment

  Counts counts = {};
  std::string error;

 private:
  Pile hits_;
};

uint32_t first_position_of(std::string_view partial);

// Views of a partial result's bytes.
struct PartialHit : HitScores {
  struct Domain : DomainScores {
    std::string_view lines;
  };
  // Takes the first of `hits`; false if there is none.
  bool read(std::string_view& hits);

  std::string_view bytes;
  uint32_t target;
  std::vector<Domain> domains;
};

struct Merged {
  // Returns the hits in it, for `PartialHit::read`.
  std::string_view add(std::string_view head);

  Counts counts = {};
  std::string error;
};

}  // namespace hive
