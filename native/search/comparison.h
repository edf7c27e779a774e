// Profiles against sequences. In a search the profiles are the queries; in a scan the sequences.
//
// Sweep tasks each take a run of profiles and a block of sequences through the integer filters.
// Survivors gather by profile, so that the finisher can fill its lanes.
#pragma once

#include "search/finisher.h"
#include "search/partial.h"
#include "search/pool.h"
#include "search/targets.h"

namespace hive {

struct Part {
  size_t index, count;
};

// Compiles one query, or gives nothing for an empty one. A failure is that query's alone.
using QueryCompiler = std::function<std::string(const Kernels&, const StopFlag&)>;

class Comparison {
 public:
  // Both start at once. The targets must outlive the comparison.
  Comparison(std::shared_ptr<Pool> pool, std::vector<QueryCompiler> queries,
             const Sequences& targets, Settings settings, Part part, int priority);
  Comparison(std::shared_ptr<Pool> pool, const std::vector<std::string_view>& queries,
             const Profiles& targets, Settings settings, Part part, int priority);

  Job& job() { return job_; }
  double progress();
  const StageTimes& times() const { return times_; }
  // Once for each query, after the job has ended.
  Partial take(size_t query);

 private:
  struct Run {  // of profiles
    size_t first, end;
    size_t sweeps, sweeps_left;
    std::unique_ptr<Lazy<Cascade>> cascade;  // until its last sweep ends
  };

  void compile(size_t query, const QueryCompiler& compiler);
  void start_sweeps(Part of_profiles);
  void sweep(Run& run, size_t index);
  void keep(size_t profile, const std::vector<Candidate>& candidates);
  void finish(size_t profile, Survivors survivors);

  const std::vector<Profile>& profiles() const { return scanned_ ? scanned_->all : profiles_; }
  size_t query_of(size_t profile, size_t sequence) const {
    return scanned_ ? sequence : query_of_profile_[profile];
  }
  // How many selected targets a sequence stands for, and the position of a pair's first target.
  uint32_t copies(size_t sequence) const;
  uint32_t position(size_t profile, size_t sequence) const;

  const Settings settings_;
  const Profiles* scanned_ = nullptr;
  const Sequences* sequences_;
  size_t begin_, end_;  // of the sequences

  // A search's queries.
  std::vector<Buffer<char>> compiled_;
  std::vector<size_t> compiled_sizes_, query_of_profile_;
  std::vector<Profile> profiles_;
  // A scan's queries.
  std::string residues_;
  std::vector<uint64_t> starts_;
  std::vector<uint32_t> counting_;
  std::optional<Sequences> queries_;

  std::mutex mutex_;  // guards the next six
  std::vector<Run> runs_;
  std::vector<Survivors> waiting_;
  std::vector<PartialWriter> partials_;
  std::vector<bool> taken_;
  uint64_t target_count_ = 0, target_length_ = 0;

  StageTimes times_ = {};
  std::atomic<size_t> sweeps_{0}, swept_{0};
  Job job_;  // last, so that its tasks end before the rest is destroyed
};

}  // namespace hive
