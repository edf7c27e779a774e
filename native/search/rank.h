// Merges partial results: names every copy, applies the thresholds and writes HMMER's records.
#pragma once

#include "search/partial.h"
#include "search/segment.h"

namespace hive {

struct Totals {
  Counts counts = {};
  uint64_t included = 0;
  double Z = 0, domZ = 0;
};

// The search spaces of the file that starts at a position.
struct FileSpaces {
  int64_t start;
  double Z, domZ;
};

// The first position of each file of a database, and then the number of its entries.
using FileBounds = std::vector<uint32_t>;

struct Ranking : Totals {
  std::string error;
  Bytes bytes;                  // of the views
  std::string_view records;     // of the reported hits, best first
  std::string_view offsets;     // where each starts, as uint64_t
  std::string_view unreported;  // hits that HMMER keeps while Z is still growing
  std::string_view spaces;      // with `per_source`, FileSpaces of those with hits, in order

  // To write to one of the views.
  char* own(std::string_view view) { return bytes.get() + (view.data() - bytes.get()); }
};

// Those that a hit is judged by.
std::pair<double, double> spaces_at(int64_t position, std::string_view spaces,
                                    const Totals& totals);

// The one of a database's segments that a partial result is for.
const Segment& segment_of(std::string_view partial, const std::vector<const Segment*>& segments);

// One query's hits.
class Ranker {
 public:
  // The parts of a Partial. They and the segment may go afterwards. The settings' Z counts at least
  // up to its end.
  void add(std::string_view head, const Pile& hits, const Segment& segment,
           const Settings& settings);
  // `query` is its label. In a search, the profile of a sequence keeps only the name.
  // Returns the number of parts that `write` must then fill, on any threads. The label and the
  // settings must last until then. `files` matter only with `per_source`.
  size_t rank(Ranking& ranking, const Settings& settings, const FileBounds& files, Label query,
              bool is_sequence, bool numeric_ids, Scratch* scratch = nullptr);
  void write(size_t part, Ranking& ranking) const;

  // One of the entries that have a hit's sequence.
  struct Copy {
    std::string_view hit, label;
    uint32_t position;
    Span aligned;  // of the first domain, at hand for ties
  };
  struct Entry {
    double sort_key;
    const Copy* copy;
    size_t offset;  // of its bytes among the records, which the unreported ones follow
    uint32_t size;
    bool reported, included;
  };

 private:
  Label shown(const Copy& copy, char (&room)[24]) const;
  Entry* entries() const { return reinterpret_cast<Entry*>(entries_.get()); }
  void sort();
  void lay_out(Ranking& ranking, const std::map<uint32_t, FileSpaces>& files, Scratch* scratch);

  Merged merged_;
  Pile copies_, texts_;
  std::vector<Bytes> adopted_;  // the copies point into these and the texts
  Bytes entries_;
  size_t count_ = 0;  // of the entries
  const Settings* settings_ = nullptr;
  std::optional<Label> query_;
  bool scan_ = false, numeric_ids_ = false;
};

}  // namespace hive
