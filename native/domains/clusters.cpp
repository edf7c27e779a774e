#include "domains/clusters.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace hive {
namespace {

constexpr float kMinOverlap = 0.8f, kMinPosterior = 0.25f, kMinEndpoint = 0.02f;
constexpr int kMaxDiagonalDistance = 4;

int overlap(Span a, Span b) { return std::min(a.to, b.to) - std::max(a.from, b.from) + 1; }
float of_shorter(int amount, Span a, Span b) {
  return float(amount) / float(std::min(a.length(), b.length()));
}
int start_diagonal(const SampledDomain& d) { return d.residues.from - d.nodes.from; }
int end_diagonal(const SampledDomain& d) { return d.residues.to - d.nodes.to; }

// HMMER counts one node of overlap too few, so a short domain does not link even to its copy.
bool linked(const SampledDomain& a, const SampledDomain& b) {
  return (std::abs(start_diagonal(a) - start_diagonal(b)) <= kMaxDiagonalDistance ||
          std::abs(end_diagonal(a) - end_diagonal(b)) <= kMaxDiagonalDistance) &&
         of_shorter(overlap(a.residues, b.residues), a.residues, b.residues) >= kMinOverlap &&
         of_shorter(overlap(a.nodes, b.nodes) - 1, a.nodes, b.nodes) >= kMinOverlap;
}

// The connected components, in no particular order. Links need nearby diagonals, so each domain
// looks only at its neighbours in order of diagonal.
std::vector<std::vector<int>> components(const std::vector<SampledDomain>& sampled) {
  const int count = int(sampled.size());
  std::vector<int> parent(count), order(count);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int v) {
    while (parent[v] != v) v = parent[v] = parent[parent[v]];
    return v;
  };
  for (const auto diagonal : {start_diagonal, end_diagonal}) {
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return diagonal(sampled[a]) < diagonal(sampled[b]); });
    // All of order[joined..i) are known to be in one component, which often saves the look back.
    for (int i = 0, near = 0, joined = 0; i < count; ++i) {
      const SampledDomain& domain = sampled[order[i]];
      while (diagonal(domain) - diagonal(sampled[order[near]]) > kMaxDiagonalDistance) ++near;
      for (int j = i - 1; j >= near; --j) {
        const int mine = root(order[i]), theirs = root(order[j]);
        if (mine != theirs && !linked(domain, sampled[order[j]])) continue;
        parent[mine] = theirs;
        j = std::min(j, joined);
      }
      if (i > 0 && root(order[i]) != root(order[i - 1])) joined = i;
    }
  }
  std::vector<std::vector<int>> members(count);
  for (int v = 0; v < count; ++v) members[root(v)].push_back(v);
  members.erase(std::remove(members.begin(), members.end(), std::vector<int>{}), members.end());
  return members;
}

// Numbers the components as Easel's search does, which takes quadratic time. The numbers only
// break ties between envelopes that start together.
std::vector<int> easel_numbers(const std::vector<SampledDomain>& sampled) {
  std::vector<int> number(sampled.size()), waiting(sampled.size()), reached;
  std::iota(waiting.rbegin(), waiting.rend(), 0);
  const auto take = [&](size_t index) {
    reached.push_back(waiting[index]);
    waiting[index] = waiting.back();
    waiting.pop_back();
  };
  for (int component = 0; !waiting.empty(); ++component) {
    for (take(waiting.size() - 1); !reached.empty();) {
      const int v = reached.back();
      reached.pop_back();
      number[v] = component;
      for (size_t index = waiting.size(); index-- > 0;) {
        if (linked(sampled[v], sampled[waiting[index]])) take(index);
      }
    }
  }
  return number;
}

// The outermost value with `enough` votes, else the lowest of the most frequent.
int endpoint(std::vector<int> values, int enough, bool leftmost) {
  std::sort(values.begin(), values.end());
  int chosen = 0, mode = 0, most = 0;
  for (auto run = values.begin(); run != values.end();) {
    const int value = *run;
    const auto next = std::upper_bound(run, values.end(), value);
    const int votes = int(next - run);
    if (votes >= enough && !(leftmost && chosen)) chosen = value;
    if (votes > most) most = votes, mode = value;
    run = next;
  }
  return chosen ? chosen : mode;
}

struct Cluster {
  Span span;
  int samples, member;
  bool dominated = false;
};

}  // namespace

std::vector<Span> cluster_envelopes(const std::vector<SampledDomain>& sampled) {
  std::vector<Cluster> clusters;
  for (const std::vector<int>& members : components(sampled)) {
    int samples = 0, last = -1;
    for (int v : members) samples += std::exchange(last, sampled[v].sample) != sampled[v].sample;
    if (float(samples) / kSamples < kMinPosterior) continue;
    const int enough = int(std::ceil(float(samples) * kMinEndpoint));
    const auto consensus = [&](Span SampledDomain::* axis) {
      std::vector<int> starts, ends;
      for (int v : members) {
        starts.push_back((sampled[v].*axis).from);
        ends.push_back((sampled[v].*axis).to);
      }
      return Span{endpoint(std::move(starts), enough, true), endpoint(std::move(ends), enough, false)};
    };
    const Span residues = consensus(&SampledDomain::residues);
    if (residues.length() > 0 && consensus(&SampledDomain::nodes).length() > 0) {
      clusters.push_back({residues, samples, members[0]});
    }
  }
  std::vector<int> numbers;
  std::sort(clusters.begin(), clusters.end(), [&](const Cluster& a, const Cluster& b) {
    if (a.span.from != b.span.from || a.member == b.member) return a.span.from < b.span.from;
    if (numbers.empty()) numbers = easel_numbers(sampled);
    return numbers[a.member] < numbers[b.member];
  });

  std::vector<Span> envelopes;
  for (auto a = clusters.begin(); a != clusters.end(); ++a) {
    for (auto b = a + 1; b != clusters.end(); ++b) {
      const int shared = overlap(a->span, b->span);
      if (shared <= 0) break;
      if (of_shorter(shared, a->span, b->span) < 0.8) continue;
      (a->samples > b->samples ? b : a)->dominated = true;
    }
    if (!a->dominated) envelopes.push_back(a->span);
  }
  return envelopes;
}

}  // namespace hive
