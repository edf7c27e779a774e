#include "hmmer/start.h"

#include <cstdarg>
#include <cstdio>

#include "hmmer/library.h"

// Easel's own sends the cause of a parse error to syslog, instead of to its caller, when the parent
// is process 1: under systemd and in containers. This replaces it where the core loads Easel.
extern "C" [[gnu::visibility("default")]] void esl_fail(char* cause, const char* format, ...) {
  if (!cause || !format) return;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(cause, eslERRBUFSIZE, format, arguments);
  va_end(arguments);
}

namespace hive {

void start_library() {
  esl_exception_SetHandler([](int, int, char*, int, char*, va_list) {});
  p7_FLogsumInit();
}

}  // namespace hive
