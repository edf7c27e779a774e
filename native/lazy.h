#pragma once

#include <mutex>
#include <optional>

namespace hive {

// A value that is made by the first thread to ask for it.
template <class T> class Lazy {
 public:
  template <class... Arguments> const T& get(const Arguments&... arguments) const {
    const std::lock_guard lock(mutex_);
    return value_ ? *value_ : value_.emplace(arguments...);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace hive
