// The optimal accuracy alignment of an envelope, as HMMER displays it.
#pragma once

#include "domains/domain.h"
#include "profile.h"

namespace hive {

// From a decoded pass; `flank[i]` is the posterior probability that C emits residue i.
// Fills the domain's accuracy, lines and coordinates, given its envelope. False if no path exists.
bool align(const Profile& profile, const Pass& pass, int lane, const float* flank, Domain& domain);

}  // namespace hive
