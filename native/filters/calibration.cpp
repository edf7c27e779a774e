#include "filters/calibration.h"

#include "domains/passes.h"
#include "filters/integer.h"

namespace hive {

RandomScores::RandomScores(const Profile& profile, const float* background, uint32_t seed,
                           const Kernels& kernels, const StopFlag& stop)
    : profile_(profile), kernels_(kernels), stop_(stop), random_(seed) {
  double sum = 0;
  for (int code = 0; code < kAminoAcids; ++code) cumulative_[code] = sum += background[code];
  for (double& bound : cumulative_) bound /= sum;
  for (int i = 0; i < 256; ++i) {
    first_guess_[i] =
        uint8_t(std::upper_bound(cumulative_, cumulative_ + kAminoAcids, i / 256.0) - cumulative_);
  }
}

Sequence RandomScores::draw(int length, int slot) {
  if (stop_) throw std::runtime_error("the search was cancelled");
  residues_[slot].resize(length);
  Random random = random_;
  for (uint8_t& residue : residues_[slot]) {
    const double roll = random.roll();
    int code = first_guess_[int(roll * 256)];
    while (roll >= cumulative_[code]) ++code;
    residue = uint8_t(code);
  }
  random_ = random;
  return {residues_[slot].data(), length};
}

std::vector<double> RandomScores::msv(SampleSize size) {
  MsvFilter filter(profile_, kernels_);
  const float null = null_nats(size.length), top = (255 - kMsvBase) / kMsvScale;
  std::vector<double> scores;
  for (int i = 0; i < size.count; ++i) {
    const Sequence sequence = draw(size.length);
    const float nats = filter.score(sequence, stop_);
    scores.push_back(((nats == INFINITY ? top : nats) - null) / kLn2);
  }
  return scores;
}

std::vector<double> RandomScores::viterbi(SampleSize size) {
  ViterbiFilter filter(profile_, kernels_);
  const float null = null_nats(size.length), top = float((32767.0 - kViterbiBase) / kViterbiScale);
  std::vector<double> scores;
  for (int i = 0; i < size.count; ++i) {
    const float nats = filter.score(draw(size.length), size.length, stop_);
    scores.push_back(((nats == INFINITY ? top : nats) - null) / kLn2);
  }
  return scores;
}

std::vector<double> RandomScores::forward(SampleSize size) {
  const float null = null_nats(size.length);
  std::vector<Specials> rows(size_t(size.length + 1) * kMaxLanes);
  std::vector<double> scores;
  const std::vector<int> lengths(size.count, size.length);
  for (const LaneGroup& group : group_lanes(lengths, kernels_, profile_.floats(), 0, 0)) {
    OwnedPass pass(profile_.floats(), group, true, Keep::kNothing, stop_);
    for (int l = 0; l < group.count; ++l) {
      pass.set_lane(l, draw(size.length, l), size.length).forward = &rows[l * (size.length + 1)];
    }
    kernels_.forward(pass);
    for (int l = 0; l < group.count; ++l)
      scores.push_back((forward_nats(pass.lane[l]) - null) / kLn2);
  }
  return scores;
}

}  // namespace hive
