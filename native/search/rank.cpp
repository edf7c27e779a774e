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
// A smaller block is copied. Thousands of them, from as many segments, would litter the heap.
constexpr size_t kAdoptedBytes = 1 << 15;

Thresholds thresholds_of(const PartialHit& hit, const Settings& settings) {
  return settings.thresholds(hit.has_cutoff ? std::optional(hit.cutoff) : std::nullopt);
}

// A hit of one residue counts as reversed, which HMMER ranks second.
auto start_order(const Ranker::Copy& copy) {
  return std::tuple(copy.aligned.from >= copy.aligned.to, copy.aligned.from, copy.position);
}

// Of the file that holds a position, with no hit counted yet.
FileSpaces spaces_of_file(uint32_t position, const FileBounds& files, const Settings& settings) {
  const auto after = std::upper_bound(files.begin(), files.end(), position);
  if (after == files.end()) throw std::invalid_argument("a hit lies in no file");
  const uint32_t start = after == files.begin() ? 0 : after[-1];
  return {start, settings.Z_is_given ? settings.Z : *after - start, 0};
}

struct DomainFlags {
  bool reported, included;
};

std::vector<DomainFlags> judge_domains(const Entry& entry, const PartialHit& hit,
                                       const Settings& settings, double domZ) {
  const Thresholds thresholds = thresholds_of(hit, settings);
  const auto& domains = hit.domains;
  std::vector<DomainFlags> flags;
  for (const auto& d : domains) {
    flags.push_back(
        {entry.reported && thresholds.report_domain.admits(d.bits, d.log_pvalue, domZ),
         entry.included && thresholds.include_domain.admits(d.bits, d.log_pvalue, domZ)});
  }
  // Overlapping envelopes can yield the same alignment; the worse one is then hidden.
  for (size_t a = 0; hit.overlaps && a < domains.size(); ++a) {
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

void write_hit(std::string& records, const Entry& entry, const PartialHit& hit,
               const std::vector<DomainFlags>& flags, const Label& target, const Label& query,
               bool scan) {
  int32_t reported = 0, included = 0;
  for (const DomainFlags& domain : flags) reported += domain.reported, included += domain.included;
  {
    RecordWriter out(records);
    out.numbers(0, entry.sort_key, hit.bits, hit.uncorrected_bits, hit.sum_bits, hit.log_pvalue,
                hit.uncorrected_log_pvalue, hit.sum_log_pvalue, hit.expected_domains, hit.regions,
                hit.clustered, hit.overlaps, hit.envelopes, int32_t(flags.size()),
                2 * entry.reported + entry.included, reported, included, hit.best_domain,
                int64_t{entry.copy->position}, int64_t{0},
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

std::pair<double, double> spaces_at(int64_t position, std::string_view spaces,
                                    const Totals& totals) {
  const Array<FileSpaces> files(spaces);
  const auto after = std::partition_point(files.begin(), files.end(),
                                          [&](auto& file) { return file.start <= position; });
  if (after == files.begin()) return {totals.Z, totals.domZ};
  return {after[-1].Z, after[-1].domZ};
}

void Ranker::add(std::string_view head, const Pile& hits, const Segment& segment,
                 const Settings& settings) {
  scan_ = segment.profiles.has_value();
  Scratch* const scratch = settings.scratch.get();
  std::vector<std::string_view> runs;
  if (head = merged_.add(head); !head.empty()) runs.push_back(texts_.add(head, scratch));
  for (const Pile::Block& block : hits.blocks()) {
    const bool adopts = block.size >= kAdoptedBytes;
    runs.push_back(adopts ? block.view() : texts_.add(block.view(), scratch));
    if (adopts) adopted_.push_back(block.bytes);
  }
  if (runs.empty()) return;
  const FlushDenormals flush;
  Settings own = settings;
  own.first_position = segment.first_position;
  PartialHit hit;
  const auto add_copy = [&](uint32_t position) {
    const Threshold report = thresholds_of(hit, own).report;
    if (!report.admits(hit.bits, hit.log_pvalue, own.running_Z(position))) return;
    const auto label = texts_.add(segment.labels.text(position - own.first_position), scratch);
    new (copies_.add(sizeof(Copy), scratch))
        Copy{hit.bytes, label, position, hit.domains[0].aligned};
  };
  for (std::string_view rest : runs) {
    while (hit.read(rest)) {
      if (scan_) {
        add_copy(own.first_position + hit.target);
      } else {
        const uint32_t id = hit.target - segment.sequences->first_id();
        require_own(id < segment.sequences->size());
        segment.sequences->selected(id, own, add_copy);
      }
    }
  }
}

size_t Ranker::rank(Ranking& ranking, const Settings& settings, const FileBounds& files,
                    Label query, bool is_sequence, bool numeric_ids, Scratch* scratch) {
  const FlushDenormals flush;
  ranking.error = merged_.error, ranking.counts = merged_.counts, ranking.Z = settings.Z;
  if (!ranking.error.empty()) return 0;
  if (is_sequence && !scan_) query.accession = query.description = {};
  settings_ = &settings, query_ = query, numeric_ids_ = numeric_ids;

  entries_ = take(settings.scratch.get(), copies_.size() / sizeof(Copy) * sizeof(Entry));
  std::map<uint32_t, FileSpaces> with_hits;
  PartialHit hit;
  for (const Pile::Block& block : copies_.blocks()) {
    for (const Copy& copy : Array<Copy>(block.view())) {
      std::string_view bytes = copy.hit;
      hit.read(bytes);
      const Thresholds thresholds = thresholds_of(hit, settings);
      const double key = settings.sort_key(thresholds, scan_, hit.bits, hit.log_pvalue);
      const FileSpaces own = settings.per_source ? spaces_of_file(copy.position, files, settings)
                                                 : FileSpaces{0, settings.Z, 0};
      const bool reported = thresholds.report.admits(hit.bits, hit.log_pvalue, own.Z);
      if (std::isnan(key) || (settings.per_source && !reported)) continue;
      const bool included = reported && thresholds.include.admits(hit.bits, hit.log_pvalue, own.Z);
      char room[24];
      const size_t size = hit_size(hit, shown(copy, room), query);
      if (size > UINT32_MAX) throw std::bad_alloc();
      new (entries() + count_++) Entry{key, &copy, 0, uint32_t(size), reported, included};
      ranking.domZ += reported, ranking.included += included;
      if (!settings.per_source) continue;
      double& domZ = with_hits.try_emplace(uint32_t(own.start), own).first->second.domZ;
      domZ = settings.domZ.value_or(domZ + 1);
    }
  }
  ranking.domZ = settings.domZ.value_or(ranking.domZ);
  sort();
  lay_out(ranking, with_hits, scratch);
  return divide_up(count_, kHitsInPart);
}

void Ranker::sort() {
  std::sort(entries(), entries() + count_, [&](const Entry& first, const Entry& second) {
    if (first.sort_key != second.sort_key) return first.sort_key > second.sort_key;
    const Copy &a = *first.copy, &b = *second.copy;
    if (numeric_ids_) return a.position < b.position;
    const int by_name = std::strcmp(a.label.data(), b.label.data());
    return by_name ? by_name < 0 : start_order(a) < start_order(b);
  });
}

void Ranker::lay_out(Ranking& ranking, const std::map<uint32_t, FileSpaces>& files,
                     Scratch* scratch) {
  size_t reported = 0, reported_bytes = 0, all_bytes = 0;
  for (const Entry* entry = entries(); entry < entries() + count_; ++entry) {
    reported += entry->reported, all_bytes += entry->size;
    reported_bytes += entry->reported * entry->size;
  }
  const size_t spaces_bytes = files.size() * sizeof(FileSpaces);
  ranking.bytes = take(scratch, spaces_bytes + reported * sizeof(uint64_t) + all_bytes);
  char* next = ranking.bytes.get();
  const auto cut = [&](size_t size) { return std::string_view((next += size) - size, size); };
  auto* spaces = reinterpret_cast<FileSpaces*>(next);
  ranking.spaces = cut(spaces_bytes);
  auto* offsets = reinterpret_cast<uint64_t*>(next);
  ranking.offsets = cut(reported * sizeof(uint64_t));
  ranking.records = cut(reported_bytes);
  ranking.unreported = cut(all_bytes - reported_bytes);

  for (const auto& [start, own] : files) *spaces++ = own;
  size_t ends[] = {reported_bytes, 0};  // for a hit that is not reported, and for one that is
  for (Entry* entry = entries(); entry < entries() + count_; ++entry) {
    entry->offset = ends[entry->reported], ends[entry->reported] += entry->size;
    if (entry->reported) *offsets++ = entry->offset;
  }
}

Label Ranker::shown(const Copy& copy, char (&room)[24]) const {
  Label target(copy.label);
  if (!numeric_ids_) return target;
  target.name = {room, size_t(std::snprintf(room, sizeof room, "%09llu", copy.position + 1ULL))};
  if (!scan_) target.accession = {};
  return target;
}

void Ranker::write(size_t part, Ranking& ranking) const {
  const FlushDenormals flush;
  std::string record;
  PartialHit hit;
  for (size_t i = part * kHitsInPart; i < std::min((part + 1) * kHitsInPart, count_); ++i) {
    const Entry& entry = entries()[i];
    std::string_view bytes = entry.copy->hit;
    hit.read(bytes);
    const double domZ = spaces_at(entry.copy->position, ranking.spaces, ranking).second;
    char room[24];
    record.clear();
    write_hit(record, entry, hit, judge_domains(entry, hit, *settings_, domZ),
              shown(*entry.copy, room), *query_, scan_);
    if (record.size() != entry.size) throw std::logic_error("a hit outgrew its place");
    record.copy(ranking.own(ranking.records) + entry.offset, entry.size);
  }
}

}  // namespace hive
