#include "filters/panel.h"

#include <climits>

namespace hive {
namespace {

constexpr int kPadding = 2;  // cells of -128 that take any diagonal back to the floor

std::vector<int> first_elements(const std::vector<Profile>& profiles, int depth) {
  std::vector<int> first = {0};
  for (const Profile& profile : profiles) {
    const int padding = &profile == &profiles.back() ? 0 : kPadding;
    first.push_back(first.back() + divide_up(profile.nodes() + padding, depth));
  }
  return first;
}

int fastest_depth(const std::vector<Profile>& profiles, int width) {
  int fastest = 1;
  long least = LONG_MAX;
  for (int depth = 1; depth <= kMaxDepth; ++depth) {
    const long tiles = divide_up(first_elements(profiles, depth).back(), width);
    // Operations for a row of a tile; shallow tiles wait for their shifts instead.
    const long cost = tiles * std::max(2 * depth + (tiles > 1 ? 5 : 3), 12 / depth + 4);
    if (cost <= least) least = cost, fastest = depth;
  }
  return fastest;
}

}  // namespace

Panel::Panel(std::vector<Profile> profiles, const Kernels& kernels)
    : kernels_(kernels), profiles_(std::move(profiles)) {
  const int width = kernels.width, depth = fastest_depth(profiles_, width);
  first_element_ = first_elements(profiles_, depth);
  const int count = divide_up(first_element_.back(), width);
  const size_t row_size = size_t(depth) * width, size = size_t(count) * kCodes * row_size;
  std::fill_n(scores_.reserve(size), size, int8_t{-128});
  tiles_ = {scores_.data(), count, depth};

  for (size_t index = 0; index < profiles_.size(); ++index) {
    const Profile& profile = profiles_[index];
    const int bias = profile.header().msv_bias;
    owner_.resize(first_element_[index + 1], int(index));
    for (int node = 0, element = first_element_[index]; node < profile.nodes(); node += depth) {
      int8_t* column = &scores_[element / width * kCodes * row_size + element % width];
      const int filled = std::min(depth, profile.nodes() - node);
      for (int code = 0; code < kCodes; ++code, column += row_size) {
        const uint8_t* costs = profile.msv_costs(code) + node;
        for (int q = 0; q < filled; ++q) column[q * width] = int8_t(std::max(bias - costs[q], -127));
      }
      ++element;
    }
  }
}

Sweep::Sweep(const Panel& panel, const std::vector<int>& floors) : panel_(panel) {
  const size_t elements = size_t(panel.tiles_.count) * panel.kernels_.width;
  std::fill_n(limits_.reserve(elements), elements, int8_t{127});
  for (size_t element = 0; element < panel.owner_.size(); ++element) {
    limits_[element] = int8_t(std::clamp(floors[panel.owner_[element]] - kHalf, -128, 127));
  }
  best_.reserve(elements);
  reached_.reserve(panel.tiles_.count);
}

}  // namespace hive
