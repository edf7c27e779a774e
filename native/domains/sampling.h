// Resolving a region that may hold several domains, by sampling alignments from Forward.
#pragma once

#include <vector>

#include "domains/clusters.h"
#include "profile.h"

namespace hive {

// A profile, node by node.
struct NodeTables {
  explicit NodeTables(const FloatModel& model);
  struct Node {
    float transitions[kTransitions];
    Stripe stripe;
  };
  FloatModel model;
  std::vector<Node> nodes;
  std::vector<float> odds;  // [node][kNodeOdds]
};

// The alignments drawn for a region, in its coordinates.
struct Samples {
  // These nodes emit `change` more residues than the one of a match.
  struct Gap {
    int32_t first_node, nodes, change;
  };
  std::vector<SampledDomain> domains;  // as cluster_envelopes() takes them
  std::vector<Span> gaps_of;           // each domain: indices, without the last
  std::vector<Gap> gaps;
};

// From a multihit pass that kept all states.
Samples sample_alignments(const Pass& pass, int lane, const NodeTables& tables, uint32_t seed,
                          const Kernels& kernels);

// Writes the null2 score of each of the region's residues, in nats.
void sampled_null2(const Samples& samples, Sequence region, const NodeTables& tables,
                   const Kernels& kernels, float* nats);

}  // namespace hive
