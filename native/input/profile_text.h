// A fast path from a profile's text to HMMER's binary format.
//
// It takes only protein profiles laid out as HMMER 3 writes them, and gives, bit for bit,
// what libhmmer's own reader would. Anything else is left to that reader, with its errors.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hive::input {

// `text` is one profile, from "HMMER3/" to "//", with LF line ends. Empty if it is not regular.
std::string profile_to_binary(std::string_view text);

struct PackedProfile {
  int nodes;
  std::string label, binary;
  unsigned cutoffs;  // a bit for each of GA, TC and NC, from the lowest
};

// For text that is nothing but whole, regular profiles of version 3/f. Each `binary` is then just
// what libhmmer would write.
std::optional<std::vector<PackedProfile>> pack_profiles(std::string_view text);

}  // namespace hive::input
