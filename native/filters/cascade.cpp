#include "filters/cascade.h"

#include "filters/integer.h"
#include "statistics.h"

namespace hive {

constexpr size_t kResiduesWorthABound = 1000;  // they must repay the making of its tables

void run_filters(const Profile& profile, std::vector<Candidate>& candidates,
                 const Settings& settings, const Kernels& kernels, StageTimer& timer,
                 const StopFlag& stop) {
  const ProfileHeader& header = profile.header();
  const auto passes = [&](Candidate& target, float nats, Tail tail, double bound) {
    return target.null.decide(profile, target.sequence, [&](float null) {
      return !(gumbel_pvalue(to_bits(nats, null), tail) > bound);
    });
  };

  timer.move_to(kUngapped);
  MsvFilter msv(profile, kernels);
  for (Candidate& target : candidates) {
    target.msv_nats = msv.score(target.sequence, target.best_diagonal, stop);
    target.null = NullScore(null_nats(target.sequence.length));
    if (passes(target, target.msv_nats, header.msv, settings.F1)) target.passed = kPastMsv;
  }

  timer.move_to(kBias);
  for (Candidate& target : candidates) {
    if (target.passed != kPastMsv || stop) continue;
    if (settings.bias_filter) target.null = NullScore(profile, target.sequence);
    if (passes(target, target.msv_nats, header.msv, settings.F1)) target.passed = kPastBias;
  }
  if (settings.skips(profile)) return;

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
}

}  // namespace hive
