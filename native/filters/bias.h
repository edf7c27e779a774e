// The null score that the filters compare with: a two-state model of composition bias.
#pragma once

#include "profile.h"

namespace hive {

// HMMER's value, which takes two divisions and a logarithm for each residue.
float exact_bias_nats(const Profile& profile, Sequence sequence);

// Bounds on that value, which become exact only if a verdict depends on the difference.
class NullScore {
 public:
  explicit NullScore(float nats) : low_(nats), high_(nats) {}
  NullScore(const Profile& profile, Sequence sequence, const Kernels& kernels);

  float low() const { return low_; }
  float high() const { return high_; }

  // `verdict` takes a null score, and can only turn from true to false as that rises.
  template <class Verdict> bool decide(const Profile& profile, Sequence sequence, Verdict verdict) {
    if (low_ < high_) {
      if (!verdict(low_)) return false;
      if (verdict(high_)) return true;
      low_ = high_ = exact_bias_nats(profile, sequence);
    }
    return verdict(low_);
  }

 private:
  float low_, high_;
};

}  // namespace hive
