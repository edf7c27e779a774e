// The report and tables of a small call.
#pragma once

#include "cli/flags.h"
#include "output/format.h"

namespace hive::cli {

class Outputs {
 public:
  // Touches no file. Irregular if one cannot be written, or is an input or another output.
  explicit Outputs(const CommandLine& line);

  bool show_alignments() const;
  bool on_terminal() const;  // once open

  // These throw std::runtime_error with a message for the user.
  void open();
  void write(const output::Findings& findings, const std::shared_ptr<Pool>& pool);
  void close(bool complete);

 private:
  struct File {
    std::string kind, path;
    std::unique_ptr<output::Format> format;
    int fd = -1;
    std::string waiting = {};
  };
  static void put(File& file, std::string_view text);

  const CommandLine& line_;
  std::vector<File> files_;
};

}  // namespace hive::cli
