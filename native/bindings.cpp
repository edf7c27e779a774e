// The core as a Python module; src/hmmhive/_core.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "hmmer/compile.h"
#include "hmmer/report.h"
#include "hmmer/score_system.h"
#include "kernels/dispatch.h"
#include "run/machine.h"
#include "search/comparison.h"
#include "search/rank.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace hive {

void bind_input(nb::module_& m);

namespace {

std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::vector<std::string_view> views(const std::vector<nb::bytes>& list) {
  std::vector<std::string_view> all;
  for (const nb::bytes& bytes : list) all.push_back(view(bytes));
  return all;
}

template <class Call> auto without_gil(Call call) {
  const nb::gil_scoped_release released;
  return call();
}

// Keeps Python's buffers in place for as long as a view of them lives.
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
  }
  std::string_view operator()(nb::handle object) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_SIMPLE)) throw nb::python_error();
    buffers_.push_back(buffer);
    return {static_cast<const char*>(buffer.buf), size_t(buffer.len)};
  }

 private:
  std::deque<Py_buffer> buffers_;
};

template <class View> struct Mapped {
  template <class... Arguments> explicit Mapped(Arguments... arguments) {
    const auto converted = std::tuple(convert(arguments)...);
    without_gil([&] { std::apply([&](auto... values) { view.emplace(values...); }, converted); });
  }
  std::string_view convert(nb::handle object) { return borrowed(object); }
  uint32_t convert(uint32_t number) { return number; }

  Borrowed borrowed;
  std::optional<View> view;
};

// Threads may need the GIL to report an error of libhmmer's, so nothing waits for them with it.
struct PoolHandle {
  ~PoolHandle() {
    without_gil([&] { pool->close(); });
  }
  std::shared_ptr<Pool> pool;
};
struct ComparisonHandle {
  template <class... Arguments>
  explicit ComparisonHandle(nb::handle targets, Arguments&&... arguments)
      : targets(nb::borrow(targets)), comparison(std::forward<Arguments>(arguments)...) {}
  ~ComparisonHandle() {
    without_gil([&] { comparison.job().finish(); });
  }
  nb::object targets;
  Comparison comparison;
};

QueryCompiler compiler_of(const std::tuple<nb::bytes, nb::bytes, nb::bytes>& query,
                          const ScoreSystem* scores) {
  const auto& [name, residues, hmm] = query;
  if (hmm.size())
    return [hmm = std::string(view(hmm))](auto&, auto&) { return compile_profile(hmm); };
  if (!residues.size()) return [](auto&, auto&) { return std::string(); };
  if (!scores) throw std::invalid_argument("a sequence query needs a score system");
  return [scores = *scores, name = std::string(view(name)), residues = std::string(view(residues))](
             const Kernels& kernels, const StopFlag& stop) {
    return scores.build(name, residues, ScoreSystem::kCompiled, kernels, stop);
  };
}

void bind_models(nb::module_& m) {
  using Sizes = std::tuple<int, int, int, int, int, int>;
  nb::class_<ScoreSystem>(m, "ScoreSystem")
      .def(
          "__init__",
          [](ScoreSystem* self, std::string name, std::string text, double open, double extend,
             uint32_t seed, Sizes sizes, double tail_mass) {
            const auto [mL, mN, vL, vN, fL, fN] = sizes;
            new (self) ScoreSystem(
                {name, text, open, extend, seed, {mL, mN}, {vL, vN}, {fL, fN}, tail_mass});
          },
          nb::kw_only(), "matrix_name"_a, "matrix_text"_a, "popen"_a, "pextend"_a, "seed"_a,
          "samples"_a, "tail_mass"_a)
      .def("build", [](const ScoreSystem& self, nb::bytes name, nb::bytes residues,
                       std::string simd) {
        return to_bytes(without_gil([&, name = std::string(view(name)), residues = view(residues)] {
          return self.build(name, residues, ScoreSystem::kBinary, kernels_named(simd),
                            StopFlag(false));
        }));
      });
  m.def("compile_profile", [](nb::bytes hmm) {
    return to_bytes(without_gil([bytes = view(hmm)] { return compile_profile(bytes); }));
  });
  m.def("unpack", [](nb::bytes packed) {
    std::string codes(unpacked_size(packed.size()), '\0');
    unpack(view(packed), reinterpret_cast<uint8_t*>(codes.data()));
    return to_bytes(std::string_view(codes).substr(0, unpacked_length(view(packed))));
  });
  using Any = nb::handle;
  nb::class_<Mapped<Profiles>>(m, "Profiles").def(nb::init<Any, Any>());
  nb::class_<Mapped<Sequences>>(m, "Sequences").def(nb::init<Any, Any, Any, Any, Any, uint32_t>());
  nb::class_<Mapped<Labels>>(m, "Labels").def(nb::init<Any, Any>());
}

