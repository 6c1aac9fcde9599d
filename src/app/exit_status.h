#pragma once

#include <cstdint>

namespace zonal::app {

enum class ExitStatus : std::uint8_t { kClean = 0, kFindings = 1, kBadInput = 2, kUnknown = 3 };

[[nodiscard]] constexpr ExitStatus select_exit_status(bool has_findings, bool has_unknowns) {
  return has_findings ? ExitStatus::kFindings : has_unknowns ? ExitStatus::kUnknown : ExitStatus::kClean;
}

}  // namespace zonal::app
