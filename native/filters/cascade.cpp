#include "filters/cascade.h"

#include "filters/integer.h"
#include "statistics.h"

namespace hive {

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
  std::optional<ViterbiFilter> viterbi;
  for (Candidate& target : candidates) {
    if (target.passed != kPastBias) continue;
    if (!passes(target, target.msv_nats, header.msv, settings.F2)) {
      if (!viterbi) viterbi.emplace(profile, kernels);
      const float nats = viterbi->score(target.sequence, stop);
      if (!passes(target, nats, header.viterbi, settings.F2)) continue;
    }
    target.passed = kPastViterbi;
  }
}

}  // namespace hive
