#include "domains/hit.h"

#include "statistics.h"

namespace hive {
namespace {

// log(1 + odds / 256), at the resolution of HMMER's table of sums of logarithms.
float bias_nats(float null2_nats) {
  const float weighted = float(std::log(1.0 / 256) + null2_nats);
  const float top = std::max(weighted, 0.0f), distance = std::abs(weighted);
  if (!(distance < 15.7f)) return top;
  return top + float(std::log(1.0 + std::exp(-int(distance * 1000.0f) / 1000.0)));
}

}  // namespace

void score_hit(Hit& hit, float forward_nats, const std::vector<float>& null2_nats, Tail tail) {
  const bool null2 = !null2_nats.empty();
  const float null = null_nats(hit.length);
  const auto with_flanks = [&](float nats, int covered) {
    const double loop = float(hit.length) / float(hit.length + 3);
    return float(nats + (hit.length - covered) * std::log(loop));
  };

  float sum = 0, correction = 0;
  int covered = 0;
  hit.best_domain = 0;
  for (Domain& domain : hit.domains) {
    if (domain.envelope_nats - (null2 ? domain.correction_nats : 0) > 0) {
      sum += domain.envelope_nats;
      correction += domain.correction_nats;
      covered += domain.envelope.length();
    }
    domain.bias_nats = null2 ? bias_nats(domain.correction_nats) : 0;
    domain.bits = to_bits(with_flanks(domain.envelope_nats, domain.envelope.length()),
                          null + domain.bias_nats);
    domain.log_pvalue = exponential_log_pvalue(domain.bits, tail);
    if (domain.bits > hit.domains[hit.best_domain].bits) {
      hit.best_domain = int32_t(&domain - hit.domains.data());
    }
  }

  const float bias = null2 ? bias_nats(kahan_sum(null2_nats.data(), null2_nats.size())) : 0;
  hit.bits = to_bits(forward_nats, null + bias);
  hit.uncorrected_bits = to_bits(forward_nats, null);
  sum = with_flanks(sum, covered);
  hit.sum_bits = to_bits(sum, null + (null2 ? bias_nats(correction) : 0));
  if (covered > 0 && hit.sum_bits > hit.bits) {
    hit.bits = hit.sum_bits;
    hit.uncorrected_bits = to_bits(sum, null);
  }
  hit.log_pvalue = exponential_log_pvalue(hit.bits, tail);
  hit.uncorrected_log_pvalue = exponential_log_pvalue(hit.uncorrected_bits, tail);
  hit.sum_log_pvalue = exponential_log_pvalue(hit.sum_bits, tail);
}

// The bias is never negative, so a hit scores at most the greater of Forward and the sum of its
// envelopes. One path from each of k disjoint envelopes makes a path of Forward's. With L residues,
// the envelopes pay (2 / (L + 2))^2k for their moves and Forward (3 / (L + 3))^(k + 1) / 2^k, and
// each of at most L loops costs Forward (L + 3) / (L + 2) more. The ratio is greatest for k = 1,
// and below 8e / 9. Overlapping envelopes fall into `layers` disjoint sets. Each set is so bounded,
// and each after the first is also spared the L loops, which come to less than 3 nats.
float most_bits(float forward_nats, int length, int nodes, int layers) {
  const double rounding = 0.01 + 2e-6 * (length + nodes) + 1e-4 * std::abs(forward_nats);
  const double layer = forward_nats + 1 + std::log(8.0 / 9) + rounding;
  return to_bits(float(layer + (layers - 1) * std::max(layer + 3, 0.0)), null_nats(length));
}

}  // namespace hive
