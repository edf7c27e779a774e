// Slow, obvious twins of the kernels: one cell at a time, with no shortcuts.
#pragma once

#include <array>
#include <vector>

#include "alphabet.h"
#include "domains/choices.h"
#include "domains/clusters.h"
#include "statistics.h"

namespace hive::twin {

inline int best_diagonal(const Profile& profile, Sequence sequence) {
  std::vector<int> row(profile.nodes() + 1);
  int best = 0;
  for (int i = 0; i < sequence.length; ++i) {
    for (int k = profile.nodes(); k >= 1; --k) {
      const int score = profile.header().msv_bias - profile.msv_costs(sequence.residues[i])[k - 1];
      best = std::max(best, row[k] = std::clamp(row[k - 1] + std::max(score, -127), 0, 255));
    }
  }
  return best;
}

inline float msv(const Profile& profile, Sequence sequence) {
  const int bias = profile.header().msv_bias;
  const int move = int(std::lround(3 * std::log2((sequence.length + 3) / 3.0)));
  const int entry = move + profile.header().msv_entry_cost;
  std::vector<int> row(profile.nodes() + 1);
  // HMMER's single-diagonal shortcut also admits an empty match.
  int J = entry + kMsvExitCost + bias < 127 ? kMsvBase - entry - kMsvExitCost : 0;
  for (int i = 0; i < sequence.length; ++i) {
    const int B = std::max(kMsvBase, J) - entry;
    for (int k = profile.nodes(); k >= 1; --k) {
      row[k] = std::max(
          std::max(row[k - 1], B) + bias - profile.msv_costs(sequence.residues[i])[k - 1], 0);
      if (row[k] >= 255 - bias) return INFINITY;
      J = std::max(J, row[k] - kMsvExitCost);
    }
  }
  return float(J - move - kMsvBase) / kMsvScale - 3;
}

inline float viterbi(const Profile& profile, Sequence sequence) {
  const auto t = [&](ViterbiRow row, int k) {
    return k ? profile.viterbi_transitions(row)[k - 1] : -32768;
  };
  const auto word = [](int x) { return std::clamp(x, -32768, 32767); };
  const int move = int(std::round(kViterbiScale * std::log(3.0f / float(sequence.length + 3))));
  std::vector<int> M(profile.nodes() + 1, -32768), I = M, D = M;
  int J = -32768;
  for (int i = 0; i < sequence.length; ++i) {
    const std::vector<int> m = M, ins = I, d = D;
    const int B = std::max(kViterbiBase, J) + move;
    for (int k = 1; k <= profile.nodes(); ++k) {
      const int before = word(std::max({B + t(kVBM, k), m[k - 1] + t(kVMM, k - 1),
                                        ins[k - 1] + t(kVIM, k - 1), d[k - 1] + t(kVDM, k - 1)}));
      M[k] = word(before + profile.viterbi_emissions(sequence.residues[i])[k - 1]);
      I[k] = word(std::max(m[k] + t(kVMI, k), ins[k] + t(kVII, k)));
      D[k] = word(std::max(M[k - 1] + t(kVMD, k - 1), D[k - 1] + t(kVDD, k - 1)));
      if (M[k] == 32767) return INFINITY;
      J = std::max(J, M[k] + kViterbiExit);
    }
  }
  return J > -32768 ? float(J + move - kViterbiBase) / kViterbiScale - 3 : -INFINITY;
}

// The float twins take one lane. Nodes run from 1 to 4 Q, with a zero cell at either end.
struct Floats {
  explicit Floats(Pass& pass)
      : pass(pass),
        lane(pass.lane[0]),
        Q(pass.model.quads),
        K(4 * Q),
        L(lane.sequence.length),
        move(lane.move),
        loop(1 - move),
        to_C(pass.multihit ? 0.5f : 1),
        to_J(1 - to_C),
        nodes(K + 3) {
    for (int k = 1; k <= K; ++k) {
      const Stripe at(pass.model, k - 1);
      for (int t = 0; t < kTransitions; ++t)
        nodes[k].t[t] = at.transition(pass.model, Transition(t));
      for (int code = 0; code < kCodes; ++code) nodes[k].odds[code] = at.odds(pass.model, code);
    }
  }
  using Row = std::vector<float>;

  Row row(float value = 0) const { return Row(K + 2, value); }
  float t(Transition kind, int k) const { return nodes[k].t[kind]; }
  float odds(int code, int k) const { return nodes[k].odds[code]; }
  float emit(int i, int k) const { return odds(lane.sequence.residues[i - 1], k); }
  float& cell(float* matrix, int i, int k, int state) const {  // state 0, 1, 2 is M, I, D
    const int q = (k - 1) % Q, states = pass.keep == Keep::kAllStates ? 3 : 2;
    return matrix[(i * Q * states + (state == 2 ? 2 * Q + q : 2 * q + state)) * 4 + (k - 1) / Q];
  }
  static float total(const float (&stripes)[4]) {
    return (stripes[0] + stripes[1]) + (stripes[2] + stripes[3]);
  }

