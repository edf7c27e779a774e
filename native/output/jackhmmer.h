// What jackhmmer writes about a round, beside its hits. Each result must have its `round`.
#pragma once

#include "output/found.h"
#include "run/text.h"

namespace hive::output {

// Of the alignment that a round gives, and of the profile that is built from it.
std::string round_label(std::string_view first_label, uint64_t number);

// The report's lines before and after the hits.
std::string round_opening(const Found& found);
std::string round_closing(const Found& found, const Invocation& invocation);

}  // namespace hive::output
