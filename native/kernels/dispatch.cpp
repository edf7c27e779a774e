#include "kernels/dispatch.h"

#include <stdexcept>
#include <string>

#ifndef __aarch64__
#include <xmmintrin.h>
#endif

namespace hive {

#ifdef __aarch64__
namespace neon {
extern const Kernels kernels;
}

namespace {
std::vector<const Kernels*> detect() { return {&neon::kernels}; }
constexpr uint64_t kFlushBits = 1 << 24;
uint64_t float_mode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
}  // namespace
#else
namespace sse {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace avx512 {
extern const Kernels kernels;
}

namespace {
std::vector<const Kernels*> detect() {
  std::vector<const Kernels*> found = {&sse::kernels};  // PyHMMER needs SSE4.1 too
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    found.push_back(&avx2::kernels);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq")) {
    found.push_back(&avx512::kernels);
  }
  return found;
}
constexpr uint64_t kFlushBits = 0x8040;  // flush to zero, and denormals are zero
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(unsigned(mode)); }
}  // namespace
#endif

const std::vector<const Kernels*>& available_kernels() {
  static const std::vector<const Kernels*> found = detect();
  return found;
}

const Kernels& kernels_named(std::string_view name) {
  for (const Kernels* kernels : available_kernels()) {
    if (name == kernels->name) return *kernels;
  }
  throw std::invalid_argument("this CPU has no instruction set " + std::string(name));
}

const Kernels& chosen_kernels() {
  std::string name = getenv("HMMHIVE_SIMD") ? getenv("HMMHIVE_SIMD") : "";
  for (char& letter : name) letter = char(std::tolower(letter));
  return name.empty() ? *available_kernels().back() : kernels_named(name);
}

FlushDenormals::FlushDenormals() : saved_(float_mode()) { set_float_mode(saved_ | kFlushBits); }
FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

}  // namespace hive
