#include "search/rank.h"

#include <cstdio>
#include <cstring>
#include <tuple>

#include "buffer.h"
#include "kernels/dispatch.h"
#include "search/records.h"

namespace hive {
namespace {

using Entry = Ranker::Entry;
constexpr size_t kHitsInPart = 1024;

Thresholds thresholds_of(const PartialHit& hit, const Settings& settings) {
  return settings.thresholds(hit.has_cutoff ? std::optional(hit.cutoff) : std::nullopt);
}

// A hit of one residue counts as reversed, which HMMER ranks second.
auto start_order(const Entry& entry) {
  const Span aligned = entry.hit->domains[0].aligned;
  return std::tuple(aligned.from >= aligned.to, aligned.from, entry.position);
}

struct DomainFlags {
  bool reported, included;
};

std::vector<DomainFlags> judge_domains(const Entry& entry, const Settings& settings, double domZ) {
  const Thresholds thresholds = thresholds_of(*entry.hit, settings);
  const auto& domains = entry.hit->domains;
  std::vector<DomainFlags> flags;
  for (const auto& d : domains) {
    flags.push_back(
        {entry.reported && thresholds.report_domain.admits(d.bits, d.log_pvalue, domZ),
         entry.included && thresholds.include_domain.admits(d.bits, d.log_pvalue, domZ)});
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

void write_hit(std::string& records, const Entry& entry, const std::vector<DomainFlags>& flags, const Label& target,
               const Label& query, bool scan) {
  const PartialHit& hit = *entry.hit;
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

// Of what `write_hit` appends.
size_t hit_size(const PartialHit& hit, const Label& target, const Label& query) {
  const auto texts = [](const Label& l) {
    return l.name.size() + l.accession.size() + l.description.size() + 3;
  };
  size_t size = kHitBytes + texts(target) - target.accession.empty() - target.description.empty();
  for (const PartialHit::Domain& d : hit.domains) {
    size += kDomainBytes + kAlignmentBytes + (d.columns > 0 ? d.lines.size() : 4) + texts(target) +
            texts(query);
  }
  return size;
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

void Ranker::add(Partial partial, const Segment& segment, const Settings& settings) {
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

size_t Ranker::rank(Ranking& ranking, const Settings& settings, Label query, bool is_sequence,
                    bool numeric_ids) {
  const FlushDenormals flush;
  ranking.error = merged_.error, ranking.counts = merged_.counts, ranking.Z = settings.Z;
  if (!ranking.error.empty()) return 0;
  if (is_sequence && !scan_) query.accession = query.description = {};
  settings_ = &settings, query_ = query, numeric_ids_ = numeric_ids;

  size_t reported_bytes = 0, all_bytes = 0;
  entries_.reserve(copies_.size());
  for (const Copy& copy : copies_) {
    const PartialHit& hit = merged_.hits[copy.hit];
    const Thresholds thresholds = thresholds_of(hit, settings);
    const double key = settings.sort_key(thresholds, scan_, hit.bits, hit.log_pvalue);
    if (std::isnan(key)) continue;
    const bool reported = thresholds.report.admits(hit.bits, hit.log_pvalue, settings.Z);
    const bool included =
        reported && thresholds.include.admits(hit.bits, hit.log_pvalue, settings.Z);
    Entry& entry = entries_.emplace_back(
        Entry{&hit, copy.position, reported, included, key, Label(copy.label)});
    char room[24];
    all_bytes += entry.size = hit_size(hit, shown(entry, room), query);
    reported_bytes += reported * entry.size;
    order_.emplace_back(key, &entry);
    ranking.domZ += reported, ranking.included += included;
  }
  ranking.domZ = settings.domZ.value_or(ranking.domZ);
  std::sort(order_.begin(), order_.end(), [&](const auto& first, const auto& second) {
    if (first.first != second.first) return first.first > second.first;
    const Entry *a = first.second, *b = second.second;
    if (numeric_ids) return a->position < b->position;
    const int by_name = a->label.name.compare(b->label.name);
    return by_name ? by_name < 0 : start_order(*a) < start_order(*b);
  });

  if (all_bytes) ranking.bytes.reset(new char[all_bytes]);
  ranking.records = {ranking.bytes.get(), reported_bytes};
  ranking.unreported = {ranking.bytes.get() + reported_bytes, all_bytes - reported_bytes};
  size_t next[] = {reported_bytes, 0};  // for a hit that is not reported, and for one that is
  for (const auto& [key, entry] : order_) {
    entry->offset = next[entry->reported], next[entry->reported] += entry->size;
    if (entry->reported) ranking.offsets.push_back(entry->offset);
  }
  return divide_up(order_.size(), kHitsInPart);
}

Label Ranker::shown(const Entry& entry, char (&room)[24]) const {
  Label target = entry.label;
  if (!numeric_ids_) return target;
  target.name = {room, size_t(std::snprintf(room, sizeof room, "%09llu", entry.position + 1ULL))};
  if (!scan_) target.accession = {};
  return target;
}

void Ranker::write(size_t part, Ranking& ranking) const {
  const FlushDenormals flush;
  std::string record;
  for (size_t i = part * kHitsInPart; i < std::min((part + 1) * kHitsInPart, order_.size()); ++i) {
    const Entry& entry = *order_[i].second;
    char room[24];
    record.clear();
    write_hit(record, entry, judge_domains(entry, *settings_, ranking.domZ), shown(entry, room),
              *query_, scan_);
    if (record.size() != entry.size) throw std::logic_error("a hit outgrew its place");
    record.copy(&ranking.bytes[entry.offset], entry.size);
  }
}

}  // namespace hive
