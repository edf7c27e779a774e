// Choose among the domains that overlap on one protein.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace hive::refine {

struct Family {
  std::string name, clan;
  std::set<std::string> nested;  // names of the families that may nest in it

  bool operator<(const Family& other) const {
    return std::tie(name, clan, nested) < std::tie(other.name, other.clan, other.nested);
  }
};

// A stretch of a protein, with both ends included. A higher score wins.
struct Stretch {
  int64_t start, end;
  double score;
  const Family* family;  // equal families have one address
};

// Whether to keep each: by falling score, those that overlap no kept one by over `tolerated`.
// Of equal scores the earlier wins. With `by_clan` only those of one clan compete, unless one may
// nest in the other.
std::vector<bool> without_overlaps(const std::vector<Stretch>& all, int64_t tolerated, bool by_clan);

}  // namespace hive::refine
