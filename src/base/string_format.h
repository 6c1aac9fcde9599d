// String formatting helpers for messages that contain user-supplied names.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace zonal {

// Escapes control characters other than newline, so that `text` cannot inject terminal control sequences.
[[nodiscard]] std::string escape_for_terminal(std::string_view text);

// Formats `count` with the singular or plural of `noun`: "1 pod", "3 pods".
[[nodiscard]] std::string format_count(std::int64_t count, std::string_view noun);

// Joins up to `max_items` of `names`: "a", "a and b", "a, b and c", "a, b, c and 4 more".
[[nodiscard]] std::string format_list(std::span<const std::string> names, std::size_t max_items = 3);

}  // namespace zonal
