#include "domains/regions.h"

#include <algorithm>
#include <cmath>

namespace hive {
namespace {
constexpr float kTrigger = 0.25f, kEdge = 0.10f, kSecondDomain = 0.20f;  // HMMER's rt1 to rt3
}

std::optional<Regions> find_regions(const Lane& lane) {
  const int length = lane.sequence.length;
  const Specials *f = lane.forward, *b = lane.backward;
  const float loop = 1.0f - lane.move;
  // Expected begins and ends up to each residue.
  std::vector<float> begins(length + 1), ends(length + 1);
  float norm = 1.0f / b[0].N;
  Regions regions;
  int from = 0;
  bool triggered = false;
  for (int i = 1; i <= length; ++i) {
    begins[i] = begins[i - 1] + f[i - 1].B * b[i - 1].B * f[i - 1].scale * norm;
    if (lane.own_scales) norm *= f[i - 1].scale / b[i - 1].scale;
    ends[i] = ends[i - 1] + f[i].E * b[i].E * f[i].scale * norm;
    const float outside = f[i - 1].N * b[i].N * loop * norm + f[i - 1].J * b[i].J * loop * norm +
                          f[i - 1].C * b[i].C * loop * norm;
    const float inside = float(1.0 - outside);

    if (!triggered) {
      if (!from || inside - (begins[i] - begins[i - 1]) < kEdge) from = i;
      triggered = inside >= kTrigger;
    } else if (inside - (ends[i] - ends[i - 1]) < kEdge) {
      bool several = false;
      for (int z = from; z <= i && !several; ++z) {
        several = std::min(ends[z] - ends[from - 1], begins[i] - begins[z - 1]) >= kSecondDomain;
      }
      regions.list.push_back({{from, i}, several});
      from = 0, triggered = false;
    }
  }
  if (std::isinf(norm)) return std::nullopt;
  regions.expected_domains = begins[length];
  return regions;
}

}  // namespace hive
