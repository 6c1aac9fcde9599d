#include "base/string_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace zonal {
namespace {

struct Utf8Character {
  char32_t code = 0;
  std::size_t length = 0;  // 0 if the text does not begin with valid UTF-8.
};

Utf8Character decode_first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};
  char32_t code = lead & (0x7fU >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr char32_t kMinCodePoint[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_valid = code >= kMinCodePoint[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return {code, is_valid ? length : 0};
}

// True for bidirectional controls, line and paragraph separators, and the two noncharacters that XML forbids.
bool is_unsafe_code_point(char32_t code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string escape_for_terminal(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto [code, length] = decode_first_character(text);
    if (length == 0) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if ((code < ' ' && code != '\n') || (code >= 0x7f && code <= 0x9f)) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned>(code));
    } else if (is_unsafe_code_point(code)) {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

std::string format_count(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_list(std::span<const std::string> names, std::size_t max_items) {
  const std::size_t shown = std::min(names.size(), max_items);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) text += i + 1 == names.size() ? " and " : ", ";
    text += names[i];
  }
  return shown < names.size() ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

}  // namespace zonal
