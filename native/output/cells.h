// Numbers and users' text, appended to a line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hive::output {

void put_whole(std::string& out, int64_t value);
void put_grouped(std::string& out, uint64_t value);  // 1,234
void put_fixed(std::string& out, double value, int decimals);
void put_rounded(std::string& out, double value, int digits = 2);  // as %g
void put_exact(std::string& out, double value);                    // as Python's json

// UTF-8, in which any other byte has become an escape. It is `raw` itself, or lies in `room`.
std::string_view as_text(std::string_view raw, std::string& room);
// The bytes of the control character or line break that `text` starts with, if it does.
size_t control_size(std::string_view text);

// As text, without tabs, line breaks or terminal escapes.
void put_line(std::string& out, std::string_view raw);
// A cell that readers of TSV or CSV take as it stands, and spreadsheets as text.
void put_cell(std::string& out, std::string_view raw, char separator);

// Spaces, so that what was appended from `start` on has this many bytes.
inline void pad(std::string& out, size_t start, size_t width) {
  if (out.size() < start + width) out.resize(start + width, ' ');
}

}  // namespace hive::output
