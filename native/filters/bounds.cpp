#include "filters/bounds.h"

#include "alphabet.h"
#include "filters/integer.h"
#include "filters/striping.h"
#include "statistics.h"

namespace hive {

ViterbiBound::ViterbiBound(const Profile& profile, const Kernels& kernels, double pvalue)
    : kernels_(kernels) {
  constexpr int kBit = 500, kTypicalLength = 1000;
  const int nodes = profile.nodes(), width = 16, depth = divide_up(nodes, width);
  const auto row = [&](ViterbiRow t) { return profile.viterbi_transitions(t); };
  const int16_t* all_emissions = profile.viterbi_emissions(0);
  entry_ = *std::max_element(row(kVBM), row(kVBM) + nodes);
  // A height of restart + 1.3 bits scores 0 bits, whatever the length. One more is spare.
  const double bits = profile.header().viterbi.location - std::log2(pvalue) + 2.3;
  const int range = -entry_ - kViterbiExit - viterbi_move(kTypicalLength) +
                    int(kBit * (bits > 0 ? std::min(bits, 30.0) : 0));
  int16_t top_emission = 0;
  for (int i = 0; i < kCodes * nodes; ++i) top_emission = std::max(top_emission, all_emissions[i]);
  unit_ = std::max({range / 255, top_emission / 126, 2 * kBit / 126}) + 1;
  const auto round_up = [unit = unit_, inverse = 1.0f / float(unit_)](int score) {
    const int raised = std::max(score, -128 * unit) + 129 * unit - 1;
    return int8_t(int((float(raised) + 0.5f) * inverse) - 128);
  };

  // What each state pays in advance: for M, its MM up to two bits; for D, its cheapest way out.
  std::vector<int> paid(nodes), way_out(nodes + 1, -32768);
  for (int node = nodes - 1; node >= 0; --node) {
    paid[node] = node + 1 < nodes ? std::clamp<int>(row(kVMM)[node], -2 * kBit, 0) : 0;
    way_out[node] = std::max<int>(row(kVDM)[node], row(kVDD)[node] + way_out[node + 1]);
  }
  // A node's cells are held lower by less than a unit, chosen so that its likeliest residue needs
  // no rounding. The next node gives that back, as do a deletion and the exit.
  std::vector<int> lowered(nodes), added(nodes);
  for (int node = 0, before = 0; node < nodes; before = lowered[node++]) {
    const size_t code =
        std::min(kLetters.find(char(profile.consensus()[node] & ~32)), size_t{kGapCode});
    const int rest = (profile.viterbi_emissions(int(code))[node] + paid[node] + before) % unit_;
    lowered[node] = rest < 0 ? rest + unit_ : rest;
    added[node] = paid[node] + before - lowered[node];
  }
  const size_t row_size = size_t(depth) * width;
  int8_t* emissions = table_.reserve((kCodes + kBoundRows) * row_size + width);
  int8_t *transitions = emissions + kCodes * row_size, *bonus = transitions + kBoundRows * row_size;
  std::vector<int8_t> values(nodes);
  const auto fill = [&](int8_t* out, int stride, auto score_of) {
    int8_t* value = values.data();
    for (int node = 0, count = nodes; node < count; ++node) value[node] = round_up(score_of(node));
    stripe(value, nodes, int8_t{-128}, depth, width, stride, out);
  };
  for (int code = 0; code < kCodes; ++code) {
    fill(emissions + code * row_size, width,
         [e = profile.viterbi_emissions(code), a = added.data()](int k) { return e[k] + a[k]; });
  }
  const auto fill_row = [&](BoundRow t, auto score_of) {
    fill(transitions + t * width, kBoundRows * width,
         [&](int k) { return std::min(score_of(k), 2 * kBit + unit_); });
  };
  fill_row(kOpenI, [&](int k) { return row(kVMI)[k] + row(kVIM)[k] - paid[k]; });
  fill_row(kExtendI, [&](int k) { return int{row(kVII)[k]}; });
  fill_row(kOpenD, [&](int k) { return row(kVMD)[k] + way_out[k + 1] - paid[k] + lowered[k]; });
  fill_row(kExtendD, [&](int k) { return row(kVDD)[k] + way_out[k + 1] - way_out[k]; });
  std::fill_n(bonus, width, int8_t{0});
  for (int k = 0; k < nodes; ++k)
    bonus[k / depth] = std::max(bonus[k / depth], round_up(lowered[k] - paid[k]));
  model_ = {emissions, transitions, bonus, depth};
}

// The recurrence bounds each cell, and so each row's best end, not only the best of all.
std::vector<int> ViterbiBound::rows(const std::vector<Sequence>& sequences,
                                    const std::vector<float>& enough, const StopFlag& stop) const {
  const size_t count = sequences.size();
  std::vector<BoundLane> lanes(count);
  for (size_t s = 0; s < count; ++s) {
    const int move = viterbi_move(sequences[s].length), begin = kViterbiBase + move + entry_;
    lanes[count - 1 - s] = {sequences[s], std::max(-entry_ - kViterbiExit - move, 0) / unit_,
                            divide_up(std::max(viterbi_end(enough[s], move) - begin, 0), unit_), 0};
  }
  kernels_.viterbi_bound(model_, lanes.data(), count,
                         working_row(kBoundVectors * model_.depth, kernels_), stop);
  std::vector<int> rows(count);
  for (size_t s = 0; s < count; ++s) rows[s] = lanes[count - 1 - s].rows;
  return rows;
}

// Cells are scaled so that most transitions become 1. With k' the next node,
//   M holds M(k) MM(k') / BM(k'), so that B enters every node alike and M goes onward as it is;
//   I holds what the M cells above it sum to, decayed by II; D likewise those before it, by DD.
// To keep the scales finite, the least probabilities are raised, which can only raise the sum.
// So can the exits: each element takes the greatest weight among its nodes.
ForwardBound::ForwardBound(const Profile& profile, const Kernels& kernels)
    : kernels_(kernels), nodes_(profile.nodes()) {
  const FloatModel model = profile.floats();
  const int nodes = nodes_, width = kernels.width / 4, depth = divide_up(nodes, width);
  const size_t row_size = size_t(depth) * width;
  struct Node {
    float t[kTransitions];
    int stored, striped;  // its place in a row of HMMER's, and of ours
  };
  std::vector<Node> all(nodes + 1);
  float top_entry = 1e-20f;
  for (int k = 0; k < nodes; ++k) {
    const Stripe at(model, k);
    for (int t = 0; t < kTransitions; ++t) all[k].t[t] = at.transition(model, Transition(t));
    all[k].stored = at.q * 4 + at.r, all[k].striped = k % depth * width + k / depth;
    top_entry = std::max(top_entry, all[k].t[kBM]);
  }
  all[nodes].t[kMM] = 1, all[nodes].t[kBM] = top_entry;
  for (Node& node : all) {
    node.t[kBM] = std::max(node.t[kBM], top_entry / 16);
    node.t[kMM] = std::max(node.t[kMM], 1.0f / 16), node.t[kMD] = std::max(node.t[kMD], 1e-4f);
  }

  const size_t size = (kCodes + kSumRows) * row_size + (kSumExit + 1) * width;
  float* odds = table_.reserve(size);
  std::fill_n(odds, size, 0.0f);
  float *transitions = odds + kCodes * row_size, *crossing = transitions + kSumRows * row_size;
  std::vector<float> gains(nodes), across(width, 0.0f);
  float D_scale = 0, through = 1;
  for (int k = 0, q = 0, e = 0; k < nodes; ++k) {
    const float *here = all[k].t, *next = all[k + 1].t;
    const float M_scale = next[kMM] / next[kBM], next_D_scale = here[kMD] / M_scale;
    gains[k] = here[kBM] * M_scale;
    float* t = transitions + size_t(q) * kSumRows * width + e;
    t[kSumFromI * width] = here[kMI] * next[kIM] / next[kMM];
    t[kSumII * width] = here[kII];
    t[kSumFromD * width] = D_scale * next[kDM] / next[kBM];
    t[kSumDD * width] = here[kDD] * D_scale / next_D_scale;
    t[kSumCarry * width] = t[kSumFromD * width] * through;
    through *= t[kSumDD * width], D_scale = next_D_scale;
    if (++q == depth) across[e++] = through, through = 1, q = 0;
  }
  float deleted = 0;  // the sum over a run of deletions from the next node on
  for (int k = nodes - 1; k >= 0; --k) {
    const float *here = all[k].t, *next = all[k + 1].t;
    float& exit = crossing[kSumExit * width + k / depth];
    exit = std::max(exit, 0.5f * (1 + here[kMD] * deleted) * next[kBM] / next[kMM]);
    deleted = 1 + here[kDD] * deleted;
  }
  for (int step = 0; step < kSumExit; ++step) {
    std::copy(across.begin(), across.end(), crossing + step * width);
    for (int e = width - 1; e >= 0; --e) across[e] *= e >> step ? across[e - (1 << step)] : 0;
  }
  for (int code = 0; code < kCodes; ++code) {
    const float* from = model.odds + size_t(code) * model.quads * 4;
    float* to = odds + code * row_size;
    for (int k = 0; k < nodes; ++k) to[all[k].striped] = from[all[k].stored] * gains[k];
  }
  model_ = {odds, transitions, depth};
}

// Both sums round a few times for each residue and node on a path. What is flushed to zero here
// is below 2^-60 of what begins anew in every row.
std::vector<float> ForwardBound::scores(const std::vector<Sequence>& sequences,
                                        const std::vector<float>& enough,
                                        const StopFlag& stop) const {
  constexpr float kMostNats = 30, kLoopsOverAll = 20.1f;  // e^3
  std::vector<ForwardLane> lanes(sequences.size());
  for (size_t s = 0; s < sequences.size(); ++s) {
    const float move = move_probability(sequences[s].length, true);
    const float limit = std::exp(std::min(enough[s], kMostNats)) / move * kLoopsOverAll;
    lanes[sequences.size() - 1 - s] = {sequences[s], move, limit, INFINITY};
  }
  kernels_.forward_bound(model_, lanes.data(), lanes.size(),
                         working_row(4 * model_.depth, kernels_), stop);
  std::vector<float> bounds;
  for (auto lane = lanes.rbegin(); lane != lanes.rend(); ++lane) {
    const float rounding = 0.01f + 2e-6f * float(lane->sequence.length + nodes_);
    bounds.push_back(std::isnan(lane->C) ? INFINITY : std::log(lane->C * lane->move) + rounding);
  }
  return bounds;
}

}  // namespace hive
