#include "cli/watch.h"

#include <fcntl.h>

#include <utility>

#include "cli/flags.h"

namespace hive::cli {
namespace {

constexpr size_t kHeaderBytes = 64, kEndBytes = 1 << 14;  // which hold checksums of the content

}  // namespace

Watch::Watch(const std::string& path, const std::string& stamp,
             std::shared_ptr<const std::string_view> map, const std::string& name)
    : map_(std::move(map)),
      message_(name + input::kOverwritten),
      guard_(map_->data(), map_->size(), open(path.c_str(), O_RDONLY | O_CLOEXEC), 0,
             "hmmhive: error: " + message_ + "\n"),
      header_(map_->substr(0, kHeaderBytes)),
      end_(map_->substr(map_->size() - std::min(kEndBytes, map_->size() - header_.size()))) {
  require(!fstat(guard_.fd(), &seen_) && file_stamp(path) == stamp);
}

void Watch::require_intact(const Verifier& verify) {
  struct stat now = {};
  fstat(guard_.fd(), &now);
  const struct stat before = std::exchange(seen_, now);
  if (now.st_size == before.st_size && !is_newer(now, before) && !is_newer(before, now)) return;
  if (size_t(now.st_size) < map_->size() || map_->substr(map_->size() - end_.size()) != end_ ||
      (verify && !verify(guard_.fd(), header_)))
    throw std::runtime_error(message_);
}

}  // namespace hive::cli
