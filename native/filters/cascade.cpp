#include "filters/cascade.h"

#include <numeric>

#include "filters/bounds.h"
#include "statistics.h"

namespace hive {
namespace {

// Tables must repay their making.
constexpr size_t kResiduesWorthRibbons = 8000, kTargetsWorthABound = 3;
constexpr float kNatsOfOtherPaths = 3;       // what Forward typically adds to Viterbi
constexpr double kLoosestForRibbons = 0.12;  // a P-value: beyond it, most pairs would cross

// Whether a score's P-value is within a filter's bound. Only scores close to the bound need theirs.
class Verdict {
 public:
  Verdict(Tail tail, double bound) : tail_(tail), bound_(bound) {
    if (bound < 1e-30 || bound > 0.999 || !(tail.lambda > 0.01)) return;
    const double bits = tail.location - std::log(-std::log1p(-bound)) / tail.lambda;
    below_ = bits - 1e-3, above_ = bits + 1e-3;
  }
  bool operator()(float nats, float null) const {
    const float bits = to_bits(nats, null);
    return bits > above_ || (!(bits < below_) && !(gumbel_pvalue(bits, tail_) > bound_));
  }
  // No lower score passes. Rounding to bits takes less than the margin.
  float least_nats(float null) const { return float(null + below_ * kLn2 - 1e-3); }

 private:
  Tail tail_;
  double bound_, below_ = -INFINITY, above_ = INFINITY;
};

// A scan of few residues spends much of its time waiting for these.
void fetch_costs(const Profile& profile) {
  __builtin_prefetch(&profile.header());
  for (const uint8_t* line = profile.msv_costs(0); line < profile.msv_costs(kAminoAcids);
       line += 64)
    __builtin_prefetch(line, 0, 2);
}

std::vector<Subject> by_move_cost(const std::vector<Subject>& subjects) {
  size_t starts[257] = {};
  for (const Subject& subject : subjects) ++starts[subject.move_cost + 1];
  std::partial_sum(std::begin(starts), std::end(starts), starts);
  std::vector<Subject> sorted(subjects.size());
  for (const Subject& subject : subjects) sorted[starts[subject.move_cost]++] = subject;
  return sorted;
}

}  // namespace

// Of one profile.
class Cascade::Filters {
 public:
  Filters(const Profile& profile, const Settings& settings, const Kernels& kernels,
          uint32_t codes = ~0u)
      : msv(profile, kernels, codes),
        floor(msv.floor(settings.F1)),
        profile_(profile),
        settings_(settings),
        kernels_(kernels),
        msv_F1_(profile.header().msv, settings.F1),
        msv_F2_(profile.header().msv, settings.F2),
        viterbi_F2_(profile.header().viterbi, settings.F2) {}

  std::vector<Peak> peaks(const std::vector<Subject>& subjects, const StopFlag& stop) const {
    std::vector<Peak> found;
    for (const Subject& subject : subjects) {
      if (stop.load(std::memory_order_relaxed)) return {};
      const int best = msv.best_diagonal(subject.sequence);
      if (best >= floor + subject.move_cost)
        found.push_back({&subject, best, {0, subject.sequence.length}});
    }
    return found;
  }

  std::vector<Candidate> follow(const std::vector<Peak>& peaks, StageTimer& timer,
                                const StopFlag& stop) const {
    timer.move_to(kBias);
    std::vector<Candidate> candidates;
    candidates.reserve(peaks.size());
    std::vector<Candidate*> undecided;
    for (const Peak& peak : peaks) {
      if (stop.load(std::memory_order_relaxed)) return {};
      Candidate target = {*peak.subject, kPastMsv,
                          NullScore(null_nats(peak.subject->sequence.length))};
      // Most verdicts need only the lower bound that the best diagonal gives.
      MsvFilter::Score score = msv.least_score(target.sequence.length, peak.best);
      const auto msv_passes = [&](const Verdict& verdict) {
        if (passes(target, score.nats, verdict)) return true;
        if (score.exact) return false;
        score = {msv.full_score(target.sequence, peak.rows, stop), true};
        return passes(target, score.nats, verdict);
      };
      if (!msv_passes(msv_F1_)) continue;
      if (settings_.bias_filter) target.null = NullScore(profile_, target.sequence, kernels_);
      if (msv_passes(msv_F1_)) target.passed = kPastBias;
      const bool goes_on = target.passed == kPastBias && !settings_.skips(profile_);
      if (goes_on && msv_passes(msv_F2_)) target.passed = kPastViterbi;
      target.nats = score.nats;
      candidates.push_back(target);
      if (goes_on && target.passed == kPastBias) undecided.push_back(&candidates.back());
    }
    timer.move_to(kViterbi);
    run_viterbi(undecided, stop);
    timer.move_to(kForward);
    bound_forward(candidates, stop);
    timer.move_to(kUngapped);
    return candidates;
  }

  const MsvFilter msv;
  const int floor;

 private:
  bool passes(Candidate& target, float nats, const Verdict& verdict) const {
    return target.null.decide(profile_, target.sequence,
                              [&](float null) { return verdict(nats, null); });
  }

