#include "search/pool.h"

#include <algorithm>
#include <csignal>
#include <tuple>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "kernels/dispatch.h"

namespace hive {

Pool::Pool(int threads, size_t matrix_bytes, const Kernels& kernels)
    : threads(std::max(threads, 1)), kernels(kernels), memory(matrix_bytes) {
  sigset_t all, before;  // workers inherit the mask, so that signals reach Python's threads
  sigfillset(&all);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    for (int i = 0; i < threads; ++i) workers_.emplace_back(&Pool::work, this);
  } catch (const std::system_error&) {  // at the system's limit, those that started will do
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  alone_ = workers_.empty();
}

void Pool::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  for (Job* job : std::list(jobs_)) job->abandon("the search was cancelled");
  std::vector<std::thread> workers = std::move(workers_);
  lock.unlock();
  work_added_.notify_all();
  for (std::thread& worker : workers) worker.join();
}

void Pool::work() {
  const FlushDenormals flush;
  const auto rank = [](const Job* job) {
    return std::tuple(job->forks_.empty(), job->priority_, job->seconds_used_);
  };
  for (std::unique_lock lock(mutex_); !closed_;) {
    const auto next = std::min_element(jobs_.begin(), jobs_.end(),
                                       [&](Job* a, Job* b) { return rank(a) < rank(b); });
    if (next != jobs_.end() && !(*next)->forks_.empty()) {
      (*next)->run_one(lock);
    } else if (work_added_.wait_for(lock, std::chrono::seconds(1)) == std::cv_status::timeout &&
               jobs_.empty()) {
      memory.release_unused();
#ifdef __GLIBC__
      malloc_trim(0);  // an idle server would otherwise keep the heap of its largest search
#endif
      work_added_.wait(lock, [&] { return closed_ || !jobs_.empty(); });
    }
  }
}

void Job::fork(size_t count, std::function<void(size_t)> task, std::function<void()> next) {
  if (count == 0) count = 1, task = [](size_t) {};
  auto fork = std::make_shared<Fork>(Fork{count, 0, 0, std::move(task), std::move(next)});
  const std::lock_guard lock(pool_->mutex_);
  if (pool_->closed_) abandon("the search was cancelled");
  if (stop_) return;
  if (!listed_) {  // start level with the job that is furthest behind
    double least = -1;
    for (const Job* job : pool_->jobs_) {
      if (job->priority_ != priority_) continue;
      if (least < 0 || job->seconds_used_ < least) least = job->seconds_used_;
    }
    seconds_used_ = std::max(least, 0.0);
    pool_->jobs_.push_front(this);
    listed_ = true;
  }
  forks_.push_back(std::move(fork));
  count > 1 ? pool_->work_added_.notify_all() : pool_->work_added_.notify_one();
}

void Job::run_one(std::unique_lock<std::mutex>& lock) {
  std::shared_ptr<Fork> fork = forks_.back();
  const size_t index = fork->started++;
  if (fork->started == fork->count) forks_.pop_back();
  ++running_;
  const auto start = std::chrono::steady_clock::now();
  const auto run_unlocked = [&](const auto& step) {
    std::string failure;
    lock.unlock();
    try {
      step();
    } catch (const std::bad_alloc&) {
      failure = "out of memory";
    } catch (const std::exception& error) {
      failure = error.what();
    }
    lock.lock();
    if (!failure.empty()) abandon(failure);
  };
  run_unlocked([&] { fork->task(index); });
  if (++fork->finished == fork->count && !stop_) {
    run_unlocked([&] {
      if (fork->next) fork->next();
      fork->task = {}, fork->next = {};  // what they hold is freed outside the lock
    });
  }
  fork.reset();
  seconds_used_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  --running_;
  end_if_idle();
}

void Job::abandon(const std::string& reason) {
  if (!stop_.exchange(true)) failure_ = reason;
  forks_.clear();
  end_if_idle();
}

void Job::end_if_idle() {
  if (running_ || !forks_.empty()) return;
  pool_->jobs_.remove(this);
  listed_ = false;
  ended_.notify_all();
}

bool Job::wait(double seconds) {
  std::unique_lock lock(pool_->mutex_);
  const std::chrono::duration<double> limit(seconds > 0 ? std::min(seconds, 1e6) : 0);
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (pool_->alone_ && !forks_.empty() && std::chrono::steady_clock::now() < deadline) {
    const FlushDenormals flush;
    run_one(lock);
  }
  return !listed_ || (seconds > 0 && ended_.wait_until(lock, deadline, [&] { return !listed_; }));
}

void Job::cancel(const std::string& reason) {
  const std::lock_guard lock(pool_->mutex_);
  if (listed_) abandon(reason);
}

void Job::finish() {
  cancel();
  while (!wait(1)) {
  }
}

}  // namespace hive
