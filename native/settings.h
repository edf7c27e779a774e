// The options of a search, as the core needs them. run/options.h fills them in.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "profile.h"
#include "search/leaders.h"
#include "search/scratch.h"
#include "storage/subset.h"

namespace hive {

// A bound on the E-value, or on the bit score if there is one.
struct Threshold {
  double evalue;
  std::optional<double> bits;

  bool admits(float score, double log_pvalue, double search_space) const {
    return bits ? score >= *bits : std::exp(log_pvalue) * search_space <= evalue;
  }
};

struct Thresholds {
  Threshold report, include, report_domain, include_domain;
};

// What becomes of a profile that lacks the chosen cutoff.
enum WithoutCutoff { kOrdinaryThresholds, kZeroBits, kSkipProfile };

struct Settings {
  double E = 10, domE = 10, incE = 0.01, incdomE = 0.01;
  std::optional<double> T, domT, incT, incdomT;
  double F1 = 0.02, F2 = 1e-3, F3 = 1e-5;
  double Z = 1;
  bool Z_is_given = false;
  std::optional<double> domZ;
  bool per_source = false;  // each file of the database is a search space of its own
  bool bias_filter = true, null2 = true;
  uint32_t seed = 42;  // 0 picks one
  int cutoff = -1;     // index into ProfileHeader::cutoffs, if not negative
  int without_cutoff = kOrdinaryThresholds;
  bool alignments = true;
  bool keeps_profiles = false;  // an answer's query has the `hmm` that it was searched with
  uint64_t first_hits = 0;  // if not 0, the caller keeps no more hits of a query
  // One for each query. Copies share them, so a pass over several segments starts once.
  std::shared_ptr<std::vector<Leaders>> leaders;
  uint32_t member_mask = 0;     // 0 selects every copy
  uint32_t first_position = 0;  // in the database, of the segment that is searched
  // Of positions: sorted, disjoint and half-open.
  std::vector<std::pair<uint64_t, uint64_t>> ranges = {{0, uint64_t{1} << 32}};
  std::shared_ptr<const Subset> subset;  // if there is one, only these count as targets
  std::shared_ptr<Scratch> scratch;      // where hits wait to be ranked, if not on the heap

  void start_pass(size_t queries) {
    if (first_hits) leaders = std::make_shared<std::vector<Leaders>>(queries);
  }
  bool selects_all() const {
    return !member_mask && !subset && ranges.size() == 1 && !ranges[0].first &&
           ranges[0].second > UINT32_MAX;
  }
  std::optional<Cutoff> cutoff_of(const Profile& profile) const {
    if (cutoff < 0) return std::nullopt;
    const std::optional<Cutoff> own = profile.cutoff(cutoff);
    return own || without_cutoff != kZeroBits ? own : Cutoff{0, 0};
  }
  bool skips(const Profile& profile) const {
    return cutoff >= 0 && without_cutoff == kSkipProfile && !profile.cutoff(cutoff);
  }
  Thresholds thresholds(const std::optional<Cutoff>& own) const {
    if (!own) return {{E, T}, {incE, incT}, {domE, domT}, {incdomE, incdomT}};
    return {{0, own->sequence}, {0, own->sequence}, {0, own->domain}, {0, own->domain}};
  }
  // Hits rank by this, highest first. A scan ranks all its profiles in one way, though some may
  // lack the cutoff.
  double sort_key(const Thresholds& own, bool scan, float bits, double log_pvalue) const {
    return own.include.bits || (scan && cutoff >= 0) ? bits : -log_pvalue;
  }
  // HMMER keeps a hit that is reportable against the targets read so far. A file may have
  // only one.
  double running_Z(uint32_t position) const {
    if (per_source && !Z_is_given) return 1;
    return Z_is_given ? Z : std::min(Z, double(subset ? subset->rank(position) : position) + 1);
  }
};

}  // namespace hive
