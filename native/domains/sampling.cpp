#include "domains/sampling.h"

#include <cstring>
#include <utility>

#include "alphabet.h"
#include "domains/clusters.h"
#include "domains/passes.h"
#include "statistics.h"

namespace hive {
namespace {

// HMMER's choice: weights normalised as floats, then accumulated as doubles.
template <int N> int choose_exactly(double roll, const float (&weights)[N]) {
  const float total = kahan_sum(weights, N);
  double cumulative[N], sum = 0;
  for (int i = 0; i < N; ++i) cumulative[i] = sum += total != 0 ? weights[i] / total : 1.0f / N;
  int choice = 0;
  while (choice < N - 1 && !(roll < cumulative[choice] / sum)) ++choice;
  return choice;
}

// The same choice without divisions, unless the roll is within rounding of a boundary.
template <int N> inline int choose(double roll, const float (&weights)[N]) {
  float bounds[N], sum = 0;
  for (int i = 0; i < N; ++i) bounds[i] = sum += weights[i];
  const double low = (roll - 1e-6) * sum, high = (roll + 1e-6) * sum;
  for (int i = 0; i < N; ++i) {
    if (high < bounds[i]) return i;
    if (!(bounds[i] < low)) break;
  }
  return choose_exactly(roll, weights);
}

// Draws that surely lead to one outcome, by their top 16 bits. Most steps of a path repeat an
// earlier sample's, and then need only this test.
struct Window {
  uint16_t first = 0, width = 0;

  Window() = default;
  Window(float below, float weight, float total) {
    const float scale = 65536 / total, low = below * scale + 1.5f,
                high = (below + weight) * scale - 0.5f;
    if (low >= 0 && low < high && high < 65536)
      first = uint16_t(low), width = uint16_t(int(high) - first);
  }
  bool contains(uint32_t draw) const { return uint16_t((draw >> 16) - first) < width; }
};

class Sampler {
 public:
  Sampler(const Pass& pass, int lane, const NodeOdds& odds, uint32_t seed)
      : model_(pass.model),
        cells_(pass, pass.matrix, lane),
        lane_(pass.lane[lane]),
        length_(lane_.sequence.length),
        loop_(1.0f - lane_.move),
        odds_(odds),
        random_(seed),
        visits_(size_t(model_.quads) * 4),
        diagonals_(length_ + model_.nodes),
        exits_(length_ + 1) {
    for (int flank : {0, 1}) {
      stays_[flank].resize(length_ + 1);
      for (int i = 1; i <= length_; ++i) {
        const auto [stay, leave] = flank_weights(flank, i);
        stays_[flank][i] = Window(0, stay, stay + leave);
      }
    }
  }

  // Draws one path, last residue first, and adds each residue's null2 odds to `sums`.
  void sample(int number, std::vector<SampledDomain>& domains, float* sums) {
    const Specials* x = lane_.forward;
    const uint8_t* residues = lane_.sequence.residues;
    const size_t first = domains.size();
    int i = length_, summed_from = i;
    for (int flank = 0;; flank = 1) {
      i = walk_flank(flank, i);
      SampledDomain domain = {{0, 0}, {0, 0}, number};
      if (i == 0 || !walk_domain(i, domain)) break;  // only if the matrix underflowed
      domains.push_back(domain);
      float null2[kCodes];
      domain_null2(domain, null2);
      // HMMER gives the domain's first residue odds of 1, like those outside.
      for (int r = domain.residues.to; r < summed_from; ++r) sums[r] += 1;
      summed_from = domain.residues.from;
      for (int r = summed_from; r < domain.residues.to; ++r) sums[r] += null2[residues[r]];
      if (!choose(random_.roll(), {x[i].N * lane_.move, x[i].J * lane_.move})) break;
    }
    for (int r = 0; r < summed_from; ++r) sums[r] += 1;
    std::reverse(domains.begin() + first, domains.end());
  }

 private:
  enum State { kBegin, kMatch, kInsert, kDelete };

