#include "search/comparison.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "filters/integer.h"
#include "statistics.h"

namespace hive {
namespace {

constexpr int kRunCells = 3400;                         // a run has as many ribbons as fit these
constexpr double kFewestCells = 5e7, kMostCells = 2e9;  // in a sweep task: up to some 20 ms
constexpr double kMostResidues = 1e6;        // which stay in cache from profile to profile
constexpr size_t kWaitingResidues = 600000;  // bounds the memory of a profile's survivors

Part checked(Part part) {
  if (part.index >= part.count || part.count > UINT32_MAX)
    throw std::invalid_argument("no such part");
  return part;
}

Settings checked(Settings settings, size_t queries) {
  if (settings.cutoff > 2) throw std::invalid_argument("no such cutoff");
  if (!settings.leaders) settings.start_pass(queries);
  return settings;
}

template <class T> std::string_view bytes_of(const std::vector<T>& values, size_t count) {
  return {reinterpret_cast<const char*>(values.data()), count * sizeof(T)};
}

}  // namespace

Comparison::Comparison(std::shared_ptr<Pool> pool, std::vector<QueryCompiler> queries,
                       const Sequences& targets, Settings settings, Part part, int priority)
    : settings_(checked(std::move(settings), queries.size())),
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
      count, [this, queries = std::move(queries)](size_t index) { compile(index, queries[index]); },
      [this] {
        for (size_t query = 0; query < compiled_.size(); ++query) {
          if (!compiled_sizes_[query]) continue;
          profiles_.emplace_back(std::string_view(compiled_[query].data(), compiled_sizes_[query]));
          query_of_profile_.push_back(query);
        }
        start_sweeps({0, 1});
      });
}

