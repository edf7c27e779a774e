// Threads shared by any number of jobs. No task ever waits for another.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kernels/kernels.h"
#include "search/memory.h"

namespace hive {

class Job;

class Pool {
 public:
  // Without threads, or if the system grants none, whoever waits for a job does its work.
  Pool(int threads, size_t matrix_bytes, const Kernels& kernels);
  ~Pool() { close(); }

  // Cancels every job and ends the threads.
  void close();
  bool alone() const { return alone_; }  // it has no threads

  const int threads;  // at least 1
  const Kernels& kernels;
  MatrixMemory memory;

 private:
  friend class Job;
  static constexpr int kLanes = 9, kSmallLane = 1;
  bool start(void (Pool::*body)());
  void work();
  void relieve();
  void admit(Job& job);
  Job* next_job(bool small_only) const;

  std::mutex mutex_;  // guards the jobs' private fields too
  std::condition_variable work_added_, small_added_;
  std::list<Job*> jobs_;  // the unfinished
  std::vector<std::thread> workers_;
  std::array<double, kLanes> lane_seconds_ = {};
  std::chrono::steady_clock::time_point last_turn_;  // when a thread last chose a task
  bool closed_ = false, alone_ = false, relieved_ = false;
};

// Lanes get equal thread time. Each priority from -1 to -8 is a lane, and those from 0 form one, in
// which the lower run first. Jobs of equal priority get equal time. Priority -1 is for small jobs:
// a spare thread works for them while all others are stuck in long tasks.
class Job {
 public:
  Job(std::shared_ptr<Pool> pool, int priority) : pool_(std::move(pool)), priority_(priority) {}
  Job(const Job&) = delete;
  ~Job() { finish(); }

  // Runs task(0) to task(count - 1), then `next`, ahead of the job's earlier forks. The job ends
  // when no fork is left.
  void fork(size_t count, std::function<void(size_t)> task, std::function<void()> next = {});
  // Whether it has ended.
  bool wait(double seconds);
  void cancel(const std::string& reason = "the search was cancelled");
  // Cancels, and waits for running tasks.
  void finish();

  Pool& pool() const { return *pool_; }
  const StopFlag& stop() const { return stop_; }
  // Why it stopped short, if it did. Read it only once the job has ended.
  const std::string& failure() const { return failure_; }

 private:
  friend class Pool;
  struct Fork {
    size_t count, started, finished;
    std::function<void(size_t)> task;
    std::function<void()> next;
  };
  void run_one(std::unique_lock<std::mutex>& lock);
  void abandon(const std::string& reason);
  void end_if_idle();
  int lane() const;

  const std::shared_ptr<Pool> pool_;
  const int priority_;
  std::vector<std::shared_ptr<Fork>> forks_;  // with tasks not yet started
  int running_ = 0;
  bool listed_ = false;
  double seconds_used_ = 0;
  StopFlag stop_{false};
  std::string failure_;
  std::condition_variable ended_;
};

}  // namespace hive
