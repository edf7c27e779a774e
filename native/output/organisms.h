// The taxon and scientific name of each sequence, from the sections of database/taxonomy.py.
#pragma once

#include <algorithm>
#include <optional>

#include "search/targets.h"

namespace hive::output {

struct Organism {
  uint32_t taxon;  // 0 if it is not known
  std::string_view species;
};

struct Organisms {
  // Nothing for a sequence without a taxon.
  std::optional<Organism> at(int64_t position) const {
    const size_t segment =
        std::upper_bound(firsts.begin(), firsts.end(), position) - firsts.begin();
    const uint32_t taxon = item(columns.at(segment - 1), size_t(position - firsts.at(segment - 1)));
    if (!taxon) return std::nullopt;
    const size_t place =
        std::lower_bound(sorted_ids.begin(), sorted_ids.end(), taxon) - sorted_ids.begin();
    const bool known = place < sorted_ids.size() && sorted_ids[place] == taxon;
    const uint32_t node = known ? item(id_nodes, place) : 0, name = item(node_names, node);
    const size_t start = item(name_starts, name), end = item(name_starts, size_t(name) + 1);
    return Organism{item(ids, node), names.substr(start, end - start - 1)};
  }
  static uint32_t item(const Array<uint32_t>& array, size_t index) {
    if (index >= array.size()) throw std::invalid_argument("the taxonomy is damaged");
    return array[index];
  }

  std::vector<int64_t> firsts;           // the first position of each segment
  std::vector<Array<uint32_t>> columns;  // and the taxa of its sequences
  Array<uint32_t> sorted_ids, id_nodes, ids, node_names, name_starts;
  std::string_view names;
};

}  // namespace hive::output