Comparison::Comparison(std::shared_ptr<Pool> pool, const std::vector<std::string_view>& queries,
                       const Profiles& targets, Settings settings, Part part, int priority)
    : settings_(checked(std::move(settings), queries.size())),
      scanned_(&targets),
      begin_(0),
      end_(queries.size()),
      starts_(1),
      counting_(queries.size() + 1),
      partials_(queries.size()),
      taken_(queries.size()),
      job_(std::move(pool), priority) {
  for (std::string_view query : queries) {
    require_codes(query);
    pack_onto(residues_, query);
    starts_.push_back(residues_.size());
  }
  std::iota(counting_.begin(), counting_.end(), 0);
  sequences_ =
      &queries_.emplace(residues_, bytes_of(starts_, end_ + 1), bytes_of(counting_, end_ + 1),
                        bytes_of(counting_, end_), bytes_of(counting_, end_), 0);
  start_sweeps(checked(part));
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

uint32_t Comparison::copies(size_t sequence) const {
  if (scanned_ || settings_.selects_all()) return sequences_->copy_count(sequence);
  uint32_t count = 0;
  sequences_->selected(sequence, settings_, [&](uint32_t) { ++count; });
  return count;
}

uint32_t Comparison::position(size_t profile, size_t sequence) const {
  if (scanned_) return settings_.first_position + uint32_t(profile);
  uint32_t first = UINT32_MAX;
  sequences_->selected(sequence, settings_,
                       [&](uint32_t position) { first = std::min(first, position); });
  return first;
}

void Comparison::start_sweeps(Part part) {
  size_t all_nodes = 0;
  for (const Profile& profile : profiles()) all_nodes += profile.nodes();
  const double residues = double(unpacked_size(sequences_->packed(begin_, end_).size()));
  const double share =
      double(all_nodes) / double(part.count) * residues / (64.0 * job_.pool().threads);
  std::vector<size_t> first_sweep = {0};
  const auto add_run = [&](size_t first, size_t end, size_t nodes) {
    const double by_cells = double(nodes) * residues / std::clamp(share, kFewestCells, kMostCells);
    const size_t sweeps =
        std::min(size_t(std::max(by_cells, residues / kMostResidues)), end_ - begin_) + 1;
    runs_.push_back({first, end, sweeps, sweeps, std::make_unique<Lazy<Cascade>>()});
    first_sweep.push_back(first_sweep.back() + sweeps);
  };
  // Some room is left, since profiles never fill their ribbons to the last cell.
  const int piece = job_.pool().kernels.ribbon_depth * job_.pool().kernels.width;
  const size_t run_nodes = kRunCells / piece * piece * 97 / 100;
  // A profile belongs to the part that its first node falls in.
  size_t first = 0, nodes = 0, index = 0;
  for (size_t before = 0; index < profiles().size(); before += profiles()[index++].nodes()) {
    const auto own_part = size_t(__uint128_t(before) * part.count / all_nodes);
    if (own_part > part.index) break;
    if (own_part < part.index) {
      first = index + 1;
      continue;
    }
    if (nodes && nodes + profiles()[index].nodes() > run_nodes &&
        all_nodes - before > run_nodes / 2)
      add_run(std::exchange(first, index), index, std::exchange(nodes, 0));
    nodes += profiles()[index].nodes();
    if (scanned_) ++target_count_, target_length_ += profiles()[index].nodes();
  }
  add_run(first, index, nodes);  // even if empty, since the first run counts a search's targets

  waiting_.resize(index);
  sweeps_ = first_sweep.back();
  job_.fork(sweeps_, [this, first_sweep](size_t task) {
    const auto first = std::upper_bound(first_sweep.begin(), first_sweep.end(), task) - 1;
    sweep(runs_[first - first_sweep.begin()], task - *first);
  });
}

void Comparison::sweep(Run& run, size_t index) {
  StageTimer timer(times_, kUngapped);
  const size_t begin = sequences_->cut(begin_, end_, index, run.sweeps);
  const size_t end = sequences_->cut(begin_, end_, index + 1, run.sweeps);
  // The residues of a sequence that is not selected are never read.
  const bool all = scanned_ || settings_.selects_all();
  std::string chosen;
  for (size_t s = begin; !all && s < end; ++s)
    if (copies(s)) chosen += sequences_->packed(s, s + 1);
  const std::string_view block = all ? sequences_->packed(begin, end) : chosen;
  const Buffer<uint8_t> residues(unpacked_size(block.size()));
  unpack(block, residues.data(), job_.pool().kernels);
  std::vector<Subject> subjects;
  subjects.reserve(end - begin);
  uint64_t count = 0, length = 0;
  for (size_t s = begin, offset = 0; s < end; ++s) {
    const uint64_t selected = copies(s);
    if (!all && !selected) continue;
    const std::string_view packed = sequences_->packed(s, s + 1);
    const Sequence sequence = {residues.data() + offset, int(unpacked_length(packed))};
    if (selected && sequence.length)
      subjects.push_back({uint32_t(s), msv_move_cost(sequence.length), sequence});
    count += selected, length += selected * sequence.length;
    offset += unpacked_size(packed.size());
  }
  const Cascade& cascade = run.cascade->get(profiles().data() + run.first, run.end - run.first,
                                            unpacked_size(sequences_->packed(begin_, end_).size()),
                                            settings_, job_.pool().kernels);
  cascade.run(subjects, timer, job_.stop(),
              [&](size_t p, const auto& candidates) { keep(run.first + p, candidates); });

  std::unique_lock lock(mutex_);
  ++swept_;
  if (!scanned_ && &run == runs_.data()) target_count_ += count, target_length_ += length;
  if (--run.sweeps_left) return;
  lock.unlock();
  run.cascade.reset();
  for (size_t profile = run.first; profile < run.end; ++profile)
    finish(profile, std::move(waiting_[profile]));
}

void Comparison::keep(size_t profile, const std::vector<Candidate>& candidates) {
  if (candidates.empty()) return;
  std::vector<Survivors> full;
  std::unique_lock lock(mutex_);
  Survivors& waiting = waiting_[profile];
  for (const Candidate& candidate : candidates) {
    Counts& counts = partials_[query_of(profile, candidate.id)].counts;
    const uint32_t count = copies(candidate.id);
    for (int filter = kPastMsv; filter <= candidate.passed; ++filter) counts[filter] += count;
    if (candidate.passed < kPastViterbi || !candidate.may_pass_forward) continue;
    const auto [residues, length] = candidate.sequence;
    waiting.candidates.push_back(candidate);
    waiting.residues.insert(waiting.residues.end(), residues, residues + length);
    if (waiting.residues.size() >= kWaitingResidues) full.push_back(std::exchange(waiting, {}));
  }
  lock.unlock();
  for (Survivors& survivors : full) finish(profile, std::move(survivors));
}

void Comparison::finish(size_t index, Survivors survivors) {
  if (survivors.candidates.empty()) return;
  Outcomes outcomes;
  outcomes.passed_forward = [this, index](uint32_t s) {
    const std::lock_guard lock(mutex_);
    partials_[query_of(index, s)].counts[kPastForward] += copies(s);
  };
  const Thresholds thresholds = settings_.thresholds(settings_.cutoff_of(profiles()[index]));
  const auto kept = [=](uint32_t s, float bits, double log_pvalue) {
    return thresholds.report.admits(bits, log_pvalue, settings_.running_Z(position(index, s)));
  };
  Leaders* leaders = settings_.first_hits && !scanned_
                         ? &settings_.leaders->at(query_of_profile_[index])
                         : nullptr;
  // Being kept and the sort key both rise with the score, so a bound on it settles them.
  outcomes.need = [=](uint32_t s, float bits) {
    const Tail tail = profiles()[index].header().forward;
    const double log_pvalue = exponential_log_pvalue(bits, tail);
    if (tail.lambda > 0 && !kept(s, bits, log_pvalue)) return Need::kNothing;
    const double key = settings_.sort_key(thresholds, false, bits, log_pvalue);
    if (tail.lambda > 0 && leaders && leaders->exclude(key, settings_.first_hits))
      return settings_.domZ ? Need::kNothing : Need::kScores;  // else domZ counts it, if reported
    return settings_.alignments ? Need::kAlignments : Need::kScores;
  };
  outcomes.hit = [=](uint32_t s, const Hit& hit) {
    if (!kept(s, hit.bits, hit.log_pvalue)) return;
    const double key = settings_.sort_key(thresholds, false, hit.bits, hit.log_pvalue);
    // No running Z exceeds Z, so every copy of such a hit is kept.
    if (leaders && thresholds.report.admits(hit.bits, hit.log_pvalue, settings_.Z) &&
        !std::isnan(key))
      leaders->add(key, copies(s), settings_.first_hits);
    const std::lock_guard lock(mutex_);
    partials_[query_of(index, s)].add(scanned_ ? uint32_t(index) : sequences_->first_id() + s, hit,
                                      settings_.scratch.get());
  };
  outcomes.failed = [this, index](uint32_t s, const std::string& cause) {
    const std::string target = std::to_string(position(index, s) + 1);
    const std::lock_guard lock(mutex_);
    partials_[query_of(index, s)].error = "against entry " + target + " of the database, " + cause;
  };
  finish_survivors(job_, profiles()[index], std::move(survivors), settings_, times_,
                   std::move(outcomes));
}

// Sweeps are counted, and the stages after them are given a fixed share.
double Comparison::progress() {
  if (job_.wait(0)) return 1;
  return 0.9 * double(swept_) / double(std::max<size_t>(sweeps_, 1));
}

Partial Comparison::take(size_t query) {
  if (!job_.wait(0)) throw std::invalid_argument("the comparison has not ended");
  const std::lock_guard lock(mutex_);
  if (query >= taken_.size() || taken_[query])
    throw std::invalid_argument("no such result is left");
  taken_[query] = true;
  if (!job_.failure().empty()) partials_[query].error = job_.failure();
  partials_[query].counts[kTargets] = target_count_;
  partials_[query].counts[kTargetLength] = target_length_;
  return partials_[query].finish(settings_.first_position);
}

}  // namespace hive
