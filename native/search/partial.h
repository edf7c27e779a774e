// One query's result against a part of a database: counts, and nameless hits in any order.
// Its bytes pass between machines of one release, all little-endian, and are never stored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domains/hit.h"
#include "stages.h"

namespace hive {

class PartialWriter {
 public:
  // `target` is the id of a distinct sequence, or the place of a profile, in its segment.
  void add(uint32_t target, const Hit& hit);
  std::string finish(uint32_t first_position);  // of the segment

  Counts counts = {};
  std::string error;

 private:
  std::string hits_;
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
  void add(std::string_view partial);

  Counts counts = {};
  std::string error;
  std::vector<PartialHit> hits;
};

}  // namespace hive
