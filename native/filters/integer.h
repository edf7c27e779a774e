// The MSV and Viterbi scores of one profile, in nats. An overflow is infinity, as in HMMER.
#pragma once

#include "lazy.h"
#include "profile.h"

namespace hive {

// MSV's cost of leaving N or J, for a target of this length.
int msv_move_cost(int length);

// Viterbi's score for that move, and a score of the E state below which these nats are not reached.
int viterbi_move(int length);
int viterbi_end(float nats, int move);

struct ScoreOfCost {
  ScoreOfCost(const Profile& profile, int lowest)
      : bias(profile.header().msv_bias), dearest(uint8_t(bias - lowest)) {}
  int8_t operator()(uint8_t cost) const { return int8_t(bias - (cost < dearest ? cost : dearest)); }
  uint8_t bias, dearest;
};

struct Range {
  int begin, end;
};

// Up to kNearDiagonals diagonals, numbered by node less row, over a target's first rows.
struct Band {
  int lowest, highest, rows;
};

class MsvFilter {
 public:
  // `codes` has a bit for each code that it will meet.
  MsvFilter(const Profile& profile, const Kernels& kernels, uint32_t codes = ~0u);

  const Profile& profile() const { return profile_; }
  // No target has a P-value of `pvalue` or less unless its best diagonal reaches this floor plus
  // its move cost.
  int floor(double pvalue) const;
  int best_diagonal(Sequence sequence) const { return kernels_.ungapped(diagonals_, sequence); }
  // At most that, and at least the best within the band.
  int best_in(Sequence sequence, Band band) const;
  bool overflows(int best_diagonal, int move_cost) const;

  struct Score {
    float nats;
    bool exact;  // else the J state may add to it
  };
  Score least_score(int length, int best_diagonal) const;
  // If the best diagonal gains through the J state, so does each one of the best path. Then `rows`
  // need hold only the diagonals that do.
  float full_score(Sequence sequence, Range rows, const StopFlag& stop) const;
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
  // Of the paths that end within the first `rows` residues.
  float score(Sequence sequence, int rows, const StopFlag& stop) const;

 private:
  const Kernels& kernels_;
  ViterbiModel model_;
  Buffer<int16_t> table_;
};

}  // namespace hive
