// What the bindings of searches and of writers share. Only files named bindings.cpp include it.
#pragma once

#include "python.h"
#include "run/run.h"

namespace hive {

// Threads may need the GIL to report an error of libhmmer's, so nothing waits for them with it.
struct PoolHandle {
  ~PoolHandle() {
    without_gil([&] { pool->close(); });
  }
  std::shared_ptr<Pool> pool;
  std::shared_ptr<Job> sweeper = std::make_shared<Job>(pool, 0);  // frees what has been written
};

struct AnswersHandle {
  explicit AnswersHandle(std::vector<Answer> all) : all(std::move(all)) {}
  AnswersHandle(const AnswersHandle&) = delete;
  std::vector<Answer> all;
};

}  // namespace hive
