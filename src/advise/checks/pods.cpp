// Finds pods that fit no node: now, after their next restart, or when a pod autoscaler adds them.
#include <algorithm>

#include "advise/checks/check_internal.h"
#include "assess/unavailability.h"
#include "model/reasons/check.h"
#include "schedule/engine.h"
#include "schedule/preemption/node_dry_run.h"
#include "simulate/cluster_model.h"
#include "simulate/simulation.h"

namespace zonal::advise {
namespace {

using cluster::Cluster;
using cluster::Controller;
using cluster::Pod;
using cluster::PodId;
using cluster::WorkloadId;
using schedule::Cause;
using simulate::SimulatedCluster;

bool has_explaining_finding(const SimulatedCluster& simulated, WorkloadId id, const FindingCollector& findings) {
  const ObjectRef& subject = *simulated.cluster()[id].identity;
  const Severity limit_severity = get_node_dependent_severity(simulated);
  return findings.contains("topology-key-missing", Severity::kError, subject) ||
         findings.contains("volumes-split", Severity::kError, subject) ||
         findings.contains("phantom-zone", limit_severity, subject) ||
         findings.contains("min-domains-unmet", limit_severity, subject);
}

// Returns the pod that would replace pod `id`: from the template, if there is one, and with the same persistent claims.
Pod make_replacement_pod(Cluster& cluster, PodId id) {
  const Pod& pod = cluster[id];
  const cluster::Workload& workload = cluster[cluster.get_workload_id(id)];
  const bool uses_newest_revision = workload.object->strategy.type == api::UpdateStrategy::Type::kOnDelete;
  Pod replacement{.spec_id = pod.spec_id,
                  .labels = pod.labels,
                  .pinned_node = pod.pinned_node,
                  .claims = pod.claims,
                  .set = uses_newest_revision ? workload.get_current_set() : pod.set};
  if (const cluster::PodSet& set = cluster[replacement.set]; valid(set.spec_id)) {
    replacement.spec_id = set.spec_id;
    replacement.labels = set.labels;
  }
  // Ephemeral claims are last in the list, and are deleted with their pod.
  if (const std::size_t ephemeral = cluster[pod.spec_id].spec->ephemeral_claims.size(); ephemeral > 0) {
    const auto claims = cluster.storage()[pod.claims];
    const std::vector kept(claims.begin(),
                           claims.end() - static_cast<std::ptrdiff_t>(std::min(ephemeral, claims.size())));
    replacement.claims = cluster.storage().intern_claim_list(kept);
  }
  return replacement;
}

bool is_rescheduled(const Cluster& cluster, PodId id) {
  const Pod& pod = cluster[id];
  const bool is_static = pod.source != nullptr && pod.source->meta.owner && pod.source->meta.owner->kind == "Node";
  return pod.is_bound() && cluster.nodes()[pod.node].present && !pod.lost && !pod.terminating && !is_static &&
         cluster[pod.set].revision_template->pod.node.empty();
}

// Returns the pods whose replacement would not fit on the same node. Equivalent pods share one cycle state, which is
// tested against each pod's own node, so the cluster is neither searched nor modified per pod.
std::vector<PodId> find_pods_unfit_for_own_node(SimulatedCluster& simulated, WorkloadId id) {
  Cluster& cluster = simulated.cluster();
  const std::vector<PodId> pods = cluster.get_workload_pods(id);
  const ScopedRollback rollback(simulated);
  std::vector<PodId> found;
  schedule::CycleState* cycle_state = nullptr;
  for (const PodId pod : pods) {
    if (!is_rescheduled(cluster, pod)) continue;
    const Pod replacement = make_replacement_pod(cluster, pod);
    const auto get_equivalence_key = [](const Pod& each) {
      return std::tie(each.spec_id, each.labels, each.claims, each.pinned_node, each.set);
    };
    if (cycle_state == nullptr || get_equivalence_key(cycle_state->get_pod()) != get_equivalence_key(replacement)) {
      cycle_state = &simulated.scheduler().engine().begin_cycle(cluster.add_pod(replacement));
    }
    schedule::NodeDryRun dry_run(*cycle_state);
    dry_run.reset_to_node(cluster[pod].node);
    dry_run.remove_pod(pod);
    if (!cycle_state->prefilter_error.empty() || !dry_run.can_fit_pod()) found.push_back(pod);
  }
  return found;
}

// Whether the replacement of `pod` can be scheduled, with preemption if necessary. If not, sets `cause` unless it is
// already set.
bool can_reschedule(SimulatedCluster& simulated, PodId pod, std::string& cause) {
  const ScopedRollback rollback(simulated);
  simulated.cluster().set_pod(pod, make_replacement_pod(simulated.cluster(), pod));
  schedule::Scheduler& scheduler = simulated.scheduler();
  if (valid(scheduler.decide(pod)) || scheduler.preempt(pod)) return true;
  if (cause.empty()) cause = cause_of(scheduler, pod, simulated.get_lost_nodes()).text;
  return false;
}

bool can_reschedule_with_scale_up(SimulatedCluster& simulated, PodId pod) {
  const WorkloadId id = simulated.cluster().get_workload_id(pod);
  if (simulated.model().node_groups.empty() || !replaces_pods(simulated.cluster()[id].controller)) return false;
  const ScopedRollback rollback(simulated);
  const auto count_scheduled = [&] {
    return simulated.cluster().get_replica_counts(id).active - simulated.cluster().get_replica_counts(id).pending;
  };
  const int before = count_scheduled();
  simulate::Simulation simulation(simulated, simulated.get_options().seed, simulate::ScaleUp::kOn);
  simulation.evict_pod(pod);
  simulation.run();
  return count_scheduled() >= before;
}

}  // namespace

void check_pending_pods(SimulatedCluster& simulated, FindingCollector& findings) {
  const Cluster& cluster = simulated.cluster();
  for (const WorkloadId id : find_checkable_workloads(simulated, findings)) {
    if (cluster.get_replica_counts(id).pending == 0 || assess::is_placeholder_workload(cluster, id) ||
        has_explaining_finding(simulated, id, findings))
      continue;
    std::vector<PodId> pods = cluster.get_workload_pods(id);
    std::erase_if(pods, [&](PodId pod) { return cluster[pod].is_bound() || !is_scheduling_simulated(simulated, pod); });
    if (pods.empty()) continue;
    const Cause cause = cause_of(simulated.scheduler(), pods.front(), simulated.get_lost_nodes());
    // It is normal for batch pods to wait for capacity.
    if (cause.kind == Cause::Kind::kRoom && cluster[id].controller == Controller::kJob) continue;
    Severity severity = cause.kind == Cause::Kind::kRoom ? Severity::kWarning : get_node_dependent_severity(simulated);
    // The pods that its affinity selects may belong to another chart.
    if (cause.kind == Cause::Kind::kAffinity && simulated.is_synthetic()) severity = Severity::kNote;
    const cluster::ReplicaCounts replica_counts = cluster.get_replica_counts(id);
    findings.add("pod-unschedulable", severity, *cluster[id].identity,
                 {CheckReason::kPodsPending, cluster[id].desired, replica_counts.active - replica_counts.pending,
                  std::ssize(pods), cause.text});
  }
}

void check_running_pods(SimulatedCluster& simulated, FindingCollector& findings) {
  const Cluster& cluster = simulated.cluster();
  for (const WorkloadId id : find_checkable_workloads(simulated, findings)) {
    // A DaemonSet creates no pod for an ineligible node, and a Job's pods are expected to finish.
    const Controller controller = cluster[id].controller;
    if (controller == Controller::kDaemonSet || controller == Controller::kJob ||
        assess::is_placeholder_workload(cluster, id))
      continue;
    std::vector<PodId> unschedulable = find_pods_unfit_for_own_node(simulated, id);
    if (unschedulable.empty() || findings.contains("topology-key-missing", Severity::kError, *cluster[id].identity))
      continue;
    std::string cause;
    std::erase_if(unschedulable, [&](PodId pod) { return can_reschedule(simulated, pod, cause); });
    if (unschedulable.empty() || can_reschedule_with_scale_up(simulated, unschedulable.front())) continue;
    std::vector<std::string> names;
    names.reserve(unschedulable.size());
    for (const PodId pod : unschedulable) names.push_back(cluster.name(pod));
    findings.add("pod-cannot-return",
                 controller == Controller::kNone ? Severity::kWarning : get_node_dependent_severity(simulated),
                 *cluster[id].identity,
                 names.size() == 1 ? FailureReason(CheckReason::kPodNotReschedulable, names.front(), cause)
                                   : FailureReason(CheckReason::kPodsNotReschedulable, names, names.front(), cause));
  }
}

void check_pod_autoscalers(SimulatedCluster& simulated, FindingCollector& findings) {
  constexpr int kMaxAddedReplicas = 5'000;
  const Cluster& cluster = simulated.cluster();
  std::map<std::string, const api::PodAutoscaler*> by_target;
  for (const auto& each : simulated.get_objects().all<api::PodAutoscaler>()) {
    by_target[ObjectRef{"", each->target_kind, each->meta.ns, each->target_name}.get_key()] = each.get();
  }
  if (by_target.empty()) return;
  for (const WorkloadId id : find_checkable_workloads(simulated, findings)) {
    const auto found = by_target.find(cluster[id].identity->get_key());
    if (found == by_target.end() || !is_built_in(cluster[id].controller) || cluster.get_replica_counts(id).pending > 0)
      continue;
    const api::PodAutoscaler& autoscaler = *found->second;
    const int added = std::min(autoscaler.max_replicas - cluster[id].desired, kMaxAddedReplicas);
    const std::optional<ScaleLimit> limit =
        added > 0 ? find_scale_limit(simulated, id, cluster[id].desired + added) : std::nullopt;
    if (!limit) continue;
    // A node autoscaler resolves these causes, and the cluster may have one that is not in the input.
    const bool is_capacity_limit = limit->cause.kind == Cause::Kind::kRoom || limit->cause.kind == Cause::Kind::kPorts;
    findings.add("autoscaler-maximum", is_capacity_limit ? Severity::kNote : Severity::kWarning,
                 make_object_ref("HorizontalPodAutoscaler", autoscaler.meta),
                 {CheckReason::kMaxReplicasUnreachable, autoscaler.max_replicas, found->first, limit->scheduled_count,
                  limit->cause.text});
  }
}

}  // namespace zonal::advise
