// Room for hits that must wait, so that their number need not decide a search's memory.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace hive {

using Bytes = std::shared_ptr<char[]>;

// Beyond a little of the heap it maps unnamed files, whose pages the system can write out and
// drop. Where the folder has no room, the heap serves after all. Any thread may use it.
class Scratch {
 public:
  explicit Scratch(std::string folder) : folder_(std::move(folder)) {}
  // Uninitialised, and aligned for any number. The bytes may outlive this.
  Bytes take(size_t size);

 private:
  const std::string folder_;
  const std::shared_ptr<std::atomic<size_t>> on_heap_ = std::make_shared<std::atomic<size_t>>(0);
  std::mutex mutex_;  // guards the rest
  Bytes file_;        // the newest
  size_t used_ = 0, size_ = 0, mapped_ = 0;
  bool full_ = false;
};

// Null for an empty folder name. With no scratch, `take` uses the heap.
std::shared_ptr<Scratch> scratch_in(const std::string& folder);
Bytes take(Scratch* scratch, size_t size);

// Bytes that are added to, and never move.
class Pile {
 public:
  struct Block {
    Bytes bytes;
    size_t size;
    std::string_view view() const { return {bytes.get(), size}; }
  };

  // In one block, straight after the last addition if that is in it too.
  char* add(size_t size, Scratch* scratch);
  std::string_view add(std::string_view bytes, Scratch* scratch) {
    char* room = add(bytes.size(), scratch);
    return {room, bytes.copy(room, bytes.size())};
  }
  const std::vector<Block>& blocks() const { return blocks_; }
  size_t size() const { return size_; }
  void copy_to(char* room) const;

 private:
  std::vector<Block> blocks_;
  size_t size_ = 0, left_ = 0;
};

}  // namespace hive
