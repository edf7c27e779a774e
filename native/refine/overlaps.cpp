#include "refine/overlaps.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace hive::refine {
namespace {

bool nest(const Family* one, const Family* other) {
  return one != other && (one->nested.count(other->name) || other->nested.count(one->name));
}

}  // namespace

std::vector<bool> without_overlaps(const std::vector<Stretch>& all, int64_t tolerated,
                                   bool by_clan) {
  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return all[a].score > all[b].score; });
  using Taken = std::map<int64_t, int64_t>;  // stretches that share no residue: end, start
  std::map<std::string_view, std::map<const Family*, Taken>> clans;
  std::vector<bool> kept(all.size(), true);
  for (const size_t index : order) {
    // Two share over N residues just if they still meet without their last N.
    const int64_t start = all[index].start, end = all[index].end - tolerated;
    const Family* family = by_clan ? all[index].family : nullptr;
    if (start > end || (by_clan && (!family || family->clan.empty()))) continue;
    auto& clan = clans[family ? family->clan : std::string_view()];
    kept[index] = std::none_of(clan.begin(), clan.end(), [&](const auto& rival) {
      const auto next = rival.second.lower_bound(start);
      return next != rival.second.end() && next->second <= end && !nest(family, rival.first);
    });
    if (kept[index]) clan[family][end] = start;
  }
  return kept;
}

}  // namespace hive::refine