void bind_settings(nb::module_& m) {
  // clang-format off
#define FIELD(name) .def_rw(#name, &Settings::name)
#define OPTIONAL(name) .def_rw(#name, &Settings::name, nb::arg().none())
  nb::class_<Settings>(m, "Settings").def(nb::init<>())
      FIELD(E) FIELD(domE) FIELD(incE) FIELD(incdomE) FIELD(F1) FIELD(F2) FIELD(F3) FIELD(Z)
      OPTIONAL(T) OPTIONAL(domT) OPTIONAL(incT) OPTIONAL(incdomT) OPTIONAL(domZ)
      FIELD(Z_is_given) FIELD(bias_filter) FIELD(null2) FIELD(seed) FIELD(cutoff)
      FIELD(without_cutoff) FIELD(alignments) FIELD(member_mask) FIELD(ranges);
#undef FIELD
#undef OPTIONAL
  // clang-format on
}

void bind_comparisons(nb::module_& m) {
  using Pair = std::pair<size_t, size_t>;
  nb::class_<PoolHandle>(m, "Pool")
      .def("__init__",
           [](PoolHandle* self, int threads, size_t max_memory, std::string simd) {
             new (self)
                 PoolHandle{std::make_shared<Pool>(threads, max_memory, kernels_named(simd))};
           })
      .def("close", [](PoolHandle& self) { without_gil([&] { self.pool->close(); }); })
      .def(
          "search",
          [](PoolHandle& self,
             const std::vector<std::tuple<nb::bytes, nb::bytes, nb::bytes>>& queries,
             const ScoreSystem* scores, const Mapped<Sequences>& targets, const Settings& settings,
             Pair part, int priority) {
            std::vector<QueryCompiler> compilers;
            for (const auto& query : queries) compilers.push_back(compiler_of(query, scores));
            return new ComparisonHandle(nb::find(targets), self.pool, std::move(compilers),
                                        *targets.view, settings, Part{part.first, part.second},
                                        priority);
          },
          "queries"_a, "scores"_a.none(), "targets"_a, "settings"_a, "part"_a, "priority"_a)
      .def("scan", [](PoolHandle& self, const std::vector<nb::bytes>& queries,
                      const Mapped<Profiles>& targets, const Settings& settings, Pair part,
                      int priority) {
        return new ComparisonHandle(nb::find(targets), self.pool, views(queries), *targets.view,
                                    settings, Part{part.first, part.second}, priority);
      });

  nb::class_<ComparisonHandle>(m, "Comparison")
      .def_prop_ro("progress", [](ComparisonHandle& self) { return self.comparison.progress(); })
      .def("wait",
           [](ComparisonHandle& self, double seconds) {
             return without_gil([&] { return self.comparison.job().wait(seconds); });
           })
      .def("cancel", [](ComparisonHandle& self) { self.comparison.job().cancel(); })
      .def("take", [](ComparisonHandle& self,
                      size_t query) { return to_bytes(self.comparison.take(query)); })
      .def("stage_seconds", [](const ComparisonHandle& self) {
        nb::dict seconds;
        for (int s = 0; s < kStages; ++s)
          seconds[kStageNames[s]] = double(self.comparison.times()[s]) / 1e9;
        return seconds;
      });
}

