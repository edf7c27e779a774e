// Rows as TSV or CSV, and as the twelve columns of BLAST's tabular format.
#include "output/cells.h"
#include "output/columns.h"
#include "output/format.h"

namespace hive::output {
namespace {

class Delimited : public Format {
 public:
  Delimited(char separator, std::vector<Column> columns)
      : separator_(separator), columns_(std::move(columns)) {}

  std::string opening() const override {
    std::string text;
    for (const Column& column : columns_) (text += column.name) += separator_;
    text.back() = '\n';
    return text;
  }
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    return found.hits() ? std::make_unique<Rows>(found, *this) : nullptr;
  }

 private:
  struct Rows : Sheet {
    Rows(const Found& found, const Delimited& format) : Sheet(found), format(format) {}
    void write(size_t page, std::string& out) const override {
      for_each_row(found, slice(page), [&](const Row& row) { format.put_row(out, row); });
    }
    const Delimited& format;
  };

  void put_row(std::string& out, const Row& row) const {
    for (const Column& column : columns_) {
      const Cell cell = column.of(row);
      if (const auto* text = std::get_if<std::string_view>(&cell)) {
        put_cell(out, *text, separator_);
      } else if (const auto* whole = std::get_if<int64_t>(&cell)) {
        put_whole(out, *whole);
      } else if (const auto* real = std::get_if<double>(&cell)) {
        column.decimals < 0 ? put_rounded(out, *real) : put_fixed(out, *real, column.decimals);
      }
      out += separator_;
    }
    out.back() = '\n';
  }

  const char separator_;
  const std::vector<Column> columns_;
};

struct Blast6Sheet : Sheet {
  using Sheet::Sheet;

  void write(size_t page, std::string& out) const override {
    const std::string query = found.query_name();
    for_each_row(found, slice(page), [&](const Row& row) {
      if (!row.domain) return;
      const DomainRecord& d = *row.domain;
      int64_t pairs = 0, gaps = 0;
      char before = 'M';
      for (size_t i = 0; i < d.model.size(); ++i) {
        const char state = d.model[i] == '.' ? 'I' : d.aseq[i] == '-' ? 'D' : 'M';
        pairs += state == 'M', gaps += state != 'M' && state != before, before = state;
      }
      std::pair<int64_t, int64_t> on_query(d.hmmfrom, d.hmmto), on_target(d.sqfrom, d.sqto);
      if (found.scan()) on_query.swap(on_target);
      put_line(out, query), put_line(out += '\t', found.target_name(row.hit.name, row.hit.seqidx));
      put_fixed(out += '\t', 100 * d.identity(), 3);
      for (const int64_t number : {int64_t{d.N}, pairs - d.identical(), gaps, on_query.first,
                                   on_query.second, on_target.first, on_target.second})
        put_whole(out += '\t', number);
      put_rounded(out += '\t', evalue(d.lnP, row.Z));
      put_fixed(out += '\t', d.bitscore, 1);
      out += '\n';
    });
  }
};

struct Blast6 : Format {
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    return found.hits() ? std::make_unique<Blast6Sheet>(found) : nullptr;
  }
};

const Known kTsv("tsv", [](auto& how) { return new Delimited('\t', columns_named(how.columns)); });
const Known kCsv("csv", [](auto& how) { return new Delimited(',', columns_named(how.columns)); });
const Known kBlast6("blast6", [](auto&) { return new Blast6; });

}  // namespace
}  // namespace hive::output
