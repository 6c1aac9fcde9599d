// Computes where pending pods and manifests are scheduled, and how many more replicas would fit.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/simulated_cluster.h"

namespace zonal::advise {

struct PlacementResult {
  struct Pod {
    std::string key;
    std::string outcome;  // The pod's node, or the reason that it has none.
  };
  // A workload with a pod that was scheduled, left pending or rejected.
  struct Workload {
    std::string key;
    int desired = 0;
    int placed = 0;
    int pending = 0;
    std::vector<int> by_zone;            // Counts all bound pods of the workload, old and new.
    std::optional<FailureReason> cause;  // Why some pods are pending or were not created.
    bool is_predicted = true;            // False if the pending pods wait for a scheduling gate or another scheduler.
  };
  struct CapacityEstimate {
    std::string workload;
    int replica_count = 0;
    std::vector<int> by_zone;
    std::optional<FailureReason> limit;  // The resource or rule that limits `replica_count`.
    std::string message;                 // kube-scheduler's message for the first replica that does not fit.
  };

  std::string synthetic_description;
  std::vector<std::string> zones;  // Sorted by name; "" represents nodes with no zone.
  std::vector<Pod> placed;
  std::vector<Pod> pending;
  std::vector<std::string> removed;  // Running pods that were preempted, replaced by a rollout, or scaled down.
  std::vector<Workload> workloads;   // Workloads with a `cause` come first.
  std::optional<CapacityEstimate> fill;
};

// Stabilizes `simulated`, which must not be stabilized yet. A non-empty `ns` limits the result to that
// namespace. A non-empty `fill` names the workload whose capacity is estimated.
[[nodiscard]] PlacementResult simulate_placement(simulate::SimulatedCluster& simulated, std::string_view ns,
                                                 std::string_view fill = {});

}  // namespace zonal::advise
