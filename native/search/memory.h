// The memory of alignment matrices, which all threads draw from one bounded store.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace hive {

class MatrixMemory {
  struct Block {
    void* data;
    size_t size;
    std::thread::id user;
  };

 public:
  explicit MatrixMemory(size_t limit) : limit(limit) {}
  ~MatrixMemory() { release_unused(); }

  // Waits until `bytes`, at most the limit, are free. A thread holds one lease at a time.
  class Lease {
   public:
    Lease(MatrixMemory& memory, size_t bytes) : memory_(memory), block_(memory.take(bytes)) {}
    Lease(const Lease&) = delete;
    ~Lease() { memory_.give_back(block_); }
    float* floats() const { return static_cast<float*>(block_.data); }

   private:
    MatrixMemory& memory_;
    const Block block_;
  };

  // Blocks are kept between leases, since fresh pages cost more than filling them.
  void release_unused();

  const size_t limit;

 private:
  Block take(size_t bytes);
  void give_back(const Block& block);
  void drop_unused();

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Block> unused_;
  size_t mapped_ = 0;
};

}  // namespace hive