  // Flank 0 is C and flank 1 is J.
  std::pair<float, float> flank_weights(int flank, int i) const {
    const Specials* x = lane_.forward;
    return {(flank ? x[i - 1].J : x[i - 1].C) * loop_, x[i].E * 0.5f * x[i].scale};
  }

  // Returns the row of the E state before it.
  int walk_flank(int flank, int i) {
    const Window* stays = stays_[flank].data();
    Random random = random_;
    for (; i > 0; --i) {
      const uint32_t draw = random.next();
      if (stays[i].contains(draw)) continue;
      const auto [stay, leave] = flank_weights(flank, i);
      if (choose(Random::fraction(draw), {stay, leave})) break;
    }
    random_ = random;
    return i;
  }

  // Walks from E at row i back to B, counting the residues that each node emits.
  bool walk_domain(int& i, SampledDomain& domain) {
    int node = 0;
    for (State state = choose_exit(i, node); state != kBegin;) {
      if (i < 1 || node < (state == kDelete) || node >= model_.nodes) return false;
      if (state == kMatch) {
        if (!domain.residues.to) domain.residues.to = i, domain.nodes.to = node + 1;
        state = walk_matches(i, node);
      } else if (state == kInsert) {
        ++visits_[node];  // HMMER counts it with the match state
        const Stripe k = odds_.stripes[node];
        --i;
        const float weights[2] = {cells_.M(i, k) * k.transition(model_, kMI),
                                  cells_.I(i, k) * k.transition(model_, kII)};
        state = choose(random_.roll(), weights) ? kInsert : kMatch;
      } else {
        const Stripe k = odds_.stripes[--node];
        const float weights[2] = {cells_.M(i, k) * k.transition(model_, kMD),
                                  cells_.D(i, k) * k.transition(model_, kDD)};
        state = choose(random_.roll(), weights) ? kDelete : kMatch;
      }
    }
    domain.residues.from = i + 1, domain.nodes.from = node + 2;
    return domain.residues.to != 0;
  }

  // Follows one diagonal from M(row, at), and returns the state before the last match. The first
  // cell of a diagonal cannot come from M, so its window stays empty.
  State walk_matches(int& row, int& at) {
    const int shift = row - 1 - at, first_node = std::max(0, -shift);
    std::unique_ptr<Window[]>& diagonal = diagonals_[shift + model_.nodes - 1];
    if (!diagonal)
      diagonal = std::make_unique<Window[]>(std::min(model_.nodes, length_ - shift) - first_node);
    Window* window = &diagonal[at - first_node];
    int* visit = &visits_[at];
    Random random = random_;
    for (State state;; --window, --visit) {
      const uint32_t draw = random.next();
      ++*visit;
      if (window->contains(draw)) continue;
      const int node = int(visit - visits_.data()), i = node + shift;
      const Stripe here = odds_.stripes[node];
      float weights[4] = {lane_.forward[i].B * here.transition(model_, kBM), 0, 0, 0};
      if (node > first_node) {
        const Stripe k = odds_.stripes[node - 1];
        weights[kMatch] = cells_.M(i, k) * here.transition(model_, kMM);
        weights[kInsert] = cells_.I(i, k) * here.transition(model_, kIM);
        weights[kDelete] = cells_.D(i, k) * here.transition(model_, kDM);
        *window = Window(weights[kBegin], weights[kMatch],
                         weights[0] + weights[1] + weights[2] + weights[3]);
      }
      state = State(choose(Random::fraction(draw), weights));
      if (state == kMatch && node > first_node) continue;
      random_ = random, row = i, at = node - 1;
      return state;
    }
  }

