// The hit filters and the rounds of an iterative search, for Python.
#include <nanobind/stl/set.h>

#include "output/cells.h"
#include "python.h"
#include "refine/contest.h"
#include "refine/reciprocity.h"
#include "refine/rounds.h"

namespace hive {
namespace {

using namespace refine;
using output::Findings;
using output::Found;

constexpr size_t kBlockResidues = 1 << 20;

// `thin` gets room for this many bytes.
template <class Thin> nb::tuple kept_by(size_t size, Thin thin) {
  const Bytes place = take(nullptr, size);
  const Kept kept = without_gil([&] { return thin(place.get()); });
  return nb::make_tuple(to_bytes(kept.records()), to_bytes(kept.offsets), kept.included,
                        kept.capped);
}

// The fields of a SequenceBlock of formats/fasta.py.
struct Block {
  void add(std::string_view label, std::string_view codes) {
    labels += label, residues += codes, lengths.push_back(uint32_t(codes.size()));
  }
  nb::tuple fields() const {
    return nb::make_tuple(to_bytes(residues), to_bytes(lengths), to_bytes(labels));
  }
  std::string residues, labels;
  std::vector<uint32_t> lengths;
};

std::optional<Family> family_of(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  return Family{nb::cast<std::string>(given[0]), nb::cast<std::string>(given[1]),
                nb::cast<std::set<std::string>>(given[2])};
}

Rules rules_of(nb::handle refinement) {
  const auto number = [&](const char* name) {
    return nb::cast<std::optional<double>>(refinement.attr(name));
  };
  const auto whole = [&](const char* name) {
    return int64_t(std::min(number(name).value_or(0), 1e15));
  };
  const auto on = [&](const char* name) {
    return PyObject_IsTrue(refinement.attr(name).ptr()) > 0;
  };
  return {number("E"),
          number("T"),
          number("min_profile_coverage").value_or(0),
          number("min_sequence_coverage").value_or(0),
          whole("overlap"),
          uint64_t(whole("max_hits")),
          on("needs_alignments"),
          on("cutoffs"),
          on("clans"),
          on("no_self"),
          on("resolve_overlaps"),
          on("best"),
          on("best_per_source")};
}

// Returns how many of the results were capped.
size_t thin_pass(Thinner& thinner, Findings& findings) {
  auto& pass = dynamic_cast<output::AnsweredPass&>(findings);
  size_t capped = 0;
  for (size_t index = 0; index < pass.size(); ++index) {
    const std::optional<Found> found = pass.at(index);
    if (!found || !found->hits()) continue;
    Ranking& r = pass.answers[index].ranking;
    const Kept kept = thinner.thin(*found, r.own(r.records));
    r.records = kept.records(), r.included = kept.included;
    r.offsets =
        r.offsets.substr(0, bytes_of(kept.offsets).copy(r.own(r.offsets), r.offsets.size()));
    capped += pass.answers[index].capped = kept.capped;
  }
  return capped;
}

// With `failed`, also the queries that failed, as if they had no hits.
template <class Hearer, void (Hearer::*hear)(const Found&), bool failed = false>
void add_each(Hearer& hearer, const Findings& findings) {
  const auto* pass = failed ? dynamic_cast<const output::AnsweredPass*>(&findings) : nullptr;
  const nb::gil_scoped_release released;
  for (size_t index = 0; index < findings.size(); ++index) {
    if (const auto found = pass ? pass->even_if_failed(index) : findings.at(index))
      (hearer.*hear)(*found);
  }
}

void bind_filter(nb::module_& m) {
  nb::class_<Thinner>(m, "Thinner")
      .def("thin",
           [](Thinner& self, const Findings& findings) {
             if (findings.size() != 1) throw std::invalid_argument("these must be of one result");
             const Found found = findings.at(0).value();
             return kept_by(found.records.size(), [&](char* at) { return self.thin(found, at); });
           })
      .def("thin_pass", thin_pass, nb::call_guard<nb::gil_scoped_release>());

  nb::class_<Filter, Thinner>(m, "Filter")
      .def("__init__",
           [](Filter* self, nb::handle refinement) {
             const auto look_up = [listing = nb::object(refinement.attr("listing"))](
                                      std::string_view name, std::string_view accession) {
               const nb::gil_scoped_acquire held;
               const nb::object said = listing(to_bytes(name), to_bytes(accession));
               return Listing{nb::cast<std::optional<double>>(said[0]), nb::cast<bool>(said[1]),
                              family_of(said[2])};
             };
             new (self) Filter(rules_of(refinement), look_up);
           });

  nb::class_<Contest, Thinner>(m, "Contest")
      .def(
          "__init__",
          [](Contest* self, Filter& filter, nb::bytes scratch_folder) {
            new (self) Contest(filter, scratch_in(copy_of(scratch_folder)));
          },
          nb::keep_alive<1, 2>())
      .def("add", add_each<Contest, &Contest::add>);
}

void bind_reciprocity(nb::module_& m) {
  nb::class_<Reciprocity, Thinner>(m, "Reciprocity")
      .def(
          "__init__",
          [](Reciprocity* self, Filter& filter, const Segments& database,
             const output::Search& search, nb::bytes scratch_folder) {
            new (self)
                Reciprocity(filter, database, search.sources, scratch_in(copy_of(scratch_folder)));
          },
          nb::keep_alive<1, 2>())
      .def("add", add_each<Reciprocity, &Reciprocity::add, true>)
      .def("next_search",
           [](Reciprocity& self) -> nb::object {
             const auto* search = without_gil([&] { return self.next_search(); });
             if (!search) return nb::none();
             nb::list blocks;
             Block block;
             for (size_t i = 0; i < search->queries.size() && !search->positions.empty(); ++i) {
               block.add(self.asked(search->queries[i]).label,
                         self.asked(search->queries[i]).residues);
               if (block.residues.size() >= kBlockResidues || i + 1 == search->queries.size())
                 blocks.append(std::exchange(block, {}).fields());
             }
             return nb::make_tuple(to_bytes(search->positions), blocks);
           })
      .def("add_back", add_each<Reciprocity, &Reciprocity::add_back>);
}

void bind_entries(nb::module_& m) {
  nb::class_<Segments>(m, "Segments")
      .def("__init__",
           [](Segments* self, decltype(Segments::all) all) { new (self) Segments{std::move(all)}; })
      .def("block_at", [](const Segments& self, const std::vector<uint32_t>& positions) {
        Block block;
        without_gil([&] {
          for (const uint32_t at : positions) block.add(self.label_at(at), self.residues_at(at));
        });
        return block.fields();
      });
}

nb::tuple as_texts(const std::vector<std::string_view>& names) {
  nb::list all;
  std::string room;
  for (const std::string_view name : names) {
    const std::string_view text = output::as_text(name, room);
    all.append(nb::str(text.data(), text.size()));
  }
  return nb::tuple(all);
}

void bind_rounds(nb::module_& m) {
  m.def("changes_since", [](nb::bytes before, nb::bytes records) {
    const Changes changes = without_gil([&] { return changes_since(view(before), view(records)); });
    return nb::make_tuple(to_bytes(changes.records), as_texts(changes.gained),
                          as_texts(changes.lost), changes.names_before);
  });
  m.def("aligned_rows", [](nb::bytes records) {
    return without_gil([&] { return aligned_rows(view(records)); });
  });
  m.def("alignable", [](nb::bytes records) {
    return to_bytes(without_gil([&] { return alignable(view(records)); }));
  });
}

}  // namespace

void bind_refine(nb::module_& m) {
  bind_filter(m);
  bind_entries(m);
  bind_reciprocity(m);
  bind_rounds(m);
  m.def("first_hits", [](nb::bytes records, uint64_t count) {
    return kept_by(records.size(), [&, rest = view(records)](char* place) mutable {
      Kept kept{place};
      for (output::HitRecord hit; count-- && hit.read(rest);) kept.add(hit);
      return kept;
    });
  });
  m.def("without_overlaps", [](const std::vector<std::tuple<int64_t, int64_t, double>>& spans,
                               int64_t tolerated, nb::list families) {
    std::set<Family> distinct;
    std::vector<Stretch> all;
    for (const auto& [start, end, score] : spans) {
      const auto family = families.size() ? family_of(families[all.size()]) : std::nullopt;
      all.push_back({start, end, score, family ? &*distinct.insert(*family).first : nullptr});
    }
    return without_overlaps(all, tolerated, families.size());
  });
}

}  // namespace hive
