#include "domains/alignment.h"

#include <cmath>
#include <vector>

#include "alphabet.h"
#include "domains/passes.h"

namespace hive {
namespace {

enum State { kMatch, kInsert, kDelete, kBegin };  // ties go to the earlier

struct Step {
  State state;
  int row;
  Stripe k;
};

// The kernel keeps each cell's accuracy before its own posterior is added, and no D cells.
class Traceback {
 public:
  Traceback(const Pass& pass, int lane)
      : model_(pass.model),
        products_(pass, pass.matrix, lane),
        before_(pass, pass.accuracy, lane),
        rows_(pass.lane[lane].accuracy) {}

  float posterior(const Step& at) const {
    return rows_[at.row].weight *
           (at.state == kMatch ? products_.M(at.row, at.k) : products_.I(at.row, at.k));
  }

  // From E at row i to B, last step first. Empty if the path leaves the matrix.
  std::vector<Step> from_end(int i) {
    std::vector<Step> steps;
    Stripe k = last_best_match(i);
    for (State state = kMatch; state != kBegin;) {
      if (i < 1 || k.r < 0 || (state == kDelete && k.node(model_) == 0)) return {};
      steps.push_back({state, i, k});
      const Stripe here = k;
      if (state != kInsert) k.step_back(model_);
      if (state != kDelete) --i;
      if (state == kMatch) {
        state = before_match(i, here, k);
      } else if (state == kInsert) {
        state = through(k, kMI, M(i, k)) >= through(k, kII, I(i, k)) ? kMatch : kInsert;
      } else {
        state = through(k, kMD, M(i, k)) >= through(k, kDD, D(i, k)) ? kMatch : kDelete;
      }
    }
    return steps;
  }

 private:
  float M(int i, Stripe k) const {
    return i ? before_.M(i, k) + posterior({kMatch, i, k}) : -INFINITY;
  }
  float I(int i, Stripe k) const {
    return i ? before_.I(i, k) + posterior({kInsert, i, k}) : -INFINITY;
  }
  // A path visits each row once and moves left, so one scan serves all its questions.
  float D(int i, Stripe k) {
    if (i != deletes_row_) {
      deletes_row_ = i;
      deletes_.assign(1, -INFINITY);
      for (Stripe from(model_, 0); int(deletes_.size()) <= k.node(model_);) {
        deletes_.push_back(std::max(from.transition(model_, kMD) > 0 ? M(i, from) : 0,
                                    from.transition(model_, kDD) > 0 ? deletes_.back() : 0));
        if (++from.q == model_.quads) from.q = 0, ++from.r;
      }
    }
    return i ? deletes_[k.node(model_)] : -INFINITY;
  }
  float through(Stripe k, Transition t, float value) const {
    return k.transition(model_, t) == 0 ? -INFINITY : value;
  }

  State before_match(int i, Stripe here, Stripe k) {
    if (k.r < 0) return here.transition(model_, kBM) == 0 ? kMatch : kBegin;
    const float best = before_.M(i + 1, here);
    float ways[4] = {through(here, kMM, M(i, k))};
    if (ways[kMatch] == best) return kMatch;
    ways[kInsert] = through(here, kIM, I(i, k));
    if (ways[kInsert] == best) return kInsert;
    ways[kDelete] = through(here, kDM, D(i, k));
    ways[kBegin] = through(here, kBM, rows_[i + 1].begin);
    return State(std::max_element(ways, ways + 4) - ways);
  }

  // Last in HMMER's stored order. No D cell can win: each copies an M cell of its row.
  Stripe last_best_match(int i) const {
    Stripe k(model_, 0);
    for (k.q = model_.quads - 1; k.q >= 0; --k.q) {
      for (k.r = 3; k.r >= 0; --k.r) {
        if (k.node(model_) < model_.nodes && M(i, k) == rows_[i].end) return k;
      }
    }
    return k;
  }

  const FloatModel model_;
  const LaneMatrix products_, before_;
  const AccuracyRow* rows_;
  std::vector<float> deletes_;
  int deletes_row_ = -1;
};

char posterior_digit(float p) {
  return p + 0.05 >= 1.0 ? '*' : char('0' + (p > 0 ? int((p + 0.05) * 10.0) : 0));
}
char upper(char c) { return c >= 'a' && c <= 'z' ? char(c - 'a' + 'A') : c; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c; }

}  // namespace

bool align(const Profile& profile, const Pass& pass, int lane, const float* flank, Domain& domain) {
  const FloatModel& model = pass.model;
  const Sequence sequence = pass.lane[lane].sequence;
  const AccuracyRow* rows = pass.lane[lane].accuracy;
  int end = 0;
  domain.accuracy = -INFINITY;
  for (int i = 1; i <= sequence.length; ++i) {
    domain.accuracy += flank[i];
    if (!(domain.accuracy > rows[i].end)) domain.accuracy = rows[i].end, end = i;
  }
  Traceback traceback(pass, lane);
  const std::vector<Step> steps = traceback.from_end(end);
  if (steps.empty()) return false;

  const int offset = domain.envelope.from - 1;
  domain.aligned = {steps.back().row + offset, steps.front().row + offset};
  domain.nodes = {steps.back().k.node(model) + 1, steps.front().k.node(model) + 1};
  domain.columns = int(steps.size());
  const auto add_line = [&](auto symbol) {
    for (auto at = steps.rbegin(); at != steps.rend(); ++at) domain.lines += symbol(*at);
    domain.lines += '\0';
  };
  domain.lines.reserve((steps.size() + 1) * (4 + !!profile.reference() + !!profile.structure()));
  for (const char* text : {profile.reference(), profile.structure(), profile.consensus()}) {
    if (!text) continue;
    add_line([&](const Step& at) { return at.state == kInsert ? '.' : text[at.k.node(model)]; });
  }
  add_line([&](const Step& at) {
    if (at.state != kMatch) return ' ';
    const int code = sequence.residues[at.row - 1];
    const char consensus = profile.consensus()[at.k.node(model)];
    return upper(consensus) == kLetters[code] ? consensus : at.k.odds(model, code) > 1 ? '+' : ' ';
  });
  add_line([&](const Step& at) {
    const char letter = kLetters[sequence.residues[at.row - 1]];
    return at.state == kMatch ? letter : at.state == kInsert ? lower(letter) : '-';
  });
  add_line([&](const Step& at) {
    return at.state == kDelete ? '.' : posterior_digit(traceback.posterior(at));
  });
  return true;
}

}  // namespace hive
