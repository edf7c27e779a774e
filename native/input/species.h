// The organism that a sequence's description names, as UniProtKB, UniRef and NCBI write it.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace hive {

// What follows a word that starts with `key`; nothing if there is none.
inline std::string_view after_key(std::string_view description, std::string_view key) {
  for (size_t at = 0; (at = description.find(key, at)) != description.npos; ++at)
    if (!at || description[at - 1] == ' ') return description.substr(at + key.size());
  return {};
}

// 0 if there is none.
inline uint32_t taxon_in(std::string_view description) {
  uint32_t taxon = 0;
  for (const std::string_view key : {"OX=", "TaxID="}) {
    const std::string_view rest = after_key(description, key);
    if (!taxon) std::from_chars(rest.data(), rest.data() + rest.size(), taxon);
  }
  return taxon;
}

inline std::string_view species_in(std::string_view description) {
  for (const std::string_view key : {"OS=", "Tax="}) {
    std::string_view rest = after_key(description, key);
    if (rest.empty()) continue;
    for (const char* next : {" OX=", " GN=", " PE=", " SV=", " TaxID=", " RepID="})
      rest = rest.substr(0, rest.find(next));
    return rest;
  }
  if (description.empty() || description.back() != ']') return {};
  size_t start = description.size();  // brackets nest: [[Clostridium] scindens]
  for (int depth = 0; start && (depth || start == description.size());)
    --start, depth += (description[start] == ']') - (description[start] == '[');
  const std::string_view name = description.substr(start + 1, description.size() - start - 2);
  // Not [gene=dnaA], [NADPH] or [2Fe-2S].
  const bool is_name = description[start] == '[' && name.find('=') == name.npos &&
                       (name.find(' ') != name.npos ||
                        (name.size() > 3 && name[0] >= 'A' && name[0] <= 'Z' &&
                         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) == name.npos));
  return is_name ? name : std::string_view();
}

}  // namespace hive
