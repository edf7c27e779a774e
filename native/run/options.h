// What HMMER's options ask of the core. engine/options.py declares and checks them.
#pragma once

#include <map>
#include <string>

#include "hmmer/score_system.h"
#include "search/rank.h"

namespace hive {

// By the names of SearchOptions, defaults included. A switch that is off is absent.
using Numbers = std::map<std::string, double>;

// `targets` is the search space, unless an option sets it.
Settings settings_of(const Numbers& options, uint64_t targets);

ScoreSystem score_system_of(const Numbers& options, std::string matrix_name,
                            std::string matrix_text);

// The fields of HMMER's P7_PIPELINE at the end of one query's search.
Numbers pipeline_fields(const Numbers& options, bool scan, uint64_t query_length,
                        const Counts& counts, double Z, double domZ);

}  // namespace hive
