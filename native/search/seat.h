// One of a pool's threads stands still while this lives, so that another may work in its place.
#pragma once

#include "search/pool.h"

namespace hive {

class Seat {
 public:
  // Waits for a thread, ahead of the searches of any run, or until the pool is closed.
  explicit Seat(const std::shared_ptr<Pool>& pool) : job_(pool, 0) {
    if (pool->alone()) return;
    job_.fork(1, [this](size_t) {
      std::unique_lock lock(mutex_);
      taken_ = true, changed_.notify_all();
      while (!left_ && !job_.stop()) changed_.wait_for(lock, kPoll);
    });
    for (std::unique_lock lock(mutex_); !taken_ && !job_.stop();) changed_.wait_for(lock, kPoll);
  }
  ~Seat() {
    const std::lock_guard lock(mutex_);
    left_ = true, changed_.notify_all();
  }

 private:
  static constexpr std::chrono::milliseconds kPoll{20};  // how soon either notices the closing

  std::mutex mutex_;
  std::condition_variable changed_;
  bool taken_ = false, left_ = false;
  Job job_;  // last, so that it ends first
};

}  // namespace hive
