// Scores of random sequences, from which a profile's E-value parameters are fitted.
#pragma once

#include <vector>

#include "statistics.h"

namespace hive {

struct SampleSize {
  int length, count;
};

// Draws what HMMER would, if called in its order: MSV, Viterbi, Forward. Scores are in bits.
class RandomScores {
 public:
  RandomScores(const Profile& profile, const float* background, uint32_t seed,
               const Kernels& kernels, const StopFlag& stop);

  std::vector<double> msv(SampleSize size);
  std::vector<double> viterbi(SampleSize size);
  std::vector<double> forward(SampleSize size);

 private:
  Sequence draw(int length, int slot = 0);

  const Profile& profile_;
  const Kernels& kernels_;
  const StopFlag& stop_;
  Random random_;
  double cumulative_[kAminoAcids];
  uint8_t first_guess_[256];  // the lowest residue that each 256th of the range can give
  std::vector<uint8_t> residues_[kMaxLanes];
};

}  // namespace hive
