#include "base/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace zonal {
namespace {

constexpr std::array<bool, 256> kNeedsEscape = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) table[byte] = byte < ' ' || byte == '"' || byte == '\\';
  return table;
}();

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (;;) {
    const auto* special = std::find_if(text.begin(), text.end(), [](unsigned char byte) { return kNeedsEscape[byte]; });
    out += std::string_view(text.begin(), special);
    if (special == text.end()) break;
    if (*special == '\n') {
      out += "\\n";
    } else if (*special == '"' || *special == '\\') {
      out += {'\\', *special};
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(*special));
    }
    text = {special + 1, text.end()};
  }
  out += '"';
}

JsonWriter& JsonWriter::write_key(std::string_view name) {
  write_value(name);
  out_ += expanded_depth_ > 0 ? ": " : ":";
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::write_raw(std::string_view json) {
  write_separator();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::write_value(std::string_view text) {
  write_separator();
  append_json_string(out_, text);
  return *this;
}

JsonWriter& JsonWriter::write_value(double number) {
  return write_raw(std::isfinite(number) ? fmt::format("{}", number) : "null");
}

std::string JsonWriter::take_text() { return std::exchange(out_, {}); }

JsonWriter& JsonWriter::open_container(char bracket) {
  write_separator();
  out_ += bracket;
  ++depth_;
  first_ = true;
  return *this;
}

JsonWriter& JsonWriter::close_container(char bracket) {
  if (!first_ && depth_ <= expanded_depth_) write_newline(depth_ - 1);
  out_ += bracket;
  first_ = false;
  if (--depth_ == 0 && expanded_depth_ > 0) out_ += '\n';
  return *this;
}

void JsonWriter::write_separator() {
  if (std::exchange(after_key_, false) || depth_ == 0) return;
  const bool first = std::exchange(first_, false);
  if (!first) out_ += ',';
  if (depth_ <= expanded_depth_) {
    write_newline(depth_);
  } else if (!first && expanded_depth_ > 0) {
    out_ += ' ';
  }
}

void JsonWriter::write_newline(int depth) {
  out_ += '\n';
  out_.append(2 * static_cast<std::size_t>(depth), ' ');
}

}  // namespace zonal
