// Reads HMMER's serialized hits in place, within their bounds. Fields have HMMER's names, and
// every text that is present ends in a NUL.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "search/records.h"

namespace hive::output {

inline void require_sound(bool sound) {
  if (!sound) throw std::invalid_argument("serialized hits are damaged");
}

// HMMER flushes denormal P-values to zero.
inline double evalue(double log_pvalue, double search_space) {
  const double pvalue = std::exp(log_pvalue);
  return pvalue >= DBL_MIN ? pvalue * search_space : 0;
}

struct DomainRecord {
  const char* start;
  int64_t ienv, jenv, iali, jali, iorf, jorf;
  float envsc, domcorrection, dombias, oasc, bitscore;
  double lnP;
  int32_t is_reported, is_included;
  // Its alignment.
  int32_t N, hmmfrom, hmmto, M;
  int64_t sqfrom, sqto, L;
  std::string_view rfline, mmline, csline, model, mline, aseq, ppline;
  std::string_view hmmname, hmmacc, hmmdesc, sqname, sqacc, sqdesc;

  double bias() const { return dombias / M_LN2; }
  double accuracy() const { return oasc / (double(jenv) - double(ienv) + 1); }
  double profile_coverage() const { return (double(hmmto) - hmmfrom + 1) / M; }
  double sequence_coverage() const { return (double(sqto) - double(sqfrom) + 1) / double(L); }
  int identical() const {
    int count = 0;
    for (const char mark : mline) count += mark != ' ' && mark != '+';
    return count;
  }
  double identity() const { return double(identical()) / N; }
};

struct HitRecord {
  const char *start, *end;  // with its domains
  int32_t window_length;
  double sortkey, lnP, pre_lnP, sum_lnP;
  float score, pre_score, sum_score, nexpected;
  int32_t nregions, nclustered, noverlaps, nenvelopes, flags, nreported, nincluded, best_domain;
  int64_t seqidx, subseq_start;
  std::string_view name, acc, desc;
  std::vector<DomainRecord> domains;

  bool included() const { return flags & 1; }
  double bias() const { return double(pre_score) - score; }

  // Takes the first of `records`; false if there is none.
  bool read(std::string_view& records);
  // With its present flags, counts and best domain, and the flags of its domains.
  // The place may overlap its own. Returns the size.
  size_t copy_to(char* place) const;
  void count_domains() {
    nreported = nincluded = 0;
    for (const DomainRecord& d : domains) nreported += d.is_reported, nincluded += d.is_included;
  }
};

}  // namespace hive::output
