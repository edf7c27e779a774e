// What the bindings share. Only files named bindings.cpp include it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string_view>

namespace nb = nanobind;

namespace hive {

inline std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline std::string copy_of(const nb::bytes& bytes) { return std::string(view(bytes)); }

template <class Array> nb::bytes to_bytes(const Array& array) {
  return nb::bytes(static_cast<const void*>(array.data()), array.size() * sizeof(array[0]));
}

template <class Call> auto without_gil(Call call) {
  const nb::gil_scoped_release released;
  return call();
}

}  // namespace hive
