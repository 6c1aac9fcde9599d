// The rules that findings violate.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace zonal {

struct Rule {
  std::string_view id;  // Stable, because baselines and waivers refer to it.
  std::string_view title;
  std::string_view remedy;
  // A waiver or baseline entry for one of these rules also suppresses this rule. A scenario reports only its worst
  // verdict, so a milder verdict appears and disappears with placement.
  std::array<std::string_view, 2> covered_by{};
};

enum class Severity : std::uint8_t {
  kError,    // Something fails now, or will at the next restart or drain.
  kWarning,  // A setting does not have its apparent effect.
  kNote,     // Informational; the setting may be intentional.
};

struct SeverityProperties {
  Severity severity;
  std::string_view name;
  int weight;  // Higher is more severe.
};

inline constexpr std::array<SeverityProperties, 3> kSeverities{
    {{Severity::kError, "error", 2}, {Severity::kWarning, "warning", 1}, {Severity::kNote, "note", 0}}};

[[nodiscard]] constexpr std::string_view get_name(Severity severity) {
  return kSeverities[static_cast<std::size_t>(severity)].name;
}

[[nodiscard]] constexpr bool is_at_least(Severity severity, Severity threshold) {
  return kSeverities[static_cast<std::size_t>(severity)].weight >=
         kSeverities[static_cast<std::size_t>(threshold)].weight;
}

}  // namespace zonal
