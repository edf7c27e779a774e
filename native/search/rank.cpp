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

std::vector<Entry> list_entries(const Merged& merged, const Settings& settings,
                                const Sequences* copies) {
  std::vector<Entry> entries;
  for (const PartialHit& hit : merged.hits) {
    const Thresholds thresholds =
        settings.thresholds(hit.has_cutoff ? std::optional(hit.cutoff) : std::nullopt);
    // A scan ranks all its profiles in one way, though some may lack the cutoff.
    const bool by_score = thresholds.include.bits || (!copies && settings.cutoff >= 0);
    const double key = by_score ? hit.bits : -hit.log_pvalue;
    const auto add = [&](uint32_t position) {
      if (std::isnan(key) ||
          !thresholds.report.admits(hit.bits, hit.log_pvalue, settings.running_Z(position)))
        return;
      const bool reported = thresholds.report.admits(hit.bits, hit.log_pvalue, settings.Z);
      const bool included =
          reported && thresholds.include.admits(hit.bits, hit.log_pvalue, settings.Z);
      entries.push_back({&hit, position, key, thresholds, reported, included});
    };
    if (!copies) {
      add(hit.target);
    } else if (hit.target >= copies->first_id() &&
               hit.target - copies->first_id() < copies->size()) {
      copies->selected(hit.target - copies->first_id(), settings, add);
    } else {
      throw std::invalid_argument("a partial result is for another database");
    }
  }
  return entries;
}

}  // namespace

Ranking rank(const std::vector<std::string_view>& partials, const Settings& settings,
             const Label& query, const Labels& labels, const Sequences* copies, bool numeric_ids) {
  const FlushDenormals flush;
  Merged merged;
  for (std::string_view partial : partials) merged.add(partial);
  Ranking ranking;
  ranking.error = merged.error, ranking.counts = merged.counts;
  if (!ranking.error.empty()) return ranking;

  const std::vector<Entry> entries = list_entries(merged, settings, copies);
  std::vector<const Entry*> order;
  for (const Entry& entry : entries) {
    order.push_back(&entry);
    ranking.domZ += entry.reported, ranking.included += entry.included;
  }
  ranking.domZ = settings.domZ.value_or(ranking.domZ);
  std::sort(order.begin(), order.end(), [&](const Entry* a, const Entry* b) {
    if (a->sort_key != b->sort_key) return a->sort_key > b->sort_key;
    if (numeric_ids) return a->position < b->position;
    const int by_name = labels[a->position].name.compare(labels[b->position].name);
    return by_name ? by_name < 0 : start_order(*a) < start_order(*b);
  });

  for (const Entry* entry : order) {
    Label target = labels[entry->position];
    char number[24];
    if (numeric_ids) {
      target.name = {
          number, size_t(std::snprintf(number, sizeof number, "%09llu", entry->position + 1ULL))};
      if (copies) target.accession = {};
    }
    if (entry->reported) ranking.offsets.push_back(ranking.records.size());
    write_hit(entry->reported ? ranking.records : ranking.unreported, *entry, ranking.domZ, target,
              query, !copies);
  }
  return ranking;
}

}  // namespace hive
