// Merges partial results: names every copy, applies the thresholds and writes HMMER's records.
#pragma once

#include "search/partial.h"
#include "search/targets.h"

namespace hive {

struct Ranking {
  std::string error;
  Counts counts;
  uint64_t included = 0;
  double domZ = 0;
  std::string records;            // of the reported hits, best first
  std::vector<uint64_t> offsets;  // where each starts
  std::string unreported;         // hits that HMMER keeps while Z is still growing
};

// `copies` is the whole sequence database, or null for a scan.
Ranking rank(const std::vector<std::string_view>& partials, const Settings& settings,
             const Label& query, const Labels& labels, const Sequences* copies, bool numeric_ids);

}  // namespace hive
