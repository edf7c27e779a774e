// Merges partial results: names every copy, applies the thresholds and writes HMMER's records.
#pragma once

#include <list>

#include "search/partial.h"
#include "search/segment.h"

namespace hive {

struct Totals {
  Counts counts = {};
  uint64_t included = 0;
  double Z = 0, domZ = 0;
};

struct Ranking : Totals {
  std::string error;
  std::unique_ptr<char[]> bytes;  // of the two views
  std::string_view records;       // of the reported hits, best first
  std::vector<uint64_t> offsets;  // where each starts
  std::string_view unreported;    // hits that HMMER keeps while Z is still growing
};

// The one of a database's segments that a partial result is for.
const Segment& segment_of(std::string_view partial, const std::vector<const Segment*>& segments);

// One query's hits.
class Ranker {
 public:
  // The segment may go afterwards. The settings' Z counts at least up to its end.
  void add(Partial partial, const Segment& segment, const Settings& settings);
  // `query` is its label. In a search, the profile of a sequence keeps only the name.
  // Returns the number of parts that `write` must then fill, on any threads. The label and the
  // settings must last until then.
  size_t rank(Ranking& ranking, const Settings& settings, Label query, bool is_sequence,
              bool numeric_ids);
  void write(size_t part, Ranking& ranking) const;

  struct Entry {
    const PartialHit* hit;
    uint32_t position;
    bool reported, included;
    double sort_key;
    Label label;
    size_t offset = 0, size = 0;  // of its bytes in the ranking
  };

 private:
  struct Copy {
    size_t hit;
    uint32_t position;
    std::string label;
  };

  Label shown(const Entry& entry, char (&room)[24]) const;

  std::list<Partial> partials_;  // the hits point into these
  Merged merged_;
  std::vector<Copy> copies_;
  std::vector<Entry> entries_;
  std::vector<std::pair<double, Entry*>> order_;  // with the sort key at hand
  const Settings* settings_ = nullptr;
  std::optional<Label> query_;
  bool scan_ = false, numeric_ids_ = false;
};

}  // namespace hive
