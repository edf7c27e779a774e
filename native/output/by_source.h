// HMMER prints a list of hits by one search space, so with --per-source each file has its list.
#pragma once

#include "output/found.h"

namespace hive::output {

// A result for each query and each file with hits, in the order of the files. Null if no query has
// such files. `findings` must outlive it.
std::unique_ptr<Findings> by_source(const Findings& findings);

}  // namespace hive::output
