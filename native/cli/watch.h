// Notices that a database was overwritten in place, which changes the bytes under its map.
#pragma once

#include <functional>

#include "input/map_guard.h"
#include "run/files.h"

namespace hive::cli {

// Whether the file of this descriptor still holds, undamaged, the database that had this header.
using Verifier = std::function<bool(int fd, std::string_view header)>;

class Watch {
 public:
  // Irregular unless the file still has its stamp. Messages call it `name`.
  Watch(const std::string& path, const std::string& stamp,
        std::shared_ptr<const std::string_view> map, const std::string& name);

  // Throws std::runtime_error. An append is no overwriting. After any write, `verify` decides
  // about a file that still has the old end; without it, that is taken as enough.
  void require_intact(const Verifier& verify);

 private:
  const std::shared_ptr<const std::string_view> map_;
  const std::string message_;
  const input::MapGuard guard_;
  std::string header_, end_;
  struct stat seen_;
};

}  // namespace hive::cli