  // HMMER accumulates the row in its stored order (a quad of M, then of D), going round again if
  // rounding leaves it short. Samples share few end rows, so the sum after each quad is kept.
  State choose_exit(int i, int& node) {
    std::vector<double>& sums = exits_[i];
    const double roll = random_.roll();
    const float norm = 1.0f / lane_.forward[i].E;
    const int Q = model_.quads;
    Stripe k(model_, 0);
    double sum = sums.empty() ? 0 : sums.back();
    sums.reserve(Q);
    for (k.q = int(sums.size() % Q); !(roll < sum); k.q = k.q + 1 < Q ? k.q + 1 : 0) {
      if (int(sums.size()) == 2 * Q) return kBegin;  // the row is empty
      for (k.r = 0; k.r < 4; ++k.r) sum += cells_.M(i, k) * norm;
      for (k.r = 0; k.r < 4; ++k.r) sum += cells_.D(i, k) * norm;
      sums.push_back(sum);
    }
    int passed = 0;
    for (double bound : sums) passed += bound <= roll;
    sum = passed ? sums[passed - 1] : 0;
    k.q = passed % Q;
    int cell = 0;
    for (k.r = 0; k.r < 4; ++k.r) cell += (sum += cells_.M(i, k) * norm) <= roll;
    for (k.r = 0; k.r < 3; ++k.r) cell += (sum += cells_.D(i, k) * norm) <= roll;
    node = cell % 4 * Q + k.q;
    return cell < 4 ? kMatch : kDelete;
  }

  // HMMER sums over every node, in four stripes. Nodes without visits add exact zeros.
  void domain_null2(const SampledDomain& domain, float (&null2)[kCodes]) {
    using Floats = float __attribute__((vector_size(16), aligned(4)));
    constexpr int kVectors = kAminoAcids / 4;
    const float share = 1.0f / float(domain.residues.length());
    Floats stripes[4][kVectors];
    for (int r = 0, node = domain.nodes.from - 1; r < 4; ++r) {
      Floats sums[kVectors] = {};
      for (const int end = std::min(domain.nodes.to, (r + 1) * model_.quads); node < end; ++node) {
        const float usage = float(std::exchange(visits_[node], 0)) * share;
        const auto* odds = reinterpret_cast<const Floats*>(&odds_.values[node * kAminoAcids]);
#pragma GCC unroll 5
        for (int v = 0; v < kVectors; ++v) sums[v] += odds[v] * usage;
      }
      std::memcpy(stripes[r], sums, sizeof sums);
    }
    for (int v = 0; v < kVectors; ++v) {
      const Floats sum = (stripes[0][v] + stripes[1][v]) + (stripes[2][v] + stripes[3][v]);
      std::memcpy(null2 + 4 * v, &sum, sizeof sum);
    }
    complete_odds(null2);
  }

  const FloatModel model_;
  const LaneMatrix cells_;
  const Lane& lane_;
  const int length_;
  const float loop_;
  const NodeOdds& odds_;
  Random random_;
  std::vector<int> visits_;
  std::vector<Window> stays_[2];
  std::vector<std::unique_ptr<Window[]>> diagonals_;
  std::vector<std::vector<double>> exits_;
};

}  // namespace

NodeOdds::NodeOdds(const FloatModel& model) {
  values.reserve(size_t(model.nodes) * kAminoAcids);
  for (int node = 0; node < model.nodes; ++node) {
    const Stripe k = stripes.emplace_back(model, node);
    for (int code = 0; code < kAminoAcids; ++code) values.push_back(k.odds(model, code));
  }
}

std::vector<Span> sample_envelopes(const Pass& pass, int lane, const NodeOdds& odds, uint32_t seed,
                                   float* null2_nats) {
  const int length = pass.lane[lane].sequence.length;
  std::fill_n(null2_nats, length, 0.0f);
  std::vector<SampledDomain> domains;
  Sampler sampler(pass, lane, odds, seed);
  for (int number = 0; number < kSamples; ++number) {
    if (*pass.stop) return {};
    sampler.sample(number, domains, null2_nats);
  }
  for (int r = 0; r < length; ++r) null2_nats[r] = std::log(null2_nats[r] / kSamples);
  return cluster_envelopes(domains);
}

}  // namespace hive
