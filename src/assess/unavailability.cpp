#include "assess/unavailability.h"

#include "model/reasons/outage.h"
#include "schedule/cause.h"
#include "simulate/cluster_model.h"
#include "simulate/simulation.h"

namespace zonal::assess {
namespace {

using cluster::Controller;
using cluster::Pod;

bool has_unreachable_disk(Simulation& simulation, PodId pod) {
  Cluster& cluster = simulation.cluster();
  const NodeSet& lost = simulation.state().lost_nodes;
  for (const cluster::ClaimId claim : cluster.storage()[cluster[pod].claims]) {
    if (!valid(cluster.storage()[claim].volume)) continue;
    const cluster::Volume& volume = cluster.storage()[cluster.storage()[claim].volume];
    for (const cluster::SelectionId selection : {volume.affinity, volume.zone_labels}) {
      if (!valid(selection)) continue;
      const NodeSet& nodes = cluster.nodes().get_selected_nodes(selection);
      if (nodes.intersects(lost) && !(nodes - lost).intersects(cluster.nodes().present())) return true;
    }
  }
  return false;
}

// The oldest non-serving pod in each category.
struct UnavailablePods {
  PodId pending = PodId::kNone;
  PodId unschedulable = PodId::kNone;  // Pending for a reason other than an unreachable disk.
  PodId dead = PodId::kNone;
  PodId terminating = PodId::kNone;
  PodId unready = PodId::kNone;
};

UnavailablePods find_unavailable_pods(Simulation& simulation, WorkloadId id) {
  const Cluster& cluster = simulation.cluster();
  UnavailablePods found;
  for (const cluster::PodSetId set : cluster[id].sets) {
    for (const PodId each : cluster.get_pod_set_members(set)) {
      const Pod& pod = cluster[each];
      if (pod.is_serving()) continue;
      PodId& oldest = !pod.is_bound()   ? found.pending
                      : !pod.lost       ? found.unready
                      : pod.terminating ? found.terminating
                                        : found.dead;
      oldest = std::min(oldest, each);
      if (!pod.is_bound() && each < found.unschedulable && !has_unreachable_disk(simulation, each))
        found.unschedulable = each;
    }
  }
  return found;
}

FailureReasons explain_unschedulable_pod(Simulation& simulation, PodId pod) {
  SimulatedCluster& simulated = simulation.simulated_cluster();
  if (!is_scheduling_simulated(simulated, pod))
    return {{OutageReason::kUnschedulable, simulated.get_pending_message(pod)}};
  FailureReasons reasons{
      {OutageReason::kUnschedulable, cause_of(simulated.scheduler(), pod, simulation.state().lost_nodes).text}};
  if (const auto blocker = simulation.autoscaler().get_scale_up_blocker()) reasons.push_back(*blocker);
  return reasons;
}

Unavailability explain_unready_pod(Simulation& simulation, PodId pod) {
  using enum OutageReason;
  const Cluster& cluster = simulation.cluster();
  for (const auto& [claim, waiting_pod] : simulation.state().awaiting_attach) {
    if (waiting_pod != pod) continue;
    const auto is_lost = [&](NodeId node) { return simulation.state().lost_nodes.contains(node); };
    const bool on_dead_node = std::ranges::any_of(cluster.storage()[claim].users, is_lost);
    return {on_dead_node ? Obstacle::kDiskUnreachable : Obstacle::kDiskInUse,
            {{kMultiAttach, cluster.storage().get_name(claim), on_dead_node}}};
  }
  if (cluster[pod].source != nullptr) return {Obstacle::kNotReady, {{kPodNotReady, cluster.name(pod)}}};
  return {Obstacle::kNotReady, {simulation.has_reached_horizon() ? kStartingAtHorizon : kNeverReady}};
}

Unavailability explain_unavailable_pods(Simulation& simulation, WorkloadId id, const UnavailablePods& pods,
                                        DetailLevel detail_level) {
  using enum OutageReason;
  const Controller controller = simulation.cluster()[id].controller;
  const auto& admission_failures = simulation.state().admission_failures;
  if (const auto failure = admission_failures.find(id); failure != admission_failures.end()) {
    return {Obstacle::kAdmissionRejected, {failure->second.reason}};
  }
  if (valid(pods.unschedulable)) {
    if (detail_level == DetailLevel::kNone) return {Obstacle::kUnschedulable};
    return {Obstacle::kUnschedulable, explain_unschedulable_pod(simulation, pods.unschedulable)};
  }
  if (valid(pods.unready) && simulation.cluster()[pods.unready].source == nullptr)
    return explain_unready_pod(simulation, pods.unready);
  if (valid(pods.dead) && !has_stable_names(controller))
    return {Obstacle::kNotEvicted, {simulation.nodes().explain_missing_eviction(pods.dead)}};
  if (valid(pods.pending)) return {Obstacle::kDiskUnreachable, {kDiskUnreachable}};
  if (has_stable_names(controller) && (valid(pods.dead) || valid(pods.terminating)))
    return {Obstacle::kNameInUse, {kNameInUse}};
  if (controller == Controller::kNone) return {Obstacle::kNoController, {kNoController}};
  if (valid(pods.terminating)) return {Obstacle::kNotEvicted, {kWaitsForTermination}};
  if (valid(pods.unready)) return explain_unready_pod(simulation, pods.unready);
  return {Obstacle::kNoController, {simulation.has_reached_horizon() ? kNotReplacedAtHorizon : kControllerIdle}};
}

}  // namespace

Unavailability explain_unavailability(Simulation& simulation, WorkloadId id, DetailLevel detail_level) {
  const Cluster& cluster = simulation.cluster();
  const bool is_daemon = cluster[id].controller == Controller::kDaemonSet;
  Unavailability daemon_reason{Obstacle::kDaemonSet, {OutageReason::kDaemonSet}};
  const cluster::ReplicaCounts replica_counts = cluster.get_replica_counts(id);
  const auto* timeline = simulation.recorder().find(id);
  const bool has_lost_nodes =
      is_daemon && timeline != nullptr && timeline->has_lost_pod && !simulation.state().lost_nodes.empty();
  if (has_lost_nodes && replica_counts.pending == 0 && !simulation.state().admission_failures.contains(id))
    return daemon_reason;

  const UnavailablePods pods = find_unavailable_pods(simulation, id);
  const PodId waiting_pod = pods.unschedulable;
  const bool waited_before = valid(waiting_pod) && cluster[waiting_pod].created <
                                                       simulation.get_current_time() - simulation.get_elapsed_time();
  Unavailability reason =
      has_lost_nodes && waited_before ? daemon_reason : explain_unavailable_pods(simulation, id, pods, detail_level);
  if (valid(pods.pending) && detail_level == DetailLevel::kAll)
    reason.scheduler_message = simulation.simulated_cluster().get_pending_message(pods.pending);
  return reason;
}

std::optional<FailureReason> find_unknown_reason(const SimulatedCluster& simulated, const api::PodSpec& spec) {
  if (spec.uses_resource_claims) return OutageReason::kResourceClaims;
  if (spec.gated) return OutageReason::kSchedulingGates;
  const auto& schedulers = simulated.model().schedulers;
  const auto scheduler = schedulers.find(spec.scheduler_name);
  if (scheduler == schedulers.end()) return FailureReason(OutageReason::kOtherScheduler, spec.scheduler_name);
  if (!scheduler->second.empty()) return FailureReason(OutageReason::kUnsupportedPlugin, scheduler->second);
  return std::nullopt;
}

std::optional<FailureReason> find_unknown_reason(const SimulatedCluster& simulated, WorkloadId id) {
  const Cluster& cluster = simulated.cluster();
  const simulate::ClusterModel& model = simulated.model();
  if (cluster[id].controller == Controller::kUnknown)
    return FailureReason(OutageReason::kUnknownOperator, cluster[id].identity->kind);
  if (auto reason = find_unknown_reason(simulated, get_new_pod_spec(cluster, id))) return reason;
  if (model.workload_models[id].storage_missing) return OutageReason::kStorageMissing;
  for (const char* kind : {"Node", "Pod"}) {
    if (model.is_forbidden(kind)) return FailureReason(OutageReason::kPlacementUnlisted, kind);
  }
  return std::nullopt;
}

const api::PodSpec& get_new_pod_spec(const Cluster& cluster, WorkloadId id) {
  const cluster::PodSpecId spec_id = cluster[cluster[id].get_current_set()].spec_id;
  return valid(spec_id) ? *cluster[spec_id].spec : *cluster[id].object->pod.spec;
}

bool is_placeholder_workload(const Cluster& cluster, WorkloadId id) {
  const api::PodSpec& spec = get_new_pod_spec(cluster, id);
  return spec.priority.value_or(0) < 0 &&
         std::ranges::any_of(spec.containers, [](const api::Container& each) { return each.image.contains("pause"); });
}

}  // namespace zonal::assess
