#include "advise/checks/check.h"

#include <array>

#include "advise/checks/check_internal.h"
#include "assess/assumptions.h"
#include "assess/unavailability.h"
#include "model/reasons/check.h"
#include "simulate/cluster_model.h"
#include "simulate/simulation.h"
#include "traffic/checks.h"

namespace zonal::advise {
namespace {

using cluster::WorkloadId;
using simulate::SimulatedCluster;

void add_traffic_finding(const traffic::RoutingIssue& problem, FindingCollector& findings) {
  const Severity severity = problem.id == traffic::kIstioInvalid  ? Severity::kError
                            : problem.id == traffic::kHintsDiffer ? Severity::kNote
                                                                  : Severity::kWarning;
  findings.add(problem.id, severity, make_object_ref(problem.kind, *problem.object),
               {CheckReason::kRoutingIssue, problem.message});
}

// Pods that wait only for an autoscaler's node are not a finding, so scale-up is enabled.
void stabilize_with_scale_up(SimulatedCluster& simulated) {
  simulate::Simulation simulation(simulated, simulated.get_options().seed, simulate::ScaleUp::kOn);
  simulation.resync_all_workloads();
  simulation.run();
  simulation.commit();
}

void count_input_objects(const SimulatedCluster& simulated, const FindingCollector& findings, CheckResult& result) {
  const cluster::Cluster& cluster = simulated.cluster();
  result.synthetic_description = simulated.get_synthetic_description();
  result.node_count = static_cast<int>(simulated.get_objects().all<api::Node>().size());
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (!findings.is_in_scope(cluster[id].identity->ns)) continue;
    ++result.workload_count;
    result.pod_count += cluster.get_replica_counts(id).active;
  }
}

void collect_unchecked(const SimulatedCluster& simulated, const FindingCollector& findings, std::string_view ns,
                       CheckResult& result) {
  const cluster::Cluster& cluster = simulated.cluster();
  std::map<FailureReason, std::vector<std::string>> keys_by_reason;
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (cluster[id].desired == 0 || !findings.is_in_scope(cluster[id].identity->ns)) continue;
    if (const auto reason = find_unknown_placement_reason(simulated, id)) {
      keys_by_reason[*reason].push_back(cluster[id].identity->get_key());
      ++result.unknown_count;
    }
  }
  for (auto& [reason, keys] : keys_by_reason) {
    std::ranges::sort(keys);
    result.unchecked.emplace_back(CheckReason::kPlacementUnknown, keys, reason);
  }
  for (const auto& provenance : simulated.get_objects().all<api::Provenance>()) {
    if (provenance->forbidden_kinds.empty()) continue;
    result.unchecked.emplace_back(CheckReason::kKindsUnlisted, provenance->forbidden_kinds);
    ++result.unknown_count;
  }
  std::vector<std::string> unreconciled;
  for (const ObjectRef& each : assess::find_unreconciled_workloads(simulated, ns))
    unreconciled.push_back(each.get_key());
  if (!unreconciled.empty()) result.unchecked.emplace_back(CheckReason::kPodsUnreconciled, unreconciled);
  if (simulated.is_synthetic()) result.unchecked.emplace_back(CheckReason::kNodesSynthetic);
}

// The checks of the stabilized cluster. A later check omits findings that an earlier check explains.
constexpr std::array kClusterChecks{check_nodes,        check_placement_rules, check_storage, check_pending_pods,
                                    check_running_pods, check_pod_autoscalers, check_budgets};

}  // namespace

CheckResult run_checks(api::Objects objects, simulate::SimulationOptions options, std::string_view ns) {
  CheckResult result;
  FindingCollector findings(ns);
  check_specs(objects, options, findings, result);

  SimulatedCluster simulated(std::move(objects), std::move(options));
  const traffic::ServiceRegistry registry(simulated.get_objects());
  // The recorded messages and hints describe the loaded pods, so compare them before any controller runs.
  result.messages_compared = check_messages(simulated, findings);
  if (!simulated.get_objects().all<api::EndpointSlice>().empty()) {
    traffic::RoutingContext context(registry, simulated.cluster());
    for (const traffic::RoutingIssue& each : check_hints(context)) {
      if (each.id == traffic::kHintsDiffer) add_traffic_finding(each, findings);
    }
  }

  stabilize_with_scale_up(simulated);
  for (const auto check : kClusterChecks) check(simulated, findings);
  traffic::RoutingContext context(registry, simulated.cluster());
  for (const traffic::RoutingIssue& each : check_hints(context)) {
    if (each.id != traffic::kHintsDiffer) add_traffic_finding(each, findings);
  }
  for (const traffic::RoutingIssue& each : check_istio(context, !simulated.is_synthetic()))
    add_traffic_finding(each, findings);

  count_input_objects(simulated, findings, result);
  collect_unchecked(simulated, findings, ns, result);
  result.findings = findings.get_sorted_findings();
  return result;
}

std::optional<FailureReason> find_unknown_placement_reason(const SimulatedCluster& simulated, WorkloadId id) {
  // An operator's replacement policy does not affect where its pods fit.
  const cluster::Workload& workload = simulated.cluster()[id];
  const api::PodSpec& spec = *workload.object->pod.spec;
  const bool is_predictable = workload.controller == cluster::Controller::kUnknown && !spec.uses_resource_claims &&
                              !spec.gated && simulated.model().schedulers.contains(spec.scheduler_name) &&
                              !simulated.model().workload_models[id].storage_missing;
  return is_predictable ? std::nullopt : assess::find_unknown_reason(simulated, id);
}

std::vector<WorkloadId> find_checkable_workloads(const SimulatedCluster& simulated, const FindingCollector& findings) {
  std::vector<WorkloadId> ids;
  for (const WorkloadId id : simulated.cluster().workloads().get_ids()) {
    const cluster::Workload& workload = simulated.cluster()[id];
    if (workload.desired > 0 && findings.is_in_scope(workload.identity->ns) &&
        !find_unknown_placement_reason(simulated, id))
      ids.push_back(id);
  }
  return ids;
}

Severity get_node_dependent_severity(const SimulatedCluster& simulated) {
  return simulated.is_synthetic() && simulated.get_options().synthetic_cluster.zones.empty() ? Severity::kWarning
                                                                                             : Severity::kError;
}

std::optional<ScaleLimit> find_scale_limit(SimulatedCluster& simulated, WorkloadId id, int replicas) {
  const ScopedRollback rollback(simulated);
  simulate::Simulation simulation(simulated, simulated.get_options().seed, simulate::ScaleUp::kOn);
  simulation.scale_workload(id, replicas);
  simulation.run();
  const cluster::Cluster& cluster = simulated.cluster();
  const cluster::ReplicaCounts replica_counts = cluster.get_replica_counts(id);
  if (replica_counts.pending == 0) return std::nullopt;
  const std::vector<cluster::PodId> pods = cluster.get_workload_pods(id);
  const auto pending_pod = std::ranges::find_if(pods, [&](cluster::PodId pod) { return !cluster[pod].is_bound(); });
  return ScaleLimit{replica_counts.active - replica_counts.pending,
                    cause_of(simulated.scheduler(), *pending_pod, simulated.get_lost_nodes())};
}

}  // namespace zonal::advise
