// Laying out a row of scores for the striped kernels.
#pragma once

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
  for (int q = 0; q < depth; ++q, out += stride) {
    for (int e = 0, node = q; e < width; ++e, node += depth) {
      out[e] = node < nodes ? values[node] : padding;
    }
  }
}

}  // namespace hive
