// Turning sampled domains into envelopes, by HMMER's single-linkage rules.
#pragma once

#include <vector>

#include "domains/domain.h"

namespace hive {

constexpr int kSamples = 200;

struct SampledDomain {
  Span residues, nodes;
  int sample;
};

// `sampled` runs by sample, then along the sequence. The envelopes are in order of their starts.
std::vector<Span> cluster_envelopes(const std::vector<SampledDomain>& sampled);

}  // namespace hive
