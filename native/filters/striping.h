// Laying out rows of scores for the kernels.
#pragma once

#include <algorithm>

#include "buffer.h"
#include "kernels/kernels.h"

namespace hive {

// Room for this thread's next kernel.
inline void* working_row(int vectors, const Kernels& kernels) {
  thread_local Buffer<char> row;
  return row.reserve(size_t(vectors) * kernels.width);
}

// As std::transform, for short rows: it ends on a whole block, which overlaps the one before.
template <class T, class Change>
void convert(const uint8_t* in, int count, T* __restrict out, Change change) {
  constexpr int kBlock = 16;
  if (count < kBlock) return void(std::transform(in, in + count, out, change));
  const auto block = [&](int first) {
#pragma GCC unroll 1
    for (int i = 0; i < kBlock; ++i) out[ptrdiff_t{first} + i] = change(in[ptrdiff_t{first} + i]);
  };
  for (int first = 0; first < count - kBlock; first += kBlock) block(first);
  block(count - kBlock);
}

// Element e of vector q takes node e * depth + q. Vectors lie `stride` elements apart.
template <class T>
void stripe(const T* values, int nodes, T padding, int depth, int width, int stride, T* out) {
  const int whole = std::min(nodes / depth, width);  // elements without padding
  for (int q = 0; q < depth; ++q, out += stride) {
#pragma GCC unroll 8
    for (int e = 0; e < whole; ++e) out[e] = values[ptrdiff_t{e} * depth + q];
    for (int e = whole, node = e * depth + q; e < width; ++e, node += depth)
      out[e] = node < nodes ? values[node] : padding;
  }
}

}  // namespace hive
