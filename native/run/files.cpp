#include "run/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <cerrno>
#include <chrono>
#include <cmath>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

namespace hive {

std::string file_stamp(const std::string& path) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::string stamp;
  for (const char* ending : {"", ".h3m", ".h3i"}) {
    struct stat s = {};
    if (!stat((path + ending).c_str(), &s) && !S_ISREG(s.st_mode)) return "";
    const double tick = s.st_ctim.tv_nsec ? 0.02 : 2;  // of the file system's clock
    if (std::abs(now.count() - double(s.st_mtim.tv_sec) - 1e-9 * double(s.st_mtim.tv_nsec)) < tick)
      return "";
    for (const int64_t number :
         {int64_t(s.st_ino), int64_t(s.st_size), int64_t(s.st_mtim.tv_sec),
          int64_t(s.st_mtim.tv_nsec), int64_t(s.st_ctim.tv_sec), int64_t(s.st_ctim.tv_nsec)})
      stamp += std::to_string(number) + " ";
  }
  return stamp;
}

std::shared_ptr<const std::string_view> map_file(const std::string& path, size_t most) {
  struct stat status;  // before it is opened, since opening a named pipe would disturb its writer
  if (stat(path.c_str(), &status) || !S_ISREG(status.st_mode)) return nullptr;
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (fstat(file.fd, &status) || size_t(status.st_size) > most) return nullptr;
  void* data = mmap(nullptr, size_t(status.st_size), PROT_READ, MAP_SHARED, file.fd, 0);
  if (data == MAP_FAILED) return nullptr;
  return {new std::string_view(static_cast<char*>(data), size_t(status.st_size)),
          [data](const std::string_view* view) { munmap(data, view->size()), delete view; }};
}

bool is_newer(const struct stat& file, const struct stat& other) {
  return std::pair(file.st_mtim.tv_sec, file.st_mtim.tv_nsec) >
         std::pair(other.st_mtim.tv_sec, other.st_mtim.tv_nsec);
}

// ext4 and XFS let one thread at a time into write(). A map has no such lock, and costs a little more.
std::unique_ptr<SharedOutput> SharedOutput::of(int fd, [[maybe_unused]] int threads) {
  struct stat status;
  if (fstat(fd, &status) || !S_ISREG(status.st_mode) || fcntl(fd, F_GETFL) & O_APPEND)
    return nullptr;
  int mappable = -1;
#ifdef __linux__
  constexpr int kFewestToMap = 4;
  struct statfs disk;
  if (threads >= kFewestToMap && !fstatfs(fd, &disk) &&
      (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC))
    mappable = open(("/proc/self/fd/" + std::to_string(fd)).c_str(), O_RDWR | O_CLOEXEC);
#endif
  return std::unique_ptr<SharedOutput>(new SharedOutput{fd, {mappable}});
}

off_t SharedOutput::reserve(size_t size) const {
  const off_t end = lseek(fd, off_t(size), SEEK_CUR);
  return end < 0 ? -1 : end - off_t(size);
}

bool SharedOutput::write(off_t offset, std::string_view bytes) const {
#ifdef __linux__
  constexpr int kPopulateWrite = 23;  // of Linux 5.14. It fails where a store would raise SIGBUS
  if (mappable.fd >= 0 && !fallocate(mappable.fd, 0, offset, off_t(bytes.size()))) {
    const size_t lead = size_t(offset % sysconf(_SC_PAGESIZE)), size = lead + bytes.size();
    void* map = mmap(nullptr, size, PROT_WRITE, MAP_SHARED, mappable.fd, offset - off_t(lead));
    const bool ready = map != MAP_FAILED && !madvise(map, size, kPopulateWrite);
    if (ready) bytes.copy(static_cast<char*>(map) + lead, bytes.size());
    if (map != MAP_FAILED) munmap(map, size);
    if (ready) return true;
  }
#endif
  return pwrite(fd, bytes.data(), bytes.size(), offset) == ssize_t(bytes.size());
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(size_t(std::max<ssize_t>(written, 0)));
  }
  return true;
}

}  // namespace hive
