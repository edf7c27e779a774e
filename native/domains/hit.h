// A target's final scores.
#pragma once

#include <vector>

#include "domains/domain.h"
#include "profile.h"

namespace hive {

struct HitScores {
  double log_pvalue, uncorrected_log_pvalue, sum_log_pvalue;
  float bits, uncorrected_bits, sum_bits, expected_domains;
  int32_t regions, clustered, overlaps, envelopes, best_domain;
  int32_t nodes, length;  // of the profile and the sequence
  int32_t has_reference, has_structure;
  int32_t has_cutoff;
  Cutoff cutoff;
};

struct Hit : HitScores {
  std::vector<Domain> domains;  // at least one
};

// Sets the bit scores and P-values of a hit and its domains. `null2_nats` is empty for --nonull2.
void score_hit(Hit& hit, float forward_nats, const std::vector<float>& null2_nats, Tail tail);

// The most bits that score_hit() can give, if no residue lies in more than `layers` envelopes.
float most_bits(float forward_nats, int length, int nodes, int layers);

}  // namespace hive
