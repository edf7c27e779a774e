#include "filters/cascade.h"

#include "filters/integer.h"
#include "statistics.h"

namespace hive {

constexpr size_t kResiduesWorthABound = 1000;  // they must repay the making of its tables

std::vector<Candidate> run_filters(const Profile& profile, const std::vector<Subject>& subjects,
                                   const Settings& settings, const Kernels& kernels,
                                   StageTimer& timer, const StopFlag& stop) {
  const ProfileHeader& header = profile.header();
  const auto passes = [&](Candidate& target, float nats, Tail tail, double bound) {
    return target.null.decide(profile, target.sequence, [&](float null) {
      return !(gumbel_pvalue(to_bits(nats, null), tail) > bound);
    });
  };

  timer.move_to(kUngapped);
  MsvFilter msv(profile, kernels);
  const int floor = msv.floor(settings.F1);
  std::vector<Candidate> candidates;
  for (const Subject& subject : subjects) {
    if (stop.load(std::memory_order_relaxed)) return {};
    const int best = msv.best_diagonal(subject.sequence);
    if (best < floor + subject.move_cost) continue;
    Candidate target = {subject, kPastMsv, msv.score(subject.sequence, best, stop),
                        NullScore(null_nats(subject.sequence.length))};
    if (passes(target, target.msv_nats, header.msv, settings.F1)) candidates.push_back(target);
  }
  if (candidates.empty()) return candidates;

  timer.move_to(kBias);
  for (Candidate& target : candidates) {
    if (settings.bias_filter) target.null = NullScore(profile, target.sequence);
    if (passes(target, target.msv_nats, header.msv, settings.F1)) target.passed = kPastBias;
  }
  if (settings.skips(profile)) return candidates;

  timer.move_to(kViterbi);
  std::vector<Candidate*> undecided;
  size_t residues = 0;
  for (Candidate& target : candidates) {
    if (target.passed != kPastBias) continue;
    if (passes(target, target.msv_nats, header.msv, settings.F2)) {
      target.passed = kPastViterbi;
    } else {
      undecided.push_back(&target);
      residues += target.sequence.length;
    }
  }
  const auto keep_passing = [&](auto&& filter) {
    const auto fails = [&](Candidate* target) {
      return !passes(*target, filter.score(target->sequence, stop), header.viterbi, settings.F2);
    };
    undecided.erase(std::remove_if(undecided.begin(), undecided.end(), fails), undecided.end());
  };
  if (residues > kResiduesWorthABound && 2 * profile.nodes() > kernels.width &&
      header.viterbi.lambda > 0) {
    keep_passing(ViterbiBound(profile, kernels, settings.F2));
  }
  if (!undecided.empty()) keep_passing(ViterbiFilter(profile, kernels));
  for (Candidate* target : undecided) target->passed = kPastViterbi;
  return candidates;
}

}  // namespace hive
