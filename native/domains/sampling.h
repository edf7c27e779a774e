// Resolving a region that may hold several domains, by sampling alignments from Forward.
#pragma once

#include <vector>

#include "domains/domain.h"
#include "profile.h"

namespace hive {

// A profile's amino acid odds, node by node.
struct NodeOdds {
  explicit NodeOdds(const FloatModel& model);
  std::vector<float> values;    // [node][kAminoAcids]
  std::vector<Stripe> stripes;  // where each node lies
};

// From a multihit pass that kept all states. Returns envelopes in the region's coordinates, and
// writes each residue's null2 score in nats, from null2_nats[0].
std::vector<Span> sample_envelopes(const Pass& pass, int lane, const NodeOdds& odds, uint32_t seed,
                                   float* null2_nats);

}  // namespace hive
