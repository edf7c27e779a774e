// Profiles packed side by side for the ungapped kernel, so that short ones fill the vectors.
#pragma once

#include <algorithm>
#include <vector>

#include "profile.h"

namespace hive {

// A panel is a list of strips, each a chain of tiles. A profile takes whole elements (columns of
// `depth` nodes) of one strip, so an element has one owner. Elements are numbered across strips.
class Panel {
 public:
  Panel(std::vector<Profile> profiles, const Kernels& kernels);

  const std::vector<Profile>& profiles() const { return profiles_; }

 private:
  friend class Sweep;
  const Kernels& kernels_;
  std::vector<Profile> profiles_;
  std::vector<std::pair<int, int>> elements_;  // of each profile, half-open
  std::vector<int> owner_;                     // of each element, or -1
  Buffer<int8_t> scores_;
  std::vector<Tiles> strips_;
};

// One thread's passes of sequences over a panel.
class Sweep {
 public:
  // A profile is reported when its best diagonal scores at least floors[profile] + the cost of
  // leaving N, which depends on the length.
  Sweep(const Panel& panel, const std::vector<int>& floors);

  // Calls report(profile, best diagonal) once for each profile that reaches its floor.
  template <class Report> void run(Sequence sequence, int move_cost, Report report) {
    const Kernels& kernels = panel_.kernels_;
    void* edges = edges_.reserve(size_t(sequence.length) * kEdgeBytes);
    int first = 0, last_reported = -1;
    for (const Tiles& strip : panel_.strips_) {
      const bool any = kernels.ungapped(strip, sequence, &limits_[first], int8_t(move_cost - kHalf),
                                        &best_[first], reached_.data(), edges);
      for (int tile = 0; any && tile < strip.count; ++tile) {
        for (uint64_t bits = reached_[tile]; bits; bits &= bits - 1) {
          const int profile = panel_.owner_[first + tile * kernels.width + __builtin_ctzll(bits)];
          if (profile == last_reported) continue;
          const auto [begin, end] = panel_.elements_[last_reported = profile];
          report(profile, *std::max_element(&best_[begin], &best_[end]) + 128);
        }
      }
      first += strip.count * kernels.width;
    }
  }

 private:
  static constexpr int kHalf =
      64;  // the kernel's offset of 128 is split, so floors can be negative
  const Panel& panel_;
  Buffer<int8_t> limits_, best_;
  Buffer<uint64_t> reached_;
  Buffer<char> edges_;
};

}  // namespace hive
