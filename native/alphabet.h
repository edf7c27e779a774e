// Easel's digital amino acid alphabet.
#pragma once

#include <string_view>

#include "kernels/kernels.h"

namespace hive {

constexpr std::string_view kLetters = "ACDEFGHIKLMNPQRSTVWY-BJZOUX*~";

// Completes per-residue odds from those of the amino acids: a degenerate code gets their mean.
inline void complete_odds(float (&odds)[kCodes]) {
  const auto of = [&](char letter) { return odds[kLetters.find(letter)]; };
  float sum = 0;
  for (int code = 0; code < kAminoAcids; ++code) sum += odds[code];
  const float rest[] = {1,
                        (of('D') + of('N')) / 2,
                        (of('I') + of('L')) / 2,
                        (of('E') + of('Q')) / 2,
                        of('K'),
                        of('C'),
                        sum / kAminoAcids,
                        1,
                        1};
  for (int code = kAminoAcids; code < kCodes; ++code) odds[code] = rest[code - kAminoAcids];
}

}  // namespace hive
