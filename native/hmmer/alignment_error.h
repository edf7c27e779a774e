// Where Easel's readers find fault with an alignment. PyHMMER tells only why.
#pragma once

#include <cstdint>

namespace hive {

// The line, from 1, at which a protein alignment stops being readable; 0 if there is none.
// With an empty `format`, Easel guesses.
std::int64_t alignment_error_line(const char* path, const char* format);

}  // namespace hive
