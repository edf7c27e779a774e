// The included domains of a result as one multiple alignment, which is never held as text.
//
// Each node of the profile has a column, followed by room for the longest insert after it. A row
// keeps views of its pairwise alignment, from which any of its columns can be spelled.
#pragma once

#include "output/format.h"

namespace hive::output {

class Alignment {
 public:
  struct Insert {
    int32_t node, length;
  };
  struct Row {
    std::string name;
    std::string_view accession, description;
    std::string_view letters, posteriors;  // by column of the pairwise alignment
    int32_t from, to;                      // nodes
    std::vector<Insert> inserts;
  };

  // `qualify` puts the file's name before a protein's, where names may repeat.
  Alignment(const Found& found, size_t slices, bool qualify);
  // The query as the first row. The label must outlive this.
  void add_query(std::string_view label, std::string_view residues);
  // Different slices may be added at once, before `lay_out`.
  void add_slice(size_t index, std::string_view records);
  void lay_out();

  // These append columns [begin, end).
  void put_letters(std::string& out, const Row& row, size_t begin, size_t end) const;
  void put_posteriors(std::string& out, const Row& row, size_t begin, size_t end) const;
  // Whether two rows agree in the first `length` bytes of their names.
  bool repeats_names(size_t length = std::string::npos) const;

  std::vector<const Row*> rows;
  size_t columns = 0, longest_name = 0;
  bool has_query = false, has_accessions = false, has_descriptions = false;
  // For each column: x at a node; a node's mean posterior; * where all rows have one letter.
  std::string reference, mean_posteriors, conservation;

 private:
  struct Node {
    int32_t insert = 0;    // the longest after it
    uint32_t letters = 0;  // a bit for each that is seen
    uint64_t residues = 0;
    double posterior = 0;  // a sum of floats, exact in any order up to 2^23 rows
  };
  void put(std::string& out, const Row& row, bool letters, size_t begin, size_t end) const;

  const Found& found_;
  const bool qualify_;
  std::string query_letters_;
  std::vector<std::vector<Row>> parts_;  // the query's, then one for each slice
  std::mutex mutex_;                     // guards the nodes
  std::vector<Node> nodes_;              // from 1
  std::vector<size_t> starts_;           // the column of each node, and of one after the last
  std::string gaps_;                     // a row without residues
};

}  // namespace hive::output
