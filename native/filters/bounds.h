// Upper bounds on the Viterbi and Forward scores of one profile, in nats.
#pragma once

#include <vector>

#include "profile.h"

namespace hive {

// Typically one or two bits over the Viterbi filter's score. Scores are rounded up to bytes, and
// every node may be entered at the price of the cheapest.
class ViterbiBound {
 public:
  // Bytes are scaled so that scores up to about `pvalue` are in range. Past it, no row is spared.
  ViterbiBound(const Profile& profile, const Kernels& kernels, double pvalue);
  // For each sequence, the first residues within which every path that scores its `enough` ends.
  // For most there are none. Neighbours share a vector, so they should be of like length.
  std::vector<int> rows(const std::vector<Sequence>& sequences, const std::vector<float>& enough,
                        const StopFlag& stop) const;

 private:
  const Kernels& kernels_;
  int entry_, unit_;  // in Viterbi's units
  BoundModel model_;
  Buffer<int8_t> table_;
};

// Typically within a bit of Forward's score. It is free of HMMER's order of operations.
class ForwardBound {
 public:
  ForwardBound(const Profile& profile, const Kernels& kernels);
  // A sequence whose bound is over its `enough` is dropped early, with infinity.
  std::vector<float> scores(const std::vector<Sequence>& sequences,
                            const std::vector<float>& enough, const StopFlag& stop) const;

 private:
  const Kernels& kernels_;
  const int nodes_;
  SumModel model_;
  Buffer<float> table_;
};

}  // namespace hive
