// The MSV and Viterbi scores of one profile, in nats. An overflow is infinity, as in HMMER.
#pragma once

#include "profile.h"

namespace hive {

// MSV's cost of leaving N or J, for a target of this length.
int msv_move_cost(int length);

class MsvFilter {
 public:
  MsvFilter(const Profile& profile, const Kernels& kernels);

  // No target has a P-value of `pvalue` or less unless its best diagonal reaches this floor plus
  // its move cost.
  int floor(double pvalue) const;
  int best_diagonal(Sequence sequence) const { return kernels_.ungapped(diagonals_, sequence); }
  // From the best diagonal where that settles it, which is nearly always.
  float score(Sequence sequence, int best_diagonal, const StopFlag& stop);

 private:
  int full_score(Sequence sequence, int entry_cost, const StopFlag& stop);

  const Profile& profile_;
  const Kernels& kernels_;
  DiagonalModel diagonals_;
  Buffer<int8_t> scores_;
  Buffer<uint8_t> table_;  // striped on first use
};

class ViterbiFilter {
 public:
  ViterbiFilter(const Profile& profile, const Kernels& kernels);
  float score(Sequence sequence, const StopFlag& stop);

 private:
  const Kernels& kernels_;
  ViterbiModel model_;
  Buffer<int16_t> table_, row_;
};

// At least the Viterbi filter's score, and typically one or two bits more, in half the time.
// Scores are rounded up to bytes, and every node may be entered at the price of the cheapest.
class ViterbiBound {
 public:
  // Bytes are scaled so that scores up to about `pvalue` are in range; higher ones are infinite.
  ViterbiBound(const Profile& profile, const Kernels& kernels, double pvalue);
  float score(Sequence sequence, const StopFlag& stop);

 private:
  const Kernels& kernels_;
  int entry_, unit_;  // in Viterbi's units
  BoundModel model_;
  Buffer<int8_t> table_, row_;
};

}  // namespace hive
