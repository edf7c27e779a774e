#include "search/rank.h"

#include <cstdio>
#include <cstring>
#include <tuple>

#include "kernels/dispatch.h"
#include "search/records.h"

namespace hive {
namespace {

struct Entry {
  const PartialHit* hit;
  uint32_t position;
  Label label;
  double sort_key;
  Thresholds thresholds;
  bool reported, included;
};

// A hit of one residue counts as reversed, which HMMER ranks second.
auto start_order(const Entry& entry) {
  const Span aligned = entry.hit->domains[0].aligned;
  return std::tuple(aligned.from >= aligned.to, aligned.from, entry.position);
}

struct DomainFlags {
  bool reported, included;
};

std::vector<DomainFlags> judge_domains(const Entry& entry, double domZ) {
  const auto& domains = entry.hit->domains;
  std::vector<DomainFlags> flags;
  for (const auto& d : domains) {
    flags.push_back(
        {entry.reported && entry.thresholds.report_domain.admits(d.bits, d.log_pvalue, domZ),
         entry.included && entry.thresholds.include_domain.admits(d.bits, d.log_pvalue, domZ)});
  }
  // Overlapping envelopes can yield the same alignment; the worse one is then hidden.
  for (size_t a = 0; entry.hit->overlaps && a < domains.size(); ++a) {
    for (size_t b = a + 1; b < domains.size(); ++b) {
      const Span first = domains[a].aligned, second = domains[b].aligned;
      if (first.from != second.from || first.to != second.to) continue;
      flags[domains[a].bits >= domains[b].bits ? b : a] = {false, false};
    }
  }
  return flags;
}

void write_alignment(RecordWriter out, const PartialHit& hit, const PartialHit::Domain& domain,
                     const Label& profile, const Label& sequence) {
  out.numbers(domain.columns, domain.nodes.from, domain.nodes.to, hit.nodes);
  out.numbers(int64_t{domain.aligned.from}, int64_t{domain.aligned.to}, int64_t{hit.length});
  const bool aligned = domain.columns > 0;
  out.numbers(uint8_t(kHasPosteriors | kHasResidues |
                      (aligned && hit.has_reference ? kHasReference : 0) |
                      (aligned && hit.has_structure ? kHasStructure : 0)));
  out.bytes(aligned ? domain.lines : std::string_view("\0\0\0\0", 4));
  for (const Label* label : {&profile, &sequence}) {
    for (std::string_view text : {label->name, label->accession, label->description})
      out.text(text);
  }
}

void write_hit(std::string& records, const Entry& entry, double domZ, const Label& target,
               const Label& query, bool scan) {
  const PartialHit& hit = *entry.hit;
  const std::vector<DomainFlags> flags = judge_domains(entry, domZ);
  int32_t reported = 0, included = 0;
  for (const DomainFlags& domain : flags) reported += domain.reported, included += domain.included;
  {
    RecordWriter out(records);
    out.numbers(0, entry.sort_key, hit.bits, hit.uncorrected_bits, hit.sum_bits, hit.log_pvalue,
                hit.uncorrected_log_pvalue, hit.sum_log_pvalue, hit.expected_domains, hit.regions,
                hit.clustered, hit.overlaps, hit.envelopes, int32_t(flags.size()),
                2 * entry.reported + entry.included, reported, included, hit.best_domain,
                int64_t{entry.position}, int64_t{0},
                uint8_t(!target.accession.empty() + 2 * !target.description.empty()));
    out.text(target.name);
    for (std::string_view text : {target.accession, target.description}) {
      if (!text.empty()) out.text(text);
    }
  }
  for (size_t index = 0; index < flags.size(); ++index) {
    const PartialHit::Domain& d = hit.domains[index];
    RecordWriter(records).numbers(int64_t{d.envelope.from}, int64_t{d.envelope.to},
                                  int64_t{d.aligned.from}, int64_t{d.aligned.to}, int64_t{0},
                                  int64_t{0}, d.envelope_nats, d.correction_nats, d.bias_nats,
                                  d.accuracy, d.bits, d.log_pvalue, int32_t{flags[index].reported},
                                  int32_t{flags[index].included}, 0);
    write_alignment(RecordWriter(records), hit, d, scan ? target : query, scan ? query : target);
  }
}

Thresholds thresholds_of(const PartialHit& hit, const Settings& settings) {
  return settings.thresholds(hit.has_cutoff ? std::optional(hit.cutoff) : std::nullopt);
}

void require_own(bool own) {
  if (!own) throw std::invalid_argument("a partial result is for another database");
}

}  // namespace

const Segment& segment_of(std::string_view partial, const std::vector<const Segment*>& segments) {
  const uint32_t first = first_position_of(partial);
  const auto after = std::partition_point(segments.begin(), segments.end(),
                                          [&](auto* s) { return s->first_position <= first; });
  require_own(after != segments.begin() && after[-1]->first_position == first);
  return *after[-1];
}

void Ranker::add(std::string partial, const Segment& segment, const Settings& settings) {
  const size_t first = merged_.hits.size();
  merged_.add(partials_.emplace_back(std::move(partial)));
  scan_ = segment.profiles.has_value();
  if (first == merged_.hits.size()) return partials_.pop_back();
  const FlushDenormals flush;
  Settings own = settings;
  own.first_position = segment.first_position;
  for (size_t index = first; index < merged_.hits.size(); ++index) {
    const PartialHit& hit = merged_.hits[index];
    const Threshold report = thresholds_of(hit, own).report;
    const auto add_copy = [&](uint32_t position) {
      if (!report.admits(hit.bits, hit.log_pvalue, own.running_Z(position))) return;
      copies_.push_back(
          {index, position, std::string(segment.labels.text(position - own.first_position))});
    };
    if (scan_) {
      add_copy(own.first_position + hit.target);
    } else {
      const uint32_t id = hit.target - segment.sequences->first_id();
      require_own(id < segment.sequences->size());
      segment.sequences->selected(id, own, add_copy);
    }
  }
}

Ranking Ranker::finish(const Settings& settings, Label query, bool is_sequence, bool numeric_ids) {
  const FlushDenormals flush;
  Ranking ranking;
  ranking.error = merged_.error, ranking.counts = merged_.counts, ranking.Z = settings.Z;
  if (!ranking.error.empty()) return ranking;
  if (is_sequence && !scan_) query.accession = query.description = {};

  std::vector<Entry> entries;
  entries.reserve(copies_.size());
  for (const Copy& copy : copies_) {
    const PartialHit& hit = merged_.hits[copy.hit];
    const Thresholds thresholds = thresholds_of(hit, settings);
    const double key = settings.sort_key(thresholds, scan_, hit.bits, hit.log_pvalue);
    if (std::isnan(key)) continue;
    const bool reported = thresholds.report.admits(hit.bits, hit.log_pvalue, settings.Z);
    const bool included =
        reported && thresholds.include.admits(hit.bits, hit.log_pvalue, settings.Z);
    entries.push_back(
        {&hit, copy.position, Label(copy.label), key, thresholds, reported, included});
    ranking.domZ += reported, ranking.included += included;
  }
  ranking.domZ = settings.domZ.value_or(ranking.domZ);
  std::vector<const Entry*> order;
  for (const Entry& entry : entries) order.push_back(&entry);
  std::sort(order.begin(), order.end(), [&](const Entry* a, const Entry* b) {
    if (a->sort_key != b->sort_key) return a->sort_key > b->sort_key;
    if (numeric_ids) return a->position < b->position;
    const int by_name = a->label.name.compare(b->label.name);
    return by_name ? by_name < 0 : start_order(*a) < start_order(*b);
  });

  for (const Entry* entry : order) {
    Label target = entry->label;
    char number[24];
    if (numeric_ids) {
      target.name = {
          number, size_t(std::snprintf(number, sizeof number, "%09llu", entry->position + 1ULL))};
      if (!scan_) target.accession = {};
    }
    if (entry->reported) ranking.offsets.push_back(ranking.records.size());
    write_hit(entry->reported ? ranking.records : ranking.unreported, *entry, ranking.domZ, target,
              query, scan_);
  }
  return ranking;
}

}  // namespace hive
