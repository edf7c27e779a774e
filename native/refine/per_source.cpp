#include "refine/per_source.h"

namespace hive::refine {
namespace {

// The first position of a hit's file, and of the next.
std::pair<int64_t, int64_t> span(const output::Found& found, const output::HitRecord& hit) {
  const std::vector<int64_t>& starts = found.search->sources.starts;
  const size_t after = found.search->sources.up_to(hit.seqidx);
  return {after ? starts[after - 1] : 0,
          after < starts.size() ? starts[after] : int64_t(found.counts[kTargets])};
}

}  // namespace

std::pair<Kept, Spaces> judge_per_source(const output::Found& found, bool own_cutoffs) {
  const Settings& settings = found.search->settings;
  const Thresholds ordinary = settings.thresholds(std::nullopt);
  // A threshold in bits has been applied already.
  const auto admits = [&](const Threshold& threshold, double log_pvalue, double space) {
    return own_cutoffs || threshold.bits || threshold.admits(0, log_pvalue, space);
  };
  Spaces spaces;
  output::HitRecord hit;
  for (std::string_view rest = found.records; hit.read(rest);) {
    const auto [start, end] = span(found, hit);
    const double Z = settings.Z_is_given ? settings.Z : double(end - start);
    if (admits(ordinary.report, hit.lnP, Z))
      spaces[start] = {Z, settings.domZ.value_or(spaces[start].second + 1)};
  }
  Kept kept;
  for (std::string_view rest = found.records; hit.read(rest);) {
    const auto own = spaces.find(span(found, hit).first);
    if (own == spaces.end() || !admits(ordinary.report, hit.lnP, own->second.first)) continue;
    const auto [Z, domZ] = own->second;
    if (!admits(ordinary.include, hit.lnP, Z)) hit.flags &= ~1;
    for (output::DomainRecord& d : hit.domains) {
      d.is_reported &= admits(ordinary.report_domain, d.lnP, domZ);
      d.is_included &= hit.included() && admits(ordinary.include_domain, d.lnP, domZ);
    }
    hit.count_domains(), kept.add(hit);
  }
  return {std::move(kept), std::move(spaces)};
}

std::map<int64_t, Kept> hits_by_source(const output::Found& found) {
  std::map<int64_t, Kept> all;
  output::HitRecord hit;
  for (std::string_view rest = found.records; hit.read(rest);) all[span(found, hit).first].add(hit);
  return all;
}

}  // namespace hive::refine
