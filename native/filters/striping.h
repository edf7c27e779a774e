// Laying out a row of scores for the striped kernels.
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
