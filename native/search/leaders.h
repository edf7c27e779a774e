// The sort keys of a query's best hits so far, for callers that keep only the first hits.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <queue>
#include <vector>

namespace hive {

// Any thread may use it. No hit may be added twice.
class Leaders {
 public:
  // Of the `places` that the caller keeps, this hit takes one for each copy.
  void add(double key, uint64_t copies, uint64_t places) {
    const std::lock_guard lock(mutex_);
    lowest_first_.push({key, copies});
    for (taken_ += copies; taken_ - lowest_first_.top().second >= places; lowest_first_.pop())
      taken_ -= lowest_first_.top().second;
  }

  // Whether every place is taken by a strictly higher key. That then stays so.
  bool exclude(double key, uint64_t places) {
    const std::lock_guard lock(mutex_);
    return taken_ >= places && key < lowest_first_.top().first;
  }

 private:
  using Leader = std::pair<double, uint64_t>;
  std::mutex mutex_;
  std::priority_queue<Leader, std::vector<Leader>, std::greater<>> lowest_first_;
  uint64_t taken_ = 0;
};

}  // namespace hive
