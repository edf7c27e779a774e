// Reading a map beyond the end of its file raises SIGBUS, and `cp` starts by emptying its target.
#pragma once

#include <cstddef>
#include <string>

namespace hive::input {

// What follows the file's name in the message.
inline constexpr char kOverwritten[] =
    " was overwritten while being served or searched. Start again, or put it back. "
    "Next time, copy to another name and rename that over it.";

struct GuardedRange;

// While it lives, such a read ends the process with a message or, if asked, reads zeros.
// It owns `fd`, a descriptor of the file. Make and destroy guards on one thread at a time.
class MapGuard {
 public:
  MapGuard(const void* start, size_t size, int fd, size_t offset, const std::string& message);
  MapGuard(const MapGuard&) = delete;
  ~MapGuard();

  int fd() const { return fd_; }
  // From now on a fault turns the whole map into zeros, until `restore`.
  void survive();
  unsigned faults() const;
  void restore();

 private:
  GuardedRange* range_;
  int fd_;
  size_t offset_;
};

}  // namespace hive::input
