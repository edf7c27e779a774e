// The writers, for Python.
#include "hmmer/report.h"
#include "input/species.h"
#include "kernels/dispatch.h"
#include "output/arrow.h"
#include "output/by_source.h"
#include "output/cells.h"
#include "output/gff3.h"
#include "output/jackhmmer.h"
#include "output/printer.h"
#include "output/proteins.h"
#include "run/handles.h"

using namespace nb::literals;

namespace hive {
namespace {

using namespace output;

constexpr double kPollSeconds = 0.1;  // how soon a waiting thread notices a signal

std::string_view bytes_at(nb::handle of, const char* name) {
  return view(nb::cast<nb::bytes>(of.attr(name)));
}

Round round_of(nb::handle round) {
  const auto number = [&](const char* name) { return nb::cast<uint64_t>(round.attr(name)); };
  const nb::object first = round.attr("query");
  return {number("number"),
          nb::len(nb::tuple(round.attr("gained"))),
          number("_rows"),
          number("_rows_before"),
          number("_names_before"),
          nb::cast<bool>(round.attr("converged")),
          nb::cast<bool>(round.attr("last")),
          bytes_at(first, "label"),
          bytes_at(first, "residues")};
}

// Views of Python's results, which cannot change.
struct HeldResults : Findings {
  size_t size() const override { return all.size(); }
  std::optional<Found> at(size_t index) const override { return all[index]; }

  void add(nb::handle result, nb::handle search, uint64_t position, nb::handle round) {
    const nb::object query = result.attr("query"), statistics = result.attr("statistics");
    Found& f = all.emplace_back();
    f.search = searches.emplace_back(nb::cast<std::shared_ptr<const Search>>(search)).get();
    f.position = position, f.hmm = bytes_at(query, "hmm");
    if (!round.is_none()) f.round = round_of(round);
    f.label = bytes_at(query, "label"), f.residues = bytes_at(query, "residues");
    f.length = nb::cast<uint64_t>(query.attr("length"));
    f.is_sequence = nb::cast<std::string>(query.attr("kind")) == "sequence";
    f.source = nb::cast<const char*>(query.attr("source"));
    f.in_folder = nb::cast<bool>(query.attr("in_folder"));
    f.records = bytes_at(result, "_records"), f.offsets = bytes_at(result, "_offsets");
    f.unreported = bytes_at(result, "_unreported"),
    f.capped = nb::cast<bool>(result.attr("capped"));
    f.Z = nb::cast<double>(statistics.attr("Z")),
    f.domZ = nb::cast<double>(statistics.attr("domZ"));
    f.included = nb::cast<uint64_t>(statistics.attr("included"));
    f.seconds = nb::cast<double>(statistics.attr("elapsed"));
    for (int count = 0; count < kCounts; ++count)
      f.counts[count] = nb::cast<uint64_t>(statistics.attr(kCountNames[count]));
    if (const nb::object known = result.attr("sources").attr("organisms"); !known.is_none())
      for (const auto [position, pair] : nb::cast<nb::dict>(known))
        f.organisms[nb::cast<int64_t>(position)] = {nb::cast<uint32_t>(pair[0]),
                                                    nb::cast<const char*>(pair[1])};
    if (const nb::object known = result.attr("sources").attr("spaces"); !known.is_none()) {
      std::vector<FileSpaces>& own = spaces.emplace_back();
      for (const auto& [start, pair] :
           nb::cast<std::map<int64_t, std::pair<double, double>>>(known))
        own.push_back({start, pair.first, pair.second});
      f.file_spaces = bytes_of(own);
    }
    owners.append(result), owners.append(round);
  }

  // A first round that includes nothing has converged.
  void add_misses(nb::handle misses, uint64_t position, bool as_rounds) {
    const auto& pass = dynamic_cast<const AnsweredPass&>(nb::cast<const Findings&>(misses));
    for (size_t index = 0; index < pass.size(); ++index) {
      Found& f = all.emplace_back(pass.at(index).value());
      const uint64_t rows = !f.residues.empty();
      f.position = position + index;
      if (as_rounds) f.round = {1, 0, rows, rows, 0, true, true, f.label, f.residues};
    }
    owners.append(misses), searches.push_back(pass.search);
  }