  // Sorts them by length.
  static std::vector<Sequence> sequences_of(std::vector<Candidate*>& targets) {
    std::sort(targets.begin(), targets.end(),
              [](auto* a, auto* b) { return a->sequence.length < b->sequence.length; });
    std::vector<Sequence> sequences(targets.size());
    for (size_t t = 0; t < targets.size(); ++t) sequences[t] = targets[t]->sequence;
    return sequences;
  }

  void run_viterbi(std::vector<Candidate*>& targets, const StopFlag& stop) const {
    if (targets.empty()) return;
    const std::vector<Sequence> sequences = sequences_of(targets);  // first, as it sorts them
    std::vector<int> rows;
    if ((viterbi_targets_ += targets.size()) >= kTargetsWorthABound && targets.size() > 1 &&
        profile_.header().viterbi.lambda > 0) {
      std::vector<float> enough(targets.size());
      for (size_t t = 0; t < targets.size(); ++t)
        enough[t] = viterbi_F2_.least_nats(targets[t]->null.low());
      rows = viterbi_bound_.get(profile_, kernels_, settings_.F2).rows(sequences, enough, stop);
    }
    for (size_t t = 0; t < targets.size(); ++t) {
      Candidate& target = *targets[t];
      const int needed = rows.empty() ? target.sequence.length : rows[t];
      if (!needed) continue;
      target.nats = viterbi_.get(profile_, kernels_).score(target.sequence, needed, stop);
      if (passes(target, target.nats, viterbi_F2_)) target.passed = kPastViterbi;
    }
  }

  void bound_forward(std::vector<Candidate>& candidates, const StopFlag& stop) const {
    const Tail tail = profile_.header().forward;
    if (!(settings_.F3 < 0.5 && tail.lambda > 0)) return;
    const auto needed = [&, bits = tail.location -
                                   std::log(settings_.F3) / tail.lambda](const Candidate& target) {
      return float(target.null.low() + bits * kLn2);
    };
    std::vector<Candidate*> targets;
    for (Candidate& target : candidates) {
      // Those whose best path alone comes this close will most likely pass.
      if (target.passed == kPastViterbi && target.nats < needed(target) - kNatsOfOtherPaths)
        targets.push_back(&target);
    }
    if (targets.empty()) return;
    const std::vector<Sequence> sequences = sequences_of(targets);
    std::vector<float> enough;
    for (const Candidate* target : targets) enough.push_back(needed(*target));
    const std::vector<float> bounds =
        forward_bound_.get(profile_, kernels_).scores(sequences, enough, stop);
    for (size_t t = 0; t < targets.size(); ++t) {
      targets[t]->may_pass_forward =
          passes_forward(bounds[t], targets[t]->null.low(), tail, settings_.F3);
    }
  }

  const Profile& profile_;
  const Settings& settings_;
  const Kernels& kernels_;
  const Verdict msv_F1_, msv_F2_, viterbi_F2_;
  Lazy<ViterbiBound> viterbi_bound_;
  Lazy<ViterbiFilter> viterbi_;
  Lazy<ForwardBound> forward_bound_;
  mutable std::atomic<size_t> viterbi_targets_{0};
};

Cascade::Cascade(const Profile* profiles, size_t count, size_t residues, const Settings& settings,
                 const Kernels& kernels)
    : profiles_(profiles), count_(count), settings_(settings), kernels_(kernels) {
  if (residues < kResiduesWorthRibbons) return;
  std::vector<Ribbons::Member> members;
  int nodes = 0;
  for (size_t p = 0; p < count; ++p) {
    filters_.push_back(std::make_unique<Filters>(profiles[p], settings, kernels));
    members.push_back({&filters_[p]->msv, filters_[p]->floor});
    nodes += profiles[p].nodes();
  }
  // A ribbon's shift is dear beside a row of a few vectors.
  if (settings.F1 <= kLoosestForRibbons && nodes > 3 * kernels.sliding_width) {
    ribbons_.emplace(std::move(members), kernels);
  }
}

Cascade::~Cascade() = default;

void Cascade::run(const std::vector<Subject>& subjects, StageTimer& timer, const StopFlag& stop,
                  const Keep& keep) const {
  const auto follow = [&](size_t p, const Filters& filters, const std::vector<Peak>& peaks) {
    if (!peaks.empty()) keep(p, filters.follow(peaks, timer, stop));
  };
  if (ribbons_) {
    const std::vector<Subject> sorted = by_move_cost(subjects);
    const std::vector<std::vector<Peak>> peaks = ribbons_->find(sorted, stop);
    for (size_t p = 0; p < count_; ++p) follow(p, *filters_[p], peaks[p]);
    return;
  }
  uint32_t codes = 0;
  for (size_t s = 0; s < subjects.size() && filters_.empty(); ++s) {
    const auto [residues, length] = subjects[s].sequence;
    for (int i = 0; i < length; ++i) codes |= 1u << residues[i];
  }
  for (size_t p = 0; p < count_; ++p) {
    if (filters_.empty() && p + 1 < count_) fetch_costs(profiles_[p + 1]);
    std::optional<Filters> own;
    const Filters& filters =
        filters_.empty() ? own.emplace(profiles_[p], settings_, kernels_, codes) : *filters_[p];
    follow(p, filters, filters.peaks(subjects, stop));
  }
}

}  // namespace hive
