#include "base/time.h"

#include <fmt/core.h>

#include <cstdint>

namespace zonal {

std::string format_time(Time time) {
  const auto seconds = std::chrono::round<std::chrono::seconds>(time).count();
  const auto format_units = [](std::int64_t large, char large_unit, std::int64_t small, char small_unit) {
    return fmt::format("{}{}", large, large_unit) + (small == 0 ? "" : fmt::format("{}{}", small, small_unit));
  };
  if (seconds < 60) return fmt::format("{}s", seconds);
  return seconds < 3600 ? format_units(seconds / 60, 'm', seconds % 60, 's')
                        : format_units(seconds / 3600, 'h', seconds % 3600 / 60, 'm');
}

}  // namespace zonal
