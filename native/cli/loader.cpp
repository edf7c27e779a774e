// `_start`, the interpreter of the commands that `hmmhive link` writes. It only loads main.cpp.
//
// A program that linked to PyHMMER's libraries itself would die in the system's loader where they
// are missing, and would run on another version's where they are not.
#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

namespace {

int complain(const char* cause) {
  std::fprintf(
      stderr,
      "hmmhive: hmmhive needs PyHMMER " PYHMMER_VERSION
      " from its wheel, in its own "
      "environment, but %s. Install pyhmmer==" PYHMMER_VERSION
      " there, or give hmmhive "
      "an environment of its own, as pipx and 'uv tool' do, and run 'hmmhive link' again.\n",
      cause);
  return 1;
}

}  // namespace

int main(int count, char** arguments) {
  const char* slash = std::strrchr(arguments[0], '/');
  char path[PATH_MAX];
  const auto beside = [&](const char* name) {
    const int length = slash ? int(slash - arguments[0]) + 1 : 0;
    std::snprintf(path, sizeof path, "%.*s%s", length, arguments[0], name);
    return path;
  };
  if (access(beside("../pyhmmer.libs/../pyhmmer-" PYHMMER_VERSION ".dist-info"), F_OK))
    return complain("that version is not installed");
  void* library = dlopen(beside("_linked.so"), RTLD_LAZY);
  void* entry = library ? dlsym(library, "hmmhive_main") : nullptr;
  return entry ? reinterpret_cast<int (*)(int, char**)>(entry)(count, arguments)
               : complain(dlerror());
}
