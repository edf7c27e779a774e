#include "domains/clusters.h"

#include <algorithm>
#include <climits>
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
constexpr auto start_diagonal = [](const SampledDomain& d) {
  return d.residues.from - d.nodes.from;
};
constexpr auto end_diagonal = [](const SampledDomain& d) { return d.residues.to - d.nodes.to; };

// HMMER counts one node of overlap too few, so a short domain does not link even to its copy.
bool linked(const SampledDomain& a, const SampledDomain& b) {
  return (std::abs(start_diagonal(a) - start_diagonal(b)) <= kMaxDiagonalDistance ||
          std::abs(end_diagonal(a) - end_diagonal(b)) <= kMaxDiagonalDistance) &&
         of_shorter(overlap(a.residues, b.residues), a.residues, b.residues) >= kMinOverlap &&
         of_shorter(overlap(a.nodes, b.nodes) - 1, a.nodes, b.nodes) >= kMinOverlap;
}

// Fills `order` with its own indices, by ascending key.
template <class KeyOf> void sort_by_counting(std::vector<int>& order, KeyOf key_of) {
  const int count = int(order.size());
  int low = 0, high = 0;
  for (int v = 0; v < count; ++v) low = std::min(low, key_of(v)), high = std::max(high, key_of(v));
  std::vector<int> starts(high - low + 2);
  for (int v = 0; v < count; ++v) ++starts[key_of(v) - low + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int v = 0; v < count; ++v) order[starts[key_of(v) - low]++] = v;
}

// The connected components, in no particular order. Links need nearby diagonals, so each domain
// looks only at its neighbours in order of diagonal.
std::vector<std::vector<int>> components(const std::vector<SampledDomain>& sampled) {
  const int count = int(sampled.size());
  std::vector<int> parent(count), order(count), run_start(count);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int v) {
    while (parent[v] != v) v = parent[v] = parent[parent[v]];
    return v;
  };
  const auto join_neighbours = [&](auto diagonal) {
    sort_by_counting(order, [&](int v) { return diagonal(sampled[v]); });
    // All of order[run_start[i]..i] are known to be in one component, which shortens the look back.
    for (int i = 0, near = 0; i < count; ++i) {
      const SampledDomain& domain = sampled[order[i]];
      while (diagonal(domain) - diagonal(sampled[order[near]]) > kMaxDiagonalDistance) ++near;
      int mine = root(order[i]);
      for (int j = i - 1; j >= near; --j) {
        const SampledDomain& other = sampled[order[j]];
        if (overlap(domain.residues, other.residues) <= 0) continue;
        const int theirs = root(order[j]);
        if (mine != theirs && !linked(domain, other)) continue;
        parent[mine] = theirs, mine = theirs;
        j = run_start[j];
      }
      run_start[i] = i > 0 && mine == root(order[i - 1]) ? run_start[i - 1] : i;
    }
  };
  join_neighbours(start_diagonal);
  join_neighbours(end_diagonal);
  std::vector<std::vector<int>> members;
  std::vector<int> number(count, -1);
  for (int v = 0; v < count; ++v) {
    int& mine = number[root(v)];
    if (mine < 0) mine = int(members.size()), members.emplace_back();
    members[mine].push_back(v);
  }
  return members;
}

// Numbers the components as Easel's search does, which breaks ties between envelopes that start
// together. It takes from a list, last first, and fills each hole with the list's last.
std::vector<int> easel_numbers(const std::vector<SampledDomain>& sampled,
                               const std::vector<std::vector<int>>& components) {
  std::vector<int> number(sampled.size()), waiting(sampled.size()), reached, found;
  std::iota(waiting.rbegin(), waiting.rend(), 0);
  std::vector<int> place = waiting;
  std::vector<const std::vector<int>*> members_with(sampled.size());
  for (const std::vector<int>& members : components) {
    for (int v : members) members_with[v] = &members;
  }
  const auto take = [&](int v) {
    reached.push_back(v);
    waiting[place[v]] = waiting.back(), place[waiting.back()] = place[v];
    waiting.pop_back();
  };
  for (int component = 0; !waiting.empty(); ++component) {
    std::vector<int> left = *members_with[waiting.back()];
    left.erase(std::find(left.begin(), left.end(), waiting.back()));
    for (take(waiting.back()); !reached.empty();) {
      const int v = reached.back();
      reached.pop_back();
      number[v] = component;
      const auto apart = [&](int w) { return !linked(sampled[v], sampled[w]); };
      found.assign(std::partition(left.begin(), left.end(), apart), left.end());
      left.resize(left.size() - found.size());
      std::sort(found.begin(), found.end(), [&](int a, int b) { return place[a] > place[b]; });
      for (int w : found) take(w);
    }
  }
  return number;
}

// The outermost value with `enough` votes, else the lowest of the most frequent.
template <class ValueOf>
int endpoint(const std::vector<int>& members, ValueOf value_of, int enough, bool leftmost) {
  int low = INT_MAX, high = 0;
  for (int v : members) low = std::min(low, value_of(v)), high = std::max(high, value_of(v));
  std::vector<int> votes(high - low + 1);
  for (int v : members) ++votes[value_of(v) - low];
  for (int step = 0; step <= high - low; ++step) {
    const int value = leftmost ? low + step : high - step;
    if (votes[value - low] >= enough) return value;
  }
  return low + int(std::max_element(votes.begin(), votes.end()) - votes.begin());
}

struct Cluster {
  Span span;
  int samples, member;
  bool dominated = false;
};

}  // namespace

std::vector<Span> cluster_envelopes(const std::vector<SampledDomain>& sampled) {
  std::vector<Cluster> clusters;
  const std::vector<std::vector<int>> all = components(sampled);
  for (const std::vector<int>& members : all) {
    int samples = 0, last = -1;
    for (int v : members) samples += std::exchange(last, sampled[v].sample) != sampled[v].sample;
    if (float(samples) / kSamples < kMinPosterior) continue;
    const int enough = int(std::ceil(float(samples) * kMinEndpoint));
    const auto consensus = [&](Span SampledDomain::*axis) {
      return Span{endpoint(
                      members, [&](int v) { return (sampled[v].*axis).from; }, enough, true),
                  endpoint(
                      members, [&](int v) { return (sampled[v].*axis).to; }, enough, false)};
    };
    const Span residues = consensus(&SampledDomain::residues);
    if (residues.length() > 0 && consensus(&SampledDomain::nodes).length() > 0) {
      clusters.push_back({residues, samples, members[0]});
    }
  }
  std::vector<int> numbers;
  std::sort(clusters.begin(), clusters.end(), [&](const Cluster& a, const Cluster& b) {
    if (a.span.from != b.span.from || a.member == b.member) return a.span.from < b.span.from;
    if (numbers.empty()) numbers = easel_numbers(sampled, all);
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
