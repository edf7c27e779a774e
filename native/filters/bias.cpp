#include "filters/bias.h"

#include "statistics.h"

namespace hive {
namespace {

// State 0 emits the background, so its odds are 1. State 1 emits the profile's composition.
struct TwoStates {
  TwoStates(const Profile& profile, int length) : odds(profile.header().composition_odds) {
    const float span = float(profile.nodes()) / 8;
    stay0 = null_loop(length), leave0 = 1.0f - stay0;
    leave1 = 1.0f / (span + 1.0f), stay1 = span / (span + 1.0f);
  }
  float with_length_terms(float nats, int length) const {
    return nats + float(length) * std::log(stay0) + std::log(float(1.0 - stay0));
  }
  static constexpr float start0 = 0.999f, start1 = 0.001f;
  const float* odds;
  float stay0, leave0, leave1, stay1;
};

// The Forward sum, from four stretches of the sequence run side by side. Each stretch yields a
// 2 x 2 matrix, kept in range by powers of two.
double estimate_nats(const TwoStates& model, Sequence sequence) {
  using Floats = float __attribute__((vector_size(16)));
  using Bits = int32_t __attribute__((vector_size(16)));
  constexpr int kStepsInRange = 16;  // odds are below 128
  const int stretch = (sequence.length - 1) / 4;
  const uint8_t* residues = sequence.residues + 1;
  const float* odds = model.odds;
  Floats from0[2] = {Floats{} + 1, {}}, from1[2] = {{}, Floats{} + 1};
  Bits exponents = {};
  for (int i = 0; i < stretch;) {
    for (const int end = std::min(i + kStepsInRange, stretch); i < end; ++i) {
      const Floats emit = {odds[residues[i]], odds[residues[i + stretch]],
                           odds[residues[i + 2 * stretch]], odds[residues[i + 3 * stretch]]};
      const Floats enter = emit * model.leave0, stay = emit * model.stay1;
      for (Floats* in : {from0, from1}) {
        const Floats biased = in[0] * enter + in[1] * stay;
        in[0] = in[0] * model.stay0 + in[1] * model.leave1;
        in[1] = biased;
      }
    }
    const Bits exponent = (Bits(from0[0] + from0[1] + from1[0] + from1[1]) >> 23) - 127;
    const Floats factor = Floats((127 - exponent) << 23);
    for (Floats* in : {from0, from1}) in[0] *= factor, in[1] *= factor;
    exponents += exponent;
  }

  double plain = model.start0, biased = double(model.start1) * odds[sequence.residues[0]];
  int exponent = 0;
  for (int s = 0; s < 4; ++s) {
    const double next = plain * from0[0][s] + biased * from1[0][s];
    biased = plain * from0[1][s] + biased * from1[1][s];
    plain = next;
    exponent += exponents[s];
  }
  for (int i = 4 * stretch; i < sequence.length - 1; ++i) {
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
NullScore::NullScore(const Profile& profile, Sequence sequence) {
  const TwoStates model(profile, sequence.length);
  // A profile without a COMPO line has negative odds.
  if (!std::all_of(model.odds, model.odds + kCodes, [](float x) { return x >= 0 && x < 128; })) {
    low_ = high_ = exact_bias_nats(profile, sequence);
    return;
  }
  const double nats = estimate_nats(model, sequence);
  const double error = 1e-4 + sequence.length * (1e-6 + 6e-8 * (std::abs(nats) + 14));
  low_ = model.with_length_terms(float(nats - error), sequence.length);
  high_ = model.with_length_terms(float(nats + error), sequence.length);
}

}  // namespace hive
