#include "output/columns.h"

namespace hive::output {
namespace {

Organism organism(const Row& r) { return r.found.organism(r.hit.seqidx, r.hit.desc); }

Cell taxon(const Row& r) {
  const int64_t found = organism(r).taxon;
  return found ? Cell(found) : Cell();
}

std::string_view target_source(const Row& r) { return r.found.search->sources.of(r.hit.seqidx); }

}  // namespace

const std::vector<Column>& all_columns() {
  constexpr bool kOfDomain = true;
#define TEXT(value) Column::kText, [](const Row& r) { return Cell(std::string_view(value)); }
#define WHOLE(value) Column::kWhole, [](const Row& r) { return Cell(int64_t(value)); }
#define FLAG(value) Column::kFlag, [](const Row& r) { return Cell(int64_t(bool(value))); }
#define REAL(value) Column::kReal, [](const Row& r) { return Cell(double(value)); }
  static const std::vector<Column> columns = {
      {"query", TEXT(r.query.name)},
      {"target", TEXT(r.hit.name)},
      {"target_accession", TEXT(r.hit.acc)},
      {"target_position", WHOLE(uint64_t(r.hit.seqidx) + 1)},
      {"evalue", REAL(evalue(r.hit.lnP, r.Z))},
      {"score", REAL(r.hit.score), false, 1},
      {"bias", REAL(r.hit.bias()), false, 1},
      {"included", FLAG(r.hit.included())},
      {"domain", WHOLE(r.number), kOfDomain},
      {"domains", WHOLE(r.hit.nreported)},
      {"c_evalue", REAL(evalue(r.domain->lnP, r.domZ)), kOfDomain},
      {"i_evalue", REAL(evalue(r.domain->lnP, r.Z)), kOfDomain},
      {"domain_score", REAL(r.domain->bitscore), kOfDomain, 1},
      {"domain_bias", REAL(r.domain->bias()), kOfDomain, 1},
      {"profile_from", WHOLE(r.domain->hmmfrom), kOfDomain},
      {"profile_to", WHOLE(r.domain->hmmto), kOfDomain},
      {"profile_length", WHOLE(r.domain->M), kOfDomain},
      {"sequence_from", WHOLE(r.domain->sqfrom), kOfDomain},
      {"sequence_to", WHOLE(r.domain->sqto), kOfDomain},
      {"sequence_length", WHOLE(r.domain->L), kOfDomain},
      {"envelope_from", WHOLE(r.domain->ienv), kOfDomain},
      {"envelope_to", WHOLE(r.domain->jenv), kOfDomain},
      {"accuracy", REAL(r.domain->accuracy()), kOfDomain, 2},
      {"profile_coverage", REAL(r.domain->profile_coverage()), kOfDomain, 3},
      {"sequence_coverage", REAL(r.domain->sequence_coverage()), kOfDomain, 3},
      {"identity", REAL(r.domain->identity()), kOfDomain, 3},
      {"query_position", WHOLE(r.found.position)},
      {"capped", FLAG(r.found.capped)},
      {"description", TEXT(r.hit.desc)},
      {"source", TEXT(r.found.protein_is_target() ? target_source(r) : r.found.source)},
      {"query_accession", TEXT(r.query.accession)},
      {"species", TEXT(organism(r).species)},
      {"taxon", Column::kWhole, taxon},
      {"target_source", TEXT(r.found.scan() ? "" : target_source(r))},
      {"domain_included", FLAG(r.domain->is_included), kOfDomain},
      {"query_description", TEXT(r.query.description)},
      {"profile_line", TEXT(r.domain->model), kOfDomain},
      {"sequence_line", TEXT(r.domain->aseq), kOfDomain},
  };
#undef TEXT
#undef WHOLE
#undef FLAG
#undef REAL
  return columns;
}

std::vector<Column> columns_named(const std::vector<std::string>& names) {
  const std::vector<Column>& all = all_columns();
  if (names.empty()) return {all.begin(), all.begin() + kUsualColumns};
  std::vector<Column> chosen;
  for (const std::string& name : names) {
    const auto found = std::find_if(all.begin(), all.end(), [&](auto c) { return name == c.name; });
    if (found == all.end()) throw std::invalid_argument("no such column");
    chosen.push_back(*found);
  }
  return chosen;
}

}  // namespace hive::output
