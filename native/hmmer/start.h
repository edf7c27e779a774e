// What libhmmer needs before its first use.
#pragma once

namespace hive {

// Fills its table of log-sums, and has its failures return a status instead of ending the process.
// Importing PyHMMER does the same in its own way, so call this only before that.
void start_library();

}  // namespace hive
