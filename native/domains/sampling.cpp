#include "domains/sampling.h"

#include <cstring>
#include <unordered_map>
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
  if (N == 4 && bounds[0] < low && high < bounds[1]) return 1;  // M to M
  for (int i = 0; i < N; ++i) {
    if (high < bounds[i]) return i;
    if (!(bounds[i] < low)) break;
  }
  return choose_exactly(roll, weights);
}

class Sampler {
 public:
  Sampler(const Pass& pass, int lane, const NodeOdds& odds, uint32_t seed)
      : model_(pass.model), cells_(pass, pass.matrix, lane), lane_(pass.lane[lane]), odds_(odds),
        random_(seed), visits_(size_t(model_.quads) * 4) {}

  // Draws one path, last residue first, and adds each residue's null2 odds to `sums`.
  void sample(int number, std::vector<SampledDomain>& domains, float* sums) {
    const Specials* x = lane_.forward;
    const float move = lane_.move, loop = 1.0f - move;
    const size_t first = domains.size();
    int i = lane_.sequence.length, summed_from = i;
    for (float Specials::* flank = &Specials::C;; flank = &Specials::J) {
      while (i > 0 && !choose(random_.roll(), {x[i - 1].*flank * loop, x[i].E * 0.5f * x[i].scale})) {
        --i;
      }
      SampledDomain domain = {{0, 0}, {0, 0}, number};
      if (i == 0 || !walk_domain(i, domain)) break;  // only if the matrix underflowed
      domains.push_back(domain);
      float null2[kCodes];
      domain_null2(domain, null2);
      // HMMER gives the domain's first residue odds of 1, like those outside.
      for (int r = domain.residues.to; r < summed_from; ++r) sums[r] += 1;
      summed_from = domain.residues.from;
      for (int r = summed_from; r < domain.residues.to; ++r) {
        sums[r] += null2[lane_.sequence.residues[r]];
      }
      if (!choose(random_.roll(), {x[i].N * move, x[i].J * move})) break;
    }
    for (int r = 0; r < summed_from; ++r) sums[r] += 1;
    std::reverse(domains.begin() + first, domains.end());
  }

 private:
  enum State { kBegin, kMatch, kInsert, kDelete };

  // Walks from E at row i back to B, counting the residues that each node emits.
  bool walk_domain(int& row, SampledDomain& domain) {
    const FloatModel model = model_;
    const LaneMatrix cells = cells_;
    const Specials* x = lane_.forward;
    Stripe k(model, 0);
    int i = row, state = choose_exit(i, k);
    Random random = random_;
    while (state != kBegin) {
      if (i < 1 || k.r < 0 || k.node(model) >= model.nodes) return false;
      if (state == kMatch && !domain.residues.to) {
        domain.residues.to = i, domain.nodes.to = k.node(model) + 1;
      }
      while (state == kMatch && i > 0 && k.r >= 0) {
        const Stripe here = k;
        ++visits_[k.node(model)];
        --i, k.step_back(model);
        float weights[4] = {x[i].B * here.transition(model, kBM), 0, 0, 0};
        if (k.r >= 0) {
          weights[kMatch] = cells.M(i, k) * here.transition(model, kMM);
          weights[kInsert] = cells.I(i, k) * here.transition(model, kIM);
          weights[kDelete] = cells.D(i, k) * here.transition(model, kDM);
        }
        state = choose(random.roll(), weights);
      }
      if (state == kInsert && i > 0 && k.r >= 0) {
        ++visits_[k.node(model)];  // HMMER counts it with the match state
        --i;
        const float weights[2] = {cells.M(i, k) * k.transition(model, kMI),
                                  cells.I(i, k) * k.transition(model, kII)};
        state = choose(random.roll(), weights) ? kInsert : kMatch;
      } else if (state == kDelete && k.node(model) > 0) {
        k.step_back(model);
        const float weights[2] = {cells.M(i, k) * k.transition(model, kMD),
                                  cells.D(i, k) * k.transition(model, kDD)};
        state = choose(random.roll(), weights) ? kDelete : kMatch;
      } else if (state == kDelete) {
        return false;
      }
    }
    random_ = random, row = i;
    domain.residues.from = i + 1, domain.nodes.from = k.node(model) + 2;
    return domain.residues.to != 0;
  }

  // HMMER accumulates the row in its stored order (a quad of M, then of D), going round again if
  // rounding leaves it short. Samples share few end rows, so the running sums are kept.
  State choose_exit(int i, Stripe& k) {
    constexpr size_t kMostKept = 1 << 20;
    if (kept_ > kMostKept) exit_sums_.clear(), kept_ = 0;
    std::vector<double>& sums = exit_sums_[i];
    const double roll = random_.roll();
    const float norm = 1.0f / lane_.forward[i].E;
    const size_t row_size = size_t(model_.quads) * 8;
    for (double sum = sums.empty() ? 0 : sums.back(); !(roll < sum);) {
      const size_t done = sums.size();
      if (done >= 2 * row_size) return kBegin;  // the row is empty
      sums.resize(done + row_size), kept_ += row_size;
      double* next = &sums[done];
      for (k.q = 0; k.q < model_.quads; ++k.q) {
        for (k.r = 0; k.r < 4; ++k.r) *next++ = sum += cells_.M(i, k) * norm;
        for (k.r = 0; k.r < 4; ++k.r) *next++ = sum += cells_.D(i, k) * norm;
      }
    }
    const size_t index = (std::upper_bound(sums.begin(), sums.end(), roll) - sums.begin()) % row_size;
    k.q = int(index / 8), k.r = int(index % 4);
    return index % 8 < 4 ? kMatch : kDelete;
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
  const NodeOdds& odds_;
  Random random_;
  std::vector<int> visits_;
  std::unordered_map<int, std::vector<double>> exit_sums_;
  size_t kept_ = 0;
};

}  // namespace

NodeOdds::NodeOdds(const FloatModel& model) {
  values.reserve(size_t(model.nodes) * kAminoAcids);
  for (int node = 0; node < model.nodes; ++node) {
    const Stripe k(model, node);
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
