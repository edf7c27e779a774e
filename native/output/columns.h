// The table of results: a row for each reported domain, or for a hit that has none.
#pragma once

#include <variant>

#include "output/found.h"
#include "output/hits.h"

namespace hive::output {

struct Row {
  const Found& found;
  const Label& query;
  const HitRecord& hit;
  const DomainRecord* domain;
  int64_t number;  // of the domain, from 1
  double Z, domZ;
};

// Text is raw, and need not be UTF-8.
using Cell = std::variant<std::monostate, std::string_view, int64_t, double>;

struct Column {
  enum Type { kText, kWhole, kFlag, kReal };
  const char* name;
  Type type;
  Cell (*value)(const Row&);
  bool of_domain = false;
  int decimals = -1;  // in text; if negative, two significant digits

  Cell of(const Row& row) const { return of_domain && !row.domain ? Cell() : value(row); }
};

// Tables have the first `kUsualColumns`, unless others are chosen. New ones go at the end.
const std::vector<Column>& all_columns();
inline constexpr size_t kUsualColumns = 35;
std::vector<Column> columns_named(const std::vector<std::string>& names);

template <class Visit>
void for_each_row(const Found& found, std::string_view records, Visit visit) {
  const Label query(found.label);
  for (HitRecord hit; hit.read(records);) {
    const auto [Z, domZ] = found.spaces(hit.seqidx);
    Row row{found, query, hit, nullptr, 0, Z, domZ};
    for (const DomainRecord& domain : hit.domains)
      if (domain.is_reported) row.domain = &domain, ++row.number, visit(row);
    if (!row.number) visit(row);
  }
}

}  // namespace hive::output
