// The interpreter of the commands that `hmmhive link` writes: `_start COMMAND_FILE ARGUMENT...`.
//
// It answers an ordinary small call itself, since Python alone takes as long to start as HMMER
// takes for one. For anything else it becomes Python, before it has written a byte.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/small_call.h"
#include "hmmer/start.h"
#include "run/files.h"

extern char** environ;

namespace hive::cli {
namespace {

// A command's file has lines "#: TEXT": its name, its Python, then variables for that Python.
std::vector<std::string> read_command(const char* path) {
  const auto text = map_file(path);
  std::vector<std::string> fields;
  for (size_t at = 0; text && (at = text->find("\n#: ", at)) != text->npos;) {
    at += 4;
    fields.emplace_back(text->substr(at, text->find('\n', at) - at));
  }
  if (fields.size() < 2) throw std::runtime_error("this program is for 'hmmhive link' to use.");
  return fields;
}

// A pipeline's PYTHONPATH, PYTHONHOME and their kin are meant for its own Python.
int become_python(const std::vector<std::string>& command, const std::vector<std::string>& words) {
  std::vector<const char*> variables, arguments = {command[1].c_str(), "-P", "-m", "hmmhive"};
  for (size_t i = 2; i < command.size(); ++i) variables.push_back(command[i].c_str());
  const std::string callers_path =
      std::string("HMMHIVE_CALLERS_PATH=") + (getenv("PYTHONPATH") ? getenv("PYTHONPATH") : "");
  variables.push_back(callers_path.c_str());
  const size_t own = variables.size();
  for (char** variable = environ; *variable; ++variable) {
    const auto same_name = [&](const char* other) {
      return !std::strncmp(*variable, other, std::strcspn(other, "=") + 1);
    };
    if (std::strncmp(*variable, "PYTHON", 6) &&
        std::none_of(variables.begin(), variables.begin() + long(own), same_name))
      variables.push_back(*variable);
  }
  arguments.push_back(command[0].c_str());
  for (const std::string& word : words) arguments.push_back(word.c_str());
  variables.push_back(nullptr), arguments.push_back(nullptr);
  put_back_standard_input();
  execve(arguments[0], const_cast<char**>(arguments.data()), const_cast<char**>(variables.data()));
  return complain(command[1] + ": " + std::strerror(errno) + ". Run 'hmmhive link' again.");
}

// The first touches of small pages would be a third of a call. So the heap keeps what is freed,
// and from here on lies in huge pages where the system has them.
void prepare_heap() {
#ifdef __GLIBC__
  constexpr size_t kHugePage = 2 << 20, kRoom = 128 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 << 20), mallopt(M_TRIM_THRESHOLD, 2 * kRoom);
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur != RLIM_INFINITY) return;
  mallopt(M_TOP_PAD, kRoom);
  const auto top = reinterpret_cast<uintptr_t>(malloc(kHugePage)) + kHugePage;
  mallopt(M_TOP_PAD, kHugePage);
  const uintptr_t boundary = (top / kHugePage + 2) * kHugePage;
  if (madvise(reinterpret_cast<void*>(boundary), kRoom - 4 * kHugePage, MADV_HUGEPAGE)) return;
  [[maybe_unused]] static void* volatile skipped = malloc(boundary - top);
#endif
}

int start(int count, char** arguments) {
  const std::vector<std::string> command = read_command(count > 1 ? arguments[1] : "");
  const std::vector<std::string> words(arguments + 2, arguments + count);
  SmallCall* call;  // never destroyed: the process ends sooner without
  try {
    const auto* line = new CommandLine(command[0], words);
    if (!line->help.empty()) return !write_all(STDOUT_FILENO, line->help);
    require(command[0] != "jackhmmer");
    prepare_heap();
    start_library();
    call = new SmallCall(*line, arguments[0]);
  } catch (...) {
    return become_python(command, words);
  }
  return call->answer();
}

}  // namespace
}  // namespace hive::cli

// loader.cpp calls it.
extern "C" [[gnu::visibility("default")]] int hmmhive_main(int count, char** arguments) {
  try {
    _exit(hive::cli::start(count, arguments));
  } catch (const std::bad_alloc&) {
    _exit(hive::cli::complain("out of memory."));
  } catch (const std::exception& error) {
    _exit(hive::cli::complain(error.what()));
  }
}
