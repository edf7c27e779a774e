// Laying out a row of scores for the striped kernels.
#pragma once

namespace hive {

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
