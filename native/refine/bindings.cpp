// The hit filters, for Python. Where they take findings, those are of one result.
#include <nanobind/stl/set.h>

#include "python.h"
#include "refine/per_source.h"

namespace hive {
namespace {

using namespace refine;
using output::Findings;
using output::Found;

Found only(const Findings& findings) {
  if (findings.size() != 1) throw std::invalid_argument("these must be of one result");
  return findings.at(0).value();
}

nb::tuple as_tuple(const Kept& kept) {
  return nb::make_tuple(to_bytes(kept.records), to_bytes(kept.offsets), kept.included, kept.capped);
}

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
  const auto on = [&](const char* name) { return PyObject_IsTrue(refinement.attr(name).ptr()) > 0; };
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
size_t thin_pass(Filter& filter, Findings& findings) {
  auto& pass = dynamic_cast<output::AnsweredPass&>(findings);
  size_t capped = 0;
  for (size_t index = 0; index < pass.size(); ++index) {
    const std::optional<Found> found = pass.at(index);
    if (!found || !found->hits()) continue;
    Kept kept = filter.thin(*found);
    Ranking& r = pass.answers[index].ranking;
    r.records = {r.bytes.get(), kept.records.copy(r.bytes.get(), r.records.size())};
    r.offsets = std::move(kept.offsets), r.included = kept.included;
    capped += pass.answers[index].capped = kept.capped;
  }
  return capped;
}

// The candidates of many results, in a file that Python has mapped.
struct Contest {
  Contest(const Filter& filter, nb::handle map) : filter(filter) {
    if (PyObject_GetBuffer(map.ptr(), &buffer, PyBUF_WRITABLE)) throw nb::python_error();
    next = static_cast<Rival*>(buffer.buf);
    end = without_gil([&] { return filter.choose_for_targets(next, next + size()); });
  }
  Contest(const Contest&) = delete;
  ~Contest() { PyBuffer_Release(&buffer); }
  size_t size() const { return size_t(buffer.len) / sizeof(Rival); }

  const Filter& filter;
  Py_buffer buffer;
  Rival *next, *end;
};

std::vector<Rival> without_best(Filter& filter, const Found& found) {
  std::vector<Rival> all = filter.candidates(found);
  all.resize(size_t(filter.choose(all.data(), all.data() + all.size(), false) - all.data()));
  return all;
}

void bind_filter(nb::module_& m) {
  nb::class_<Filter>(m, "Filter")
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
           })
      .def("thin",
           [](Filter& self, const Findings& findings) {
             return as_tuple(without_gil([&] { return self.thin(only(findings)); }));
           })
      .def("thin_pass", thin_pass, nb::call_guard<nb::gil_scoped_release>())
      .def("candidates",
           [](Filter& self, const Findings& findings, uint64_t number) {
             return to_bytes(self.candidates(only(findings), number));
           })
      .def("best_in_each_file",
           [](Filter& self, const Findings& findings, std::optional<uint32_t> except) {
             const Found found = only(findings);
             std::vector<uint32_t> positions;
             std::set<size_t> files;
             for (const Rival& c : without_best(self, found))
               if (c.position != except && files.insert(found.search->sources.up_to(c.position)).second)
                 positions.push_back(c.position);
             return positions;
           },
           nb::arg(), nb::arg().none())
      .def("among", [](Filter& self, const Findings& findings, const std::set<uint32_t>& positions,
                       bool first) {
        const Found found = only(findings);
        std::vector<Rival> all;
        for (const Rival& c : without_best(self, found))
          if (positions.count(c.position) && (!first || all.empty() || all[0].hit == c.hit))
            all.push_back(c);
        return as_tuple(self.finish(found, all.data(), all.data() + all.size()));
      });

  nb::class_<Contest>(m, "Contest")
      .def(nb::init<const Filter&, nb::handle>(), nb::keep_alive<1, 2>())
      .def("winners", [](Contest& self, const Findings& findings, uint64_t number) {
        const Rival* first = self.next;
        while (self.next < self.end && self.next->result == number) ++self.next;
        return as_tuple(self.filter.finish(only(findings), first, self.next));
      });
}

}  // namespace

void bind_refine(nb::module_& m) {
  bind_filter(m);
  m.def("same_file", same_file);
  m.def("first_hits", [](nb::bytes records, uint64_t count) {
    Kept kept;
    output::HitRecord hit;
    for (std::string_view rest = view(records); count-- && hit.read(rest);) kept.add(hit);
    return as_tuple(kept);
  });
  m.def("judge_per_source", [](const Findings& findings, bool own_cutoffs) {
    const auto [kept, spaces] = judge_per_source(only(findings), own_cutoffs);
    return nb::make_tuple(as_tuple(kept), spaces);
  });
  m.def("hits_by_source", [](const Findings& findings) {
    nb::list all;
    for (const auto& [start, kept] : hits_by_source(only(findings)))
      all.append(nb::make_tuple(start, as_tuple(kept)));
    return all;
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
