// A query, and how its comparison with a segment starts.
#pragma once

#include "hmmer/score_system.h"
#include "search/comparison.h"
#include "search/segment.h"

namespace hive {

// The file that a sequence came from.
struct Origin {
  std::string source;
  bool in_folder;
};

struct Query {
  std::string label;
  std::string residues;  // of a sequence
  std::string hmm;       // in HMMER's binary format; for a sequence, if it is calibrated already
  bool is_sequence;
  uint64_t length;
  std::string compiled = {};  // its profile, made by the first comparison that needs it
  std::shared_ptr<std::mutex> compiling = std::make_shared<std::mutex>();
  std::shared_ptr<const Origin> origin = {};
};

// The program of HMMER whose answer a query gets.
inline const char* program_of(bool scan, bool query_is_sequence) {
  return scan ? "hmmscan" : query_is_sequence ? "phmmer" : "hmmsearch";
}

// Starts at once. The queries and the segment must outlive it. Sequence queries of a search need
// `scores`.
std::unique_ptr<Comparison> compare(std::shared_ptr<Pool> pool, std::vector<Query>& queries,
                                    const std::optional<ScoreSystem>& scores,
                                    const Segment& segment, Settings settings, Part part,
                                    int priority);

}  // namespace hive
