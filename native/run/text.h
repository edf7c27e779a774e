// The text that HMMER's programs put around the hits, in their reports and tables.
#pragma once

#include <string>

#include "run/options.h"

namespace hive {

// Pipelines read HMMER's version from its second line.
std::string banner(const std::string& program);

// The lines that open a query's part of the report.
std::string query_heading(const Label& query, bool is_sequence, uint64_t length);

// The lines that close it.
std::string time_lines(double seconds, double cells);

// How a search was asked for.
struct Invocation {
  std::string program, query_file, target_file, command_line;
  std::map<std::string, std::string> flags;  // those in use, with their values as typed
  std::string folder = {};                   // for the tables to name, if not the current one

  std::string report_header() const;
  int width() const;  // of the report; 0 for no limit
  // What the report says of -A, if that is in use.
  std::string alignment_note(uint64_t rows) const;
  std::string table_footer(const std::string& kind) const;
};

}  // namespace hive
