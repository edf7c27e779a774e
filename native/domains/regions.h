// Cutting a target into regions where the posterior probability of homology is high.
#pragma once

#include <optional>
#include <vector>

#include "domains/domain.h"
#include "kernels/kernels.h"

namespace hive {

struct Regions {
  struct Region : Span {
    bool several_domains;
  };
  std::vector<Region> list;
  float expected_domains;
};

// From a multihit Forward and Backward. Nothing if their scale factors overflow.
std::optional<Regions> find_regions(const Lane& lane);

}  // namespace hive
