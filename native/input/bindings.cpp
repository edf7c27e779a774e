// The parsers, for Python. One object serves one thread at a time.
#include <algorithm>

#include "fasta.h"
#include "hmmer/alignment_error.h"
#include "map_guard.h"
#include "profile_text.h"
#include "python.h"

namespace hive {
namespace {

using input::Dialect;
using input::FastaParser;

// In steps, so that the parser's buffer is small and stays in the cache.
nb::tuple feed(FastaParser& parser, const nb::bytes& text, size_t size) {
  constexpr size_t kStepBytes = 1 << 15;
  std::string_view rest = view(text).substr(0, size);
  nb::bytes residues(static_cast<const void*>(nullptr), parser.pending() + rest.size());
  char* const start = PyBytes_AS_STRING(residues.ptr());
  size_t filled = 0;
  std::string lengths, labels;
  std::vector<input::Problem> found;
  without_gil([&] {
    do {
      const std::string_view step = rest.substr(0, kStepBytes);
      const input::Records records = parser.feed(step);
      filled += records.residues.copy(start + filled, records.residues.size());
      lengths += records.lengths, labels += records.labels;
      found.insert(found.end(), records.problems.begin(), records.problems.end());
      rest.remove_prefix(step.size());
    } while (!rest.empty());
  });
  PyObject* cut = residues.release().ptr();
  if (_PyBytes_Resize(&cut, Py_ssize_t(filled))) throw nb::python_error();
  residues = nb::steal<nb::bytes>(cut);
  nb::list problems;
  for (const input::Problem& problem : found)
    problems.append(nb::make_tuple(problem.line, to_bytes(problem.name), problem.kind,
                                   to_bytes(problem.found)));
  return nb::make_tuple(residues, to_bytes(lengths), to_bytes(labels), problems);
}

template <std::string FastaParser::*name> nb::bytes name_in(const FastaParser& parser) {
  return to_bytes(parser.*name);
}

}  // namespace

void bind_storage(nb::module_& m);

void bind_input(nb::module_& m) {
  bind_storage(m);
  m.attr("SYMBOLS") = nb::str(input::kSymbols);
  m.attr("OVERWRITTEN") = nb::str(input::kOverwritten);
  m.attr("PROTEIN") = nb::str(input::kProtein);
  m.attr("MAX_RESIDUES") = nb::int_(input::kMaxResidues);

  m.def("profile_to_binary", [](const nb::bytes& text) {
    const std::string_view profile = view(text);
    return to_bytes(without_gil([&] { return input::profile_to_binary(profile); }));
  });

  m.def("pack_profiles", [](const nb::bytes& piece) -> nb::object {
    const std::string_view text = view(piece);
    const auto [lines, profiles] = without_gil([&] {
      return std::pair(std::count(text.begin(), text.end(), '\n'), input::pack_profiles(text));
    });
    if (!profiles) return nb::none();
    nb::list all;
    for (const auto& [nodes, label, binary, cutoffs] : *profiles)
      all.append(nb::make_tuple(nodes, to_bytes(label), to_bytes(binary), cutoffs));
    return nb::make_tuple(lines, all);
  });

  m.def("alignment_error_line", [](const nb::bytes& path, const char* format) {
    const std::int64_t line = alignment_error_line(path.c_str(), format);
    PyErr_Clear();  // what PyHMMER's handler made of an exception in Easel
    return line;
  });

  nb::enum_<Dialect>(m, "Dialect")
      .value("PLAIN", Dialect::kPlain)
      .value("BLAST", Dialect::kBlast)
      .value("ALIGNED", Dialect::kAligned);

  nb::class_<FastaParser>(m, "FastaParser")
      .def(
          "__init__",
          [](FastaParser* parser, const nb::str& alphabet, std::uint32_t max_residues,
             bool keep_case, Dialect dialect) {
            new (parser) FastaParser({alphabet.c_str(), max_residues, keep_case, dialect});
          },
          nb::arg("alphabet") = nb::str(input::kProtein),
          nb::arg("max_residues") = input::kMaxResidues, nb::arg("keep_case") = false,
          nb::arg("dialect") = Dialect::kPlain)
      .def("feed", &feed, nb::arg("text"), nb::arg("size") = SIZE_MAX)
      .def("absorb", &FastaParser::absorb)
      .def_prop_ro("lines", &FastaParser::lines)
      .def_prop_ro("regular", &FastaParser::regular)
      .def_ro("gaps", &FastaParser::gaps)
      .def_ro("nucleotide_records", &FastaParser::nucleotide_records)
      .def_prop_ro("first_nucleotide_name", &name_in<&FastaParser::first_nucleotide_name>)
      .def_prop_ro("first_spaced_name", &name_in<&FastaParser::first_spaced_name>)
      .def_prop_ro("first_damaged_name", &name_in<&FastaParser::first_damaged_name>)
      .def_prop_ro("first_unknown_annotation", &name_in<&FastaParser::first_unknown_annotation>);

  nb::class_<input::MapGuard>(m, "MapGuard")
      .def("__init__",
           [](input::MapGuard* guard, nb::handle map, int fd, size_t offset,
              const nb::bytes& message) {
             Py_buffer buffer;
             if (PyObject_GetBuffer(map.ptr(), &buffer, PyBUF_SIMPLE)) throw nb::python_error();
             const auto [start, size] = std::pair(buffer.buf, size_t(buffer.len));
             PyBuffer_Release(&buffer);
             new (guard) input::MapGuard(start, size, fd, offset, message.c_str());
           })
      .def_prop_ro("fd", &input::MapGuard::fd)
      .def_prop_ro("faults", &input::MapGuard::faults)
      .def("survive", &input::MapGuard::survive)
      .def("restore", &input::MapGuard::restore);
}

}  // namespace hive
