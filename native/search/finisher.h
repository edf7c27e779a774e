// Takes one profile's survivors from the Forward filter to finished hits.
//
// Each stage sorts its items by length, packs them into lanes and forks, so the regions and
// envelopes of even a single target spread over the threads.
#pragma once

#include "domains/hit.h"
#include "filters/cascade.h"
#include "search/pool.h"

namespace hive {

enum class Need { kNothing, kScores, kAlignments };

// Where the outcomes go. Its functions are called from any thread, with a candidate's id.
struct Outcomes {
  std::function<void(uint32_t id)> passed_forward;
  std::function<Need(uint32_t id, float bits)> need;  // of a hit that scores no more than that
  std::function<void(uint32_t id, const Hit&)> hit;
  std::function<void(uint32_t id, const std::string& cause)> failed;
};

// Candidates with their own copy of the residues, end to end.
struct Survivors {
  std::vector<Candidate> candidates;
  std::vector<uint8_t> residues;
};

// Returns at once. The profile, settings and times must outlive the job.
void finish_survivors(Job& job, const Profile& profile, Survivors survivors,
                      const Settings& settings, StageTimes& times, Outcomes outcomes);

}  // namespace hive
