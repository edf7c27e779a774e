#include "domains/sampling.h"

#include <cstring>
#include <memory_resource>

#include "alphabet.h"
#include "domains/choices.h"
#include "domains/passes.h"

namespace hive {
namespace {

using Quad = float __attribute__((vector_size(16), aligned(4), may_alias));

// Most steps of a path stay on a diagonal or in a flank, and repeat an earlier sample's. So each
// such run keeps the boundaries between its outcomes, in the order in which it is walked.
class Sampler {
 public:
  Sampler(const Pass& pass, int lane, const NodeTables& tables, uint32_t seed,
          const Kernels& kernels)
      : model_(pass.model),
        cells_(pass, pass.matrix, lane),
        lane_(pass.lane[lane]),
        length_(lane_.sequence.length),
        loop_(1.0f - lane_.move),
        nodes_(tables.nodes.data()),
        draws_(seed, kernels),
        diagonals_(length_ + model_.nodes),
        exits_(length_ + 1),
        lowest_(length_ + Draws::kOverread, -1) {
    for (int flank : {0, 1}) {
      stays_[flank].resize(length_ + Draws::kOverread);
      for (int i = 1; i <= length_; ++i) {
        const auto [stay, leave] = flank_weights(flank, i);
        if (is_scalable(stay + leave))
          stays_[flank][length_ - i] = int16_t(int(stay / (stay + leave) * kCoarseRange) - kUnsure);
      }
    }
  }

  // Draws one path, last residue first.
  void sample(int number, Samples& out) {
    const Specials* x = lane_.forward;
    const size_t first = out.domains.size();
    for (int i = length_, flank = 0;; flank = 1) {
      i = walk_flank(flank, i);
      SampledDomain domain = {{0, 0}, {0, 0}, number};
      const auto first_gap = int32_t(out.gaps.size());
      if (i == 0 || !walk_domain(i, domain, out.gaps)) break;  // only if the matrix underflowed
      out.domains.push_back(domain);
      out.gaps_of.push_back({first_gap, int32_t(out.gaps.size())});
      if (!chooses_second(draws_.roll(), x[i].N * lane_.move, x[i].J * lane_.move)) break;
    }
    std::reverse(out.domains.begin() + first, out.domains.end());
    std::reverse(out.gaps_of.begin() + first, out.gaps_of.end());
  }

 private:
  enum State { kBegin, kMatch, kInsert, kDelete };
  static constexpr int kCellsAtOnce = 8;

  template <class T> T* allocate(size_t count) {
    return static_cast<T*>(arena_.allocate(count * sizeof(T), alignof(T)));
  }

  // Flank 0 is C and flank 1 is J.
  std::pair<float, float> flank_weights(int flank, int i) const {
    const Specials* x = lane_.forward;
    return {(flank ? x[i - 1].J : x[i - 1].C) * loop_, x[i].E * 0.5f * x[i].scale};
  }

  // Returns the row of the E state before it.
  int walk_flank(int flank, int i) {
    for (;; --i) {
      i -= draws_.skip_inside(lowest_.data(), &stays_[flank][length_ - i]);
      if (i == 0) return 0;
      const auto [stay, leave] = flank_weights(flank, i);
      if (chooses_second(draws_.roll(), stay, leave)) return i;
    }
  }

  // Walks from E at row i back to B.
  bool walk_domain(int& i, SampledDomain& domain, std::vector<Samples::Gap>& gaps) {
    int node = 0;
    for (State state = choose_exit(i, node); state != kBegin;) {
      if (i < 1 || node < 0 || node >= model_.nodes) return false;
      if (state == kMatch) {
        if (!domain.residues.to) domain.residues.to = i, domain.nodes.to = node + 1;
        state = walk_matches(i, node);
        continue;
      }
      if (state == kInsert) {
        const auto& [t, k] = nodes_[node];
        const int last = i;
        for (bool goes_on = true; goes_on;) {
          --i;
          goes_on = chooses_second(draws_.roll(), cells_.M(i, k) * t[kMI], cells_.I(i, k) * t[kII]);
          if (goes_on && i == 0) return false;
        }
        gaps.push_back({node, 1, last - i});  // HMMER counts them with the match state
      } else {
        const int last = node;
        for (bool goes_on = true; goes_on;) {
          if (--node < 0) return false;
          const auto& [t, k] = nodes_[node];
          goes_on = chooses_second(draws_.roll(), cells_.M(i, k) * t[kMD], cells_.D(i, k) * t[kDD]);
        }
        gaps.push_back({node + 1, last - node, -1});
      }
      state = kMatch;
    }
    domain.residues.from = i + 1, domain.nodes.from = node + 2;
    return domain.residues.to != 0;
  }

