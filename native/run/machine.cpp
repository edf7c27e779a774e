#include "run/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <vector>

namespace hive {
namespace {

using Limit = std::optional<uint64_t>;

// Empty if it cannot be read.
std::string read_file(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  char block[4096];
  for (ssize_t count; (count = read(file, block, sizeof block)) > 0;) text.append(block, count);
  close(file);
  return text;
}

// Removes the text up to the first separator, and returns it.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

bool lists(std::string_view names, std::string_view name) {
  while (!names.empty())
    if (take(names, ',') == name) return true;
  return false;
}

// No limit is written as "max", as -1, or as the last page boundary below 2^63.
Limit number(std::string_view text) {
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value > 0 && value < uint64_t{1} << 62 ? Limit(value) : std::nullopt;
}

void tighten(Limit& limit, Limit other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

// In the table of mounts a space is \040, and so on.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    int code = text[i];
    if (code == '\\' && i + 3 < text.size()) {
      std::from_chars(&text[i + 1], &text[i + 1] + 3, code, 8);
      i += 3;
    }
    plain += char(code);
  }
  return plain;
}

struct Group {
  int version;
  std::string path;
};

// A controller that no version 1 hierarchy has belongs to version 2.
std::optional<Group> own_group(const std::string& root, std::string_view controller) {
  std::optional<Group> group;
  const std::string text = read_file(root + "/proc/self/cgroup");
  for (std::string_view lines = text; !lines.empty();) {
    std::string_view line = take(lines, '\n');  // hierarchy:controllers:path
    take(line, ':');
    const std::string_view controllers = take(line, ':');
    if (lists(controllers, controller)) return Group{1, std::string(line)};
    if (controllers.empty()) group = Group{2, std::string(line)};
  }
  return group;
}

// Calls visit(version, folder) for this process's group and each above it that is mounted.
template <class Visit>
void for_each_group(const std::string& root, std::string_view controller, Visit visit) {
  const std::optional<Group> group = own_group(root, controller);
  if (!group) return;
  const std::string text = read_file(root + "/proc/self/mountinfo");
  for (std::string_view lines = text; !lines.empty();) {
    // id parent device top-group mount-point options... - type source controllers
    std::string_view line = take(lines, '\n');
    std::string_view kind = line.substr(std::min(line.find(" - "), line.size()));
    for (int i = 0; i < 2; ++i) take(kind, ' ');
    const std::string_view type = take(kind, ' ');
    take(kind, ' ');
    if (group->version == 2 ? type != "cgroup2" : type != "cgroup" || !lists(kind, controller))
      continue;
    for (int i = 0; i < 3; ++i) take(line, ' ');
    std::string top = unescaped(take(line, ' '));
    const std::string mount = root + unescaped(take(line, ' '));
    if (top.empty() || top.back() != '/') top += '/';
    std::string path = group->path == "/" ? "/" : group->path + '/';
    if (path.compare(0, top.size(), top) != 0 || path.compare(top.size(), 3, "../") == 0)
      continue;  // this mount shows another part of the tree
    for (path.erase(0, top.size() - 1); !path.empty();) {
      visit(group->version, mount + path);
      path.pop_back();
      path.erase(path.rfind('/') + 1);
    }
  }
}

uint64_t cores_in_mask() {
#ifdef __linux__
  std::vector<cpu_set_t> mask(16);  // of 1,024 cores each
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) == 0) return CPU_COUNT_S(bytes, mask.data());
#endif
  return std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

Limit cgroup_cores(const std::string& root) {
  Limit cores;
  for_each_group(root, "cpu", [&](int version, const std::string& folder) {
    const std::string text = read_file(folder + (version == 2 ? "cpu.max" : "cpu.cfs_quota_us"));
    std::string_view words = text;
    const Limit quota = number(take(words, ' '));
    if (!quota) return;
    const Limit period =
        version == 2 ? number(words) : number(read_file(folder + "cpu.cfs_period_us"));
    if (period) tighten(cores, (*quota + *period - 1) / *period);
  });
  return cores;
}

Limit cgroup_bytes(const std::string& root) {
  Limit bytes;
  for_each_group(root, "memory", [&](int version, const std::string& folder) {
    if (version == 2) {
      // Past memory.high a process is not killed, but it all but stops.
      for (const char* name : {"memory.max", "memory.high"})
        tighten(bytes, number(read_file(folder + name)));
      return;
    }
    tighten(bytes, number(read_file(folder + "memory.limit_in_bytes")));
  });
  return bytes;
}

int available_cores(const std::string& root) {
  Limit cores = cores_in_mask();
  tighten(cores, cgroup_cores(root));
  return int(*cores);
}

uint64_t default_matrix_bytes(const std::string& root) {
  Limit bytes = uint64_t(sysconf(_SC_PAGESIZE)) * uint64_t(sysconf(_SC_PHYS_PAGES));
  tighten(bytes, cgroup_bytes(root));
  return *bytes / 2;
}

}  // namespace hive
