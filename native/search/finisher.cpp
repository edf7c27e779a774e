#include "search/finisher.h"

#include <utility>

#include "domains/envelopes.h"
#include "domains/regions.h"
#include "domains/sampling.h"
#include "statistics.h"

namespace hive {
namespace {

// Past this size a pass waits for memory, so that more lanes gain next to nothing.
constexpr size_t kWideMatrixBytes = 24 << 20;

struct Target : Candidate {
  explicit Target(const Candidate& candidate) : Candidate(candidate) {}
  float forward_nats = 0;
  std::vector<Specials> forward;
  Regions regions = {};
  int sampled_regions = 0;
  bool unneeded = false;
  std::vector<std::vector<Span>> envelopes;  // of each region
  std::vector<float> null2_nats;             // from index 1
  std::vector<Domain> domains;
};

struct SampledRegion {
  Target* target;
  size_t index;
  Span span() const { return target->regions.list[index]; }
};

int length_of(const Target* target) { return target->sequence.length; }
int length_of(const SampledRegion& region) { return region.span().length(); }
int length_of(const Envelope& envelope) { return envelope.domain->envelope.length(); }

// The most envelopes that share a residue. Regions are disjoint, and envelopes ascend by start.
int layers_of(const Target& target) {
  int most = 1;
  for (const std::vector<Span>& spans : target.envelopes) {
    for (auto span = spans.begin(); span != spans.end(); ++span) {
      const auto covers = [&](Span earlier) { return earlier.to >= span->from; };
      most = std::max(most, 1 + int(std::count_if(spans.begin(), span, covers)));
    }
  }
  return most;
}

std::string megabytes(size_t bytes) {
  return std::to_string(divide_up<size_t>(bytes, 1 << 20)) + "M";
}

class Finisher : public std::enable_shared_from_this<Finisher> {
 public:
  Finisher(Job& job, const Profile& profile, const Settings& settings, StageTimes& times,
           Outcomes outcomes)
      : job_(job),
        kernels_(job.pool().kernels),
        profile_(profile),
        model_(profile.floats()),
        settings_(settings),
        times_(times),
        outcomes_(std::move(outcomes)) {}

  void start(Survivors survivors) {
    residues_ = std::move(survivors.residues);
    const uint8_t* next = residues_.data();
    targets_.reserve(survivors.candidates.size());
    for (Candidate& candidate : survivors.candidates) {
      candidate.sequence.residues = std::exchange(next, next + candidate.sequence.length);
      passing_.push_back(&targets_.emplace_back(candidate));
    }
    run(kForward, passing_, 0, &Finisher::filter, &Finisher::after_filter);
  }

 private:
  template <class Item> void run(Stage stage, std::vector<Item>& items, int states,
                                 void (Finisher::*task)(const Item*, const LaneGroup&),
                                 void (Finisher::*next)()) {
    if (items.empty()) return (this->*next)();
    std::sort(items.begin(), items.end(),
              [](auto& a, auto& b) { return length_of(a) > length_of(b); });
    std::vector<int> lengths;
    for (const Item& item : items) lengths.push_back(length_of(item));
    groups_ = group_lanes(lengths, kernels_, model_, states,
                          std::min(kWideMatrixBytes, job_.pool().memory.limit));
    job_.fork(
        groups_.size(),
        [this, stage, task, &items](size_t g) {
          const StageTimer timer(times_, stage);
          (this->*task)(&items[groups_[g].first], groups_[g]);
        },
        [self = shared_from_this(), next] { (*self.*next)(); });
  }

  void filter(Target* const* targets, const LaneGroup& group) {
    OwnedPass pass(model_, group, true, Keep::kNothing, job_.stop());
    for (int l = 0; l < group.count; ++l) {
      Target& target = *targets[l];
      target.forward.resize(target.sequence.length + 1);
      pass.set_lane(l, target.sequence, target.sequence.length).forward = target.forward.data();
    }
    kernels_.forward(pass);
    for (int l = 0; l < group.count; ++l) {
      Target& target = *targets[l];
      target.forward_nats = forward_nats(pass.lane[l]);
      const bool passes = target.null.decide(profile_, target.sequence, [&](float null) {
        return passes_forward(target.forward_nats, null, profile_.header().forward, settings_.F3);
      });
      if (passes) outcomes_.passed_forward(target.id);
      // A target that no state can emit, such as "*", has no score.
      if (!passes || !std::isfinite(target.forward_nats)) target.forward = std::vector<Specials>();
    }
  }

