// Profiles in HMMER's binary format, compiled to the bytes that Profile views, or printed.
#pragma once

#include <string>
#include <string_view>

struct p7_hmm_s;

namespace hive {

std::string compile_profile(const p7_hmm_s& hmm);
// With `label`, which it fills, the profile must come from profile_to_binary.
std::string compile_profile(std::string_view binary_hmm, std::string* label = nullptr);

std::string profile_as_text(std::string_view binary_hmm);

}  // namespace hive
