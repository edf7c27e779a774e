#include "filters/panel.h"

#include <climits>
#include <numeric>

namespace hive {
namespace {

constexpr int kPadding = 2;  // cells of -128 that take any diagonal back to the floor

struct Strip {
  std::vector<int> members;  // longest first
  int depth = 0, tiles = 0;
  long cost = LONG_MAX;  // of a row, in vector operations
};

class Packer {
 public:
  Packer(const std::vector<Profile>& profiles, int width) : profiles_(profiles), width_(width) {}

  int elements(int member, int depth, bool last) const {
    return divide_up(profiles_[member].nodes() + (last ? 0 : kPadding), depth);
  }

  // Chained tiles cost a sixth more, so short profiles are fitted into single tiles if that pays.
  std::vector<Strip> pack() const {
    std::vector<int> all(profiles_.size());
    std::iota(all.begin(), all.end(), 0);
    std::stable_sort(all.begin(), all.end(),
                     [&](int a, int b) { return profiles_[a].nodes() > profiles_[b].nodes(); });
    std::vector<Strip> best = {cheapest(all)};
    for (int depth = kMaxChainedDepth - 3; depth <= kMaxChainedDepth; ++depth) {
      std::vector<Strip> strips = first_fit(all, depth);
      if (cost(strips) < cost(best)) best = std::move(strips);
    }
    return best;
  }

 private:
  static long cost(const std::vector<Strip>& strips) {
    long sum = 0;
    for (const Strip& strip : strips) sum += strip.cost;
    return sum;
  }

  Strip cheapest(const std::vector<int>& members) const {
    Strip best = {members};
    for (int depth = 1; depth <= kMaxDepth; ++depth) {
      int used = 0;
      for (int member : members) used += elements(member, depth, member == members.back());
      const int tiles = divide_up(used, width_);
      if (tiles > 1 && depth > kMaxChainedDepth) continue;
      const long cost = long{tiles} * (2 * depth + (tiles > 1 ? 7 : 3));
      if (cost <= best.cost) best.depth = depth, best.tiles = tiles, best.cost = cost;
    }
    return best;
  }

  // The first bin takes the profiles that are too long for a tile, and fills its last tile.
  std::vector<Strip> first_fit(const std::vector<int>& longest_first, int depth) const {
    struct Bin {
      std::vector<int> members;
      int room;
    };
    std::vector<Bin> bins(1);
    for (int member : longest_first) {
      const int needed = elements(member, depth, false);
      auto bin = bins.begin();
      if (needed > width_) {
        bin->room += divide_up(needed - bin->room, width_) * width_;
      } else {
        bin = std::find_if(bin, bins.end(), [&](const Bin& b) { return b.room >= needed; });
        if (bin == bins.end()) bin = bins.insert(bin, {{}, width_});
      }
      bin->members.push_back(member);
      bin->room -= needed;
    }
    std::vector<Strip> strips;
    for (const Bin& bin : bins) {
      if (!bin.members.empty()) strips.push_back(cheapest(bin.members));
    }
    return strips;
  }

  const std::vector<Profile>& profiles_;
  const int width_;
};

void write_scores(const Profile& profile, int element, int depth, int width, int8_t* strip) {
  const size_t row_size = size_t(depth) * width;
  const int bias = profile.header().msv_bias;
  for (int node = 0; node < profile.nodes(); node += depth, ++element) {
    int8_t* column = strip + element / width * kCodes * row_size + element % width;
    const int filled = std::min(depth, profile.nodes() - node);
    for (int code = 0; code < kCodes; ++code, column += row_size) {
      const uint8_t* costs = profile.msv_costs(code) + node;
      for (int q = 0; q < filled; ++q) column[q * width] = int8_t(std::max(bias - costs[q], -127));
    }
  }
}

}  // namespace

Panel::Panel(std::vector<Profile> profiles, const Kernels& kernels)
    : kernels_(kernels), profiles_(std::move(profiles)), elements_(profiles_.size()) {
  const int width = kernels.width;
  const Packer packer(profiles_, width);
  const std::vector<Strip> strips = packer.pack();
  const auto size_of = [&](const Strip& s) { return size_t(s.tiles) * kCodes * s.depth * width; };
  size_t size = 0;
  for (const Strip& strip : strips) size += size_of(strip);
  int8_t* scores = scores_.reserve(size);
  std::fill_n(scores, size, int8_t{-128});

  for (const Strip& strip : strips) {
    const int first = int(owner_.size());
    for (int member : strip.members) {
      const int begin = int(owner_.size());
      write_scores(profiles_[member], begin - first, strip.depth, width, scores);
      owner_.resize(begin + packer.elements(member, strip.depth, member == strip.members.back()),
                    member);
      elements_[member] = {begin, int(owner_.size())};
    }
    owner_.resize(first + strip.tiles * width, -1);
    strips_.push_back({scores, strip.tiles, strip.depth, profiles_[strip.members[0]].nodes()});
    scores += size_of(strip);
  }
}

Sweep::Sweep(const Panel& panel, const std::vector<int>& floors)
    : panel_(panel),
      limits_(panel.owner_.size()),
      best_(panel.owner_.size()),
      reached_(panel.owner_.size() / panel.kernels_.width) {
  for (size_t element = 0; element < panel.owner_.size(); ++element) {
    const int owner = panel.owner_[element];
    limits_[element] = int8_t(owner < 0 ? 127 : std::clamp(floors[owner] - kHalf, -128, 127));
  }
}

}  // namespace hive
