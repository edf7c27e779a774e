// The proteins of the included hits, as FASTA: the targets or, in a scan, the queries.
#pragma once

#include "output/format.h"

namespace hive::output {

// A region is "whole", "domain" (an included domain's envelope) or "alignment". None is written
// twice. Without the database's segments a target has only its alignments.
std::unique_ptr<Format> proteins_format(std::string region,
                                        std::vector<std::shared_ptr<const Segment>> segments);

}  // namespace hive::output
