#include "filters/cascade.h"

#include <numeric>

#include "statistics.h"

namespace hive {
namespace {

// Tables must repay their making.
constexpr size_t kResiduesWorthRibbons = 8000, kResiduesWorthABound = 1000;
constexpr double kLoosestForRibbons = 0.12;  // a P-value: beyond it, most pairs would cross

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
  Filters(const Profile& profile, const Settings& settings, const Kernels& kernels)
      : msv(profile, kernels),
        floor(msv.floor(settings.F1)),
        profile_(profile),
        settings_(settings),
        kernels_(kernels) {}

  std::vector<Peak> peaks(const std::vector<Subject>& subjects, const StopFlag& stop) const {
    std::vector<Peak> found;
    for (const Subject& subject : subjects) {
      if (stop.load(std::memory_order_relaxed)) return {};
      const int best = msv.best_diagonal(subject.sequence);
      if (best >= floor + subject.move_cost) found.push_back({&subject, best});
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
      const auto msv_passes = [&](double bound) {
        if (passes(target, score.nats, profile_.header().msv, bound)) return true;
        if (score.exact) return false;
        score = {msv.full_score(target.sequence, stop), true};
        return passes(target, score.nats, profile_.header().msv, bound);
      };
      if (!msv_passes(settings_.F1)) continue;
      if (settings_.bias_filter) target.null = NullScore(profile_, target.sequence);
      if (msv_passes(settings_.F1)) target.passed = kPastBias;
      const bool goes_on = target.passed == kPastBias && !settings_.skips(profile_);
      if (goes_on && msv_passes(settings_.F2)) target.passed = kPastViterbi;
      candidates.push_back(target);
      if (goes_on && target.passed == kPastBias) undecided.push_back(&candidates.back());
    }
    timer.move_to(kViterbi);
    run_viterbi(undecided, stop);
    timer.move_to(kUngapped);
    return candidates;
  }

  const MsvFilter msv;
  const int floor;

 private:
  bool passes(Candidate& target, float nats, Tail tail, double bound) const {
    return target.null.decide(profile_, target.sequence, [&](float null) {
      return !(gumbel_pvalue(to_bits(nats, null), tail) > bound);
    });
  }

  void run_viterbi(std::vector<Candidate*>& undecided, const StopFlag& stop) const {
    const Tail tail = profile_.header().viterbi;
    const auto keep_passing = [&](const auto& filter) {
      const auto fails = [&](Candidate* target) {
        return !passes(*target, filter.score(target->sequence, stop), tail, settings_.F2);
      };
      undecided.erase(std::remove_if(undecided.begin(), undecided.end(), fails), undecided.end());
    };
    size_t residues = 0;
    for (const Candidate* target : undecided) residues += target->sequence.length;
    if ((residues_seen_ += residues) > kResiduesWorthABound &&
        2 * profile_.nodes() > kernels_.width && tail.lambda > 0) {
      keep_passing(bound_.get(profile_, kernels_, settings_.F2));
    }
    if (!undecided.empty()) keep_passing(viterbi_.get(profile_, kernels_));
    for (Candidate* target : undecided) target->passed = kPastViterbi;
  }

  const Profile& profile_;
  const Settings& settings_;
  const Kernels& kernels_;
  Lazy<ViterbiBound> bound_;
  Lazy<ViterbiFilter> viterbi_;
  mutable std::atomic<size_t> residues_seen_{0};  // by Viterbi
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
  for (size_t p = 0; p < count_; ++p) {
    std::optional<Filters> own;
    const Filters& filters =
        filters_.empty() ? own.emplace(profiles_[p], settings_, kernels_) : *filters_[p];
    follow(p, filters, filters.peaks(subjects, stop));
  }
}

}  // namespace hive
