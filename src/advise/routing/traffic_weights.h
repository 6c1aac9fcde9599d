// Computes integer percentages for routing from each zone's clients to each zone's endpoints.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace zonal::advise {

struct ZoneLoad {
  std::string_view region;
  double demand = 0;    // The share of all requests that the zone's clients send.
  double capacity = 0;  // The maximum share that the zone's endpoints can serve.
};

// Row z holds the percentages for the clients of zone z, or zeros if it has none. As much traffic as fits stays in its
// zone, but each row includes at least two zones, so that either can fail. Returns nullopt if the capacities are
// insufficient.
[[nodiscard]] std::optional<std::vector<std::vector<int>>> choose_weights(std::span<const ZoneLoad> zones);

}  // namespace zonal::advise