struct RankingBytes {
  std::string error;
  nb::tuple counts;
  uint64_t included;
  double domZ;
  nb::bytes records, offsets, unreported;
};

void bind_results(nb::module_& m) {
  // clang-format off
#define FIELD(name) .def_ro(#name, &RankingBytes::name)
  nb::class_<RankingBytes>(m, "Ranking") FIELD(error) FIELD(counts) FIELD(included) FIELD(domZ)
      FIELD(records) FIELD(offsets) FIELD(unreported);
#undef FIELD
  // clang-format on
  m.def(
      "rank",
      [](const std::vector<nb::bytes>& partials, Settings settings, nb::bytes query,
         const Mapped<Labels>& labels, const Mapped<Sequences>* copies, bool numeric_ids) {
        const Ranking r = without_gil([&, parts = views(partials), label = Label(view(query))] {
          return rank(parts, settings, label, *labels.view, copies ? &*copies->view : nullptr,
                      numeric_ids);
        });
        const auto counts =
            std::apply([](auto... count) { return nb::make_tuple(count...); }, r.counts);
        const nb::bytes offsets(static_cast<const void*>(r.offsets.data()),
                                r.offsets.size() * sizeof(uint64_t));
        return RankingBytes{r.error,
                            counts,
                            r.included,
                            r.domZ,
                            to_bytes(r.records),
                            offsets,
                            to_bytes(r.unreported)};
      },
      "partials"_a, "settings"_a, "query_label"_a, "labels"_a, "copies"_a.none(), "numeric_ids"_a);

  nb::class_<Report>(m, "Report")
      .def("__init__",
           [](Report* self, nb::bytes records, nb::bytes unreported, nb::dict pipeline) {
             std::map<std::string, double> fields;
             for (auto [name, value] : pipeline)
               fields[nb::cast<std::string>(name)] = nb::cast<double>(value);
             new (self) Report(view(records), view(unreported), fields);
           })
      .def("table",
           [](const Report& self, std::string kind, nb::bytes name, nb::bytes accession,
              bool header) {
             return to_bytes(without_gil([&, name = name.c_str(), accession = accession.c_str()] {
               return self.table(kind, name, accession, header);
             }));
           })
      .def("targets",
           [](const Report& self, int width) {
             return to_bytes(without_gil([&] { return self.targets(width); }));
           })
      .def("domains",
           [](const Report& self, int width) {
             return to_bytes(without_gil([&] { return self.domains(width); }));
           })
      .def("statistics", [](const Report& self) { return to_bytes(self.statistics()); });
}

double ungapped_ceiling(const std::string& simd, double seconds) {
  constexpr long kRounds = 100000;
  const Kernels& kernels = kernels_named(simd);
  const auto start = std::chrono::steady_clock::now();
  double cells = 0, elapsed;
  do {
    kernels.ceiling(kRounds);
    cells += double(kRounds) * kCeilingVectors * kernels.sliding_width;
    elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  } while (elapsed < seconds);
  return cells / elapsed;
}

}  // namespace
}  // namespace hive

NB_MODULE(_core, m) {
  using namespace hive;
  nb::set_leak_warnings(false);  // objects that threads or caches hold at exit are not leaks
  m.def("simd_available", [] {
    std::vector<std::string> names;
    for (const Kernels* kernels : available_kernels()) names.push_back(kernels->name);
    return names;
  });
  m.def("ungapped_ceiling", ungapped_ceiling, nb::call_guard<nb::gil_scoped_release>());
  m.def("cgroup_cores", cgroup_cores, "root"_a = "");
  m.def("cgroup_bytes", cgroup_bytes, "root"_a = "");
  m.def("available_cores", available_cores, "root"_a = "");
  m.def("default_matrix_bytes", default_matrix_bytes, "root"_a = "");
  bind_input(m);
  bind_models(m);
  bind_settings(m);
  bind_comparisons(m);
  bind_results(m);
}
