// A streaming JSON writer that inserts commas and escapes strings.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zonal {

void append_json_string(std::string& out, std::string_view text);

class JsonWriter {
 public:
  // Containers nested up to `expanded_depth` are written with one member per line; deeper containers stay on one line.
  explicit JsonWriter(int expanded_depth = 0) : expanded_depth_(expanded_depth) {}

  JsonWriter& begin_object() { return open_container('{'); }
  JsonWriter& end_object() { return close_container('}'); }
  JsonWriter& begin_array() { return open_container('['); }
  JsonWriter& end_array() { return close_container(']'); }
  JsonWriter& write_key(std::string_view name);
  JsonWriter& write_raw(std::string_view json);

  JsonWriter& write_value(std::string_view text);
  JsonWriter& write_value(double number);
  JsonWriter& write_value(std::nullopt_t) { return write_raw("null"); }
  template <std::integral T>
  JsonWriter& write_value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return write_raw(number ? "true" : "false");
    } else {
      return write_raw(std::to_string(number));
    }
  }
  template <typename T>
  JsonWriter& write_value(const std::optional<T>& optional_value) {
    return optional_value ? write_value(*optional_value) : write_value(std::nullopt);
  }
  template <typename Range>
  JsonWriter& write_array(const Range& range) {
    begin_array();
    for (const auto& item : range) write_value(item);
    return end_array();
  }
  template <typename T>
  JsonWriter& write_field(std::string_view name, const T& content) {
    return write_key(name).write_value(content);
  }

  // Returns and clears the buffered text. Writing may continue afterwards, so that a long document can be output in
  // chunks.
  [[nodiscard]] std::string take_text();

 private:
  JsonWriter& open_container(char bracket);
  JsonWriter& close_container(char bracket);
  void write_separator();
  void write_newline(int depth);

  std::string out_;
  int expanded_depth_;
  int depth_ = 0;
  bool first_ = true;
  bool after_key_ = false;
};

}  // namespace zonal
