// Compares each instruction set's kernels with their twins. It prints what it covered, and exits
// with 1 at the first difference.   Usage: check_kernels SEED ROUNDS
#include <cstdio>
#include <deque>
#include <map>

#include "domains/passes.h"
#include "domains/sampling.h"
#include "filters/bounds.h"
#include "filters/ribbon.h"
#include "kernels/dispatch.h"
#include "random_inputs.h"
#include "search/comparison.h"
#include "twins.h"

using namespace hive;
using namespace hive::test;

namespace hive::emulated {
extern const Kernels kernels __attribute__((weak));
}

namespace {

std::map<std::string, long> covered;
const StopFlag never(false);
int current_nodes;

void require(bool same, const char* what) {
  ++covered[what];
  if (same) return;
  std::printf("DIFFERENT: %s, with %d nodes\n", what, current_nodes);
  std::exit(1);
}

// On either side of the edge of a vector or a band.
int some_nodes(Dice& dice) {
  const int edges[] = {2, 4, 8, 15, 31, 63, 100, 127, 191, 383, 512, 767};
  return current_nodes =
             dice.below(3) ? edges[dice.below(12)] + dice.below(4) - 1 : 1 + dice.below(400);
}

void check_filters(const Kernels& kernels, Dice& dice) {
  const RandomProfile model(dice, some_nodes(dice));
  const Profile profile = model.profile();
  const double pvalue = dice.below(4) ? std::pow(10, -dice.uniform(0.1, 4)) : 1;
  MsvFilter msv(profile, kernels);
  std::vector<Residues> targets(11);
  std::vector<Sequence> sequences;
  std::vector<float> enough, viterbi_nats, near;
  for (Residues& target : targets) {
    sequences.push_back(view(target = model.sequence(dice)));
    enough.push_back(float(dice.uniform(-10, 40)));
    viterbi_nats.push_back(twin::viterbi(profile, sequences.back()));
    near.push_back(viterbi_nats.back() + float(dice.below(2) ? 0 : dice.uniform(-3, 3)));
  }
  const auto rows = ViterbiBound(profile, kernels, pvalue).rows(sequences, near, never);
  const auto sum_bounds = ForwardBound(profile, kernels).scores(sequences, enough, never);
  for (size_t trial = 0; trial < sequences.size(); ++trial) {
    const Sequence sequence = sequences[trial];
    const int best = msv.best_diagonal(sequence);
    const float msv_nats = twin::msv(profile, sequence);
    require(best == twin::best_diagonal(profile, sequence), "ungapped");
    require(msv.score(sequence, never) == msv_nats &&
                msv.full_score(sequence, {0, sequence.length}, never) <= msv_nats &&
                msv.least_score(sequence.length, best).nats <= msv_nats,
            msv_nats == INFINITY ? "MSV overflow" : "MSV");
    if (best < msv.floor(pvalue) + msv_move_cost(sequence.length)) {
      const float bits = to_bits(msv_nats, null_nats(sequence.length));
      require(gumbel_pvalue(bits, profile.header().msv) > pvalue, "ungapped floor");
    }
    const float nats = viterbi_nats[trial];
    const ViterbiFilter viterbi(profile, kernels);
    require(viterbi.score(sequence, sequence.length, never) == nats,
            nats == INFINITY ? "Viterbi overflow" : "Viterbi");
    const bool early = rows[trial] < sequence.length;
    require(nats < near[trial] || viterbi.score(sequence, rows[trial], never) == nats,
            !rows[trial] && near[trial] < nats + 2 ? "tight Viterbi bound"
            : early && nats == near[trial]         ? "Viterbi stopped at its threshold"
                                                   : "Viterbi bound");
    if (trial % 3 == 0) {
      OwnedPass pass(profile.floats(), {0, 1, 1}, true, Keep::kNothing, never);
      std::vector<Specials> specials(sequence.length + 1);
      pass.set_lane(0, sequence, sequence.length).forward = specials.data();
      twin::forward(pass);
      const float sum = forward_nats(pass.lane[0]);
      require(sum_bounds[trial] >= sum,
              sum_bounds[trial] < sum + 1 ? "tight Forward bound" : "Forward bound");
    }
    const NullScore null(profile, sequence, kernels);
    const float exact = exact_bias_nats(profile, sequence);
    require(null.low() <= exact && exact <= null.high() && null.high() - null.low() < 0.02,
            "bias bounds");
  }
}

// Profiles that share a vector, fill one or span several, against targets of many lengths.
void check_ribbons(const Kernels& kernels, Dice& dice) {
  std::deque<RandomProfile> models;
  std::deque<Profile> profiles;
  std::deque<MsvFilter> filters;
  std::vector<Ribbons::Member> members;
  std::vector<Residues> targets;
  const int piece = kernels.ribbon_depth * kernels.width;
  for (int left = 1 + dice.below(2) * dice.below(5); left > 0; --left) {
    const int near_a_piece = piece - 1 + dice.below(3), over = piece + dice.below(piece + 200);
    current_nodes = dice.below(5) ? some_nodes(dice) : dice.below(2) ? near_a_piece : over;
    profiles.push_back(models.emplace_back(dice, current_nodes).profile());
    const MsvFilter& filter = filters.emplace_back(profiles.back(), kernels);
    members.push_back({&filter, filter.floor(std::pow(10, -dice.uniform(0.5, 4)))});
    for (int count = 0; count < 8; ++count) targets.push_back(models.back().sequence(dice));
  }
  std::sort(targets.begin(), targets.end(), [](auto& a, auto& b) { return a.size() < b.size(); });
  const bool alike = dice.below(2);  // then a stretch's threshold is each target's own
  std::vector<Subject> subjects;
  for (const Residues& target : targets)
    subjects.push_back({0, msv_move_cost(alike ? 100 : int(target.size())), view(target)});
  // Each floor is at one target's best diagonal, or just over it.
  for (Ribbons::Member& member : members) {
    const Subject& subject = subjects[dice.below(int(subjects.size()))];
    const int best = member.filter->best_diagonal(subject.sequence);
    if (best < 100 && dice.below(2)) member.floor = best - subject.move_cost + (dice.below(4) == 0);
  }
  const auto peaks = Ribbons(members, kernels).find(subjects, never);
  for (size_t m = 0; m < members.size(); ++m) {
    std::vector<int> found(subjects.size(), -1);
    for (const Peak& peak : peaks[m]) {
      found[peak.subject - subjects.data()] = peak.best;
      const Sequence sequence = peak.subject->sequence;
      const auto least = filters[m].least_score(sequence.length, peak.best);
      const bool own_threshold = peak.subject->move_cost == msv_move_cost(sequence.length);
      if (least.exact || !own_threshold || members[m].floor > filters[m].floor(1e-30)) continue;
      const float nats = twin::msv(profiles[m], sequence);
      require(filters[m].full_score(sequence, peak.rows, never) == nats,
              nats > least.nats ? "MSV through J in a peak's rows" : "MSV in a peak's rows");
    }
    for (size_t s = 0; s < subjects.size(); ++s) {
      const int best = twin::best_diagonal(profiles[m], subjects[s].sequence);
      const int move_cost = subjects[s].move_cost, threshold = members[m].floor + move_cost;
      if (best >= threshold && filters[m].overflows(best, move_cost)) {
        require(filters[m].overflows(found[s], move_cost), "ribbon overflow");
      } else {
        require(found[s] == (best >= threshold ? best : -1),
                best == threshold ? "ribbon at its threshold" : "ribbon");
      }
    }
  }
}

// Any bytes, since a damaged database must still give valid codes.
void check_unpacking(const Kernels& kernels, Dice& dice) {
  std::vector<char> packed(kGroupBytes * dice.below(40));
  for (char& byte : packed) byte = char(dice.below(256));
  Residues fast(unpacked_size(packed.size())), slow = fast;
  unpack({packed.data(), packed.size()}, fast.data(), kernels);
  for (size_t i = 0; i < slow.size(); ++i) {
    const auto* group = reinterpret_cast<uint8_t*>(&packed[i / 8 * 5]);
    const int code = (group[i % 4] >> (i % 8 / 4 * 4) & 15) + 16 * (group[4] >> i % 8 & 1);
    slow[i] = uint8_t(std::min(code, kCodes - 1));
  }
  require(fast == slow, "unpacking");
}

// One target's rows, and a pass with its own matrices.
struct Rows {
  explicit Rows(size_t length) : forward(length + 1), backward(length + 1), accuracy(length + 1) {}
  std::vector<Specials> forward, backward;
  std::vector<AccuracyRow> accuracy;
};
struct Run {
  Run(const Kernels& kernels, const Profile& profile, const std::vector<Residues>& targets,
      int lanes, bool multihit, Keep keep)
      : pass(profile.floats(), {0, int(targets.size()), lanes}, multihit, keep, never) {
    for (const Residues& target : targets) {
      Lane& lane = pass.set_lane(int(rows.size()), view(target), int(target.size()) + 7);
      Rows& own = rows.emplace_back(target.size());
      lane.forward = own.forward.data(), lane.backward = own.backward.data(),
      lane.accuracy = own.accuracy.data();
    }
    const size_t floats = matrix_bytes(pass.model, pass.rows, lanes, 3) / sizeof(float);
    pass.matrix = matrix.reserve(floats), pass.accuracy = accuracy.reserve(floats);
    kernels.forward(pass);
    if (keep == Keep::kAllStates) return;
    kernels.backward(pass);
    if (keep == Keep::kNothing) return;
    for (Rows& own : rows) {
      for (size_t i = 1; i < own.accuracy.size(); ++i) {
        own.accuracy[i] = {own.forward[i].scale / own.backward[0].N, 0.01f * float(i), 0};
      }
    }
    kernels.decode(pass);
  }
  OwnedPass pass;
  std::vector<Rows> rows;
  Buffer<float> matrix, accuracy;
};

template <class T> bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

bool same_cells(const Run& fast, int lane, const Run& slow, float* Pass::*which) {
  const LaneMatrix a(fast.pass, fast.pass.*which, lane), b(slow.pass, slow.pass.*which, 0);
  bool same = true;
  for (int i = 1; i <= slow.pass.rows; ++i) {
    for (int node = 0; node < slow.pass.model.nodes; ++node) {
      const Stripe k(slow.pass.model, node);
      same &= a.M(i, k) == b.M(i, k) && a.I(i, k) == b.I(i, k);
      if (slow.pass.keep == Keep::kAllStates) same &= a.D(i, k) == b.D(i, k);
    }
  }
  return same;
}

Kernels with_float_twins(Kernels kernels) {
  kernels.most_lanes = 1;
  kernels.forward = twin::forward, kernels.backward = twin::backward, kernels.decode = twin::decode;
  return kernels;
}

void check_floats(const Kernels& kernels, Dice& dice) {
  const RandomProfile model(dice, some_nodes(dice));
  const int lanes = std::min(1 << dice.below(3), kernels.most_lanes);
  std::vector<Residues> targets(lanes - (lanes > 1 && dice.below(4) == 0));
  for (Residues& target : targets) target = model.sequence(dice);
  const Keep keep = Keep(dice.below(3));
  const bool multihit = dice.below(2);
  const Run fast(kernels, model.profile(), targets, lanes, multihit, keep);
  for (int l = 0; l < int(targets.size()); ++l) {
    const Run slow(with_float_twins(kernels), model.profile(), {targets[l]}, 1, multihit, keep);
    const Lane &a = fast.pass.lane[l], &b = slow.pass.lane[0];
    require(same_bits(fast.rows[l].forward, slow.rows[0].forward), "Forward");
    require(same_bits(fast.rows[l].backward, slow.rows[0].backward) && a.own_scales == b.own_scales,
            a.own_scales ? "Backward with its own scales" : "Backward");
    if (keep == Keep::kNothing) continue;
    require(same_cells(fast, l, slow, &Pass::matrix), "matrix");
    if (keep == Keep::kAllStates || a.own_scales) continue;
    require(std::equal(a.null2, a.null2 + kAminoAcids, b.null2), "null2");
    require(same_bits(fast.rows[l].accuracy, slow.rows[0].accuracy) &&
                same_cells(fast, l, slow, &Pass::accuracy),
            "accuracy");
  }
}

void check_sampling(const Kernels& kernels, Dice& dice) {
  const RandomProfile model(dice, current_nodes = 1 + dice.below(120));
  const std::vector<Residues> targets = {model.sequence(dice)};
  const Residues& target = targets[0];
  Run run(kernels, model.profile(), targets, 1, true, Keep::kAllStates);
  const NodeTables tables(run.pass.model);
  const uint32_t seed = 1 + dice.below(1000);
  const Samples samples = sample_alignments(run.pass, 0, tables, seed, kernels);
  std::vector<float> fast(target.size()), slow(target.size());
  sampled_null2(samples, view(target), tables, kernels, fast.data());
  const std::vector<SampledDomain> domains = twin::sample(run.pass, seed, slow.data());
  require(domains.size() == samples.domains.size() && same_bits(domains, samples.domains) &&
              same_bits(fast, slow),
          "sampling");
}

// The counts and the bytes of each hit.
using Found = std::pair<Counts, std::map<uint32_t, std::string>>;

Found search(const RandomProfile& model, const Sequences& targets, const Kernels& kernels,
             int threads) {
  const QueryCompiler compiler = [&](auto&, auto&) { return std::string(model.bytes()); };
  Comparison comparison(std::make_shared<Pool>(threads, 1 << 28, kernels), {compiler}, targets, {},
                        {0, 1}, 0);
  while (!comparison.job().wait(1)) {
  }
  const std::string partial = comparison.take(0).joined();
  Merged merged;
  std::string_view rest = merged.add(partial);
  require(merged.error.empty(), "search");
  Found found = {merged.counts, {}};
  for (PartialHit hit; hit.read(rest);) {
    std::string& bytes = found.second[hit.target];
    bytes += bytes_of(std::vector<HitScores>{hit});
    for (const PartialHit::Domain& domain : hit.domains)
      (bytes += bytes_of(std::vector<DomainScores>{domain})) += domain.lines;
  }
  return found;
}

// A whole search on three threads gives the hits that one thread gives with the twins.
void check_search(const Kernels& kernels, Dice& dice) {
  const RandomProfile model(dice, current_nodes = 10 + dice.below(150));
  std::string residues;
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> copy_starts = {0}, positions;
  for (uint32_t position = 0, count = 30 + dice.below(2) * 120; position < count; ++position) {
    pack_onto(residues, bytes_of(model.sequence(dice)));
    starts.push_back(residues.size());
    copy_starts.push_back(position + 1), positions.push_back(position);
  }
  const Sequences targets(residues, bytes_of(starts), bytes_of(copy_starts), bytes_of(positions),
                          bytes_of(positions), 0);
  const Found fast = search(model, targets, kernels, 3);
  require(fast == search(model, targets, with_float_twins(kernels), 1), "search");
  covered["hits"] += long(fast.second.size());
}

}  // namespace

int main(int, char** arguments) {
  const FlushDenormals flush;
  std::vector<const Kernels*> all = available_kernels();
  if (&emulated::kernels) all = {&emulated::kernels};
  for (const Kernels* kernels : all) {
    Dice dice = {std::mt19937(std::atoi(arguments[1]))};
    covered.clear();
    for (int round = 0; round < std::atoi(arguments[2]); ++round) {
      check_unpacking(*kernels, dice);
      check_filters(*kernels, dice);
      check_floats(*kernels, dice);
      if (round % 3 == 0) check_ribbons(*kernels, dice);
      if (round % 10 == 0) check_sampling(*kernels, dice);
      if (round % 20 == 0) check_search(*kernels, dice);
    }
    for (const auto& [what, count] : covered)
      std::printf("%s\t%d\t%s\t%ld\n", kernels->name, kernels->width, what.c_str(), count);
  }
}
