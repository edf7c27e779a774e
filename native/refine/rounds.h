// What an iterative search does with each hit of a round. All take HMMER's serialized hits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hive::refine {

// Hits of different rounds are matched by name, as in jackhmmer.
struct Changes {
  std::string records;                         // flagged as new or dropped
  std::vector<std::string_view> gained, lost;  // in the order of their rounds
  size_t names_before;                         // the distinct ones that were included
};
Changes changes_since(std::string_view before, std::string_view records);

// The included domains of included hits.
uint64_t aligned_rows(std::string_view records);

// A '.' of the input shows as '-'. In the query or an insert, where libhmmer would abort when it
// aligns the hits, it becomes x.
std::string alignable(std::string_view records);

}  // namespace hive::refine
