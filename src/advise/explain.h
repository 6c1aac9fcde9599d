// Explains why a pod or workload is Pending, or where it would be scheduled.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/failure_reason.h"
#include "schedule/explain.h"
#include "simulate/simulated_cluster.h"

namespace zonal::advise {

// Admission rejects the pod that was to be explained.
struct PodRejectedError : std::exception {
  explicit PodRejectedError(FailureReason rejection) : reason(std::move(rejection)) {}
  FailureReason reason;
};

struct ExplainResult {
  enum class PodKind : std::uint8_t {
    kPendingPod,
    kRunningPod,  // Evaluated as if it had been deleted and recreated.
    kNewReplica,
  };
  struct Node {
    std::string name;
    std::string zone;
  };
  // The nodes of one node group in one zone.
  struct NodeGroupSummary {
    std::string zone;
    std::string node_group;
    int node_count = 0;
    int feasible_count = 0;
    std::vector<int> rejected_counts;  // Indexed like `explanation.rejections`.
  };

  PodKind pod_kind = PodKind::kPendingPod;
  std::string name;  // The pod's key, or the workload's key for a new replica.
  std::string current_node;
  std::optional<FailureReason> unknown_reason;  // Why the real cluster may behave differently.
  std::string synthetic_description;

  schedule::Explanation explanation;
  std::vector<Node> nodes;  // Indexed by NodeId.
  std::vector<NodeGroupSummary> groups;

  // Set if the pod fits no node.
  std::string cause;
  std::vector<std::string> victims;
  std::string nearest_node;                // The node that the fewest rules reject.
  std::vector<std::string> nearest_rules;  // The titles of the rules that reject `nearest_node`.

  [[nodiscard]] bool is_schedulable() const { return !explanation.feasible.empty(); }
};

// `name` is "NAMESPACE/POD", "POD", or a workload as for SimulatedCluster::find_workload(). A workload is represented
// by its oldest Pending pod, or otherwise by one additional replica. `simulated` must not be stabilized yet,
// and is modified.
[[nodiscard]] ExplainResult explain_placement(simulate::SimulatedCluster& simulated, std::string_view name,
                                              std::string_view ns);

}  // namespace zonal::advise
