#include "output/cells.h"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace hive::output {
namespace {

bool is_plain(std::string_view text) {
  uint8_t other = 0;
  for (const char c : text) other |= uint8_t(c - 0x20) >= 0x5F;
  return !other;
}

// Of the well-formed character that `text` starts with; 0 if there is none.
size_t character_size(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? uint8_t(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (size_t i = 1; i < size; ++i)
    if (byte(i) >> 6 != 2) return 0;
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool unassigned = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || unassigned ? 0 : size;
}

// `style` is printf's 'f', 'g' or 'e'. A negative precision asks for the fewest exact digits.
void put_real(std::string& out, double value, char style, int precision) {
  char text[400];
#ifdef __cpp_lib_to_chars  // the libraries of older macOS lack it
  using Style = std::chars_format;
  const Style as = style == 'f' ? Style::fixed : style == 'g' ? Style::general : Style::scientific;
  out.append(text, precision < 0 ? std::to_chars(text, std::end(text), value, as).ptr
                                 : std::to_chars(text, std::end(text), value, as, precision).ptr);
#else
  const char format[] = {'%', '.', '*', style, 0};
  int digits = precision < 0 ? 0 : precision;
  do std::snprintf(text, sizeof text, format, digits++, value);
  while (precision < 0 && std::strtod(text, nullptr) != value);
  out += text;
#endif
}

}  // namespace

void put_whole(std::string& out, int64_t value) {
  char text[24];
  out.append(text, size_t(std::to_chars(text, std::end(text), value).ptr - text));
}

void put_grouped(std::string& out, uint64_t value) {
  const std::string digits = std::to_string(value);
  for (size_t i = 0; i < digits.size(); ++i)
    out.append(i && (digits.size() - i) % 3 == 0, ',') += digits[i];
}

void put_fixed(std::string& out, double value, int decimals) {
  put_real(out, value, 'f', decimals);
}

void put_rounded(std::string& out, double value, int digits) { put_real(out, value, 'g', digits); }

void put_exact(std::string& out, double value) {
  if (std::isnan(value)) return void(out += "NaN");
  if (std::isinf(value)) return void(out += value < 0 ? "-Infinity" : "Infinity");
  const size_t start = out.size();
  const bool fixed = !value || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  put_real(out, value, fixed ? 'f' : 'e', -1);
  if (fixed && out.find('.', start) == out.npos) out += ".0";
}

std::string_view as_text(std::string_view raw, std::string& room) {
  if (is_plain(raw)) return raw;
  room.clear();
  while (!raw.empty()) {
    const size_t size = character_size(raw);
    char escape[5];
    if (!size) std::snprintf(escape, sizeof escape, "\\x%02x", uint8_t(raw[0]));
    room += size ? raw.substr(0, size) : escape;
    raw.remove_prefix(size ? size : 1);
  }
  return room;
}

size_t control_size(std::string_view text) {
  const auto lead = uint8_t(text[0]);
  if (lead < 0x20 || lead == 0x7F) return 1;
  if (lead == 0xC2) return uint8_t(text[1]) < 0xA0 ? 2 : 0;
  return lead == 0xE2 && text[1] == '\x80' && (text[2] == '\xA8' || text[2] == '\xA9') ? 3 : 0;
}

void put_line(std::string& out, std::string_view raw) {
  if (is_plain(raw)) return void(out += raw);
  std::string room;
  for (std::string_view text = as_text(raw, room); !text.empty();) {
    const size_t size = control_size(text);
    out += size ? ' ' : text[0];
    text.remove_prefix(size ? size : 1);
  }
}

void put_cell(std::string& out, std::string_view raw, char separator) {
  if (raw.empty()) return;
  const size_t start = out.size();
  if (std::string_view("=+-@").find(raw[0]) != raw.npos) out += '\'';
  put_line(out, raw);
  const bool holds_marks = separator == ',' && raw.find_first_of(",\"") != raw.npos;
  if (raw[0] != '"' && !holds_marks) return;
  const std::string text = out.substr(start);
  out.resize(start), out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

}  // namespace hive::output