  void after_filter() {
    const auto failed = [](const Target* target) { return target->forward.empty(); };
    passing_.erase(std::remove_if(passing_.begin(), passing_.end(), failed), passing_.end());
    // The likely leaders go ahead, so that their scores can spare the others.
    const size_t leaders = settings_.first_hits + settings_.first_hits / 8;
    if (leaders && passing_.size() > leaders + kMaxLanes) {
      std::sort(passing_.begin(), passing_.end(),
                [](Target* a, Target* b) { return a->forward_nats > b->forward_nats; });
      following_.assign(passing_.begin() + leaders, passing_.end());
      passing_.resize(leaders);
    }
    start_regions();
  }

  void start_regions() {
    sampled_.clear(), aligned_.clear(), unaligned_.clear();
    run(kBackward, passing_, 0, &Finisher::cut_regions, &Finisher::after_regions);
  }

  Need need(const Target& target) const {
    return outcomes_.need(target.id, most_bits(target.forward_nats, target.sequence.length,
                                               model_.nodes, layers_of(target)));
  }

  void cut_regions(Target* const* targets, const LaneGroup& group) {
    OwnedPass pass(model_, group, true, Keep::kNothing, job_.stop());
    std::vector<Specials> backward[kMaxLanes];
    for (int l = 0; l < group.count; ++l) {
      Lane& lane = pass.set_lane(l, targets[l]->sequence, targets[l]->sequence.length);
      backward[l].resize(targets[l]->forward.size());
      lane.forward = targets[l]->forward.data(), lane.backward = backward[l].data();
    }
    kernels_.backward(pass);
    for (int l = 0; l < group.count && !job_.stop(); ++l) {
      Target& target = *targets[l];
      if (std::optional<Regions> regions = find_regions(pass.lane[l])) {
        target.regions = std::move(*regions);
      } else {
        outcomes_.failed(target.id, "posterior probabilities overflowed, as they do in HMMER");
      }
      target.forward = std::vector<Specials>();
      target.null2_nats.resize(target.sequence.length + 1);
    }
  }

  void after_regions() {
    for (Target* target : passing_) {
      target->envelopes.resize(target->regions.list.size());
      for (size_t index = 0; index < target->envelopes.size(); ++index) {
        const Regions::Region& region = target->regions.list[index];
        if (!region.several_domains) {
          target->envelopes[index] = {region};
        } else if (fits(*target, region, 3)) {
          sampled_.push_back({target, index}), ++target->sampled_regions;
        }
      }
    }
    if (!sampled_.empty() && !odds_) odds_.emplace(model_);
    run(kSampling, sampled_, 3, &Finisher::sample, &Finisher::after_sampling);
  }

  void sample(const SampledRegion* regions, const LaneGroup& group) {
    OwnedPass pass(model_, group, true, Keep::kAllStates, job_.stop());
    std::vector<Specials> forward[kMaxLanes];
    for (int l = 0; l < group.count; ++l) {
      const Sequence whole = regions[l].target->sequence;
      const Span span = regions[l].span();
      forward[l].resize(span.length() + 1);
      pass.set_lane(l, {whole.residues + span.from - 1, span.length()}, whole.length).forward =
          forward[l].data();
    }
    const MatrixMemory::Lease lease(job_.pool().memory,
                                    matrix_bytes(model_, pass.rows, pass.lanes, 3));
    pass.matrix = lease.floats();
    kernels_.forward(pass);
    for (int l = 0; l < group.count; ++l) {
      Target& target = *regions[l].target;
      const int from = regions[l].span().from;
      std::vector<Span>& envelopes = target.envelopes[regions[l].index];
      const Samples samples = sample_alignments(pass, l, *odds_, settings_.seed, kernels_);
      envelopes = cluster_envelopes(samples.domains);
      for (Span& span : envelopes) span = {span.from + from - 1, span.to + from - 1};
      // Other regions may be on other threads.
      if (target.sampled_regions == 1 && (target.unneeded = need(target) == Need::kNothing))
        continue;
      sampled_null2(samples, pass.lane[l].sequence, *odds_, kernels_, &target.null2_nats[from]);
    }
  }

