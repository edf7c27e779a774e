// The report and tables of a small call.
#pragma once

#include "cli/flags.h"
#include "run/run.h"

namespace hive::cli {

class Outputs {
 public:
  // Touches no file. Irregular if one cannot be written, or is an input or another output.
  explicit Outputs(const CommandLine& line);

  bool show_alignments() const;
  // Fills the answer's texts, on any thread.
  void format(Answer& answer) const;

  // These throw std::runtime_error with a message for the user.
  void open();
  void write(const Answer& answer);
  void close(bool complete);

 private:
  struct File {
    std::string kind, path;
    int fd = -1;
    std::string waiting = {};
  };
  static void flush(File& file);

  const CommandLine& line_;
  std::vector<File> files_;
};

}  // namespace hive::cli
