// Seeded random profiles, and sequences from unrelated to nearly identical.
#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "statistics.h"

namespace hive::test {

using Residues = std::vector<uint8_t>;
inline Sequence view(const Residues& residues) { return {residues.data(), int(residues.size())}; }

struct Dice {
  std::mt19937 engine;
  int below(int bound) { return int(engine() % unsigned(bound)); }
  double uniform(double low, double high) { return low + (high - low) * (engine() * 0x1p-32); }
};

class RandomProfile {
 public:
  RandomProfile(Dice& dice, int nodes) : layout_(nodes), bytes_(layout_.size), consensus_(nodes) {
    std::memset(bytes_.data(), 0, layout_.size);
    ProfileHeader& header = *reinterpret_cast<ProfileHeader*>(bytes_.data());
    const double entry = 2.0 / (nodes * (nodes + 1.0)), sharpness = dice.uniform(0.5, 3);
    const float location = float(-3 - std::log2(nodes + 1.0));
    header = {nodes,
              14,
              uint8_t(std::lround(-3 * std::log2(entry))),
              0,
              0,
              {location, 0.7f},
              {location - 0.5f, 0.7f},
              {-4, 0.7f},
              {},
              {}};
    for (float& odds : header.composition_odds) odds = float(std::exp(dice.uniform(-1.5, 1)));

    const int style = dice.below(4);  // 0: some transitions are impossible; 1: long deletions
    for (int node = 0; node < nodes; ++node) {
      consensus_[node] = uint8_t(dice.below(kAminoAcids));
      at<char>(layout_.text)[node] = "ACDEFGHIKLMNPQRSTVWY"[consensus_[node]];
      for (int code = 0; code < kCodes; ++code) {
        const double nats =
            code == consensus_[node] ? sharpness : dice.uniform(-2 * sharpness, 0.5);
        set_emission(node, code, code == kGapCode || code >= kCodes - 2 ? 0 : std::exp(nats));
      }
      set_transition(node, kBM, entry * dice.uniform(0.6, 1));
      if (node + 1 == nodes) {
        for (int t = kMM; t <= kDD; ++t) set_transition(node, Transition(t), 0);
        break;
      }
      const auto chance = [&](double low, double high) {
        return style == 0 && dice.below(8) == 0
                   ? 0
                   : std::exp(dice.uniform(std::log(low), std::log(high)));
      };
      const double MI = chance(0.003, 0.1), MD = chance(0.003, dice.below(20) ? 0.1 : 0.8);
      const double II = chance(0.2, 0.9), DD = style == 1 ? chance(0.9, 0.999) : chance(0.1, 0.7);
      const double probabilities[] = {0, 1 - MI - MD, 1 - II, 1 - DD, MD, MI, II, DD};
      for (int t = kMM; t <= kDD; ++t) set_transition(node, Transition(t), probabilities[t]);
    }
    float* transitions = at<float>(layout_.transitions);
    for (int t = 0; t < kTransitions; ++t) {
      std::copy_n(transitions + 4 * t + 1, 3, transitions + 4 * (layout_.quads * kTransitions + t));
    }
  }

  std::string_view bytes() const { return {bytes_.data(), layout_.size}; }
  Profile profile() const { return Profile(bytes()); }

  // Random stretches between up to three mutated pieces of the consensus.
  Residues sequence(Dice& dice) const {
    Residues residues;
    const auto noise = [&](int length) {
      while (length-- > 0)
        residues.push_back(uint8_t(dice.below(dice.below(40) ? kAminoAcids : kCodes - 2)));
    };
    const int nodes = int(consensus_.size()), kept = 20 + dice.below(81);
    noise(dice.below(4) ? dice.below(60) : 0);
    for (int pieces = dice.below(4); pieces > 0; --pieces) {
      const int length = 1 + dice.below(dice.below(3) ? std::min(nodes, 16) : std::min(nodes, 150));
      for (int node = dice.below(nodes - length + 1), end = node + length; node < end; ++node) {
        dice.below(100) < kept ? residues.push_back(consensus_[node]) : noise(1);
        if (dice.below(30) == 0)
          dice.below(2) ? noise(dice.below(6)) : void(node += dice.below(40));
      }
      noise(dice.below(20));
    }
    if (residues.empty()) noise(1);
    std::replace(residues.begin(), residues.end(), uint8_t{kGapCode}, uint8_t{0});
    return residues;
  }

 private:
  template <class T> T* at(size_t offset) { return reinterpret_cast<T*>(bytes_.data() + offset); }
  static int16_t word(double p) {
    return int16_t(p > 0 ? std::lround(500 * std::log2(p)) : -32768);
  }

  void set_emission(int node, int code, double odds) {
    const int nodes = int(consensus_.size()), Q = layout_.quads;
    at<float>(layout_.odds)[(code * Q + node % Q) * 4 + node / Q] = float(odds);
    at<int16_t>(layout_.viterbi_emissions)[code * nodes + node] = word(odds);
    at<uint8_t>(layout_.msv_costs)[code * nodes + node] =
        uint8_t(odds ? 14 - std::lround(3 * std::log2(odds)) : 255);
  }
  void set_transition(int node, Transition t, double p) {
    const int nodes = int(consensus_.size()), Q = layout_.quads;
    at<int16_t>(layout_.viterbi_transitions)[t * nodes + node] = word(p);
    const int filed = t == kMM || t == kIM || t == kDM ? node + 1 : node;
    if (filed < nodes)
      at<float>(layout_.transitions)[(filed % Q * kTransitions + t) * 4 + filed / Q] = float(p);
  }

  Profile::Layout layout_;
  Buffer<char> bytes_;
  Residues consensus_;
};

}  // namespace hive::test
