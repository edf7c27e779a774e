// One query's result against a part of a database: counts, and nameless hits in any order.
// Its bytes pass between machines of one release, all little-endian, and are never stored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domains/hit.h"
#include "stages.h"

namespace hive {

// Its bytes are the head, then the pieces. Each piece holds whole hits, and the head may too.
struct Partial {
  std::string head;
  std::vector<std::string> pieces = {};

  std::string joined() const;
};

class PartialWriter {
 public:
  // `target` is the id of a distinct sequence, or the place of a profile, in its segment.
  void add(uint32_t target, const Hit& hit);
  Partial finish(uint32_t first_position);  // of the segment

  Counts counts = {};
  std::string error;

 private:
  std::vector<std::string> pieces_;  // so that a million hits are never copied to grow
};

uint32_t first_position_of(std::string_view partial);

struct PartialHit : HitScores {
  struct Domain : DomainScores {
    std::string_view lines;
  };
  uint32_t target;
  std::vector<Domain> domains;
};

struct Merged {
  // The bytes must outlive this.
  void add(const Partial& partial);

  Counts counts = {};
  std::string error;
  std::vector<PartialHit> hits;

 private:
  void add_hits(std::string_view in);
};

}  // namespace hive
