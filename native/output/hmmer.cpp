// HMMER's report and tables. libhmmer prints each slice of the hits, as wide as the whole needs.
#include "hmmer/report.h"
#include "output/format.h"
#include "output/jackhmmer.h"

namespace hive::output {
namespace {

constexpr std::string_view kThresholdLine = "  ------ inclusion threshold ------\n";
constexpr int kTargetsHeaderLines = 4, kDomainsHeaderLines = 1;

std::string_view after_lines(std::string_view text, int lines) {
  while (lines--) text.remove_prefix(text.find('\n') + 1);
  return text;
}

class HmmerSheet : public Sheet {
 public:
  using Sheet::Sheet;

  void survey(size_t index) override {
    Widest widest;
    uint64_t rows = 0;
    bool excludes = false;
    for_each_hit(index, [&](const HitRecord& hit) {
      widest.add(hit.name, hit.acc), excludes |= !hit.included();
      for (const DomainRecord& domain : hit.domains) rows += hit.included() && domain.is_included;
    });
    HitRecord hit;
    for (std::string_view rest = index ? "" : found.unreported; hit.read(rest);)
      widest.add(hit.name, hit.acc);
    const std::lock_guard lock(mutex_);
    for (const auto& [name, accession] : widest.hits) widest_.add(name, accession);
    aligned_rows_ += rows;
    if (excludes) first_excluding_ = std::min(first_excluding_, index);
  }

 protected:
  Report report(std::string_view records) const { return Report(found, records, widest_); }

  std::mutex mutex_;
  Widest widest_;
  uint64_t aligned_rows_ = 0;
  size_t first_excluding_ = SIZE_MAX;  // the slice in which the inclusion threshold falls
};

class TableSheet : public HmmerSheet {
 public:
  TableSheet(const Found& found, const std::string& kind, bool first)
      : HmmerSheet(found), kind_(kind), first_(first) {}

  size_t plan() override { return sorts_domains() ? 1 : slices; }
  void write(size_t page, std::string& out) const override {
    out += report(sorts_domains() ? found.records : slice(page)).table(kind_, first_ && !page);
  }

 private:
  bool sorts_domains() const { return kind_ == "pfamtblout"; }

  const std::string& kind_;
  const bool first_;
};

// A page for each slice of the list of hits, then one for each slice of their domains.
class ReportSheet : public HmmerSheet {
 public:
  ReportSheet(const Found& found, const Invocation& invocation)
      : HmmerSheet(found), invocation_(invocation) {}

  size_t plan() override { return 2 * slices; }
  void write(size_t page, std::string& out) const override {
    const auto& flags = invocation_.flags;
    const size_t index = page % slices;
    Report part = report(slice(index));
    part.show(flags.count("--acc"), !flags.count("--noali"));
    if (!page) out += opening();
    if (page < slices) {
      std::string text = part.targets(invocation_.width());
      const size_t again = index > first_excluding_ ? text.find(kThresholdLine) : text.npos;
      if (again != text.npos) text.erase(again, kThresholdLine.size());
      out += after_lines(text, index ? kTargetsHeaderLines : 0);
    } else {
      out += after_lines(part.domains(invocation_.width()), index ? kDomainsHeaderLines : 0);
    }
    if (index + 1 == slices) out += "\n\n";
    if (page + 1 < 2 * slices) return;
    out += part.statistics();
    out += time_lines(found.seconds, double(found.length) * double(found.counts[kTargetLength]));
    out += closing();
  }

 private:
  std::string opening() const {
    if (found.round) return found.first_part ? round_opening(found) : "";
    return query_heading(Label(found.label), found.is_sequence, found.length);
  }
  std::string closing() const {
    if (found.round) return found.last_part ? round_closing(found, invocation_) : "";
    return "//\n" + invocation_.alignment_note(aligned_rows_);
  }

  const Invocation& invocation_;
};

class Hmmer : public Format {
 public:
  Hmmer(std::string kind, Invocation invocation)
      : kind_(std::move(kind)), invocation_(std::move(invocation)) {}

  std::string opening() const override { return is_table() ? "" : invocation_.report_header(); }

  // phmmer prints nothing for a query without residues. If that is the first, not even the header.
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    const bool first = std::exchange(first_, false);
    if (!found.length && found.program() == "phmmer") return nullptr;
    if (!is_table()) return std::make_unique<ReportSheet>(found, invocation_);
    if (!first && !found.hits() && kind_ != "pfamtblout") return nullptr;
    return std::make_unique<TableSheet>(found, kind_, first);
  }

  bool by_source() const override { return true; }

  std::string closing() const override {
    if (!is_table()) return "[ok]\n";
    if (!first_ || kind_ == "pfamtblout") return invocation_.table_footer(kind_);
    const Search search = {};
    Found none = {};
    none.search = &search, none.label = {"\0\0\0", 3};
    return Report(none, {}, {}).table(kind_, true) + invocation_.table_footer(kind_);
  }

 private:
  bool is_table() const { return kind_ != "hmmer"; }

  const std::string kind_;
  const Invocation invocation_;
  bool first_ = true;
};

Known known(const char* kind) {
  return {kind, [kind](auto& how) { return new Hmmer(kind, how.invocation); }};
}

const Known kKinds[] = {known("hmmer"), known("tblout"), known("domtblout"), known("pfamtblout")};

}  // namespace
}  // namespace hive::output
