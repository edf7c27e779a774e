// Scores and P-values. Each expression has HMMER's types, since its roundings decide verdicts.
#pragma once

#include <cmath>
#include <random>

#include "profile.h"

namespace hive {

constexpr double kLn2 = 0.69314718055994529;
constexpr float kMsvScale = float(3.0 / kLn2);  // units in a nat
constexpr float kViterbiScale = float(500.0 / kLn2);

inline float null_loop(int length) { return float(length) / float(length + 1); }
inline float null_nats(int length) {
  const double loop = null_loop(length);
  return float(length * std::log(loop) + std::log(1.0 - loop));
}

// The probability of leaving N, J or C, in a model configured for a target of this length.
inline float move_probability(int length, bool multihit) {
  const float expected_J = multihit ? 1 : 0;
  return (2.0f + expected_J) / (float(length) + 2.0f + expected_J);
}

inline float to_bits(float nats, float null) { return float((nats - null) / kLn2); }

inline double gumbel_pvalue(float bits, Tail tail) {
  const double rate = std::exp(-(double(tail.lambda) * (double(bits) - tail.location)));
  return rate < 5e-9 ? rate : 1 - std::exp(-rate);
}

inline double exponential_log_pvalue(float bits, Tail tail) {
  return bits < tail.location ? 0.0 : -double(tail.lambda) * (double(bits) - tail.location);
}

inline bool passes_forward(float nats, float null, Tail tail, double pvalue) {
  return !(std::exp(exponential_log_pvalue(to_bits(nats, null), tail)) > pvalue);
}

// Easel's compensated sum.
inline float kahan_sum(const float* values, size_t count) {
  float sum = 0, lost = 0;
  for (size_t i = 0; i < count; ++i) {
    const float term = values[i] - lost, next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  return sum;
}

// Easel's fast generator: Knuth's multiplier, seeded through Bob Jenkins' 96-bit mix.
class Random {
 public:
  explicit Random(uint32_t seed) {
    uint32_t word[3] = {seed ? seed : std::random_device()(), 87654321, 12345678};
    const int shifts[9] = {13, 8, 13, 12, 16, 5, 3, 10, 15};
    for (int step = 0; step < 9; ++step) {
      const uint32_t next = word[(step + 1) % 3], last = word[(step + 2) % 3];
      const uint32_t mixed = step % 3 == 1 ? last << shifts[step] : last >> shifts[step];
      word[step % 3] = (word[step % 3] - next - last) ^ mixed;
    }
    state_ = word[2] ? word[2] : 42;
  }
  uint32_t next() { return state_ = state_ * kRandomMultiplier + 1; }
  uint32_t state() const { return state_; }
  // From 0 to below 1.
  static double fraction(uint32_t bits) { return bits * 0x1p-32; }
  double roll() { return fraction(next()); }

 private:
  uint32_t state_;
};

}  // namespace hive
