#include "refine/filter.h"

#include <utility>

namespace hive::refine {
namespace {

using output::DomainRecord;
using output::Found;
using output::HitRecord;

// KofamScan reads scores from HMMER's table, which gives one decimal.
bool reaches(float score, double cutoff) { return std::nearbyint(10.0 * score) / 10 >= cutoff; }

// The same name and length and, where either side has several files, the same file.
bool is_self(const Found& found, const HitRecord& hit) {
  const output::Sources& sources = found.search->sources;
  return hit.name == Label(found.label).name && hit.domains[0].L == int64_t(found.length) &&
         (!(found.in_folder || sources.several) ||
          same_file(std::string(found.source), std::string(sources.of(hit.seqidx))));
}

// Leaves only these domains reported, and the best of them as the hit's best.
void keep_domains(HitRecord& hit, const Rival* begin, const Rival* end) {
  const Rival *next = begin, *best = std::max_element(begin, end, [](auto& a, auto& b) {
    return a.stretch.score < b.stretch.score;
  });
  for (DomainRecord& d : hit.domains) {
    const bool kept = next < end && next->domain == &d - hit.domains.data();
    next += kept;
    if (!kept) d.is_reported = d.is_included = 0;
  }
  if (!hit.domains[size_t(hit.best_domain)].is_reported) hit.best_domain = best->domain;
  hit.count_domains();
}

}  // namespace

void Kept::add(const HitRecord& hit) {
  offsets.push_back(size), included += hit.included();
  size += hit.copy_to(place + size);
}

bool same_file(const std::string& one, const std::string& other) {
  const bool shorter = one.size() < other.size();
  const std::string whole = "/" + (shorter ? other : one), end = "/" + (shorter ? one : other);
  return end.size() == 1 || !whole.compare(whole.size() - end.size(), end.size(), end);
}

const Filter::Known& Filter::known(std::string_view name, std::string_view accession) {
  std::pair<std::string, std::string> key;
  if (rules.cutoffs || rules.clans) key = {std::string(name), std::string(accession)};
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  Listing listing = look_up_(key.first, key.second);
  const Family* family = listing.family ? &*families_.insert(*listing.family).first : nullptr;
  return known_[key] = {std::move(listing), family};
}

std::vector<Rival> Filter::candidates(const Found& found) {
  std::vector<Rival> all;
  const Label query(found.label);
  const bool on_query = found.is_sequence && !found.scan();
  std::string_view rest = found.records;
  HitRecord hit;
  for (uint32_t index = 0; hit.read(rest); ++index) {
    if (rules.T && hit.score < *rules.T) continue;
    if (rules.E && output::evalue(hit.lnP, found.spaces(hit.seqidx).first) > *rules.E) continue;
    if (rules.no_self && is_self(found, hit)) continue;
    const auto& [listing, family] =
        found.scan() ? known(hit.name, hit.acc) : known(query.name, query.accession);
    const bool each = rules.cutoffs && listing.bits_by_domain;
    const float score = each ? hit.domains[size_t(hit.best_domain)].bitscore : hit.score;
    if (rules.cutoffs && !(listing.bits && reaches(score, *listing.bits))) continue;
    const Rival whole = {found.position, index, uint32_t(hit.seqidx), -1, hit.score, {}};
    const size_t before = all.size();
    for (const DomainRecord& d : hit.domains) {
      if (!(rules.by_domain || each) || !d.is_reported) continue;
      if (each && !reaches(d.bitscore, *listing.bits)) continue;
      if (d.profile_coverage() < rules.min_profile_coverage) continue;
      if (d.sequence_coverage() < rules.min_sequence_coverage) continue;
      Rival& own = all.emplace_back(whole);
      own.domain = int32_t(&d - hit.domains.data());
      // Within a clan PfamScan goes by E-values.
      own.stretch = {on_query ? d.hmmfrom : d.sqfrom, on_query ? d.hmmto : d.sqto,
                     rules.clans ? -d.lnP : d.bitscore, family};
    }
    if (all.size() == before && !rules.by_domain) all.push_back(whole);
  }
  return all;
}

Rival* Filter::choose(Rival* begin, Rival* end, bool best) const {
  if (rules.resolve_overlaps && end - begin > 1) {
    std::vector<Stretch> stretches;
    for (const Rival* each = begin; each < end; ++each) stretches.push_back(each->stretch);
    const std::vector<bool> kept = without_overlaps(stretches, rules.overlap, rules.clans);
    end = begin;
    for (size_t i = 0; i < kept.size(); ++i)
      if (kept[i]) *end++ = begin[i];
  }
  if (!best || !rules.best || begin == end) return end;
  const Rival top =
      *std::max_element(begin, end, [](auto& a, auto& b) { return a.score < b.score; });
  return std::remove_if(begin, end,
                        [&](auto& c) { return c.result != top.result || c.hit != top.hit; });
}

std::vector<Rival> Filter::unchosen(const Found& found) {
  std::vector<Rival> all = candidates(found);
  all.resize(size_t(choose(all.data(), all.data() + all.size(), false) - all.data()));
  return all;
}

Kept Filter::finish(const Found& found, const Rival* begin, const Rival* end, char* place) const {
  Kept kept{place};
  std::set<size_t> files;
  const Array<uint64_t> offsets(found.offsets);
  HitRecord hit;
  for (const Rival* last; begin < end; begin = last) {
    last = std::find_if(begin, end, [&](auto& c) { return c.hit != begin->hit; });
    const size_t file = found.search->sources.up_to(begin->position);
    if (rules.best_per_source && !files.insert(file).second) continue;
    if ((kept.capped = rules.max_hits && kept.offsets.size() == rules.max_hits)) break;
    output::require_sound(begin->hit < offsets.size() && offsets[begin->hit] < found.records.size());
    std::string_view record = found.records.substr(offsets[begin->hit]);
    hit.read(record);
    output::require_sound(kept.size <= offsets[begin->hit]);
    if (begin->domain >= 0) keep_domains(hit, begin, last);
    // A hit that reaches its cutoff is included, as with --cut_ga, and so is its best domain.
    if (rules.cutoffs && !(hit.included() && hit.nincluded))
      hit.flags |= 1, hit.nincluded = hit.domains[size_t(hit.best_domain)].is_included = 1;
    kept.add(hit);
  }
  return kept;
}

Kept Filter::thin(const Found& found, char* place) {
  std::vector<Rival> all = candidates(found);
  Rival* const end = all.data() + all.size();
  return finish(found, all.data(), found.protein_is_target() ? end : choose(all.data(), end),
                place);
}

}  // namespace hive::refine
