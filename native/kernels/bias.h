// The sums of the bias filter's two states. Only bounds are made of them, so their order is free.
#pragma once

namespace {

// Each element takes a stretch, and finds the 2 x 2 matrix that leads through it. Powers of two
// keep that in range.
void bias_sums(const BiasModel& model, const uint8_t* residues, int stretch, BiasSums& out) {
  constexpr int kStretches = kWidth / 4, kStepsInRange = 16;  // odds are below 128
  const Floats one = Floats{} + 1, stay0 = one * model.stay0;
  Floats from[2][2] = {{one, {}}, {{}, one}};
  Words exponents = {};
  const auto four_codes = [&](int first) HIVE_INLINE_LAMBDA {
    Words codes = {};
#pragma GCC unroll 16
    for (int s = 0; s < kStretches; ++s) {
      int32_t word;
      __builtin_memcpy(&word, residues + ptrdiff_t{s} * stretch + first, sizeof word);
      codes[s] = word;
    }
    return codes;
  };
  const auto step = [&](Words codes) HIVE_INLINE_LAMBDA {
    const Floats emit = look_up(model.odds, codes);
    const Floats enter = emit * model.leave0, stay = emit * model.stay1;
#pragma GCC unroll 2
    for (auto& in : from) {
      const Floats biased = mul_add(in[0], enter, in[1] * stay);
      in[0] = mul_add(in[0], stay0, in[1] * model.leave1), in[1] = biased;
    }
  };
  for (int i = 0; i < stretch;) {
    const int end = i + kStepsInRange < stretch ? i + kStepsInRange : stretch;
    for (; i + 4 <= end; i += 4) {
      const Words codes = four_codes(i);
      step(codes), step(codes >> 8), step(codes >> 16), step(codes >> 24);
    }
    if (i < end) {
      for (const Words codes = four_codes(end - 4); i < end; ++i) step(codes >> 8 * (i - end + 4));
    }
    const Words exponent = (Words(from[0][0] + from[0][1] + from[1][0] + from[1][1]) >> 23) - 127;
    const Floats factor = Floats((127 - exponent) << 23);
#pragma GCC unroll 2
    for (auto& in : from) in[0] *= factor, in[1] *= factor;
    exponents += exponent;
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i)
    *reinterpret_cast<Floats*>(out.from[i / 2][i % 2]) = from[i / 2][i % 2];
  out.exponent = 0;
  for (int s = 0; s < kStretches; ++s) out.exponent += exponents[s];
}

}  // namespace
