// The distribution of a workload's bound pods, measured by its topology spread constraints.
#pragma once

#include <string>
#include <vector>

#include "assess/unavailability.h"

namespace zonal::assess {

struct SpreadStatus {
  std::string topology_key;
  int max_skew = 1;
  bool hard = false;
  int skew = 0;
  std::vector<int> counts;  // The pod count of each eligible domain, in descending order.

  [[nodiscard]] bool is_violated() const { return hard && skew > max_skew; }
  bool operator==(const SpreadStatus&) const = default;
};

// Returns one status for each constraint of the newest revision of workload `id`.
[[nodiscard]] std::vector<SpreadStatus> compute_spread_statuses(Cluster& cluster, WorkloadId id);

// Returns the pod count of workload `id` in each zone that has eligible nodes, in descending order.
[[nodiscard]] std::vector<int> count_pods_by_zone(Cluster& cluster, WorkloadId id);

// Returns "3/2/0", or "0 to 3 in each of 40" for more than 6 counts.
[[nodiscard]] std::string format_counts(const std::vector<int>& counts);

}  // namespace zonal::assess
