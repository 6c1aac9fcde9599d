// The scheduler's log: one JSON object per line, on stderr.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace zonal::live::scheduler {

using LogFields = std::initializer_list<std::pair<std::string_view, std::variant<std::string_view, std::int64_t>>>;

void log_info(std::string_view message, LogFields fields = {});
void log_warning(std::string_view message, LogFields fields = {});

// Logs in the same format to stdout, for the command's results.
void log_result(std::string_view message, LogFields fields);

// Formats `time` for the API's MicroTime and Time fields.
[[nodiscard]] std::string format_timestamp(
    std::chrono::system_clock::time_point time = std::chrono::system_clock::now());

}  // namespace zonal::live::scheduler
