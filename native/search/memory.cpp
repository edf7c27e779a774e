#include "search/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <tuple>

#include "buffer.h"

namespace hive {

MatrixMemory::Block MatrixMemory::take(size_t bytes) {
  constexpr size_t kGrain = 4 << 20;
  const size_t size = std::min(divide_up(bytes, kGrain) * kGrain, limit);
  const std::thread::id me = std::this_thread::get_id();
  // The block that this thread used last is in its cache.
  const auto rank = [&](const Block& b) {
    return std::tuple(b.size < bytes, b.user != me, b.size);
  };
  for (std::unique_lock lock(mutex_);; returned_.wait(lock)) {
    const auto best = std::min_element(unused_.begin(), unused_.end(),
                                       [&](auto& a, auto& b) { return rank(a) < rank(b); });
    if (best != unused_.end() && best->size >= bytes) {
      const Block block = {best->data, best->size, me};
      unused_.erase(best);
      return block;
    }
    drop_unused();
    if (mapped_ + size > limit) continue;
    void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(data, size, MADV_HUGEPAGE);
#endif
    mapped_ += size;
    return {data, size, me};
  }
}

void MatrixMemory::give_back(const Block& block) {
  const std::lock_guard lock(mutex_);
  unused_.push_back(block);
  returned_.notify_all();
}

void MatrixMemory::release_unused() {
  const std::lock_guard lock(mutex_);
  drop_unused();
}

void MatrixMemory::drop_unused() {
  for (const Block& block : unused_) {
    munmap(block.data, block.size);
    mapped_ -= block.size;
  }
  unused_.clear();
}

}  // namespace hive
