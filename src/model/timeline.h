// The number of ready pods or endpoints over time.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/time.h"

namespace zonal {

// The ready count from each time on.
using Timeline = std::vector<std::pair<Time, int>>;

struct ReadySummary {
  int ready_before = 0;
  int ready_min = 0;
  int ready_after = 0;
  int pending = 0;
  std::optional<Time> recovered_at = Time{};  // The last time at which the count returned to `ready_before`.
  Time worst_at{};                            // The first time at which the count was `ready_min`.
  int desired = 0;
};

}  // namespace zonal
