// libhmmer's own tables and report, written from serialized hits.
#pragma once

#include "output/found.h"

namespace hive {

// The hits that set the widths of columns: by name, by accession, and by what --acc shows.
struct Widest {
  void add(std::string_view name, std::string_view accession);
  std::array<std::pair<std::string_view, std::string_view>, 3> hits = {};
};

class Report {
 public:
  // Of `records`, which are some of the result's. All the arguments' texts must outlive it.
  Report(const output::Found& found, std::string_view records, const Widest& widest);

  void show(bool accessions, bool alignments);
  std::string table(const std::string& kind, bool header) const;
  std::string targets(int width) const;
  std::string domains(int width) const;
  std::string statistics() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hive