  // Of the ways into M(i + 1, node), in the order of State.
  Quad match_weights(int i, int node) const {
    Quad from = {lane_.forward[i].B, 0, 0, 0};
    if (i > 0 && node > 0) {
      const Stripe k = nodes_[node - 1].stripe;
      from = Quad{from[0], cells_.M(i, k), cells_.I(i, k), cells_.D(i, k)};
    }
    return from * *reinterpret_cast<const Quad*>(nodes_[node].transitions);
  }

  // Follows one diagonal from M(row, at), and returns the state before the last match.
  State walk_matches(int& row, int& at) {
    const int shift = row - 1 - at, first_node = std::max(0, -shift);
    const int last_node = std::min(model_.nodes, length_ - shift) - 1;
    const int size = last_node - first_node + 1;
    int16_t*& lows = diagonals_[shift + model_.nodes - 1];
    if (!lows) {
      lows = allocate<int16_t>(3 * size + Draws::kOverread);
      std::fill_n(lows, 3 * size + Draws::kOverread, int16_t{0});
    }
    // Below a low is B, and up to a high is M. Then come I and, past a split, D. A split of 0 is
    // not known, as that of the diagonal's first cell never is.
    int16_t *highs = lows + size, *splits = highs + size;
    for (int step = last_node - at;; ++step) {
      step += draws_.skip_inside(lows + step, highs + step);
      const int node = last_node - step;
      if (!splits[step] && node > first_node) {
        for (int s = step, end = std::min(step + kCellsAtOnce, size - 1); s < end; ++s) {
          const Quad w = match_weights(last_node - s + shift, last_node - s);
          const float matched = w[0] + w[1], inserted = matched + w[2], total = inserted + w[3];
          if (!is_scalable(total)) continue;
          const float scale = kCoarseRange / total;
          lows[s] = int16_t(int(w[0] * scale) + kUnsure);
          highs[s] = int16_t(int(matched * scale) - kUnsure);
          splits[s] = int16_t(int(inserted * scale) + kUnsure);
        }
      }
      const uint32_t draw = draws_.next();
      const int coarse = int(draw >> kCoarseShift), split = splits[step];
      const int low = lows[step], high = highs[step];
      const auto near = [&](int boundary) { return std::abs(coarse - boundary) <= kUnsure; };
      auto state = State((coarse > low) + (coarse > high + kUnsure) + (coarse > split));
      if (!split | near(low - kUnsure) | near(high + kUnsure) | near(split - kUnsure)) {
        const Quad w = match_weights(node + shift, node);
        state = State(choose_exactly(Random::fraction(draw), {w[0], w[1], w[2], w[3]}));
      }
      if (state == kMatch && node > first_node) continue;
      row = node + shift, at = node - 1;
      return state;
    }
  }

  // HMMER accumulates the row in its stored order (a quad of M, then of D), going round again if
  // rounding leaves it short.
  State choose_exit_exactly(int i, double roll, int& node) const {
    const float norm = 1.0f / lane_.forward[i].E;
    Stripe k(model_, 0);
    double sum = 0;
    for (int round = 0; round < 2; ++round) {
      for (k.q = 0; k.q < model_.quads; ++k.q) {
        for (int cell = 0; cell < 8; ++cell) {
          k.r = cell % 4;
          sum += (cell < 4 ? cells_.M(i, k) : cells_.D(i, k)) * norm;
          if (roll < sum) return node = k.node(model_), cell < 4 ? kMatch : kDelete;
        }
      }
    }
    return kBegin;  // the row is empty
  }

  // Samples share few end rows, so the sum before each quad is kept, to within kClose.
  State choose_exit(int i, int& node) {
    constexpr float kClose = 1e-6f;
    const double roll = draws_.roll();
    const float norm = 1.0f / lane_.forward[i].E, target = float(roll);
    const int Q = model_.quads;
    const auto quad = [&](const float* cells) {
      return *reinterpret_cast<const Quad*>(cells) * norm;
    };
    float*& sums = exits_[i];
    if (!sums) {
      sums = allocate<float>(Q);
      double sum = 0;
      for (int q = 0; q < Q; ++q) {
        const Quad both = quad(cells_.M_quad(i, q)) + quad(cells_.D_quad(i, q));
        sums[q] = float(sum);
        sum += (both[0] + both[1]) + (both[2] + both[3]);
      }
    }
    int q = 0;
    for (int size = Q; size > 1; size -= size / 2) q += sums[q + size / 2] <= target ? size / 2 : 0;
    const Quad M = quad(cells_.M_quad(i, q)), D = quad(cells_.D_quad(i, q));
    double sum = sums[q];
    int surely = sum < roll - kClose, perhaps = 1;
    for (float weight : {M[0], M[1], M[2], M[3], D[0], D[1], D[2], D[3]}) {
      sum += weight;
      surely += sum < roll - kClose, perhaps += !(sum > roll + kClose);
    }
    if (surely != perhaps || surely > 8) return choose_exit_exactly(i, roll, node);
    node = (surely - 1) % 4 * Q + q;
    return surely <= 4 ? kMatch : kDelete;
  }