  Pass& pass;
  Lane& lane;
  const int Q, K, L;
  const float move, loop, to_C, to_J;
  struct Node {
    float t[kTransitions], odds[kCodes];
  };
  std::vector<Node> nodes;
};

inline void forward(Pass& pass) {
  const Floats f(pass);
  Floats::Row M = f.row(), I = M, D = M;
  Specials x = {0, 1, 0, f.move, 0, 1};
  for (int i = 0; i <= f.L; ++i) {
    if (i > 0) {
      const Floats::Row m = M, ins = I, d = D;
      for (int k = 1; k <= f.K; ++k) {
        M[k] = (x.B * f.t(kBM, k) + m[k - 1] * f.t(kMM, k) + ins[k - 1] * f.t(kIM, k) +
                d[k - 1] * f.t(kDM, k)) *
               f.emit(i, k);
        I[k] = m[k] * f.t(kMI, k) + ins[k] * f.t(kII, k);
        D[k] = M[k - 1] * f.t(kMD, k - 1) + ((k - 1) % f.Q ? D[k - 1] * f.t(kDD, k - 1) : 0);
      }
      float runs[4];  // runs[r] left stripe r, and crosses one more stripe in each round
      for (int r = 0; r < 4; ++r) runs[r] = D[(r + 1) * f.Q] * f.t(kDD, (r + 1) * f.Q);
      for (int round = 1; round < 4; ++round) {
        const Floats::Row before = D;
        for (int k = round * f.Q + 1; k <= f.K; ++k) {
          float& run = runs[(k - 1) / f.Q - round];
          D[k] += run, run *= f.t(kDD, k);
        }
        if (pass.model.nodes >= 100 && D == before) break;
      }
      float ends[4] = {};
      for (const Floats::Row* cells : {&M, &D}) {
        for (int k = 1; k <= f.K; ++k) ends[(k - 1) / f.Q] += (*cells)[k];
      }
      const float E = Floats::total(ends), N = x.N * f.loop, J = x.J * f.loop + E * f.to_J;
      const float s = E > 1e4f ? E : 1;
      x = {E / s, N / s, J / s, (J * f.move + N * f.move) / s, (x.C * f.loop + E * f.to_C) / s, s};
      for (int k = 1; k <= f.K; ++k) M[k] *= 1 / s, I[k] *= 1 / s, D[k] *= 1 / s;
    }
    f.lane.forward[i] = x;
    for (int k = 1; k <= f.K && pass.keep != Keep::kNothing; ++k) {
      f.cell(pass.matrix, i, k, 0) = M[k], f.cell(pass.matrix, i, k, 1) = I[k];
      if (pass.keep == Keep::kAllStates) f.cell(pass.matrix, i, k, 2) = D[k];
    }
  }
}

inline void backward(Pass& pass) {
  const Floats f(pass);
  Floats::Row M = f.row(), I = M, D = M, next = M;
  Specials x = {};
  f.lane.own_scales = false;
  for (int i = f.L; i >= 0; --i) {
    for (int k = 1; k <= f.K && i < f.L; ++k) next[k] = M[k] * f.emit(i + 1, k);
    float begins[4] = {};
    for (int step = 1; step <= f.K; ++step) {
      const int k = i ? f.K + 1 - step : step;
      begins[(k - 1) / f.Q] += next[k] * f.t(kBM, k);
    }
    const float B = Floats::total(begins), N = B * f.move + x.N * f.loop,
                J = B * f.move + x.J * f.loop;
    const float C = i == f.L ? f.move : x.C * f.loop, E = C * f.to_C + J * f.to_J;
    if (i == 0) {
      f.lane.backward[0] = {0, N, 0, B, 0, 1};
      return;
    }
    for (int k = f.K; k >= 1; --k) {
      M[k] = I[k] * f.t(kMI, k) + next[k + 1] * f.t(kMM, k + 1) + E;
      I[k] = I[k] * f.t(kII, k) + next[k + 1] * f.t(kIM, k + 1);
      const float onward = k % f.Q ? D[k + 1] : next[k + 2 > f.K ? 0 : k + 2] * f.t(kDM, k + 2) + E;
      D[k] = next[k + 1] * f.t(kDM, k + 1) + (onward * f.t(kDD, k) + E);
    }
    float runs[4];
    for (int r = 0; r < 4; ++r) runs[r] = D[r * f.Q + 2] * f.t(kDD, r * f.Q + 1);
    for (int round = 1; round < 4; ++round) {
      for (int k = f.K - round * f.Q; k >= 1; --k)
        D[k] += runs[(k - 1) / f.Q + round] *= f.t(kDD, k);
    }
    f.lane.own_scales |= B > 1e16;
    const float s = !f.lane.own_scales ? f.lane.forward[i].scale : B > 1e4f ? B : 1;
    f.lane.backward[i] = x = {E / s, N / s, J / s, B / s, C / s, s};
    for (int k = 1; k <= f.K; ++k) {
      M[k] = (M[k] + D[k + 1] * f.t(kMD, k)) * (1 / s), I[k] *= 1 / s;
      if (pass.keep != Keep::kNothing)
        f.cell(pass.matrix, i, k, 0) *= M[k], f.cell(pass.matrix, i, k, 1) *= I[k];
    }
  }
}

inline void decode(Pass& pass) {
  const Floats f(pass);
  Floats::Row M = f.row(-INFINITY), I = M, D = M, match_usage = f.row(), insert_usage = f.row();
  const auto through = [&](Transition kind, int k, float value) {
    return f.t(kind, k) > 0 ? value : 0;
  };
  for (int i = 1; i <= f.L; ++i) {
    AccuracyRow& row = f.lane.accuracy[i];
    const Floats::Row m = M, ins = I, d = D;
    for (int k = 1; k <= f.K; ++k) {
      const float match = f.cell(pass.matrix, i, k, 0) * row.weight,
                  insert = f.cell(pass.matrix, i, k, 1) * row.weight;
      match_usage[k] += match, insert_usage[k] += insert;
      if (!pass.accuracy) continue;
      M[k] = match + (f.cell(pass.accuracy, i, k, 0) =
                          std::max({through(kBM, k, row.begin), through(kMM, k, m[k - 1]),
                                    through(kIM, k, ins[k - 1]), through(kDM, k, d[k - 1])}));
      I[k] = insert + (f.cell(pass.accuracy, i, k, 1) =
                           std::max(through(kMI, k, m[k]), through(kII, k, ins[k])));
      if (k > 1) D[k] = std::max(through(kMD, k - 1, M[k - 1]), through(kDD, k - 1, D[k - 1]));
      row.end = k > 1 ? std::max({row.end, M[k], D[k]}) : M[k];
    }
  }
  const float share = 1.0f / float(f.L);
  for (int code = 0; code < kAminoAcids; ++code) {
    float sums[4] = {};
    for (int k = 1; k <= f.K; ++k) {
      float& sum = sums[(k - 1) / f.Q];
      sum = sum + match_usage[k] * share * f.odds(code, k) + insert_usage[k] * share;
    }
    f.lane.null2[code] = Floats::total(sums);
  }
}

// From a multihit Forward that kept all states: one draw and one exact choice for every step.
inline std::vector<SampledDomain> sample(Pass& pass, uint32_t seed, float* null2_nats) {
  enum { M, I, D, B };
  const Floats f(pass);
  const Specials* x = f.lane.forward;
  const auto cell = [&](int i, int k, int state) {
    return k ? f.cell(pass.matrix, i, k, state) : 0;
  };
  Random random(seed);
  std::vector<SampledDomain> domains;
  for (int number = 0; number < kSamples; ++number) {
    std::vector<float> odds(f.L, 1);
    const size_t first = domains.size();
    int i = f.L;
    for (auto flank = &Specials::C;; flank = &Specials::J) {
      while (!choose_exactly(random.roll(), {x[i - 1].*flank * f.loop, x[i].E * 0.5f * x[i].scale}))
        --i;
      int k = 0, state = B;
      const double roll = random.roll();
      double sum = 0;
      for (int n = 0; !(roll < sum); n = (n + 1) % (8 * f.Q)) {
        k = n % 4 * f.Q + n / 8 + 1, state = n % 8 < 4 ? M : D;
        sum += cell(i, k, state) * (1.0f / x[i].E);
      }
      SampledDomain domain = {{0, 0}, {0, 0}, number};
      Floats::Row visits = f.row();
      while (state != B) {
        if (state == M && !domain.residues.to) domain.residues.to = i, domain.nodes.to = k;
        if (state != D) ++visits[k], domain.residues.from = i--, domain.nodes.from = k;
        if (state != I) --k;
        const auto via = [&](int from, Transition t, int filed) {
          return cell(i, k, from) * f.t(t, filed);
        };
        const double step = random.roll();
        if (state == M) {
          state = (choose_exactly(step, {x[i].B * f.t(kBM, k + 1), via(M, kMM, k + 1),
                                         via(I, kIM, k + 1), via(D, kDM, k + 1)}) +
                   3) %
                  4;
        } else if (!choose_exactly(step, {via(M, state == I ? kMI : kMD, k),
                                          via(state, state == I ? kII : kDD, k)})) {
          state = M;
        }
      }
      float null2[kCodes];
      for (int code = 0; code < kAminoAcids; ++code) {
        float sums[4] = {};
        for (k = 1; k <= f.K; ++k) {
          const float usage = visits[k] * (1.0f / float(domain.residues.length()));
          sums[(k - 1) / f.Q] += usage * f.odds(code, k);
        }
        null2[code] = Floats::total(sums);
      }
      complete_odds(null2);
      for (int r = domain.residues.from; r < domain.residues.to; ++r)
        odds[r] = null2[f.lane.sequence.residues[r]];
      domains.insert(domains.begin() + first, domain);
      if (!choose_exactly(random.roll(), {x[i].N * f.move, x[i].J * f.move})) break;
    }
    for (int r = 0; r < f.L; ++r) null2_nats[r] += odds[r];
  }
  for (int r = 0; r < f.L; ++r) null2_nats[r] = std::log(null2_nats[r] / kSamples);
  return domains;
}

}  // namespace hive::twin