  std::vector<Found> all;
  std::deque<std::vector<FileSpaces>> spaces;
  std::vector<std::shared_ptr<const Search>> searches;
  nb::list owners;
};

// Freeing thousands of answers is work too. At most one pass waits for it.
struct SweptPass : AnsweredPass {
  using AnsweredPass::AnsweredPass;
  ~SweptPass() override {
    if (!sweeper || !sweeper->wait(0)) return;
    const auto garbage = std::make_shared<std::vector<Answer>>(std::move(answers));
    sweeper->fork(1, [garbage](size_t) { garbage->clear(); });
  }
  std::shared_ptr<Job> sweeper;
};

void write(Format& format, const Findings& findings, nb::callable put, const PoolHandle* threads,
           int fd) {
  const auto pool = threads ? threads->pool : std::make_shared<Pool>(0, 0, chosen_kernels());
  const auto end = [](Printer* printer) { without_gil([&] { delete printer; }); };
  const std::unique_ptr<Findings> split =
      format.by_source() ? without_gil([&] { return by_source(findings); }) : nullptr;
  const std::unique_ptr<Printer, decltype(end)> printer(
      new Printer(pool, format, split ? *split : findings, fd), end);
  while (true) {
    const auto piece = without_gil([&] { return printer->next(kPollSeconds); });
    if (PyErr_CheckSignals()) throw nb::python_error();
    if (piece && piece->empty()) return;
    if (piece) put(to_bytes(*piece));
  }
}

struct HeldOrganisms : Organisms {
  nb::list views;  // which keep the sections in place
};

void bind_organisms(nb::module_& m) {
  nb::class_<HeldOrganisms>(m, "Organisms")
      .def("__init__",
           [](HeldOrganisms* self, std::vector<int64_t> firsts, nb::iterable taxa,
              nb::callable section) {
             nb::list views;
             const auto bytes = [&](nb::handle object) {
               const nb::object own =
                   nb::steal(PyMemoryView_GetContiguous(object.ptr(), PyBUF_READ, 'C'));
               if (!own) throw nb::python_error();
               views.append(own);
               const Py_buffer* buffer = PyMemoryView_GET_BUFFER(own.ptr());
               return std::string_view(static_cast<const char*>(buffer->buf), size_t(buffer->len));
             };
             const auto numbers = [&](const char* name) {
               return Array<uint32_t>(bytes(section(name)));
             };
             std::vector<Array<uint32_t>> columns;
             for (const nb::handle column : taxa) columns.emplace_back(bytes(column));
             new (self) HeldOrganisms{{std::move(firsts), std::move(columns), numbers("sorted_ids"),
                                       numbers("id_nodes"), numbers("ids"), numbers("node_names"),
                                       numbers("name_starts"), bytes(section("names"))},
                                      views};
           })
      .def("of_hits", [](const HeldOrganisms& self, nb::bytes hits) {
        nb::dict all;
        std::map<uint32_t, nb::object> pairs;
        std::string room;
        HitRecord hit;
        for (std::string_view rest = view(hits); hit.read(rest);) {
          const std::optional<Organism> found = self.at(hit.seqidx);
          if (!found) continue;
          nb::object& pair = pairs[found->taxon];
          if (!pair)
            pair = nb::make_tuple(found->taxon, std::string(as_text(found->species, room)));
          all[nb::int_(hit.seqidx)] = pair;
        }
        return all;
      });
}

void bind_formats(nb::module_& m) {
  nb::class_<Search>(m, "Search")
      .def(
          "__init__",
          [](Search* self, bool scan, const Numbers& options, nb::handle sources,
             const HeldOrganisms* organisms) {
            Sources own{nb::cast<decltype(own.starts)>(sources.attr("starts")),
                        nb::cast<decltype(own.names)>(sources.attr("names")),
                        nb::cast<bool>(sources.attr("several"))};
            new (self) Search{scan, settings_of(options, 0), std::move(own), organisms};
          },
          "scan"_a, "options"_a, "sources"_a, "organisms"_a.none(), nb::keep_alive<1, 5>());

  nb::class_<Findings>(m, "Findings")
      .def_static(
          "of_answers",
          [](AnswersHandle& answers, size_t begin, size_t end, std::shared_ptr<const Search> search,
             const PoolHandle& threads, nb::bytes scratch_folder) -> Findings* {
            if (begin > end || end > answers.all.size()) throw std::out_of_range("no such answers");
            const auto first = std::make_move_iterator(answers.all.begin());
            auto* pass = new SweptPass({first + long(begin), first + long(end)}, std::move(search));
            pass->sweeper = threads.sweeper;
            pass->scratch = scratch_in(copy_of(scratch_folder));
            return pass;
          })
      .def("__len__", &Findings::size)
      .def("weight",
           [](const Findings& self) {
             size_t bytes = 0;
             for (size_t index = 0; index < self.size(); ++index) {
               const Found f = self.at(index).value();
               bytes += sizeof(Answer) + f.label.size() + f.residues.size() + f.hmm.size() +
                        f.records.size() + f.unreported.size();
             }
             return bytes;
           })
      .def("query_names", [](const Findings& self) {
        std::vector<std::string> names(self.size());
        for (size_t index = 0; index < self.size(); ++index)
          put_line(names[index], Label(self.at(index).value().label).name);
        return names;
      });

  nb::class_<HeldResults, Findings>(m, "HeldResults")
      .def(nb::init<>())
      .def("add", &HeldResults::add, "result"_a, "search"_a, "position"_a,
           "round"_a.none() = nb::none())
      .def("add_misses", &HeldResults::add_misses)
      .def("copy", [](const HeldResults& self, nb::bytes scratch_folder) -> Findings* {
        return new CopiedPass(self, self.searches, scratch_in(copy_of(scratch_folder)));
      });

  nb::class_<Format>(m, "Format")
      .def_static(
          "named",
          [](const std::string& name, const Invocation& invocation,
             std::vector<std::string> columns, size_t width) {
            return make_format(name, {invocation, std::move(columns), width}).release();
          },
          "name"_a, "invocation"_a, "columns"_a = nb::tuple(), "width"_a = 0)
      .def_static("proteins",
                  [](std::string region, std::vector<std::shared_ptr<const Segment>> segments) {
                    return proteins_format(std::move(region), std::move(segments)).release();
                  })
      .def("opening", [](const Format& self) { return to_bytes(self.opening()); })
      .def("write", write, "findings"_a, "put"_a, "pool"_a.none() = nb::none(), "fd"_a = -1)
      .def("closing", [](const Format& self) { return to_bytes(self.closing()); });
}

// Arrow's libraries may release it on any thread, so Python must not own the rows.
struct GroupHandle {
  std::shared_ptr<const RowGroup> rows;
};

// Fills row groups, one after another.
struct Rows {
  GroupHandle take() { return {std::exchange(open, std::make_shared<RowGroup>(columns))}; }

