#include "search/comparison.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "filters/integer.h"
#include "search/finisher.h"

namespace hive {
namespace {

constexpr size_t kPanelNodes = 12000;  // whose scores stay in a core's second cache
constexpr double kMostCells = 2e9;     // in a sweep task: some 20 ms
constexpr double kFewestCells = 1e7;
constexpr size_t kWaitingResidues = 600000;  // bounds the memory of a profile's survivors

Part checked(Part part) {
  if (part.index >= part.count || part.count > UINT32_MAX)
    throw std::invalid_argument("no such part");
  return part;
}

Settings checked(Settings settings) {
  if (settings.cutoff > 2) throw std::invalid_argument("no such cutoff");
  return settings;
}

template <class T> std::string_view bytes_of(const std::vector<T>& values, size_t count) {
  return {reinterpret_cast<const char*>(values.data()), count * sizeof(T)};
}

}  // namespace

Comparison::Comparison(std::shared_ptr<Pool> pool, std::vector<QueryCompiler> queries,
                       const Sequences& targets, Settings settings, Part part, int priority)
    : settings_(checked(std::move(settings))),
      sequences_(&targets),
      begin_(targets.cut(0, targets.size(), checked(part).index, part.count)),
      end_(targets.cut(0, targets.size(), part.index + 1, part.count)),
      compiled_(queries.size()),
      compiled_sizes_(queries.size()),
      partials_(queries.size()),
      taken_(queries.size()),
      job_(std::move(pool), priority) {
  const size_t count = queries.size();
  job_.fork(
      count + 1,
      [this, queries = std::move(queries)](size_t index) {
        index < queries.size() ? compile(index, queries[index]) : count_sequences();
      },
      [this] {
        for (size_t query = 0; query < compiled_.size(); ++query) {
          if (!compiled_sizes_[query]) continue;
          profiles_.emplace_back(std::string_view(compiled_[query].data(), compiled_sizes_[query]));
          query_of_profile_.push_back(query);
        }
        const std::vector<size_t> starts = panel_starts(profiles_, kPanelNodes);
        for (size_t i = 1; i < starts.size(); ++i) {
          std::vector<Profile> members(profiles_.begin() + starts[i - 1],
                                       profiles_.begin() + starts[i]);
          runs_.push_back({starts[i - 1], starts[i], 0, 0,
                           std::make_unique<Panel>(std::move(members), job_.pool().kernels)});
        }
        start_sweeps();
      });
}

Comparison::Comparison(std::shared_ptr<Pool> pool, const std::vector<std::string_view>& queries,
                       const Profiles& targets, Settings settings, Part part, int priority)
    : settings_(checked(std::move(settings))),
      scanned_(&targets),
      begin_(0),
      end_(queries.size()),
      starts_(1),
      counting_(queries.size() + 1),
      partials_(queries.size()),
      taken_(queries.size()),
      job_(std::move(pool), priority) {
  for (std::string_view query : queries) starts_.push_back((residues_ += query).size());
  std::iota(counting_.begin(), counting_.end(), 0);
  sequences_ =
      &queries_.emplace(residues_, bytes_of(starts_, end_ + 1), bytes_of(counting_, end_ + 1),
                        bytes_of(counting_, end_), bytes_of(counting_, end_), 0);
  const std::vector<size_t>& starts = targets.runs();
  const size_t count = starts.size() - 1;
  first_run_ = count * checked(part).index / part.count;
  Counts counts = {};
  for (size_t run = first_run_; run < count * (part.index + 1) / part.count; ++run) {
    runs_.push_back({starts[run], starts[run + 1], 0, 0, nullptr});
    for (size_t index = starts[run]; index < starts[run + 1]; ++index) {
      ++counts[kTargets], counts[kTargetLength] += profile(index).nodes();
    }
  }
  for (PartialWriter& partial : partials_) partial.counts = counts;
  start_sweeps();
}

void Comparison::compile(size_t query, const QueryCompiler& compiler) {
  const StageTimer timer(times_, kCalibration);
  try {
    const std::string bytes = compiler(job_.pool().kernels, job_.stop());
    if (bytes.empty()) return;
    std::memcpy(compiled_[query].reserve(bytes.size()), bytes.data(), bytes.size());
    compiled_sizes_[query] = bytes.size();
  } catch (const std::invalid_argument& error) {
    partials_[query].error = error.what();
  }
}

void Comparison::count_sequences() {
  Counts counts = {};
  for (size_t index = begin_; index < end_; ++index) {
    const uint64_t count = copies(index);
    counts[kTargets] += count, counts[kTargetLength] += count * (*sequences_)[index].length;
  }
  for (PartialWriter& partial : partials_) partial.counts = counts;
}

uint32_t Comparison::copies(size_t sequence) const {
  if (scanned_ || settings_.selects_all()) return sequences_->copy_count(sequence);
  uint32_t count = 0;
  sequences_->selected(sequence, settings_, [&](uint32_t) { ++count; });
  return count;
}

uint32_t Comparison::position(size_t profile, size_t sequence) const {
  if (scanned_) return uint32_t(profile);
  uint32_t first = UINT32_MAX;
  sequences_->selected(sequence, settings_,
                       [&](uint32_t position) { first = std::min(first, position); });
  return first;
}

void Comparison::start_sweeps() {
  const double residues = double(sequences_->offset(end_) - sequences_->offset(begin_));
  std::vector<double> cells;
  for (const Run& run : runs_) {
    double nodes = 100;  // what a row costs besides its cells
    for (size_t index = run.first; index < run.end; ++index) nodes += profile(index).nodes();
    cells.push_back(nodes * residues);
  }
  const double share =
      std::accumulate(cells.begin(), cells.end(), 0.0) / (64.0 * job_.pool().threads);
  std::vector<size_t> first_sweep = {0};
  for (size_t i = 0; i < runs_.size(); ++i) {
    const auto wanted = size_t(cells[i] / std::clamp(share, kFewestCells, kMostCells)) + 1;
    runs_[i].sweeps = runs_[i].sweeps_left = std::min(wanted, std::max<size_t>(end_ - begin_, 1));
    first_sweep.push_back(first_sweep.back() + runs_[i].sweeps);
  }
  waiting_.resize(runs_.empty() ? 0 : runs_.back().end);
  sweeps_ = first_sweep.back();
  job_.fork(sweeps_, [this, first_sweep](size_t task) {
    const auto first = std::upper_bound(first_sweep.begin(), first_sweep.end(), task) - 1;
    sweep(runs_[first - first_sweep.begin()], task - *first);
  });
}

void Comparison::sweep(Run& run, size_t index) {
  const Kernels& kernels = job_.pool().kernels;
  StageTimer timer(times_, kUngapped);
  const Panel& panel =
      run.panel ? *run.panel : scanned_->panel(first_run_ + (&run - runs_.data()), kernels);
  std::vector<int> floors;
  for (const Profile& member : panel.profiles())
    floors.push_back(MsvFilter::floor(member, settings_.F1));
  Sweep sweep(panel, floors);
  std::vector<std::vector<Candidate>> candidates(floors.size());
  const size_t end = sequences_->cut(begin_, end_, index + 1, run.sweeps);
  for (size_t s = sequences_->cut(begin_, end_, index, run.sweeps); s < end && !job_.stop(); ++s) {
    const Sequence sequence = (*sequences_)[s];
    if (!sequence.length || !copies(s)) continue;
    sweep.run(sequence, msv_move_cost(sequence.length), [&](int member, int best_diagonal) {
      candidates[member].push_back({uint32_t(s), sequence, best_diagonal});
    });
  }
  for (size_t member = 0; member < candidates.size(); ++member) {
    if (candidates[member].empty()) continue;
    run_filters(panel.profiles()[member], candidates[member], settings_, kernels, timer,
                job_.stop());
    keep(run.first + member, candidates[member]);
  }
  ++swept_;
  if (const std::lock_guard lock(mutex_); --run.sweeps_left) return;
  for (size_t profile = run.first; profile < run.end; ++profile) {
    finish(profile, std::move(waiting_[profile].survivors));
  }
}

void Comparison::keep(size_t profile, const std::vector<Candidate>& candidates) {
  std::vector<std::vector<Candidate>> full;
  std::unique_lock lock(mutex_);
  Waiting& waiting = waiting_[profile];
  for (const Candidate& candidate : candidates) {
    if (candidate.passed < kPastMsv) continue;
    Counts& counts = partials_[query_of(profile, candidate.id)].counts;
    const uint32_t count = copies(candidate.id);
    for (int filter = kPastMsv; filter <= candidate.passed; ++filter) counts[filter] += count;
    if (candidate.passed < kPastViterbi) continue;
    waiting.survivors.push_back(candidate);
    if ((waiting.residues += candidate.sequence.length) >= kWaitingResidues) {
      full.push_back(std::exchange(waiting, {}).survivors);
    }
  }
  lock.unlock();
  for (std::vector<Candidate>& survivors : full) finish(profile, std::move(survivors));
}

void Comparison::finish(size_t index, std::vector<Candidate> survivors) {
  if (survivors.empty()) return;
  Outcomes outcomes;
  outcomes.passed_forward = [this, index](uint32_t s) {
    const std::lock_guard lock(mutex_);
    partials_[query_of(index, s)].counts[kPastForward] += copies(s);
  };
  outcomes.hit = [this, index](uint32_t s, const Hit& hit) {
    const Threshold threshold = settings_.thresholds(settings_.cutoff_of(profile(index))).report;
    if (!threshold.admits(hit.bits, hit.log_pvalue, settings_.running_Z(position(index, s))))
      return;
    const std::lock_guard lock(mutex_);
    partials_[query_of(index, s)].add(scanned_ ? uint32_t(index) : sequences_->first_id() + s, hit);
  };
  outcomes.failed = [this, index](uint32_t s, const std::string& cause) {
    const std::string target = std::to_string(position(index, s) + 1);
    const std::lock_guard lock(mutex_);
    partials_[query_of(index, s)].error = "against entry " + target + " of the database, " + cause;
  };
  finish_survivors(job_, profile(index), survivors, settings_, times_, std::move(outcomes));
}

// Sweeps are counted, and the stages after them are given a fixed share.
double Comparison::progress() {
  if (job_.wait(0)) return 1;
  return 0.9 * double(swept_) / double(std::max<size_t>(sweeps_, 1));
}

std::string Comparison::take(size_t query) {
  if (!job_.wait(0)) throw std::invalid_argument("the comparison has not ended");
  const std::lock_guard lock(mutex_);
  if (query >= taken_.size() || taken_[query])
    throw std::invalid_argument("no such result is left");
  taken_[query] = true;
  if (!job_.failure().empty()) partials_[query].error = job_.failure();
  return partials_[query].finish();
}

}  // namespace hive
