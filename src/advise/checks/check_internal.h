// The individual checks of `zonal check`, and their shared helpers. Each check restores the cluster before returning.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/checks/check_rule.h"
#include "schedule/cause.h"
#include "simulate/simulated_cluster.h"

namespace zonal::advise {

// Runs on the input objects, and removes those that the API server would reject.
void check_specs(api::Objects& objects, const simulate::SimulationOptions& options, FindingCollector& findings,
                 CheckResult& result);

// Runs on the cluster as loaded. Returns the number of pods whose messages were compared.
int check_messages(simulate::SimulatedCluster& simulated, FindingCollector& findings);

// These run on the stabilized cluster, in the order of kClusterChecks.
void check_nodes(simulate::SimulatedCluster& simulated, FindingCollector& findings);
void check_placement_rules(simulate::SimulatedCluster& simulated, FindingCollector& findings);
void check_storage(simulate::SimulatedCluster& simulated, FindingCollector& findings);
void check_pending_pods(simulate::SimulatedCluster& simulated, FindingCollector& findings);
void check_running_pods(simulate::SimulatedCluster& simulated, FindingCollector& findings);
void check_pod_autoscalers(simulate::SimulatedCluster& simulated, FindingCollector& findings);
void check_budgets(simulate::SimulatedCluster& simulated, FindingCollector& findings);

// Rolls back, on destruction, all changes made to the cluster since construction.
class ScopedRollback {
 public:
  explicit ScopedRollback(simulate::SimulatedCluster& simulated) : simulated_(simulated), before_(simulated.mark()) {}
  ScopedRollback(const ScopedRollback&) = delete;
  ScopedRollback& operator=(const ScopedRollback&) = delete;
  ~ScopedRollback() { simulated_.roll_back(before_); }

 private:
  simulate::SimulatedCluster& simulated_;
  simulate::SimulatedCluster::Mark before_;
};

// Returns why zonal cannot predict the placement of the pods of workload `id`, if it cannot.
[[nodiscard]] std::optional<FailureReason> find_unknown_placement_reason(const simulate::SimulatedCluster& simulated,
                                                                         cluster::WorkloadId id);

// Returns the in-scope workloads that have desired pods and a predictable placement.
[[nodiscard]] std::vector<cluster::WorkloadId> find_checkable_workloads(const simulate::SimulatedCluster& simulated,
                                                                        const FindingCollector& findings);

// The severity of a finding that depends on which nodes exist: kWarning if zonal chose the zones, and otherwise kError.
[[nodiscard]] Severity get_node_dependent_severity(const simulate::SimulatedCluster& simulated);

struct ScaleLimit {
  int scheduled_count = 0;
  schedule::Cause cause;
};
// Scales workload `id` to `replicas` with node autoscalers enabled, and returns the limit that it reaches; nullopt if
// no pod stays Pending.
[[nodiscard]] std::optional<ScaleLimit> find_scale_limit(simulate::SimulatedCluster& simulated, cluster::WorkloadId id,
                                                         int replicas);

}  // namespace zonal::advise
