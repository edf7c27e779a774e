#include "domains/envelopes.h"

#include <cmath>

#include "alphabet.h"
#include "domains/alignment.h"

namespace hive {
namespace {

struct Rows {
  std::vector<Specials> forward, backward;
  std::vector<AccuracyRow> accuracy;
  std::vector<float> in_C;
  float flank_usage;  // the share of residues that N and C emit

  // Decodes the special states. With a single hit J is never used. False on overflow.
  bool decode(const Lane& lane) {
    const Specials *f = lane.forward, *b = lane.backward;
    const float loop = 1.0f - lane.move;
    float norm = 1.0f / b[0].N, sum_N = 0, sum_C = 0;
    for (int i = 1; i <= lane.sequence.length; ++i) {
      accuracy[i] = {norm * f[i].scale, sum_N, 0};
      sum_N += f[i - 1].N * b[i].N * loop * norm;
      sum_C += in_C[i] = f[i - 1].C * b[i].C * loop * norm;
      if (lane.own_scales) norm *= f[i].scale / b[i].scale;
    }
    const float share = 1.0f / float(lane.sequence.length);
    flank_usage = sum_N * share + sum_C * share;
    return !std::isinf(norm);
  }
};

void set_null2(const Lane& lane, float flank_usage, float* nats) {
  float null2[kCodes];
  for (int code = 0; code < kAminoAcids; ++code) null2[code] = lane.null2[code] + flank_usage;
  complete_odds(null2);
  for (float& value : null2) value = std::log(value);
  for (int r = 0; r < lane.sequence.length; ++r) nats[r] = null2[lane.sequence.residues[r]];
}

}  // namespace

void score_envelopes(const Profile& profile, const Envelope* envelopes, const LaneGroup& group,
                     bool aligned, float* memory, const Kernels& kernels, const StopFlag& stop) {
  OwnedPass pass(profile.floats(), group, false, Keep::kEmitting, stop);
  Rows rows[kMaxLanes];
  for (int l = 0; l < group.count; ++l) {
    const Span span = envelopes[l].domain->envelope;
    const Sequence target = envelopes[l].target;
    const size_t size = span.length() + 1;
    rows[l] = {std::vector<Specials>(size), std::vector<Specials>(size),
               std::vector<AccuracyRow>(size), std::vector<float>(size), 0};
    Lane& lane = pass.set_lane(l, {target.residues + span.from - 1, span.length()}, target.length);
    lane.forward = rows[l].forward.data();
    lane.backward = rows[l].backward.data();
    lane.accuracy = rows[l].accuracy.data();
  }
  pass.matrix = memory;
  if (aligned) {
    pass.accuracy = memory + matrix_bytes(pass.model, pass.rows, pass.lanes, 2) / sizeof(float);
  }
  kernels.forward(pass);
  kernels.backward(pass);
  for (int l = 0; l < group.count; ++l) envelopes[l].domain->defined = rows[l].decode(pass.lane[l]);
  kernels.decode(pass);

  for (int l = 0; l < group.count && !stop; ++l) {
    const Envelope& envelope = envelopes[l];
    Domain& domain = *envelope.domain;
    if (domain.defined && aligned) {
      domain.defined = align(profile, pass, l, rows[l].in_C.data(), domain);
    }
    if (!domain.defined) continue;
    float* nats = envelope.null2_nats + domain.envelope.from;
    if (!envelope.null2_known) set_null2(pass.lane[l], rows[l].flank_usage, nats);
    domain.envelope_nats = forward_nats(pass.lane[l]);
    domain.correction_nats = 0;
    for (int r = 0; r < domain.envelope.length(); ++r) domain.correction_nats += nats[r];
  }
}

}  // namespace hive
