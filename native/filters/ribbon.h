// The ungapped filter for a run of profiles and many targets.
//
// Nearly every pair needs only the answer that no diagonal reaches its threshold. So the profiles
// are laid end to end in ribbons, and so are the targets, and the kernel reports where a rounded-up
// score crosses. Only the diagonals through those places are then scored exactly.
#pragma once

#include <vector>

#include "filters/integer.h"

namespace hive {

struct Subject {
  uint32_t id;  // the caller's
  int move_cost;
  Sequence sequence;
};

// A subject whose best diagonal reaches the floor plus its move cost. From where the MSV filter
// overflows, `best` may be too low.
struct Peak {
  const Subject* subject;
  int best;
  Range rows;  // hold every diagonal that reaches so far, from its start to there
};

class Ribbons {
 public:
  struct Member {
    const MsvFilter* filter;  // must outlive this
    int floor;
  };
  Ribbons(std::vector<Member> members, const Kernels& kernels);

  // The peaks of each member. Subjects must ascend by move cost.
  std::vector<std::vector<Peak>> find(const std::vector<Subject>& subjects,
                                      const StopFlag& stop) const;

 private:
  struct Place {
    int member, first_cell;
  };
  struct Piece {
    Buffer<int8_t> scores;
    Buffer<int16_t> floors;
    int depth, first_cell;
  };
  struct Ribbon {
    std::vector<Place> places;
    std::vector<Piece> pieces;
  };
  class Search;

  void add_ribbon(std::vector<Place> places, int cells);

  const std::vector<Member> members_;
  const Kernels& kernels_;
  std::vector<Ribbon> ribbons_;
};

}  // namespace hive
