// A compiled profile: every table that a search needs, in one block of bytes that does not
// depend on the instruction set. Built databases store it, so its layout is part of their format.
#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "buffer.h"
#include "kernels/kernels.h"

namespace hive {

struct Tail {
  float location, lambda;  // of a score distribution, in bits
};
struct Cutoff {
  float sequence, domain;  // bits
};

struct alignas(16) ProfileHeader {
  int32_t nodes;
  uint8_t msv_bias, msv_entry_cost, has_reference, has_structure;
  Tail msv, viterbi, forward;
  Cutoff cutoffs[3];               // GA, TC, NC
  float composition_odds[kCodes];  // of the bias filter's second state
};

class Profile {
 public:
  static constexpr int kMaxNodes = 1000000;
  static constexpr float kNoCutoff = -99999.0f;

  // Byte offsets of the tables. Those without a remark have one entry for each node.
  struct Layout {
    explicit Layout(int nodes) : nodes(nodes), quads(std::max(2, divide_up(nodes, 4))) {
      const size_t m = size_t(nodes), quad = 4 * sizeof(float);
      transitions = odds + kCodes * size_t(quads) * quad;
      viterbi_emissions = transitions + kTransitions * size_t(quads + 1) * quad;
      viterbi_transitions = viterbi_emissions + kCodes * m * sizeof(int16_t);
      msv_costs = viterbi_transitions + kVSlack * m * sizeof(int16_t);
      text = msv_costs + kCodes * m;
      size = divide_up(text + 3 * m, alignof(ProfileHeader)) * alignof(ProfileHeader);
    }
    int nodes, quads;
    size_t odds = sizeof(ProfileHeader), transitions;  // as in FloatModel
    size_t viterbi_emissions, msv_costs;               // [code][node]
    size_t viterbi_transitions;                        // [ViterbiRow][node], without the slack
    size_t text;                                       // consensus, reference and structure
    size_t size;
  };

  // A view: the bytes must outlive it.
  explicit Profile(std::string_view bytes) : data_(bytes.data()), layout_(checked_nodes(bytes)) {
    if (bytes.size() != layout_.size || header().msv_bias > 60 || header().msv_entry_cost > 127) {
      throw std::invalid_argument("a compiled profile is damaged");
    }
  }

  const ProfileHeader& header() const { return *at<ProfileHeader>(0); }
  int nodes() const { return layout_.nodes; }  // as checked, even if the file is overwritten
  FloatModel floats() const {
    return {at<float>(layout_.odds), at<float>(layout_.transitions), layout_.quads, nodes()};
  }
  const int16_t* viterbi_emissions(int code) const {
    return at<int16_t>(layout_.viterbi_emissions) + code * nodes();
  }
  const int16_t* viterbi_transitions(int row) const {
    return at<int16_t>(layout_.viterbi_transitions) + row * nodes();
  }
  const uint8_t* msv_costs(int code) const {
    return at<uint8_t>(layout_.msv_costs) + code * nodes();
  }
  const char* consensus() const { return at<char>(layout_.text); }
  const char* reference() const { return header().has_reference ? consensus() + nodes() : nullptr; }
  const char* structure() const {
    return header().has_structure ? consensus() + 2 * nodes() : nullptr;
  }
  std::optional<Cutoff> cutoff(int kind) const {
    const Cutoff cutoff = header().cutoffs[kind];
    return cutoff.sequence == kNoCutoff ? std::nullopt : std::optional(cutoff);
  }

 private:
  static int checked_nodes(std::string_view bytes) {
    const bool readable = bytes.size() >= sizeof(ProfileHeader) &&
                          reinterpret_cast<uintptr_t>(bytes.data()) % alignof(ProfileHeader) == 0;
    const int nodes = readable ? reinterpret_cast<const ProfileHeader*>(bytes.data())->nodes : 0;
    if (nodes < 1 || nodes > kMaxNodes)
      throw std::invalid_argument("a compiled profile is damaged");
    return nodes;
  }
  template <class T> const T* at(size_t offset) const {
    return reinterpret_cast<const T*>(data_ + offset);
  }

  const char* data_;
  Layout layout_;
};

// Where a node (from 0) lies in HMMER's 4-way striping.
struct Stripe {
  Stripe(const FloatModel& model, int node) : q(node % model.quads), r(node / model.quads) {}
  int q, r;

  int node(const FloatModel& model) const { return r * model.quads + q; }
  // Steps to the node before; from node 0, r becomes -1.
  void step_back(const FloatModel& model) {
    if (q-- == 0) q = model.quads - 1, --r;
  }
  float transition(const FloatModel& model, Transition t) const {
    return model.transitions[(q * kTransitions + t) * 4 + r];
  }
  float odds(const FloatModel& model, int code) const {
    return model.odds[(code * model.quads + q) * 4 + r];
  }
};

}  // namespace hive
