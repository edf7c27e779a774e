#include "hmmer/start.h"

#include "hmmer/library.h"

namespace hive {

void start_library() {
  esl_exception_SetHandler([](int, int, char*, int, char*, va_list) {});
  p7_FLogsumInit();
}

}  // namespace hive
