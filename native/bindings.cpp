// The core as a Python module; src/hmmhive/_core.pyi describes it.
#include <fcntl.h>

#include <ctime>

#include "hmmer/compile.h"
#include "hmmer/start.h"
#include "kernels/dispatch.h"
#include "packing.h"
#include "python.h"
#include "run/machine.h"

using namespace nb::literals;

namespace hive {

void bind_input(nb::module_& m);
void bind_output(nb::module_& m);
void bind_refine(nb::module_& m);
void bind_run(nb::module_& m);

namespace {

double ungapped_ceiling(const std::string& simd, double seconds) {
  constexpr long kRounds = 100000;
  const Kernels& kernels = kernels_named(simd);
  const std::clock_t start = std::clock();
  double cells = 0, elapsed;
  do {
    kernels.ceiling(kRounds);
    cells += double(kRounds) * kCeilingVectors * kernels.sliding_width;
    elapsed = double(std::clock() - start) / CLOCKS_PER_SEC;
  } while (elapsed < seconds);
  return cells / elapsed;
}

// A failure shows at the next fsync.
void start_writeback([[maybe_unused]] int fd) {
#ifdef __linux__
  sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

}  // namespace
}  // namespace hive

NB_MODULE(_core, m) {
  using namespace hive;
  nb::set_leak_warnings(false);  // objects that threads or caches hold at exit are not leaks
  m.def("start_library", start_library);
  m.def("simd_available", [] {
    std::vector<std::string> names;
    for (const Kernels* kernels : available_kernels()) names.push_back(kernels->name);
    return names;
  });
  m.def("ungapped_ceiling", ungapped_ceiling, nb::call_guard<nb::gil_scoped_release>());
  m.def("start_writeback", start_writeback, nb::call_guard<nb::gil_scoped_release>());
  m.def("cgroup_cores", cgroup_cores, "root"_a = "");
  m.def("cgroup_bytes", cgroup_bytes, "root"_a = "");
  m.def("available_cores", available_cores, "root"_a = "");
  m.def("default_matrix_bytes", default_matrix_bytes, "root"_a = "");
  m.def("chosen_simd", [] { return chosen_kernels().name; });
  m.def("compile_profile", [](nb::bytes hmm) {
    return to_bytes(without_gil([bytes = view(hmm)] { return compile_profile(bytes); }));
  });
  m.def("unpack", [](nb::bytes packed) {
    std::string codes(unpacked_size(packed.size()), '\0');
    unpack(view(packed), reinterpret_cast<uint8_t*>(codes.data()));
    return to_bytes(std::string_view(codes).substr(0, unpacked_length(view(packed))));
  });
  bind_input(m);
  bind_run(m);
  bind_output(m);
  bind_refine(m);
}
