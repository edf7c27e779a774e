// Searches and the cards of databases, for Python.
#include <deque>

#include "cli/small_call.h"
#include "kernels/dispatch.h"
#include "output/hits.h"
#include "python.h"
#include "run/cards.h"
#include "run/handles.h"
#include "run/options.h"
#include "search/seat.h"

using namespace nb::literals;

namespace hive {
namespace {

// Keeps Python's buffers in place for as long as a view of them lives.
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    const nb::gil_scoped_acquire held;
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

// Like the pool, these wait without the GIL.
struct ComparisonHandle {
  ~ComparisonHandle() {
    if (comparison) without_gil([&] { comparison->job().finish(); });
  }
  std::shared_ptr<std::vector<Query>> queries;
  std::shared_ptr<const Segment> segment;
  std::unique_ptr<Comparison> comparison = {};
};
struct RunHandle {
  ~RunHandle() {
    without_gil([&] { run.stop(); });
  }
  Run run;
};

size_t size_of(const Label& label) {
  return label.name.size() + label.accession.size() + label.description.size() + 3;
}

// The hashes of the first so many names of queries, in a table that is at most half full.
struct SeenNames {
  std::optional<std::string_view> first_repeat(std::string_view labels) {
    while (!labels.empty()) {
      if (2 * count >= table.size() && count < most) grow();
      const Label label(labels);
      const size_t hash = std::hash<std::string_view>()(label.name) | size_t{1} << 63;
      size_t& slot = slot_of(hash);
      if (slot) return label.name;
      if (count < most) slot = hash, ++count;
      labels.remove_prefix(size_of(label));
    }
    return std::nullopt;
  }
  size_t& slot_of(size_t hash) {
    for (size_t at = hash;; ++at)
      if (size_t& slot = table[at & (table.size() - 1)]; !slot || slot == hash) return slot;
  }
  void grow() {
    for (const size_t hash : std::exchange(table, std::vector<size_t>(2 * table.size())))
      if (hash) slot_of(hash) = hash;
  }

  size_t most, count = 0;
  std::vector<size_t> table = std::vector<size_t>(256);
};

// A QueryBlock of engine/queries.py, or with `single` a Query.
struct GivenQueries {
  void unpack_onto(std::vector<Query>& queries) {
    if (single) return single->hmm = hmm, queries.push_back(std::move(*single));
    const Array<uint32_t> sizes(lengths);
    for (size_t i = 0; i < std::min(end, sizes.size()); ++i) {
      const size_t size = size_of(Label(labels));
      if (i >= begin) {
        queries.push_back({std::string(labels.substr(0, size)),
                           std::string(residues.substr(0, sizes[i])), "", true, sizes[i]});
        queries.back().origin = origin;
      }
      labels.remove_prefix(size), residues = residues.substr(sizes[i]);
    }
  }

