// Actions that are applied to a cluster in sequence. The cluster stabilizes after each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/failure_target.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

class Simulation;

struct ScenarioStep {
  enum class Kind : std::uint8_t {
    kOutage,  // The nodes fail, and are restored after the cluster has stabilized.
    kFail,    // The nodes fail and stay unreachable.
    kShift,
    kDrain,
    kRollout,
    kScale,
  };
  Kind kind = Kind::kOutage;
  FailureTarget target;
  WorkloadId workload = WorkloadId::kNone;
  int replicas = 0;
};

// Parses `text` such as "outage=eu-west-1a", "drain=node-1", "rollout=deploy/web" or "scale=web:3". Throws an
// InputError if it is invalid.
[[nodiscard]] ScenarioStep parse_step(const SimulatedCluster& simulated_cluster, std::string_view text,
                                      std::string_view ns = {});
[[nodiscard]] std::string describe_step(const SimulatedCluster& simulated_cluster,
                                        const ScenarioStep& step);  // Such as "a drain of zone a".

// A pod that a drain could not evict.
struct BlockedEviction {
  PodId pod = PodId::kNone;
  FailureReason reason;
};

// Applies `step`, and runs `simulation` to completion. Does not restore the nodes of a kOutage step.
std::vector<BlockedEviction> run_step(Simulation& simulation, const ScenarioStep& step);

// Brings a new `simulated_cluster` to the initial state of a drill or an operation: stabilizes it, lets an autoscaler
// add nodes for its manifests, and applies `steps`. Workload `suspended` is not reconciled while it has a pending
// revision.
void prepare_cluster(SimulatedCluster& simulated_cluster, const std::vector<ScenarioStep>& steps, std::uint64_t seed,
                     bool scales_up, WorkloadId suspended = WorkloadId::kNone);

}  // namespace zonal::simulate