  void after_sampling() {
    for (Target* target : passing_) {
      const Need needed = target->unneeded ? Need::kNothing : need(*target);
      if (needed == Need::kNothing) continue;
      // Of two domains with the same alignment only one is reported, so overlaps need theirs.
      bool align = needed == Need::kAlignments;
      for (const std::vector<Span>& spans : target->envelopes) {
        for (const Span& span : spans) {
          align |= !target->domains.empty() && span.from <= target->domains.back().envelope.to;
          target->domains.emplace_back().envelope = span;
        }
      }
      Domain* domain = target->domains.data();
      for (size_t index = 0; index < target->envelopes.size(); ++index) {
        for (const Span& span : target->envelopes[index]) {
          if (fits(*target, span, envelope_states(align))) {
            (align ? aligned_ : unaligned_)
                .push_back({domain, target->sequence, target->null2_nats.data(),
                            target->regions.list[index].several_domains});
          }
          ++domain;
        }
      }
    }
    run(kEnvelopes, aligned_, envelope_states(true), &Finisher::score<true>,
        &Finisher::after_aligned);
  }

  void after_aligned() {
    run(kEnvelopes, unaligned_, envelope_states(false), &Finisher::score<false>, &Finisher::report);
  }

  template <bool Align> void score(const Envelope* envelopes, const LaneGroup& group) {
    const size_t bytes =
        matrix_bytes(model_, length_of(*envelopes), group.lanes, envelope_states(Align));
    const MatrixMemory::Lease lease(job_.pool().memory, bytes);
    score_envelopes(profile_, envelopes, group, Align, lease.floats(), kernels_, job_.stop());
  }

  void report() {
    const StageTimer timer(times_, kEnvelopes);
    const ProfileHeader& header = profile_.header();
    const std::optional<Cutoff> cutoff = settings_.cutoff_of(profile_);
    for (Target* target : passing_) {
      Hit hit = {};
      for (Domain& domain : target->domains) {
        hit.overlaps +=
            !hit.domains.empty() && domain.envelope.from <= hit.domains.back().envelope.to;
        if (domain.defined) hit.domains.push_back(std::move(domain));
      }
      if (hit.domains.empty()) continue;
      hit.expected_domains = target->regions.expected_domains;
      hit.regions = int32_t(target->regions.list.size());
      for (const Regions::Region& region : target->regions.list)
        hit.clustered += region.several_domains;
      hit.envelopes = int32_t(target->domains.size());
      hit.nodes = header.nodes, hit.length = target->sequence.length;
      hit.has_reference = header.has_reference, hit.has_structure = header.has_structure;
      hit.has_cutoff = cutoff.has_value(), hit.cutoff = cutoff.value_or(Cutoff{});
      if (!settings_.null2) target->null2_nats.clear();
      score_hit(hit, target->forward_nats, target->null2_nats, header.forward);
      outcomes_.hit(target->id, hit);
    }
    passing_ = std::exchange(following_, {});
    if (!passing_.empty()) start_regions();
  }

  bool fits(const Target& target, Span span, int states) const {
    const size_t bytes = matrix_bytes(model_, span.length(), 1, states);
    const size_t limit = job_.pool().memory.limit;
    if (bytes > limit) {
      outcomes_.failed(target.id, "aligning " + std::to_string(span.length()) + " residues to " +
                                      std::to_string(model_.nodes) + " nodes needs " +
                                      megabytes(bytes) + " of memory, over the bound of " +
                                      megabytes(limit) +
                                      ". Raise --max-memory, or split the sequence.");
    }
    return bytes <= limit;
  }

  Job& job_;
  const Kernels& kernels_;
  const Profile& profile_;
  const FloatModel model_;
  const Settings& settings_;
  StageTimes& times_;
  const Outcomes outcomes_;
  std::vector<uint8_t> residues_;
  std::vector<Target> targets_;
  std::vector<Target*> passing_, following_;
  std::vector<SampledRegion> sampled_;
  std::vector<Envelope> aligned_, unaligned_;
  std::vector<LaneGroup> groups_;  // of the current stage
  std::optional<NodeTables> odds_;
};

}  // namespace

void finish_survivors(Job& job, const Profile& profile, Survivors survivors,
                      const Settings& settings, StageTimes& times, Outcomes outcomes) {
  std::make_shared<Finisher>(job, profile, settings, times, std::move(outcomes))
      ->start(std::move(survivors));
}

}  // namespace hive
