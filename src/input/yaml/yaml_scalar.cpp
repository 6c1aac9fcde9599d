#include "input/yaml/yaml_scalar.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace zonal::input {
namespace {

constexpr std::string_view kTrue[] = {"true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"};
constexpr std::string_view kFalse[] = {"false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"};
constexpr std::string_view kNull[] = {"null", "Null", "NULL", "~"};

bool append_keyword(std::string& out, std::string_view plain) {
  if (plain.size() > 5) return false;
  const auto is_one_of = [plain](const auto& keywords) {
    return std::ranges::find(keywords, plain) != std::end(keywords);
  };
  const std::string_view json = is_one_of(kTrue)    ? "true"
                                : is_one_of(kFalse) ? "false"
                                : is_one_of(kNull)  ? "null"
                                                    : "";
  out += json;
  return !json.empty();
}

bool append_integer(std::string& out, std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const char letter = static_cast<char>(text[1] | 0x20);
    base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
    text.remove_prefix(base != 8 || letter == 'o' ? 2 : 1);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end() || (negative && value > std::uint64_t{1} << 63)) return false;
  if (negative && value != 0) out += '-';
  out += std::to_string(value);
  return true;
}

// A number that overflows a double remains a string, as required for a commit hash such as 1234e567.
bool append_float(std::string& out, const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string::npos) return false;
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !std::isfinite(value)) return false;
  out += fmt::format("{}", value);
  return true;
}

bool append_number(std::string& out, std::string_view plain) {
  if (plain.find_first_not_of("0123456789.+-_xXoOabcdefABCDEF") != std::string_view::npos) return false;
  std::string digits(plain);
  if (plain[0] != '.') std::erase(digits, '_');
  return append_integer(out, digits) || append_float(out, digits);
}

}  // namespace

bool append_if_not_string(std::string& out, std::string_view plain) {
  if (plain.empty()) return append_keyword(out, "null");
  const char first = plain[0];
  if ((first >= '0' && first <= '9') || first == '-' || first == '+' || first == '.') return append_number(out, plain);
  switch (first | 0x20) {
    case 't':
    case 'f':
    case 'y':
    case 'n':
    case 'o':
    case '~': return append_keyword(out, plain);
    default: return false;
  }
}

}  // namespace zonal::input
