#include "filters/bias.h"

#include "statistics.h"

namespace hive {
namespace {

struct TwoStates : BiasModel {
  TwoStates(const Profile& profile, int length) : BiasModel{} {
    std::copy_n(profile.header().composition_odds, kCodes, odds);
    const float span = float(profile.nodes()) / 8;
    stay0 = null_loop(length), leave0 = 1.0f - stay0;
    leave1 = 1.0f / (span + 1.0f), stay1 = span / (span + 1.0f);
  }
  float with_length_terms(float nats, int length) const {
    return nats + float(length) * std::log(stay0) + std::log(float(1.0 - stay0));
  }
  static constexpr float start0 = 0.999f, start1 = 0.001f;
};

// The Forward sum, from stretches of the sequence that run side by side.
double estimate_nats(const TwoStates& model, Sequence sequence, const Kernels& kernels) {
  const int stretches = kernels.width / 4, stretch = (sequence.length - 1) / stretches;
  const uint8_t* residues = sequence.residues + 1;
  const float* odds = model.odds;
  double plain = model.start0, biased = double(model.start1) * odds[sequence.residues[0]];
  int exponent = 0, done = 0;
  if (stretch >= kLeastStretch) {
    BiasSums sums;
    kernels.bias_sums(model, residues, stretch, sums);
    for (int s = 0; s < stretches; ++s) {
      const double next = plain * sums.from[0][0][s] + biased * sums.from[1][0][s];
      biased = plain * sums.from[0][1][s] + biased * sums.from[1][1][s];
      plain = next;
    }
    exponent = sums.exponent, done = stretches * stretch;
  }
  for (int i = done; i < sequence.length - 1; ++i) {
    const double next = plain * model.stay0 + biased * model.leave1;
    biased = (plain * model.leave0 + biased * model.stay1) * odds[residues[i]];
    plain = next;
  }
  return std::log(plain + biased) + exponent * kLn2;
}

}  // namespace

float exact_bias_nats(const Profile& profile, Sequence sequence) {
  const TwoStates model(profile, sequence.length);
  float plain = model.start0, biased = model.start1, nats = 0;
  for (int i = 0; i < sequence.length; ++i) {
    if (i > 0) {
      const float next = plain * model.stay0 + biased * model.leave1;
      biased = plain * model.leave0 + biased * model.stay1;
      plain = next;
    }
    biased *= model.odds[sequence.residues[i]];
    const float top = std::max({0.0f, plain, biased});
    plain /= top, biased /= top;
    nats += float(std::log(double(top)));
  }
  return model.with_length_terms(nats + float(std::log(double(plain + biased))), sequence.length);
}

// Either method errs by a few roundings for each residue. HMMER's running sum also rounds at its
// own size, which can exceed the final value by at most the cost of leaving state 1 (12 nats).
NullScore::NullScore(const Profile& profile, Sequence sequence, const Kernels& kernels) {
  const TwoStates model(profile, sequence.length);
  // A profile without a COMPO line has negative odds.
  int in_range = 1;
  for (float odds : model.odds) in_range &= (odds >= 0) & (odds < 128);
  if (!in_range) {
    low_ = high_ = exact_bias_nats(profile, sequence);
    return;
  }
  const double nats = estimate_nats(model, sequence, kernels);
  const double error = 1e-4 + sequence.length * (1e-6 + 6e-8 * (std::abs(nats) + 14));
  low_ = model.with_length_terms(float(nats - error), sequence.length);
  high_ = model.with_length_terms(float(nats + error), sequence.length);
}

}  // namespace hive
