// An ordinary call, from its command line to its outputs, without Python.
#pragma once

#include "cli/inputs.h"
#include "cli/outputs.h"

namespace hive::cli {

// Returns the exit status of a failure.
int complain(const std::string& message);

// What Python lends to `search`. Either may be missing.
struct Hooks {
  // Is told how many of the queries are done. Returns whether a bar is on standard error.
  std::function<bool(double done, size_t total)> show;
  Verifier verify;
};

class SmallCall {
 public:
  // Throws, having changed nothing that Python would see, if the call is not one for here.
  SmallCall(const CommandLine& line, const std::string& program_file);
  // The exit status. Throws std::runtime_error with a message for the user.
  int answer(const Hooks& hooks = {});

 private:
  Run::Queries next_pass(const PassSize& size);
  void require_cutoffs(int kind, bool scan) const;

  Outputs outputs_;
  const std::shared_ptr<Pool> pool_;
  const Targets targets_;
  std::vector<Query> queries_;
  size_t started_ = 0;
  std::deque<size_t> pass_ends_;  // of those under way
  std::shared_ptr<output::Search> search_;
  std::optional<Run> run_;
};

// The exit status of `hmmhive search WORD...`, or nothing if Python must answer it.
std::optional<int> answer_search(const std::vector<std::string>& words,
                                 const std::string& program_file, const Hooks& hooks);

}  // namespace hive::cli
