#pragma once

#include <chrono>
#include <string>

namespace zonal {

using Time = std::chrono::milliseconds;  // A duration, or a point on a simulation's virtual clock.

// Such as "45s", "6m5s" or "4h38m".
[[nodiscard]] std::string format_time(Time time);

}  // namespace zonal
