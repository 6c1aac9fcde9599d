#include "assess/initial_status.h"

#include <algorithm>
#include <map>

#include "simulate/cluster_model.h"
#include "simulate/simulation.h"

namespace zonal::assess {
namespace {

using cluster::Controller;

Outcome make_unavailable_outcome(Simulation& simulation, WorkloadId id, Verdict verdict) {
  const cluster::ReplicaCounts counts = simulation.cluster().get_replica_counts(id);
  Unavailability unavailability = explain_unavailability(simulation, id);
  Outcome outcome{
      {.ready_after = counts.serving, .pending = counts.pending, .desired = simulation.cluster()[id].desired},
      to_index(id),
      verdict,
      unavailability.obstacle,
      std::move(unavailability.reasons)};
  outcome.scheduler_message = std::move(unavailability.scheduler_message);
  return outcome;
}

// Whether the missing pods of workload `id` were requested by a manifest, rather than already missing in the loaded
// cluster.
bool is_requested_by_manifest(const SimulatedCluster& simulated, WorkloadId id) {
  const Cluster& cluster = simulated.cluster();
  const api::Workload& object = *cluster[id].object;
  if (simulated.is_synthetic() || object.replaced_template ||
      simulated.model().workload_models[id].sample_pod == nullptr) {
    return !object.meta.is_stored() || simulated.is_synthetic() || object.replaced_template;
  }
  return std::ranges::any_of(cluster.get_workload_pods(id),
                             [&](PodId pod) { return !cluster[pod].is_bound() && cluster[pod].source == nullptr; });
}

}  // namespace

InitialStatus compute_initial_status(SimulatedCluster& simulated, std::uint64_t seed, bool has_steps) {
  const Cluster& cluster = simulated.cluster();
  Simulation simulation(simulated, seed);
  InitialStatus status;
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    const cluster::ReplicaCounts replica_counts = cluster.get_replica_counts(id);
    const bool is_rejected = simulated.controller_state().admission_failures.contains(id);
    const bool is_short = cluster[id].controller != Controller::kJob && replica_counts.serving < cluster[id].desired;
    const bool is_blocked = cluster[id].object->replaced_template && replica_counts.active > replica_counts.ready;
    if ((!is_short && !is_rejected && !is_blocked && replica_counts.pending == 0) ||
        is_placeholder_workload(cluster, id))
      continue;
    const bool is_new = !has_steps && is_requested_by_manifest(simulated, id);
    (is_new ? status.undeployable : status.broken)
        .push_back(make_unavailable_outcome(simulation, id, is_new ? Verdict::kStuck : Verdict::kBroken));
  }
  return status;
}

std::vector<Outcome> find_capped_workloads(SimulatedCluster& simulated, std::uint64_t seed, bool scales_up) {
  const Cluster& cluster = simulated.cluster();
  std::map<std::string, int> maxima;
  for (const auto& each : simulated.get_objects().all<api::PodAutoscaler>()) {
    maxima[each->target_kind + "/" + each->meta.ns + "/" + each->target_name] = std::min(each->max_replicas, 150'000);
  }
  std::vector<Outcome> capped;
  if (maxima.empty()) return capped;
  const SimulatedCluster::Mark mark = simulated.mark();
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    const auto max_replicas = maxima.find(cluster[id].identity->get_key());
    if (max_replicas == maxima.end() || max_replicas->second <= cluster[id].desired || cluster[id].desired == 0 ||
        !is_built_in(cluster[id].controller) || cluster.get_replica_counts(id).pending > 0) {
      continue;
    }
    Simulation simulation(simulated, seed, scales_up ? simulate::ScaleUp::kOn : simulate::ScaleUp::kOff);
    simulation.scale_workload(id, max_replicas->second);
    simulation.run();
    if (cluster.get_replica_counts(id).pending > 0 || simulation.state().admission_failures.contains(id))
      capped.push_back(make_unavailable_outcome(simulation, id, Verdict::kBroken));
    simulated.roll_back(mark);
  }
  return capped;
}

}  // namespace zonal::assess
