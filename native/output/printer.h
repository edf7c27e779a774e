// Writes results on a pool's threads, ahead of its searches, and hands over the text in order.
#pragma once

#include "output/format.h"
#include "run/files.h"

namespace hive::output {

class Printer {
 public:
  // The format and the findings must outlive it.
  // If the caller writes each piece to `fd` before it asks for the next, and that is a file, the
  // threads write the pages of large results there themselves. What fails is handed over after all.
  Printer(std::shared_ptr<Pool> pool, Format& format, const Findings& findings, int fd = -1);

  // The next piece, valid until the next call; empty at the end; nothing if there is none yet,
  // after at most about `seconds`.
  // Only a few pieces for each thread exist at a time.
  std::optional<std::string_view> next(double seconds);

 private:
  struct Task {
    Task(std::shared_ptr<Pool> pool, std::string text);
    std::string text;
    std::vector<std::shared_ptr<Sheet>> sheets;
    bool is_page = false, written = false;
    off_t offset = -1;
    Job job;  // last, so that it ends first
  };
  Task& add_task();
  bool start_task();
  void place(Task& task);
  void stop_placing();

  const std::shared_ptr<Pool> pool_;
  Format& format_;
  const Findings& findings_;
  int fd_;
  std::unique_ptr<SharedOutput> file_;
  size_t placed_ = 0;  // the first tasks, which have their places in the file
  size_t taken_ = 0;
  std::shared_ptr<Sheet> large_;  // of several slices, so that each page is a task
  size_t page_ = 0, pages_ = 0;
  bool surveying_ = false;
  std::string given_;
  std::vector<std::string> spare_;
  std::deque<std::unique_ptr<Task>> tasks_;
};

}  // namespace hive::output
