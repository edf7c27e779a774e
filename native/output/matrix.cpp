// A table of counts, with a row for each genome and a column for each family.
//
// A cell counts the proteins of that file that the family hits. The families are the queries. In a
// scan, and where a folder of proteins searches one file, they are the targets with a hit, in the
// database's order.
#include "output/cells.h"
#include "output/format.h"

namespace hive::output {
namespace {

class Matrix : public Format {
 public:
  explicit Matrix(char separator) : separator_(separator) {}

  std::unique_ptr<Sheet> sheet(const Found& found) override {
    const Sources& sources = found.search->sources;
    HitRecord hit;
    std::string_view rest = found.records;
    if (found.scan() || (found.in_folder && !sources.several)) {
      Row& own = row(found.source);
      if (own.place < 0) own.place = int64_t(rows_.size()) - 1;
      while (hit.read(rest)) families_.try_emplace(hit.seqidx, hit.name), ++own.counts[hit.seqidx];
      return nullptr;
    }
    if (listed_.insert(found.search->serial).second) {
      for (size_t file = 0; file < sources.starts.size(); ++file)
        row(sources.names.at(file)).place = sources.starts[file];
    }
    const auto family = int64_t(families_.size());
    families_[family] = found.query_name();
    while (hit.read(rest)) ++row(sources.of(hit.seqidx)).counts[family];
    return nullptr;
  }

  std::string closing() const override {
    std::string out = "source";
    for (const auto& [_, name] : families_) put_cell(out += separator_, name, separator_);
    std::multimap<int64_t, const std::pair<const std::string, Row>*> order;
    for (const auto& named : rows_) order.emplace(named.second.place, &named);
    for (const auto& [_, named] : order) {
      put_cell(out += '\n', named->first, separator_);
      const auto& counts = named->second.counts;
      auto next = counts.begin();
      for (const auto& family : families_) {
        const bool has = next != counts.end() && next->first == family.first;
        put_whole(out += separator_, has ? next++->second : 0);
      }
    }
    return out += '\n';
  }

 private:
  struct Row {
    int64_t place = -1;
    std::map<int64_t, uint32_t> counts;
  };
  Row& row(std::string_view source) {
    const auto found = rows_.find(source);
    return found != rows_.end() ? found->second : rows_[std::string(source)];
  }

  const char separator_;
  std::map<int64_t, std::string> families_;  // by position, so equal names stay apart
  std::map<std::string, Row, std::less<>> rows_;
  std::set<uint64_t> listed_;  // the searches whose files have rows
};

const Known kTabs("matrix", [](const Layout&) { return new Matrix('\t'); });
const Known kCommas("matrix.csv", [](const Layout&) { return new Matrix(','); });

}  // namespace
}  // namespace hive::output
