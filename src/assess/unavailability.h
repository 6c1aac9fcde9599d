// Explains why a workload has fewer ready pods than desired after a simulation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/finding.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {
class Simulation;
}

namespace zonal::assess {

using cluster::Cluster;
using cluster::NodeId;
using cluster::NodeSet;
using cluster::PodId;
using cluster::WorkloadId;
using simulate::SimulatedCluster;
using simulate::Simulation;

struct Unavailability {
  Obstacle obstacle = Obstacle::kNone;
  FailureReasons reasons;
  std::string scheduler_message;  // kube-scheduler's message for the oldest pending pod.
};

// Formatting the scheduler's messages costs more than the rest of a small simulation, so a search can skip it.
enum class DetailLevel : std::uint8_t { kNone, kCauses, kAll };

[[nodiscard]] Unavailability explain_unavailability(Simulation& simulation, WorkloadId id,
                                                    DetailLevel detail_level = DetailLevel::kAll);

// Returns why zonal cannot predict the new pods of workload `id`, if it cannot.
[[nodiscard]] std::optional<FailureReason> find_unknown_reason(const SimulatedCluster& simulated, WorkloadId id);
// Returns why zonal cannot predict the placement of a pod with `spec`, if it cannot.
[[nodiscard]] std::optional<FailureReason> find_unknown_reason(const SimulatedCluster& simulated,
                                                               const api::PodSpec& spec);

// The spec of the next pod of workload `id`, after admission if that has been simulated.
[[nodiscard]] const api::PodSpec& get_new_pod_spec(const Cluster& cluster, WorkloadId id);

// Whether workload `id` runs pause pods with negative priority, which exist to be preempted.
[[nodiscard]] bool is_placeholder_workload(const Cluster& cluster, WorkloadId id);

}  // namespace zonal::assess
