// Finds the minimum number of nodes to add, so that every workload has enough capacity after the loss of any one zone.
#pragma once

#include <string>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/run_executor.h"

namespace zonal::advise {

struct NodeGroupIncrease {
  std::string node_group;
  std::string zone;
  api::Resources size;                        // The allocatable resources of each node.
  std::vector<api::Shared<api::Node>> nodes;  // The Node objects that were simulated.
};

struct CapacityPlan {
  struct UnschedulableWorkload {
    std::string workload;
    FailureReasons reasons;
  };
  std::vector<NodeGroupIncrease> increases;  // Sorted by node group, then by zone.
  int node_count = 0;
  int lower_bound = 0;      // The node count that requests and host rules require, even with perfect packing.
  bool is_minimal = false;  // `node_count` equals `lower_bound`, or every plan with one node fewer was tested.
  int runs = 0;
  std::vector<UnschedulableWorkload> unschedulable;  // Workloads whose pods stay Pending regardless of the nodes added.
};

// Autoscalers are disabled, so the plan is the nodes that must exist before the failure. Restores `simulated`
// before returning.
[[nodiscard]] CapacityPlan plan_capacity(simulate::SimulatedCluster& simulated,
                                         const simulate::RunOptions& run_options);

}  // namespace zonal::advise
