#include "filters/integer.h"

#include <cstring>
#include <vector>

#include "filters/striping.h"
#include "statistics.h"

namespace hive {
namespace {

// The most that a deletion at each node can gain over a new begin, wherever it ends. Once a D
// cell plus its slack is no better than B, the run of deletions can be dropped.
std::vector<int16_t> deletion_slack(const Profile& profile) {
  const int16_t *BM = profile.viterbi_transitions(kVBM), *DM = profile.viterbi_transitions(kVDM);
  const int16_t* DD = profile.viterbi_transitions(kVDD);
  std::vector<int16_t> slack(profile.nodes(), -32768);
  for (int node = profile.nodes() - 2; node >= 0; --node) {
    const int gain = std::max(DM[node] - BM[node + 1], DD[node] + slack[node + 1]);
    slack[node] = int16_t(std::clamp(gain, -32768, 32767));
  }
  return slack;
}

float viterbi_nats(int end, int move) {
  if (end >= 32767) return INFINITY;
  if (end + kViterbiExit <= -32768) return -INFINITY;
  return float(end + kViterbiExit + move - kViterbiBase) / kViterbiScale - 3.0f;
}

}  // namespace

int viterbi_move(int length) {
  return int(std::round(kViterbiScale * std::log(move_probability(length, true))));
}

int viterbi_end(float nats, int move) {
  const double end = (nats + 3.0) * kViterbiScale + kViterbiBase - kViterbiExit - move - 1;
  return end > -32768 ? int(std::min(end, 32767.0)) : -32768;
}

int msv_move_cost(int length) {
  const auto exact = [](int n) {
    return int(-std::round(kMsvScale * std::log(3.0f / float(n + 3))));
  };
  static const std::vector<uint8_t> common = [&] {
    std::vector<uint8_t> costs(4096);
    for (size_t n = 0; n < costs.size(); ++n) costs[n] = uint8_t(exact(int(n)));
    return costs;
  }();
  return size_t(length) < common.size() ? common[length] : exact(length);
}

MsvFilter::MsvFilter(const Profile& profile, const Kernels& kernels, uint32_t codes)
    : profile_(profile), kernels_(kernels) {
  const int nodes = profile.nodes(), width = kernels.sliding_width;
  const int vectors = divide_up(nodes + 2, width);
  const int repeated = std::min(vectors, kMostDepth) - 1;
  const size_t period = size_t(vectors) * width, tile_bytes = 2 * kCodes * width;
  int8_t* scores = scores_.reserve((vectors + repeated) * tile_bytes);
  std::vector<int8_t> ring(period + width, int8_t{-128});
  int8_t* row = ring.data();
  for (int code = 0; code < kCodes; ++code) {
    if (!(codes >> code & 1)) continue;
    convert(profile.msv_costs(code), nodes, row, ScoreOfCost(profile, -127));
    const auto fill_tiles = [&](auto window) {  // of a constant size, which needs no call
      std::memcpy(row + period, row, window / 2);
      int8_t* out = scores + code * window;
      for (int count : {vectors, repeated}) {
        for (int tile = 0; tile < count; ++tile, out += tile_bytes)
          std::memcpy(out, row + tile * window / 2, window);
      }
    };
    width == 32 ? fill_tiles(std::integral_constant<int, 64>())
                : fill_tiles(std::integral_constant<int, 32>());
  }
  diagonals_ = {scores, vectors};
}

// A diagonal d scores (d - 2 move - entry - exit) / scale - 3 nats. For any length, the null
// score plus the move cost is over -1 - ln 3 nats, less half a unit of rounding; 0.6 is
// allowed. Diagonals that could use the J state are reported too, as they may score more.
int MsvFilter::floor(double pvalue) const {
  constexpr int kEverything = -1000;
  if (!(pvalue < 0.999)) return kEverything;
  const ProfileHeader& header = profile_.header();
  const double bits = header.msv.location - std::log(-std::log1p(-pvalue)) / header.msv.lambda;
  const double units = kMsvScale * (bits * kLn2 + 2 - std::log(3.0)) - 0.6;
  if (!(header.msv.lambda > 0 && units > kEverything)) return kEverything;
  return header.msv_entry_cost + kMsvExitCost + int(std::ceil(std::min(units, 1.0)));
}

int MsvFilter::best_in(Sequence sequence, Band band) const {
  const int first_row = std::max(-band.highest, 0);
  int cell = band.lowest + first_row;
  while (cell < 0) cell += diagonals_.vectors * kernels_.sliding_width;
  return kernels_.ungapped_near(diagonals_, {sequence.residues + first_row, band.rows - first_row},
                                cell, band.highest - band.lowest + 1);
}

bool MsvFilter::overflows(int best_diagonal, int move_cost) const {
  const ProfileHeader& header = profile_.header();
  return kMsvBase - move_cost - header.msv_entry_cost + best_diagonal >= 255 - header.msv_bias;
}

float MsvFilter::nats(int end, int move_cost) const {
  if (end >= 255 - profile_.header().msv_bias) return INFINITY;
  return float(std::max(end - kMsvExitCost, 0) - move_cost - kMsvBase) / kMsvScale - 3.0f;
}

MsvFilter::Score MsvFilter::least_score(int length, int best_diagonal) const {
  const int move_cost = msv_move_cost(length);
  const int entry_cost = move_cost + profile_.header().msv_entry_cost;
  // HMMER's own shortcut, which needs diagonals to fit a byte, also admits an empty match.
  const bool shortcut = entry_cost + kMsvExitCost + profile_.header().msv_bias < 127;
  if (!shortcut && best_diagonal == 0) return {-INFINITY, false};
  const int end = kMsvBase - entry_cost + best_diagonal;
  return {nats(end, move_cost),
          end - kMsvExitCost <= kMsvBase || overflows(best_diagonal, move_cost)};
}

MsvFilter::Striped::Striped(const Profile& profile, int width)
    : depth(divide_up(profile.nodes(), width)), costs(size_t(kCodes) * depth * width) {
  for (int code = 0; code < kCodes; ++code) {
    stripe(profile.msv_costs(code), profile.nodes(), uint8_t{255}, depth, width, width,
           &costs[size_t(code) * depth * width]);
  }
}

float MsvFilter::full_score(Sequence sequence, Range rows, const StopFlag& stop) const {
  const Striped& table = striped_.get(profile_, kernels_.width);
  const int move_cost = msv_move_cost(sequence.length);
  const MsvModel model = {table.costs.data(), table.depth, profile_.header().msv_bias,
                          move_cost + profile_.header().msv_entry_cost};
  const Sequence part = {sequence.residues + rows.begin, rows.end - rows.begin};
  return nats(kernels_.msv(model, part, working_row(table.depth, kernels_), stop), move_cost);
}

float MsvFilter::score(Sequence sequence, const StopFlag& stop) const {
  const Score least = least_score(sequence.length, best_diagonal(sequence));
  return least.exact ? least.nats : full_score(sequence, {0, sequence.length}, stop);
}

ViterbiFilter::ViterbiFilter(const Profile& profile, const Kernels& kernels) : kernels_(kernels) {
  const int nodes = profile.nodes(), width = kernels.width / 2, depth = divide_up(nodes, width);
  const size_t row_size = size_t(depth) * width;
  constexpr int16_t kImpossible = -32768;
  int16_t* emissions = table_.reserve((kCodes + kViterbiRows) * row_size);
  int16_t* transitions = emissions + kCodes * row_size;
  for (int code = 0; code < kCodes; ++code) {
    stripe(profile.viterbi_emissions(code), nodes, kImpossible, depth, width, width,
           emissions + code * row_size);
  }
  const std::vector<int16_t> slack = deletion_slack(profile);
  for (int row = 0; row < kViterbiRows; ++row) {
    stripe(row == kVSlack ? slack.data() : profile.viterbi_transitions(row), nodes, kImpossible,
           depth, width, kViterbiRows * width, transitions + row * width);
  }
  const int16_t* DD = profile.viterbi_transitions(kVDD);
  if (*std::max_element(DD, DD + nodes) > 0) {  // runs of deletions would never end
    throw std::invalid_argument("a compiled profile is damaged");
  }
  model_ = {emissions, transitions, depth, 0};
}

float ViterbiFilter::score(Sequence sequence, int rows, const StopFlag& stop) const {
  ViterbiModel model = model_;
  model.move = viterbi_move(sequence.length);
  void* row = working_row(2 * model.depth, kernels_);
  return viterbi_nats(kernels_.viterbi(model, {sequence.residues, rows}, row, stop), model.move);
}

}  // namespace hive
