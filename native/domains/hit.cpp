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

}  // namespace hive
