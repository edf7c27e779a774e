// Files, for the code that runs without Python.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <string>

namespace hive {

struct Descriptor {
  ~Descriptor() {
    if (fd >= 0) close(fd);
  }
  const int fd;
};

// No write to the file or its pressed profiles, and no other file in their place, leaves this as
// it was. Empty while one was written so lately that it could be again, unnoticed.
std::string file_stamp(const std::string& path);

// Read-only. Nothing if it is not a regular file of 1 to `most` bytes.
std::shared_ptr<const std::string_view> map_file(const std::string& path, size_t most = SIZE_MAX);

bool is_newer(const struct stat& file, const struct stat& other);

// Lets several threads write one output, each at its place.
class SharedOutput {
 public:
  // Nothing unless `fd` is a regular file that is not open for appending. It must outlive this.
  static std::unique_ptr<SharedOutput> of(int fd, int threads);

  // Moves the descriptor's position on. Returns where it was, or -1.
  off_t reserve(size_t size) const;
  void give_back(off_t offset) const { lseek(fd, offset, SEEK_SET); }  // all from there on
  bool write(off_t offset, std::string_view bytes) const;

  const int fd;
  const Descriptor mappable;
};

// If not, errno says why.
bool write_all(int fd, std::string_view bytes);

}  // namespace hive
