// Converts libyaml's events to JSON, and expands aliases and merge keys.
#pragma once

#include <yaml.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <unordered_map>

#include "input/input_stream.h"

namespace zonal::input {

// Text copied from a web page often contains non-breaking spaces. YAML does not treat them as indentation, so a field
// indented with them would be ignored.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
inline constexpr std::string_view kNoBreakSpaceError =
    "this line has non-breaking spaces; replace them with plain ones";

class YamlParser {
 public:
  YamlParser(InputStream& source, std::uint32_t first_line);
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser();

  // Advances to the first event of the next document's root node. Returns false at the end of the stream.
  bool advance_to_next_document();
  yaml_event_type_t advance();

  [[nodiscard]] yaml_event_type_t get_event_type() const { return event_.type; }
  [[nodiscard]] std::uint32_t get_line() const { return first_line_ + event_.start_mark.line; }
  [[nodiscard]] std::string_view get_scalar() const;  // Empty unless the current event is a scalar.
  [[nodiscard]] bool is_anchored() const { return get_anchor() != nullptr; }
  [[nodiscard]] bool is_merge_key() const;

  // The append functions start at a node's first event and stop at its last event.
  void append_node(std::string& out);
  // Appends `"key":value,`, or all members that a merge key expands to.
  void append_member(std::string& out);

  // Call before each object: kMaxObjectBytes is measured from the current size of `out`.
  void start_object(const std::string& out) { object_start_ = out.size(); }
  [[noreturn]] void throw_error(std::string_view problem) const;

 private:
  static int handle_read(void* self, unsigned char* buffer, std::size_t size, std::size_t* size_read);
  std::string_view consume_input(std::size_t max_size);
  [[noreturn]] void throw_parse_error() const;
  [[nodiscard]] const char* get_anchor() const;
  void append_unanchored_node(std::string& out);
  void append_scalar(std::string& out) const;
  void append_alias(std::string& out);
  void append_key(std::string& out);
  void append_merged_members(std::string& out);

  InputStream& source_;
  std::uint32_t first_line_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::exception_ptr read_error_;  // Stored because exceptions must not propagate through libyaml's C code.

  std::string last_chunk_;  // The last input passed to libyaml, for error messages.
  std::uint64_t bytes_read_ = 0;
  std::uint64_t bytes_read_at_last_event_ = 0;
  std::uint32_t newlines_read_ = 0;

  std::unordered_map<std::string, std::string> anchors_;
  std::size_t anchored_bytes_ = 0;
  std::uint64_t aliased_bytes_ = 0;
  std::size_t object_start_ = 0;
  std::size_t depth_ = 0;
};

// Appends the closing `bracket`, after removing any trailing comma from `out`.
inline void close_container(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

}  // namespace zonal::input
