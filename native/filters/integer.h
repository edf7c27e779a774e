// The MSV and Viterbi scores of one profile, in nats. An overflow is infinity, as in HMMER.
#pragma once

#include "lazy.h"
#include "profile.h"

namespace hive {

// MSV's cost of leaving N or J, for a target of this length.
int msv_move_cost(int length);

struct Range {
  int begin, end;  // from 0, without the end
};

class MsvFilter {
 public:
  MsvFilter(const Profile& profile, const Kernels& kernels);

  const Profile& profile() const { return profile_; }
  // No target has a P-value of `pvalue` or less unless its best diagonal reaches this floor plus
  // its move cost.
  int floor(double pvalue) const;
  int best_diagonal(Sequence sequence) const { return kernels_.ungapped(diagonals_, sequence); }
  // At most that, and at least the best that ends in a box of up to 32 diagonals.
  int best_near(Sequence sequence, Range rows, Range nodes) const;
  bool overflows(int best_diagonal, int move_cost) const;

  struct Score {
    float nats;
    bool exact;  // else the J state may add to it
  };
  Score least_score(int length, int best_diagonal) const;
  float full_score(Sequence sequence, const StopFlag& stop) const;
  float score(Sequence sequence, const StopFlag& stop) const;

 private:
  struct Striped {
    Striped(const Profile& profile, int width);
    int depth;
    Buffer<uint8_t> costs;
  };
  float nats(int end, int move_cost) const;

  const Profile& profile_;
  const Kernels& kernels_;
  DiagonalModel diagonals_;
  Buffer<int8_t> scores_;
  Lazy<Striped> striped_;
};

class ViterbiFilter {
 public:
  ViterbiFilter(const Profile& profile, const Kernels& kernels);
  float score(Sequence sequence, const StopFlag& stop) const;

 private:
  const Kernels& kernels_;
  ViterbiModel model_;
  Buffer<int16_t> table_;
};

// At least the Viterbi filter's score, and typically one or two bits more, in half the time.
// Scores are rounded up to bytes, and every node may be entered at the price of the cheapest.
class ViterbiBound {
 public:
  // Bytes are scaled so that scores up to about `pvalue` are in range; higher ones are infinite.
  ViterbiBound(const Profile& profile, const Kernels& kernels, double pvalue);
  float score(Sequence sequence, const StopFlag& stop) const;

 private:
  const Kernels& kernels_;
  int entry_, unit_;  // in Viterbi's units
  BoundModel model_;
  Buffer<int8_t> table_;
};

}  // namespace hive
