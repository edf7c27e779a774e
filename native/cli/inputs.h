// Reads the two sides of a small call, if they are plain and in order. Else it throws Irregular.
#pragma once

#include "cli/flags.h"
#include "cli/watch.h"
#include "run/query.h"

namespace hive::cli {

struct Targets {
  std::vector<std::shared_ptr<const Segment>> segments;
  uint64_t entries = 0, letters = 0;
  bool repeats_names = false;
  std::string source = {};            // as tables name it
  std::unique_ptr<Watch> watch = {};  // of a built or cached database
};

// Which of HMMER's programs `search` stands for, if their starts or a card make that certain.
std::string program_for(const std::string& query_file, const std::string& target_file);

// `program_file` is this executable, which a card outlives no more than its input.
Targets read_targets(const CommandLine& line, const std::string& program_file,
                     const std::shared_ptr<Pool>& pool);
std::vector<Query> read_queries(const CommandLine& line, const std::shared_ptr<Pool>& pool);

std::string file_name(const std::string& path);

// Lets the next program read standard input from where this one began.
void put_back_standard_input();

}  // namespace hive::cli
