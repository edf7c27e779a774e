#include "search/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "buffer.h"

namespace hive {
namespace {

constexpr size_t kMostOnHeap = 1 << 19;
// A file goes with the last of its users, and a process can map only so many.
constexpr size_t kSmallestFile = 4 << 20, kLargestFile = 64 << 20;
constexpr size_t kLargestBlock = 1 << 16;

// Its blocks are set aside first, since a full disk would otherwise end the process.
Bytes mapped_file([[maybe_unused]] const std::string& folder, [[maybe_unused]] size_t size) {
#ifdef __linux__
  std::string path = folder + "/hmmhive-XXXXXX";
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) return nullptr;
  unlink(path.c_str());
  void* data = posix_fallocate(fd, 0, off_t(size))
                   ? MAP_FAILED
                   : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  if (data != MAP_FAILED)
    return Bytes(static_cast<char*>(data), [size](char* own) { munmap(own, size); });
#endif
  return nullptr;
}

}  // namespace

Bytes Scratch::take(size_t size) {
  const std::lock_guard lock(mutex_);
  if (*on_heap_ + size > kMostOnHeap && !full_) {
    size = divide_up(size, alignof(std::max_align_t)) * alignof(std::max_align_t);
    if (used_ + size > size_) {
      size_ = std::max(size, std::clamp(mapped_ / 8, kSmallestFile, kLargestFile));
      file_ = mapped_file(folder_, size_);
      used_ = 0, mapped_ += size_, full_ = !file_;
    }
    if (file_) return Bytes(file_, file_.get() + (used_ += size) - size);
  }
  char* data = new char[size];
  *on_heap_ += size;
  return Bytes(data, [on_heap = on_heap_, size](char* own) { delete[] own, *on_heap -= size; });
}

std::shared_ptr<Scratch> scratch_in(const std::string& folder) {
  return folder.empty() ? nullptr : std::make_shared<Scratch>(folder);
}

Bytes take(Scratch* scratch, size_t size) {
  return !size ? nullptr : scratch ? scratch->take(size) : Bytes(new char[size]);
}

char* Pile::add(size_t size, Scratch* scratch) {
  if (!size) return nullptr;
  if (size > left_) {
    const size_t room = std::max(size, std::min(size_ / 2, kLargestBlock));
    blocks_.push_back({take(scratch, room), 0});
    left_ = room;
  }
  Block& last = blocks_.back();
  last.size += size, size_ += size, left_ -= size;
  return last.bytes.get() + last.size - size;
}

void Pile::copy_to(char* room) const {
  for (const Block& block : blocks_) room += block.view().copy(room, block.size);
}

}  // namespace hive
