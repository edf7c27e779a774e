// Profiles packed side by side for the ungapped kernel, so that short ones fill the vectors.
#pragma once

#include <algorithm>
#include <vector>

#include "profile.h"

namespace hive {

// Each profile takes whole elements (columns of `depth` nodes), so an element has one owner.
class Panel {
 public:
  Panel(std::vector<Profile> profiles, const Kernels& kernels);

  const std::vector<Profile>& profiles() const { return profiles_; }

 private:
  friend class Sweep;
  const Kernels& kernels_;
  std::vector<Profile> profiles_;
  std::vector<int> first_element_;  // of each profile, and the end
  std::vector<int> owner_;          // of each element
  Buffer<int8_t> scores_;
  Tiles tiles_;
};

// One thread's passes of sequences over a panel.
class Sweep {
 public:
  // A profile is reported when its best diagonal scores at least floors[profile] + the cost of
  // leaving N, which depends on the length.
  Sweep(const Panel& panel, const std::vector<int>& floors);

  // Calls report(profile, best diagonal) in the order of the profiles.
  template <class Report> void run(Sequence sequence, int move_cost, Report report) {
    const Kernels& kernels = panel_.kernels_;
    void* edges = edges_.reserve(panel_.tiles_.count > 1 ? size_t(sequence.length) * kEdgeBytes : 0);
    if (!kernels.ungapped(panel_.tiles_, sequence, limits_.data(), int8_t(move_cost - kHalf),
                          best_.data(), reached_.data(), edges)) {
      return;
    }
    int last = -1;
    for (int tile = 0; tile < panel_.tiles_.count; ++tile) {
      for (uint64_t bits = reached_[tile]; bits; bits &= bits - 1) {
        const int profile = panel_.owner_[tile * kernels.width + __builtin_ctzll(bits)];
        if (profile == last) continue;
        const int* range = &panel_.first_element_[last = profile];
        report(profile, *std::max_element(&best_[range[0]], &best_[range[1]]) + 128);
      }
    }
  }

 private:
  static constexpr int kHalf = 64;  // the kernel's offset of 128 is split, so floors can be negative
  const Panel& panel_;
  Buffer<int8_t> limits_, best_;
  Buffer<uint64_t> reached_;
  Buffer<char> edges_;
};

}  // namespace hive
