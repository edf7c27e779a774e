// The writers, for Python.
#include "input/species.h"
#include "python.h"

namespace hive {

void bind_output(nb::module_& m) {
  m.def("taxon_in", [](nb::bytes description) { return taxon_in(view(description)); });
  m.def("species_in",
        [](nb::bytes description) { return to_bytes(species_in(view(description))); });
}

}  // namespace hive
