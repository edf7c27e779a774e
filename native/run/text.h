// The text that HMMER's programs put around the hits, in their reports and tables.
#pragma once

#include <string>

#include "run/options.h"

namespace hive {

// Pipelines read HMMER's version from its second line.
std::string banner(const std::string& program);

// The lines that open a query's part of the report.
std::string query_heading(const Label& query, bool is_sequence, uint64_t length);

// How a search was asked for.
struct Invocation {
  std::string program, query_file, target_file, command_line;
  std::map<std::string, std::string> flags;  // those in use, with their values as typed

  std::string report_header() const;
  // One query's hits, alignments, counts and time, as the report has them.
  std::string report_hits(std::string_view records, std::string_view unreported, Numbers pipeline,
                          double seconds) const;
  std::string table_footer(const std::string& kind) const;
};

}  // namespace hive
