// Profiles in HMMER's binary format, compiled to the bytes that Profile views.
#pragma once

#include <string>
#include <string_view>

struct p7_hmm_s;

namespace hive {

std::string compile_profile(const p7_hmm_s& hmm);
std::string compile_profile(std::string_view binary_hmm);

}  // namespace hive
