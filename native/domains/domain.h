// What domain definition finds. Coordinates start at 1 and include both ends.
#pragma once

#include <cstdint>
#include <string>

namespace hive {

struct Span {
  int32_t from, to;
  int length() const { return to - from + 1; }
};

struct DomainScores {
  Span envelope, aligned, nodes;  // the last two are 0 if the alignment was skipped
  float envelope_nats, correction_nats, bias_nats, accuracy, bits;
  int32_t columns;
  double log_pvalue;
};

struct Domain : DomainScores {
  std::string lines;     // of the alignment, as in HMMER's records: each ends in NUL
  bool defined = false;  // HMMER drops an envelope whose decoding overflows
};

}  // namespace hive
