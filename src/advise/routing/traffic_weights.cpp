#include "advise/routing/traffic_weights.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace zonal::advise {
namespace {

constexpr double kRoundingTolerance = 1e-12;
using WeightMatrix = std::vector<std::vector<int>>;

// Distributes each zone's non-local traffic, one percentage point at a time. Returns the remaining capacity of each
// zone.
std::vector<double> distribute_excess(std::span<const ZoneLoad> zones, const std::vector<int>& local_percents,
                                      WeightMatrix& weights) {
  const std::size_t count = zones.size();
  weights.assign(count, std::vector<int>(count));
  std::vector<double> free_capacity(count);
  for (std::size_t zone = 0; zone < count; ++zone) {
    weights[zone][zone] = local_percents[zone];
    free_capacity[zone] = zones[zone].capacity - zones[zone].demand * local_percents[zone] / 100;
  }
  // Start with the busiest zone, whose percentage points are the largest.
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t zone) { return zones[zone].demand; });
  for (const std::size_t from : order) {
    const double point = zones[from].demand / 100;
    for (int remaining = point == 0 ? 0 : 100 - local_percents[from]; remaining > 0; --remaining) {
      const auto get_preference = [&](std::size_t to) {
        const bool allowed = to != from && zones[to].capacity > 0 && weights[from][to] < 99;
        const bool fits = free_capacity[to] + kRoundingTolerance >= point;
        return std::tuple(allowed, fits, fits && zones[to].region == zones[from].region, free_capacity[to]);
      };
      const std::size_t to = *std::ranges::max_element(order, {}, get_preference);
      ++weights[from][to];
      free_capacity[to] -= point;
    }
  }
  return free_capacity;
}

}  // namespace

std::optional<WeightMatrix> choose_weights(std::span<const ZoneLoad> zones) {
  if (std::ranges::count_if(zones, [](const ZoneLoad& zone) { return zone.capacity > 0; }) < 2) return std::nullopt;
  std::vector<int> local_percents;
  for (const ZoneLoad& zone : zones) {
    local_percents.push_back(
        zone.demand == 0 ? 0 : static_cast<int>(std::min(99.0, 100 * zone.capacity / zone.demand + 1e-9)));
  }
  for (WeightMatrix weights;;) {
    const std::vector<double> free_capacity = distribute_excess(zones, local_percents, weights);
    const auto fullest = std::ranges::min_element(free_capacity);
    if (*fullest >= -kRoundingTolerance) return weights;
    if (--local_percents[fullest - free_capacity.begin()] < 0) return std::nullopt;
  }
}

}  // namespace zonal::advise
