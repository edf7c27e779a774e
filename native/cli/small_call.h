// An ordinary call, from its command line to its outputs, without Python.
#pragma once

#include "cli/inputs.h"
#include "cli/outputs.h"

namespace hive::cli {

// Returns the exit status of a failure.
int complain(const std::string& message);

class SmallCall {
 public:
  // Throws, having changed nothing that Python would see, if the call is not one for here.
  SmallCall(const CommandLine& line, const std::string& program_file);
  // The exit status. Throws std::runtime_error with a message for the user.
  int answer();

 private:
  Run::Queries next_pass(const PassSize& size);
  void require_cutoffs(int kind, bool scan) const;

  Outputs outputs_;
  const Targets targets_;
  std::vector<Query> queries_;
  size_t started_ = 0;
  std::shared_ptr<output::Search> search_;
  std::shared_ptr<Pool> pool_;
  std::optional<Run> run_;
};

// The exit status of `hmmhive search WORD...`, or nothing if Python must answer it.
std::optional<int> answer_search(const std::vector<std::string>& words,
                                 const std::string& program_file);

}  // namespace hive::cli
