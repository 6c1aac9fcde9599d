// Finds where JSON values end, without parsing them. These functions do not validate; the parser checks every byte
// later.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace zonal::input {

struct TextExtent {
  std::size_t size = 0;
  std::uint32_t newlines = 0;
  bool operator==(const TextExtent&) const = default;
};

// `text` begins inside an object or array, outside any string. Returns the extent up to and including the closing
// bracket, or nullopt if `text` ends first. JsonParser::kPadding readable bytes must follow `text`.
[[nodiscard]] std::optional<TextExtent> find_container_end(std::string_view text);
// Scalar implementation of find_container_end(), for processors without AVX2.
[[nodiscard]] std::optional<TextExtent> find_container_end_bytewise(std::string_view text);

// `text` begins with an object and is followed by JsonParser::kPadding readable bytes. Returns the offset of the
// value of member `key`, or npos if the object or `text` ends first.
[[nodiscard]] std::size_t find_member(std::string_view text, std::string_view key);

inline constexpr std::string_view kJsonWhitespace = " \t\r\n";

}  // namespace zonal::input
