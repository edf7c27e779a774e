#include "search/pool.h"

#include <algorithm>
#include <csignal>
#include <limits>
#include <system_error>
#include <tuple>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "kernels/dispatch.h"

namespace hive {

Pool::Pool(int threads, size_t matrix_bytes, const Kernels& kernels)
    : threads(std::max(threads, 1)), kernels(kernels), memory(matrix_bytes) {
  while (int(workers_.size()) < threads && start(&Pool::work)) {
  }
  alone_ = workers_.empty();
}

bool Pool::start(void (Pool::*body)()) {
  sigset_t all, before;  // workers inherit the mask, so that signals reach Python's threads
  sigfillset(&all);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const size_t count = workers_.size();
  try {
    workers_.emplace_back(body, this);
  } catch (const std::system_error&) {  // at the system's limit, those that started will do
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return workers_.size() > count;
}

void Pool::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  for (Job* job : std::list(jobs_)) job->abandon("the search was cancelled");
  std::vector<std::thread> workers = std::move(workers_);
  lock.unlock();
  work_added_.notify_all();
  small_added_.notify_all();
  for (std::thread& worker : workers) worker.join();
}

Job* Pool::next_job(bool small_only) const {
  const auto rank = [&](const Job* job) {
    return std::tuple(lane_seconds_[job->lane()], job->lane(), job->priority_, job->seconds_used_);
  };
  Job* next = nullptr;
  for (Job* job : jobs_) {
    if (job->forks_.empty() || (small_only && job->lane() != kSmallLane)) continue;
    if (!next || rank(job) < rank(next)) next = job;
  }
  return next;
}

void Pool::work() {
  const FlushDenormals flush;
  for (std::unique_lock lock(mutex_); !closed_;) {
    if (Job* next = next_job(false)) {
      last_turn_ = std::chrono::steady_clock::now();
      next->run_one(lock);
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

// A task cannot be interrupted, and one that aligns a giant protein takes seconds.
void Pool::relieve() {
  constexpr std::chrono::milliseconds kStuck(40);
  const FlushDenormals flush;
  const auto is_small = [](const Job* job) { return job->lane() == kSmallLane; };
  for (std::unique_lock lock(mutex_); !closed_;) {
    Job* next = next_job(true);
    if (std::all_of(jobs_.begin(), jobs_.end(), is_small) ||
        std::none_of(jobs_.begin(), jobs_.end(), is_small)) {
      small_added_.wait(lock);
    } else if (next && std::chrono::steady_clock::now() - last_turn_ > kStuck) {
      next->run_one(lock);
    } else {
      small_added_.wait_for(lock, kStuck / 2);
    }
  }
}

// A job starts level with the one that is furthest behind, and so does a lane that was idle.
void Pool::admit(Job& job) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  double job_least = kNone, lane_least = kNone;
  bool lane_idle = true, mixed = false;
  for (const Job* other : jobs_) {
    if (other->priority_ == job.priority_) job_least = std::min(job_least, other->seconds_used_);
    lane_least = std::min(lane_least, lane_seconds_[other->lane()]);
    lane_idle &= other->lane() != job.lane();
    mixed |= (other->lane() == kSmallLane) != (job.lane() == kSmallLane);
  }
  job.seconds_used_ = job_least == kNone ? 0 : job_least;
  if (lane_idle) lane_seconds_[job.lane()] = lane_least == kNone ? 0 : lane_least;
  jobs_.push_front(&job);
  job.listed_ = true;
  if (!mixed || alone_) return;
  relieved_ = relieved_ || start(&Pool::relieve);
  small_added_.notify_one();
}

int Job::lane() const { return priority_ >= 0 ? 0 : -std::max(priority_, 1 - Pool::kLanes); }

void Job::fork(size_t count, std::function<void(size_t)> task, std::function<void()> next) {
  if (count == 0) count = 1, task = [](size_t) {};
  auto fork = std::make_shared<Fork>(Fork{count, 0, 0, std::move(task), std::move(next)});
  const std::lock_guard lock(pool_->mutex_);
  if (pool_->closed_) abandon("the search was cancelled");
  if (stop_) return;
  if (!listed_) pool_->admit(*this);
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
  const std::chrono::duration<double> used = std::chrono::steady_clock::now() - start;
  seconds_used_ += used.count(), pool_->lane_seconds_[lane()] += used.count();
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
