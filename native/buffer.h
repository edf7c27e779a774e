#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace hive {

// Uninitialised memory, aligned for any vector.
template <class T> class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) { reserve(size); }

  // Room for `size` elements. Growing discards the content.
  T* reserve(size_t size) {
    if (size > size_) {
      data_.reset(static_cast<T*>(::operator new(size * sizeof(T), kAlignment)));
      size_ = size;
    }
    return data();
  }
  T* data() const { return data_.get(); }
  T& operator[](size_t index) const { return data()[index]; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };
  std::unique_ptr<T, Free> data_;
  size_t size_ = 0;
};

template <class T> constexpr T divide_up(T amount, T divisor) {
  return (amount + divisor - 1) / divisor;
}

}  // namespace hive
