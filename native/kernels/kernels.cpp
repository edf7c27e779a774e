// Compiled once for each instruction set, with HIVE_ISA as its name and HIVE_WIDTH as its width.
#include "kernels/kernels.h"

#define HIVE_INLINE inline __attribute__((always_inline))
#define HIVE_INLINE_LAMBDA __attribute__((always_inline))

#if defined(__aarch64__) && !defined(HIVE_EMULATED)
#include "simd/neon.h"
#else
#include "simd/x86.h"
#endif
#include "simd/quads.h"

using namespace hive;

#include "kernels/backward.h"
#include "kernels/bias.h"
#include "kernels/bounds.h"
#include "kernels/decode.h"
#include "kernels/forward.h"
#include "kernels/ribbon.h"
#include "kernels/sampling.h"
#include "kernels/ungapped.h"
#include "kernels/unpack.h"
#include "kernels/viterbi.h"

#define HIVE_BY_LANES(kernel)                                            \
  [](Pass& pass) {                                                       \
    if (pass.lanes == 1) return kernel<1>(pass);                         \
    return pass.lanes == 2 ? kernel<2>(pass) : kernel<kMostLanes>(pass); \
  }
#define HIVE_TEXT(word) #word
#define HIVE_NAME(word) HIVE_TEXT(word)

namespace hive::HIVE_ISA {
extern const Kernels kernels;
const Kernels kernels = {HIVE_NAME(HIVE_ISA),
                         kWidth,
                         kSlide,
                         kRibbonDepth,
                         kMostLanes,
                         unpack_groups,
                         ungapped,
                         ungapped_near,
                         crossings,
                         ceiling,
                         msv,
                         bias_sums,
                         viterbi,
                         viterbi_bound,
                         forward_bound,
                         HIVE_BY_LANES(forward),
                         HIVE_BY_LANES(backward),
                         HIVE_BY_LANES(decode),
                         draw,
                         count_inside,
                         weigh_odds,
                         add_odds};
}  // namespace hive::HIVE_ISA
