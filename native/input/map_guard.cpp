#include "map_guard.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <system_error>

namespace hive::input {

// The handler may walk the list at any moment, so ranges are reused but never freed.
struct GuardedRange {
  std::atomic<uintptr_t> start{0};
  std::atomic<size_t> size{0};  // 0 while unused
  std::atomic<bool> survives{false};
  std::atomic<unsigned> faults{0};
  std::string message;
  GuardedRange* next = nullptr;
};

namespace {

std::atomic<GuardedRange*> ranges{nullptr};
std::atomic<bool> ending{false};
struct sigaction earlier;

bool map_over(const GuardedRange& range, int flags, int fd, size_t offset) {
  void* start = reinterpret_cast<void*>(range.start.load());
  return mmap(start, range.size, PROT_READ, MAP_FIXED | flags, fd, off_t(offset)) != MAP_FAILED;
}

void on_bus_error(int, siginfo_t* info, void*) {
  const auto address = reinterpret_cast<uintptr_t>(info->si_addr);
  for (GuardedRange* range = ranges; range; range = range->next) {
    if (address - range->start >= range->size) continue;
    if (range->survives) {
      // Counted on both sides, so that no one sees zeros, or a restored map, under an old count.
      ++range->faults;
      const bool zeroed = map_over(*range, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      ++range->faults;
      if (zeroed) return;
    }
    while (ending.exchange(true)) pause();
    [[maybe_unused]] const auto written =
        write(STDERR_FILENO, range->message.data(), range->message.size());
    _exit(1);
  }
  sigaction(SIGBUS, &earlier, nullptr);
  raise(SIGBUS);
}

GuardedRange* unused_range() {
  if (!ranges) {
    struct sigaction action = {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier);
  }
  for (GuardedRange* range = ranges; range; range = range->next) {
    if (!range->size) return range;
  }
  auto* range = new GuardedRange;
  range->next = ranges;
  return ranges = range;
}

}  // namespace

MapGuard::MapGuard(const void* start, size_t size, int fd, size_t offset,
                   const std::string& message)
    : range_(unused_range()), fd_(fd), offset_(offset) {
  range_->message = message;
  range_->survives = false;
  range_->faults = 0;
  range_->start = reinterpret_cast<uintptr_t>(start);
  range_->size = size;
}

MapGuard::~MapGuard() {
  range_->size = 0;
  close(fd_);
}

void MapGuard::survive() { range_->survives = true; }

unsigned MapGuard::faults() const { return range_->faults; }

void MapGuard::restore() {
  if (faults() && !map_over(*range_, MAP_SHARED, fd_, offset_)) {
    throw std::system_error(errno, std::generic_category());
  }
}

}  // namespace hive::input
