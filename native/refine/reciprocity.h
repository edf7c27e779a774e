// Reciprocal best hits: pairs of proteins of which each is the other's best hit in its file.
//
// Where a file is on both sides of a search, its results hold the way back. Otherwise the best hits
// are searched in turn, against the file of the query.
#pragma once

#include <unordered_map>

#include "refine/filter.h"

namespace hive::refine {

class Reciprocity : public Thinner {
 public:
  // The entries of the database at these rising positions, against these queries or, if there are
  // none, against the database.
  struct WayBack {
    std::vector<uint32_t> positions;
    std::vector<size_t> queries;
  };
  struct Asked {
    std::string_view label, residues;
    // The position of its best hit in each file, in rising order. Where the database is one file,
    // the best two in the order of their ranks, since the first may be the protein itself.
    std::string_view best;
    std::optional<uint32_t> place = {};  // its own position in the database
    size_t file;                         // among those of the queries
  };

  Reciprocity(Filter& filter, Segments database, output::Sources sources,
              std::shared_ptr<Scratch> scratch);

  // Every query in order, also one that failed.
  void add(const output::Found& found);
  const Asked& asked(size_t query) const { return asked_.at(query); }
  // Then each of these until there is none, with its results.
  const WayBack* next_search();
  void add_back(const output::Found& found);
  // And then this.
  Kept thin(const output::Found& found, char* place) override;

 private:
  struct File {
    std::string name;
    std::vector<size_t> queries;
    std::unordered_map<uint32_t, size_t> back = {};  // for one outside: an entry's best query
  };

  std::string_view best_hits(const output::Found& found);
  std::vector<uint32_t> others_among(std::string_view best, std::optional<uint32_t> own) const;
  bool returns(uint32_t position, size_t query) const;
  void place(const File& file);
  WayBack way_back(const std::vector<size_t>& queries) const;

  Filter& filter_;
  const Segments database_;
  const output::Sources sources_;
  const std::shared_ptr<Scratch> scratch_;
  Pile texts_, numbers_;
  std::deque<Asked> asked_;
  std::vector<File> files_;
  std::map<std::string, size_t, std::less<>> file_named_;
  std::unordered_map<uint32_t, std::string_view> best_of_entry_;  // as `Asked::best`
  size_t searches_ = 0;  // the first is within the database; then one for each file
  WayBack search_;
};

}  // namespace hive::refine
