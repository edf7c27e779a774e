#include "refine/rounds.h"

#include <unordered_map>

#include "output/hits.h"

namespace hive::refine {
namespace {

using output::DomainRecord;
using output::HitRecord;

constexpr int32_t kNew = 4, kDropped = 8;  // among a hit's flags

}  // namespace

Changes changes_since(std::string_view before, std::string_view records) {
  std::unordered_map<std::string_view, bool> is_kept;
  Changes changes{std::string(records.size(), '\0'), {}, {}, 0};
  HitRecord hit;
  while (hit.read(before))
    if (hit.included() && is_kept.emplace(hit.name, false).second) changes.lost.push_back(hit.name);
  changes.names_before = is_kept.size();
  for (char* next = changes.records.data(); hit.read(records); next += hit.copy_to(next)) {
    const auto earlier = is_kept.find(hit.name);
    hit.flags &= ~(kNew | kDropped);
    if (earlier == is_kept.end()) {
      if (hit.included()) changes.gained.push_back(hit.name), hit.flags |= kNew;
    } else if (hit.included()) {
      earlier->second = true;
    } else {
      hit.flags |= kDropped;
    }
  }
  auto& lost = changes.lost;
  lost.erase(std::remove_if(lost.begin(), lost.end(), [&](auto name) { return is_kept[name]; }),
             lost.end());
  return changes;
}

uint64_t aligned_rows(std::string_view records) {
  uint64_t rows = 0;
  for (HitRecord hit; hit.read(records);) rows += hit.included() ? hit.nincluded : 0;
  return rows;
}

std::string alignable(std::string_view records) {
  std::string repaired(records);
  HitRecord hit;
  for (std::string_view rest = records; hit.read(rest);) {
    for (const DomainRecord& d : hit.domains) {
      char* model = &repaired[size_t(d.model.data() - records.data())];
      char* target = &repaired[size_t(d.aseq.data() - records.data())];
      for (int32_t column = 0; column < d.N; ++column) {
        if (model[column] == '.' && target[column] == '-') target[column] = 'x';
        if (model[column] == '-') model[column] = 'x';
      }
    }
  }
  return repaired;
}

}  // namespace hive::refine
