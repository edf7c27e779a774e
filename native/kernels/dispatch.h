// The choice of an instruction set, and the floating-point mode that kernels run in.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.h"

namespace hive {

// Those that this CPU runs, slowest first.
const std::vector<const Kernels*>& available_kernels();
const Kernels& kernels_named(std::string_view name);
// Those that HMMHIVE_SIMD names, or else the widest.
const Kernels& chosen_kernels();

// While it lives, this thread treats denormal numbers as 0, as HMMER does.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;

 private:
  uint64_t saved_;
};

}  // namespace hive
