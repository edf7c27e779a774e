// Writes results on a pool's threads, ahead of its searches, and hands over the text in order.
#pragma once

#include "output/format.h"

namespace hive::output {

class Printer {
 public:
  // The format and the findings must outlive it.
  Printer(std::shared_ptr<Pool> pool, Format& format, const Findings& findings);

  // The next piece, valid until the next call; empty at the end; nothing if `seconds` go by first.
  // Only a few pieces for each thread exist at a time.
  std::optional<std::string_view> next(double seconds);

 private:
  struct Task {
    Task(std::shared_ptr<Pool> pool, std::string text);
    std::string text;
    std::vector<std::shared_ptr<Sheet>> sheets;
    Job job;  // last, so that it ends first
  };
  Task& add_task();
  bool start_task();

  const std::shared_ptr<Pool> pool_;
  Format& format_;
  const Findings& findings_;
  size_t taken_ = 0;
  std::shared_ptr<Sheet> large_;  // of several slices, so that each page is a task
  size_t page_ = 0, pages_ = 0;
  bool surveying_ = false;
  std::string given_;
  std::vector<std::string> spare_;
  std::deque<std::unique_ptr<Task>> tasks_;
};

}  // namespace hive::output
