// A format turns each result into a sheet, whose pages any threads can write in any order.
#pragma once

#include "output/found.h"
#include "output/hits.h"
#include "run/text.h"

namespace hive::output {

inline constexpr size_t kSliceBytes = 1 << 18;  // of records, in one task

class Sheet {
 public:
  explicit Sheet(const Found& found)
      : found(found), slices(found.records.size() / kSliceBytes + 1) {}
  virtual ~Sheet() = default;

  // First, for each slice and on any threads at once: what the layout depends on.
  virtual void survey(size_t /*slice*/) {}
  // Then once: the number of pages.
  virtual size_t plan() { return slices; }
  virtual void write(size_t page, std::string& out) const = 0;

  const Found found;
  const size_t slices;

 protected:
  // The records of some whole hits; perhaps of none.
  std::string_view slice(size_t index) const;
  template <class Visit> void for_each_hit(size_t index, Visit visit) const {
    HitRecord hit;
    for (std::string_view rest = slice(index); hit.read(rest);) visit(std::as_const(hit));
  }
};

class Format {
 public:
  virtual ~Format() = default;
  virtual std::string opening() const { return {}; }
  // Called for each result in turn, so it must be quick. Null if there is nothing to write.
  virtual std::unique_ptr<Sheet> sheet(const Found& found) = 0;
  // What says that the output is complete.
  virtual std::string closing() const { return {}; }
};

// A round of an iterative search names its alignment, and opens it with the first round's query.
struct AlignmentHead {
  std::string label, program;
  std::string first_label, first_residues;  // no such row without residues
  bool digital;                             // in capitals, with one kind of gap
};

std::unique_ptr<Format> delimited_format(char separator, const std::vector<std::string>& columns);
std::unique_ptr<Format> blast6_format();
std::unique_ptr<Format> json_format(bool as_list);
std::unique_ptr<Format> gff3_format();
std::unique_ptr<Format> terminal_format(size_t width);
// "hmmer", "tblout", "domtblout" or "pfamtblout"; "hits" is the middle of a query's report.
std::unique_ptr<Format> hmmer_format(const std::string& kind, Invocation invocation);
// "stockholm", "pfam", "afa", "a3m", "clustal", "psiblast" or "phylip".
std::unique_ptr<Format> alignment_format(const std::string& kind, std::optional<AlignmentHead>);

}  // namespace hive::output
