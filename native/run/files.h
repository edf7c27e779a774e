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

// If not, errno says why.
bool write_all(int fd, std::string_view bytes);

}  // namespace hive
