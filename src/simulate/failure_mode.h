// The ways in which nodes fail, and the resulting state of a zone.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace zonal::simulate {

enum class FailureMode : std::uint8_t { kUnreachable, kDeleted, kShift };
inline constexpr std::array<std::string_view, 3> kModeNames{"unreachable", "deleted", "shift"};

[[nodiscard]] constexpr std::string_view get_name(FailureMode mode) {
  return kModeNames[static_cast<std::size_t>(mode)];
}

inline constexpr std::chrono::milliseconds kDefaultDeleteAfter{60'000};

enum class ZoneState : std::uint8_t { kNormal, kPartialDisruption, kFullDisruption };

[[nodiscard]] constexpr std::string_view get_name(ZoneState state) {
  return std::array{"Normal", "PartialDisruption", "FullDisruption"}[static_cast<std::size_t>(state)];
}

}  // namespace zonal::simulate
