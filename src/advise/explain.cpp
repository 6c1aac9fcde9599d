#include "advise/explain.h"

#include <fmt/core.h>

#include "assess/unavailability.h"
#include "base/error.h"
#include "base/string_format.h"
#include "model/reasons/control_plane.h"
#include "schedule/cause.h"
#include "simulate/autoscalers/node_group.h"
#include "simulate/simulation.h"

namespace zonal::advise {
namespace {

using cluster::Cluster;
using cluster::NodeId;
using cluster::PodId;
using cluster::WorkloadId;
using simulate::SimulatedCluster;

PodId find_pod(const Cluster& cluster, std::string_view name, std::string_view ns) {
  const auto find_by_name = [&cluster](std::string_view pod_name, std::string_view pod_ns) {
    std::vector<std::string> keys;
    PodId found = PodId::kNone;
    for (const PodId id : cluster.pod_ids()) {
      const cluster::Pod& pod = cluster[id];
      if (!pod.exists() || (pod.source != nullptr ? pod.source->meta.name != pod_name : cluster.name(id) != pod_name))
        continue;
      if (pod_ns.empty() || cluster.labels().get_name(cluster[pod.spec_id].ns) == pod_ns)
        keys.push_back(cluster.key(found = id));
    }
    if (keys.size() > 1) throw api::InputError(fmt::format("\"{}\" could be {}", pod_name, format_list(keys, 8)));
    return found;
  };
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return find_by_name(name, ns);
  const std::string_view first = name.substr(0, slash);
  const PodId found = find_by_name(name.substr(slash + 1), first);
  const bool is_kind = first == "pod" || first == "pods" || first == "po" || first == "Pod";
  return valid(found) || !is_kind ? found : find_pod(cluster, name.substr(slash + 1), ns);
}

PodId find_oldest_pending_pod(const Cluster& cluster, WorkloadId workload) {
  for (const PodId id : cluster.get_workload_pods(workload)) {
    if (!cluster[id].is_bound() && !cluster[id].terminating) return id;
  }
  return PodId::kNone;
}

PodId select_representative_pod(SimulatedCluster& simulated, WorkloadId id, ExplainResult& result) {
  Cluster& cluster = simulated.cluster();
  if (const PodId pending = find_oldest_pending_pod(cluster, id); valid(pending)) return pending;
  const cluster::Controller controller = cluster[id].controller;
  const bool has_replicas = controller != cluster::Controller::kDaemonSet && is_built_in(controller);

  // If the controller has replicas left to create, prefer one that does not fit.
  const SimulatedCluster::Mark before = simulated.mark();
  if (cluster.get_replica_counts(cluster[id].get_current_set()).active < cluster[id].desired ||
      cluster.get_workload_pods(id).empty()) {
    simulated.stabilize(simulated.get_options().seed);
    if (const PodId pending = find_oldest_pending_pod(cluster, id); valid(pending)) return pending;
  }
  const std::string key = cluster[id].identity->get_key();
  if (!has_replicas) {
    if (const std::vector<PodId> pods = cluster.get_workload_pods(id); !pods.empty()) return pods.front();
    throw api::InputError(fmt::format("{} has no pods, and makes none on these nodes", key));
  }
  simulated.roll_back(before);
  simulate::Simulation simulation(simulated, simulated.get_options().seed);
  const PodId replica = simulation.add_replica(id);
  simulation.commit();
  if (!valid(replica)) {
    const auto rejection = simulated.get_admission_failure(id);
    throw PodRejectedError(
        {ControlPlaneReason::kCannotCreatePod, key, rejection ? FailureReasons{*rejection} : FailureReasons()});
  }
  result.pod_kind = ExplainResult::PodKind::kNewReplica;
  result.name = key;
  return replica;
}

PodId resolve_pod(SimulatedCluster& simulated, std::string_view name, std::string_view ns, ExplainResult& result) {
  if (const PodId pod = find_pod(simulated.cluster(), name, ns); valid(pod)) return pod;
  if (simulated.find_matching_workloads(name, ns).empty()) {
    // A manifest's pods, such as those of a StatefulSet, have names only after they are created.
    simulated.stabilize(simulated.get_options().seed);
    if (const PodId pod = find_pod(simulated.cluster(), name, ns); valid(pod)) return pod;
    throw api::InputError("no unfinished pod and " + simulated.format_no_match_error(name, ns));
  }
  return select_representative_pod(simulated, simulated.find_workload(name, ns), result);
}

void summarize_nodes(const cluster::Nodes& nodes, ExplainResult& result) {
  const std::vector<schedule::Rejection>& rejections = result.explanation.rejections;
  std::map<std::pair<std::string, std::string>, ExplainResult::NodeGroupSummary> groups;
  result.nodes.resize(nodes.get_slot_count());
  nodes.present().for_each([&](NodeId id) {
    const api::Node& node = *nodes[id].object;
    const ExplainResult::Node& node_info = result.nodes[to_index(id)] = {node.meta.name, std::string(node.get_zone())};
    const std::string group_name = simulate::get_node_group_name(node);
    ExplainResult::NodeGroupSummary& group =
        groups.try_emplace({node_info.zone, group_name}, ExplainResult::NodeGroupSummary{node_info.zone, group_name})
            .first->second;
    group.rejected_counts.resize(rejections.size());
    ++group.node_count;
    group.feasible_count += result.explanation.feasible.contains(id) ? 1 : 0;

    std::vector<std::string> titles;
    for (std::size_t i = 0; i < rejections.size(); ++i) {
      if (!rejections[i].nodes.contains(id)) continue;
      ++group.rejected_counts[i];
      titles.push_back(rejections[i].title);
    }
    if (!result.nearest_node.empty() && titles.size() >= result.nearest_rules.size()) return;
    result.nearest_node = node_info.name;
    result.nearest_rules = std::move(titles);
  });
  for (auto& [key, group] : groups) result.groups.push_back(std::move(group));
}

}  // namespace

ExplainResult explain_placement(SimulatedCluster& simulated, std::string_view name, std::string_view ns) {
  Cluster& cluster = simulated.cluster();
  ExplainResult result{.synthetic_description = simulated.get_synthetic_description()};
  const PodId pod = resolve_pod(simulated, name, ns, result);
  if (result.name.empty()) result.name = cluster.key(pod);
  if (cluster[pod].is_bound()) {
    result.pod_kind = ExplainResult::PodKind::kRunningPod;
    result.current_node = cluster.nodes().name(cluster[pod].node);
    cluster.update_pod(pod, [](cluster::Pod& row) { row.node = NodeId::kNone; });
  }
  result.unknown_reason = assess::find_unknown_reason(simulated, *cluster.get_pod_spec(pod).spec);
  result.explanation = schedule::explain(simulated.scheduler(), pod);
  summarize_nodes(cluster.nodes(), result);
  if (!result.is_schedulable()) result.cause = cause_of(simulated.scheduler(), pod, simulated.get_lost_nodes()).text;
  if (result.explanation.preemption) {
    for (const PodId victim : result.explanation.preemption->victims) result.victims.push_back(cluster.key(victim));
  }
  return result;
}

}  // namespace zonal::advise