  std::vector<Column> columns;
  std::shared_ptr<RowGroup> open = std::make_shared<RowGroup>(columns);
};

template <class Node> nb::capsule capsule(std::unique_ptr<Node> node, const char* name) {
  return nb::capsule(node.release(), name, [](void* pointer) noexcept {
    const std::unique_ptr<Node> own(static_cast<Node*>(pointer));
    if (own->release) own->release(own.get());
  });
}

void bind_rows(nb::module_& m) {
  m.attr("USUAL_COLUMNS") = kUsualColumns;
  m.def("column_names", [] {
    std::vector<std::string> names;
    for (const Column& column : all_columns()) names.push_back(column.name);
    return names;
  });
  nb::class_<GroupHandle>(m, "RowGroup")
      .def("__len__", [](const GroupHandle& self) { return self.rows->size(); })
      .def(
          "__arrow_c_array__",
          [](const GroupHandle& self, nb::handle) {
            auto schema = std::make_unique<ArrowSchema>();
            auto array = std::make_unique<ArrowArray>();
            RowGroup::export_to(*schema, *array, self.rows);
            return nb::make_tuple(capsule(std::move(schema), "arrow_schema"),
                                  capsule(std::move(array), "arrow_array"));
          },
          "requested_schema"_a.none() = nb::none());
  nb::class_<Rows>(m, "Rows")
      .def("__init__",
           [](Rows* self, const std::vector<std::string>& names) {
             new (self) Rows{columns_named(names)};
           })
      .def("add",
           [](Rows& self, const Findings& findings, nb::callable put) {
             const nb::gil_scoped_release released;
             const auto add = [&](const Row& row) {
               if (self.open->add(row); !self.open->is_full()) return;
               const nb::gil_scoped_acquire held;
               put(self.take());
             };
             for (size_t index = 0; index < findings.size(); ++index) {
               const std::optional<Found> found = findings.at(index);
               if (found && found->hits()) for_each_row(*found, found->records, add);
             }
           })
      .def("rest", &Rows::take);
}

template <void (*Put)(std::string&, std::string_view)> std::string escaped(std::string text) {
  std::string out;
  Put(out, text);
  return out;
}

void bind_text(nb::module_& m) {
  m.def("taxon_in", [](nb::bytes description) { return taxon_in(view(description)); });
  m.def("species_in",
        [](nb::bytes description) { return to_bytes(species_in(view(description))); });
  m.def("one_line", escaped<put_line>);
  m.def("gff3_id", escaped<put_gff3_id>);
  m.def("gff3_value", escaped<put_gff3_value>);
  m.def("text_cell", [](const std::string& text, char separator) {
    std::string out;
    put_cell(out, text, separator);
    return out;
  });

  m.def("qualified", [](const std::string& source, const std::string& name) {
    return qualified(source, name);
  });
  m.def("usual_format", usual_format);
  m.def("banner", banner);
  m.def("round_label", [](nb::bytes first_label, uint64_t number) {
    return to_bytes(round_label(view(first_label), number));
  });
  nb::class_<Invocation>(m, "Invocation")
      .def("__init__", [](Invocation* self, const std::vector<nb::bytes>& names,
                          const std::map<std::string, nb::bytes>& flags) {
        const auto name = [&](size_t index) { return copy_of(names.at(index)); };
        new (self) Invocation{name(0), name(1), name(2), name(3), {}, name(4)};
        for (const auto& [flag, text] : flags) self->flags[flag] = copy_of(text);
      });
  m.def("report_parts", [](const Findings& findings, bool accessions, bool alignments, int width) {
    if (findings.size() != 1) throw std::invalid_argument("a report is of one result");
    const Found found = findings.at(0).value();
    Report report(found, found.records, {});
    report.show(accessions, alignments);
    return nb::make_tuple(to_bytes(report.targets(width)), to_bytes(report.domains(width)),
                          to_bytes(report.statistics()));
  });
}

}  // namespace

void bind_output(nb::module_& m) {
  bind_text(m);
  bind_organisms(m);
  bind_formats(m);
  bind_rows(m);
}

}  // namespace hive