  std::optional<Query> single;
  std::string_view hmm, labels, residues, lengths;
  size_t begin = 0, end = 0;
  std::shared_ptr<const Origin> origin;
};

// What it returns needs no GIL, and does the work for each query of a block.
Run::Queries queries_of(nb::handle list) {
  const auto borrowed = std::make_shared<Borrowed>();
  std::vector<GivenQueries> all;
  for (const nb::handle item : list) {
    GivenQueries& given = all.emplace_back();
    given.origin = std::make_shared<Origin>(
        Origin{nb::cast<std::string>(item.attr("source")), nb::cast<bool>(item.attr("in_folder"))});
    if (nb::hasattr(item, "sequences")) {
      const auto field = [&](const char* name) {
        return (*borrowed)(nb::object(item.attr("sequences").attr(name)));
      };
      given.labels = field("labels"), given.residues = field("residues");
      given.lengths = field("lengths");
      given.begin = nb::cast<size_t>(item.attr("begin"));
      given.end = nb::cast<size_t>(item.attr("end"));
    } else {
      const auto field = [&](const char* name) {
        return copy_of(nb::cast<nb::bytes>(item.attr(name)));
      };
      given.single = Query{field("label"), field("residues"), "",
                           nb::cast<std::string>(item.attr("kind")) == "sequence",
                           nb::cast<uint64_t>(item.attr("length"))};
      given.single->origin = given.origin, given.hmm = (*borrowed)(nb::object(item.attr("hmm")));
    }
  }
  if (all.empty()) return nullptr;
  return [borrowed, all = std::move(all)]() mutable {
    std::vector<Query> queries;
    for (GivenQueries& given : all) given.unpack_onto(queries);
    return queries;
  };
}

std::vector<Query> unpacked(Run::Queries queries) {
  return queries ? queries() : std::vector<Query>();
}

// Plain values, so that the copies in C++ go at once.
nb::tuple as_tuple(const Ranking& ranking, double seconds) {
  const Counts& c = ranking.counts;
  const nb::tuple statistics =
      nb::make_tuple(ranking.Z, ranking.domZ, c[kTargets], c[kTargetLength], c[kPastMsv],
                     c[kPastBias], c[kPastViterbi], c[kPastForward], ranking.included, seconds);
  nb::dict spaces;
  for (const auto [start, Z, domZ] : Array<FileSpaces>(ranking.spaces))
    spaces[nb::int_(start)] = nb::make_tuple(Z, domZ);
  return nb::make_tuple(ranking.error, statistics, to_bytes(ranking.records),
                        to_bytes(ranking.offsets), to_bytes(ranking.unreported), spaces);
}

// Whether it includes nothing, and has at most so many hits of any kind.
bool is_miss(const Ranking& ranking, size_t most_hits) {
  if (!ranking.error.empty() || ranking.included) return false;
  size_t hits = Array<uint64_t>(ranking.offsets).size();
  output::HitRecord hit;
  for (std::string_view rest = ranking.unreported; hit.read(rest);) ++hits;
  return hits <= most_hits;
}

void bind_settings(nb::module_& m) {
  // clang-format off
#define FIELD(name) .def_rw(#name, &Settings::name)
  nb::class_<Settings>(m, "Settings")
      .def("__init__", [](Settings* self, const Numbers& options, uint64_t targets) {
        new (self) Settings(settings_of(options, targets));
      })
      FIELD(without_cutoff) FIELD(alignments) FIELD(per_source) FIELD(member_mask) FIELD(ranges)
      FIELD(keeps_profiles);
#undef FIELD
  // clang-format on
  nb::class_<ScoreSystem>(m, "ScoreSystem")
      .def("__init__",
           [](ScoreSystem* self, const Numbers& options, std::string name, std::string text) {
             new (self) ScoreSystem(score_system_of(options, name, text));
           })
      .def("build",
           [](const ScoreSystem& self, nb::bytes name, nb::bytes residues, std::string simd) {
             return to_bytes(without_gil([&, name = copy_of(name), residues = view(residues)] {
               return self.build(name, residues, ScoreSystem::kBinary, kernels_named(simd),
                                 StopFlag(false));
             }));
           });
  m.def("program_of", program_of);
  m.def("pass_size", [](bool scan, uint64_t letters) {
    const PassSize size(scan, letters);
    return std::tuple(size.most_queries, size.fewest_letters, size.letters);
  });
  m.def("pipeline_fields", [](const Numbers& options, bool scan, uint64_t length,
                              const std::vector<uint64_t>& counts, double Z, double domZ) {
    Counts all = {};
    std::copy_n(counts.begin(), std::min(counts.size(), all.size()), all.begin());
    return pipeline_fields(options, scan, length, all, Z, domZ);
  });
}

void bind_searches(nb::module_& m) {
  nb::class_<Segment>(m, "Segment")
      .def("__init__",
           [](Segment* self, nb::dict arrays, uint32_t first_position, uint32_t first_id) {
             const auto borrowed = std::make_shared<Borrowed>();
             Segment::Sections sections;
             for (auto [name, array] : arrays)
               sections[nb::cast<std::string>(name)] = (*borrowed)(array);
             without_gil([&] { new (self) Segment(sections, borrowed, first_position, first_id); });
           });

  nb::class_<SeenNames>(m, "SeenNames")
      .def("__init__", [](SeenNames* self, size_t most) { new (self) SeenNames{most}; })
      .def("first_repeat", [](SeenNames& self, nb::bytes labels) -> nb::object {
        const auto name = self.first_repeat(view(labels));
        return name ? nb::object(to_bytes(*name)) : nb::none();
      });

  using Scores = std::optional<ScoreSystem>;
  nb::class_<PoolHandle>(m, "Pool")
      .def("__init__",
           [](PoolHandle* self, int threads, size_t max_memory, std::string simd) {
             new (self)
                 PoolHandle{std::make_shared<Pool>(threads, max_memory, kernels_named(simd))};
           })
      .def("close", [](PoolHandle& self) { without_gil([&] { self.pool->close(); }); })
      .def("in_place_of_a_thread",
           [](PoolHandle& self, nb::callable work) {
             const auto seat = without_gil([&] { return std::make_unique<Seat>(self.pool); });
             return work();
           })
      .def(
          "compare",
          [](PoolHandle& self, nb::handle queries, const Scores& scores,
             std::shared_ptr<const Segment> segment, const Settings& settings,
             std::pair<size_t, size_t> part, int priority) {
            const auto shared = nb::isinstance<ComparisonHandle>(queries)
                                    ? nb::cast<ComparisonHandle&>(queries).queries
                                    : std::make_shared<std::vector<Query>>(unpacked(queries_of(queries)));
            std::unique_ptr<ComparisonHandle> own(new ComparisonHandle{shared, segment});
            own->comparison = compare(self.pool, *own->queries, scores, *segment, settings,
                                      {part.first, part.second}, priority);
            return own.release();
          },
          "queries"_a, "scores"_a.none(), "segment"_a, "settings"_a, "part"_a, "priority"_a)
      .def(
          "run",
          [](PoolHandle& self, nb::callable next_pass, const Scores& scores, nb::callable segment,
             const Settings& settings, bool Z_grows, nb::callable files, nb::bytes scratch_folder) {
            const auto queries = [next_pass] {
              const nb::gil_scoped_acquire held;
              return queries_of(next_pass());
            };
            const auto segment_at = [segment](size_t index) {
              const nb::gil_scoped_acquire held;
              const nb::object found = segment(index);
              return found.is_none() ? nullptr : nb::cast<std::shared_ptr<const Segment>>(found);
            };
            const auto bounds = [files] {
              const nb::gil_scoped_acquire held;
              return nb::cast<FileBounds>(files());
            };
            return new RunHandle{{self.pool,
                                  {queries, segment_at, settings, Z_grows, scores, bounds,
                                   copy_of(scratch_folder)}}};
          },
          "next_pass"_a, "scores"_a.none(), "segment"_a, "settings"_a, "Z_grows"_a, "files"_a,
          "scratch_folder"_a);

  nb::class_<ComparisonHandle>(m, "Comparison")
      .def_prop_ro("progress", [](ComparisonHandle& self) { return self.comparison->progress(); })
      .def("wait",
           [](ComparisonHandle& self, double seconds) {
             return without_gil([&] { return self.comparison->job().wait(seconds); });
           })
      .def("cancel", [](ComparisonHandle& self) { self.comparison->job().cancel(); })
      .def("take", [](ComparisonHandle& self,
                      size_t query) { return to_bytes(self.comparison->take(query).joined()); })
      .def("stage_seconds", [](const ComparisonHandle& self) {
        nb::dict seconds;
        for (int s = 0; s < kStages; ++s)
          seconds[kStageNames[s]] = double(self.comparison->times()[s]) / 1e9;
        return seconds;
      });

  nb::class_<RunHandle>(m, "Run")
      .def_prop_ro("progress", [](RunHandle& self) { return self.run.progress(); })
      .def("next", [](RunHandle& self, double seconds) -> AnswersHandle* {
        auto answers = without_gil([&] { return self.run.next(seconds); });
        return answers ? new AnswersHandle{std::move(*answers)} : nullptr;
      });

  nb::class_<AnswersHandle>(m, "Answers")
      .def("__len__", [](const AnswersHandle& self) { return self.all.size(); })
      .def("take",
           [](AnswersHandle& self, size_t index) {
             Answer& answer = self.all.at(index);
             return as_tuple(std::exchange(answer.ranking, {}), answer.seconds);
           })
      .def("query",
           [](const AnswersHandle& self, size_t index) {
             const Query& query = self.all.at(index).query;
             return nb::make_tuple(to_bytes(query.label), to_bytes(query.residues),
                                   to_bytes(query.hmm));
           })
      .def("end_of_misses",
           [](const AnswersHandle& self, size_t begin, size_t end, size_t most_hits) {
             while (begin < end && is_miss(self.all.at(begin).ranking, most_hits)) ++begin;
             return begin;
           })
      .def("failures", [](const AnswersHandle& self) {
        nb::list all;
        for (const Answer& a : self.all) {
          if (!a.ranking.error.empty())
            all.append(nb::make_tuple(to_bytes(Label(a.query.label).name), a.ranking.error));
        }
        return all;
      });

  m.def("rank", [](const std::vector<nb::bytes>& partials, const Settings& settings,
                   nb::bytes label, bool is_sequence, const std::vector<const Segment*>& segments,
                   const FileBounds& files, bool numeric_ids, double seconds) {
    std::vector<std::string_view> views;
    for (const nb::bytes& partial : partials) views.push_back(view(partial));
    return as_tuple(without_gil([&, query = Label(view(label))] {
                      Ranker ranker;
                      for (const std::string_view partial : views)
                        ranker.add(partial, {}, segment_of(partial, segments), settings);
                      Ranking ranking;
                      const size_t parts =
                          ranker.rank(ranking, settings, files, query, is_sequence, numeric_ids);
                      for (size_t part = 0; part < parts; ++part) ranker.write(part, ranking);
                      return ranking;
                    }),
                    seconds);
  });
}

void bind_cards(nb::module_& m) {
  m.attr("MIN_CACHED_BYTES") = kMinCachedBytes;
  m.def("cache_folder", [] { return to_bytes(cache_folder()); });
  m.def("file_stamp", [](nb::bytes path) { return file_stamp(copy_of(path)); });
  m.def("has_card", [](nb::bytes path) { return Card::find(copy_of(path)).has_value(); });
  using Piece = std::tuple<nb::bytes, std::string, decltype(Card::Piece::sections)>;
  m.def("keep_card", [](nb::bytes path, const std::string& stamp, uint64_t letters,
                        bool repeats_names, std::string source, const std::vector<Piece>& pieces) {
    Card card{letters, repeats_names, {}, std::move(source)};
    for (const auto& [file, own_stamp, sections] : pieces)
      card.pieces.push_back({copy_of(file), own_stamp, sections});
    card.keep(copy_of(path), stamp);
  });
}

}  // namespace

void bind_run(nb::module_& m) {
  bind_settings(m);
  bind_searches(m);
  bind_cards(m);
  m.def(
      "answer_search",
      [](const std::vector<std::string>& words, const std::string& program_file, nb::handle show,
         nb::handle verify) {
        cli::Hooks hooks;
        if (!show.is_none())
          hooks.show = [=](double done, size_t total) { return nb::cast<bool>(show(done, total)); };
        hooks.verify = [=](int fd, std::string_view header) {
          return nb::cast<bool>(verify(fd, to_bytes(header)));
        };
        return cli::answer_search(words, program_file, hooks);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace hive
