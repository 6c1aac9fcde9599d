// Plans the minimum evictions that restore the spread which the pods' rules specify.
//
// An eviction is planned only if, in simulation, it lowers a score summed over all rules that count the pod. So no rule
// is improved at the expense of another, and repeated planning terminates.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/run_executor.h"

namespace zonal::advise {

struct Eviction {
  std::string ns;
  std::string pod;
  std::string workload;
  std::string from_node;
  std::string from_zone;
  std::string to_node;  // From the first run; the scheduler breaks ties between nodes randomly.
  std::string to_zone;
};

struct Imbalance {
  using ZonePodCounts = std::vector<std::pair<std::string, int>>;
  std::string workload;
  ZonePodCounts before;
  ZonePodCounts after;
  int evictions = 0;
  bool is_restored = false;
  std::optional<FailureReason> obstacle;  // Set if `is_restored` is false.
};

struct RebalancePlan {
  std::vector<Eviction> evictions;  // In execution order. Each eviction waits until the previous replacement is ready.
  std::vector<Imbalance> workloads;
  int runs = 0;
  int runs_as_planned = 0;  // The number of replays with other seeds that end at least as balanced as planned.
};

// `simulated` need not be stabilized, and is restored before returning. An empty `selected_workloads` or `ns`
// means all.
[[nodiscard]] RebalancePlan plan_rebalance(simulate::SimulatedCluster& simulated,
                                           const simulate::RunOptions& run_options,
                                           const std::vector<simulate::WorkloadId>& selected_workloads,
                                           const std::string& ns);

}  // namespace zonal::advise