  const FloatModel model_;
  const LaneMatrix cells_;
  const Lane& lane_;
  const int length_;
  const float loop_;
  const NodeTables::Node* nodes_;
  Draws draws_;
  std::pmr::monotonic_buffer_resource arena_{1 << 16};
  std::vector<int16_t*> diagonals_;
  std::vector<float*> exits_;
  std::vector<int16_t> lowest_, stays_[2];
};

}  // namespace

NodeTables::NodeTables(const FloatModel& model)
    : model(model), odds(size_t(model.nodes) * kNodeOdds) {
  nodes.reserve(model.nodes);
  for (int node = 0; node < model.nodes; ++node) {
    auto& [transitions, k] = nodes.emplace_back(Node{{}, Stripe(model, node)});
    for (int t = 0; t < kTransitions; ++t) transitions[t] = k.transition(model, Transition(t));
    for (int code = 0; code < kAminoAcids; ++code)
      odds[node * kNodeOdds + code] = k.odds(model, code);
  }
}

Samples sample_alignments(const Pass& pass, int lane, const NodeTables& tables, uint32_t seed,
                          const Kernels& kernels) {
  Samples samples;
  Sampler sampler(pass, lane, tables, seed, kernels);
  for (int number = 0; number < kSamples; ++number) {
    if (*pass.stop) return {};
    sampler.sample(number, samples);
  }
  return samples;
}

void sampled_null2(const Samples& samples, Sequence region, const NodeTables& tables,
                   const Kernels& kernels, float* nats) {
  const FloatModel& model = tables.model;
  const bool degenerate =
      *std::max_element(region.residues, region.residues + region.length) >= kAminoAcids;
  std::vector<float> visits(model.nodes, 1.0f);
  std::fill_n(nats, region.length, 0.0f);
  const auto add_ones = [&](int from, int to) {
    for (int r = from; r < to; ++r) nats[r] += 1;
  };
  for (size_t d = 0, number = 0; number < kSamples; ++number) {
    int summed = 0;
    for (; d < samples.domains.size() && samples.domains[d].sample == int(number); ++d) {
      const SampledDomain& domain = samples.domains[d];
      const auto apply_gaps = [&](int sign) {
        for (int g = samples.gaps_of[d].from; g < samples.gaps_of[d].to; ++g) {
          const auto [first, count, change] = samples.gaps[g];
          for (int node = first; node < first + count; ++node) visits[node] += float(sign * change);
        }
      };
      // HMMER sums over every node, in four stripes. Nodes without visits add exact zeros.
      const float share = 1.0f / float(domain.residues.length());
      float stripes[4][kNodeOdds];
      apply_gaps(1);
      for (int r = 0, node = domain.nodes.from - 1; r < 4; ++r) {
        const int count = std::max(std::min(domain.nodes.to, (r + 1) * model.quads) - node, 0);
        kernels.weigh_odds(tables.odds.data() + node * kNodeOdds, visits.data() + node, count,
                           share, stripes[r]);
        node += count;
      }
      apply_gaps(-1);
      struct {
        float odds[kCodes], padding[32 - kCodes];
      } null2 = {};
      for (int code = 0; code < kAminoAcids; ++code) {
        null2.odds[code] =
            (stripes[0][code] + stripes[1][code]) + (stripes[2][code] + stripes[3][code]);
      }
      if (degenerate) complete_odds(null2.odds);
      // HMMER gives the domain's first residue odds of 1, like those outside.
      const auto [from, to] = domain.residues;
      add_ones(summed, from);
      kernels.add_odds(null2.odds, {region.residues + from, to - from}, nats + from);
      summed = to;
    }
    add_ones(summed, region.length);
  }
  for (int r = 0; r < region.length; ++r) nats[r] = std::log(nats[r] / kSamples);
}

}  // namespace hive
