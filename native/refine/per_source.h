// Give the hits in each file of a database the E-values that it would get alone.
//
// A file's search spaces are its size (Z) and the number of its reported hits (domZ). The search
// runs as if both were 1, which admits whatever any file could report, so judging by the true
// ones only ever takes a hit or a domain away.
#pragma once

#include "refine/filter.h"

namespace hive::refine {

using Spaces = decltype(output::Sources::spaces);

// With `own_cutoffs` the profile's thresholds in bits have decided everything.
std::pair<Kept, Spaces> judge_per_source(const output::Found& found, bool own_cutoffs);

// By the first position of each file that has any.
std::map<int64_t, Kept> hits_by_source(const output::Found& found);

}  // namespace hive::refine
