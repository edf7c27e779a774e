// HMMER's random choices between weights, and cheaper ways to the same outcomes.
#pragma once

#include "statistics.h"

namespace hive {

// HMMER's choice: weights normalised as floats, then accumulated as doubles.
template <int N> int choose_exactly(double roll, const float (&weights)[N]) {
  const float total = kahan_sum(weights, N);
  double cumulative[N], sum = 0;
  for (int i = 0; i < N; ++i) cumulative[i] = sum += total != 0 ? weights[i] / total : 1.0f / N;
  int choice = 0;
  while (choice < N - 1 && !(roll < cumulative[choice] / sum)) ++choice;
  return choice;
}

// The same for two, without divisions unless the roll is within rounding of the boundary.
inline bool chooses_second(double roll, float first, float second) {
  const double total = first + second, past = roll * total - first;
  return std::abs(past) > 1e-6 * total ? past > 0 : choose_exactly(roll, {first, second}) != 0;
}

// A boundary between outcomes, on the scale of coarse draws. Those two or more away from it fall
// on their side whatever their lower bits, and however HMMER rounds.
constexpr float kCoarseRange = 1 << (32 - kCoarseShift);
constexpr int kUnsure = 1;
// Totals outside this range leave the choice to HMMER's expression.
inline bool is_scalable(float total) { return total > 1e-33f && total < 1e33f; }

// The stream of Easel's generator, drawn ahead.
class Draws {
 public:
  Draws(uint32_t seed, const Kernels& kernels) : kernels_(kernels) {
    std::fill(coarse_ + kDraws, std::end(coarse_), int16_t{INT16_MIN});
    draws_[kDraws - 1] = Random(seed).state();
  }

  uint32_t next() {
    if (used_ == kDraws) refill();
    return draws_[used_++];
  }
  double roll() { return Random::fraction(next()); }

  // Skips draws while each lies strictly between the next of these bounds, and returns how many.
  // The bounds must end with a pair that holds none, and be readable a vector further.
  int skip_inside(const int16_t* lows, const int16_t* highs) {
    for (int skipped = 0;; refill()) {
      const int more = kernels_.count_inside(coarse_ + used_, lows + skipped, highs + skipped);
      skipped += more, used_ += more;
      if (used_ < kDraws) return skipped;
    }
  }
  static constexpr int kOverread = 32;

 private:
  void refill() { kernels_.draw(draws_[kDraws - 1], draws_, coarse_), used_ = 0; }

  const Kernels& kernels_;
  int used_ = kDraws;
  alignas(64) uint32_t draws_[kDraws];
  alignas(64) int16_t coarse_[kDraws + kOverread];
};

}  // namespace hive
