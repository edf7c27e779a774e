// The ordinary command lines of HMMER's programs and of `search`. Python reads the others.
#pragma once

#include "run/text.h"

namespace hive::cli {

// Thrown for whatever is left to Python.
struct Irregular {};

inline void require(bool regular) {
  if (!regular) throw Irregular{};
}

struct CommandLine {
  // Only flags in full, each once, with valid values as words of their own.
  CommandLine(const std::string& program, std::vector<std::string> words);

  const bool is_search;  // hmmhive's own command; the files then decide the invocation's program
  std::map<std::string, std::string> texts;  // by flag
  Numbers options;
  std::string matrix;
  int cpu = 0;
  std::string help;  // if it was asked for; then there is no invocation
  Invocation invocation;
};

}  // namespace hive::cli
