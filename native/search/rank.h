// Merges partial results: names every copy, applies the thresholds and writes HMMER's records.
#pragma once

#include <list>

#include "search/partial.h"
#include "search/segment.h"

namespace hive {

struct Ranking {
  std::string error;
  Counts counts = {};
  uint64_t included = 0;
  double Z = 0, domZ = 0;
  std::string records;            // of the reported hits, best first
  std::vector<uint64_t> offsets;  // where each starts
  std::string unreported;         // hits that HMMER keeps while Z is still growing
};

// The one of a database's segments that a partial result is for.
const Segment& segment_of(std::string_view partial, const std::vector<const Segment*>& segments);

// One query's hits.
class Ranker {
 public:
  // The segment may go afterwards. The settings' Z counts at least up to its end.
  void add(std::string partial, const Segment& segment, const Settings& settings);
  // `query` is its label. In a search, the profile of a sequence keeps only the name.
  Ranking finish(const Settings& settings, Label query, bool is_sequence, bool numeric_ids);

 private:
  struct Copy {
    size_t hit;
    uint32_t position;
    std::string label;
  };

  std::list<std::string> partials_;  // the hits point into these
  Merged merged_;
  std::vector<Copy> copies_;
  bool scan_ = false;
};

}  // namespace hive
