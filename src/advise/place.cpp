#include "advise/place.h"

#include <fmt/core.h>

#include "base/error.h"
#include "model/reasons/outage.h"
#include "schedule/cause.h"
#include "simulate/simulation.h"

namespace zonal::advise {
namespace {

using cluster::Cluster;
using cluster::NodeId;
using cluster::PodId;
using cluster::WorkloadId;
using simulate::SimulatedCluster;

// A limit is needed because a Node can declare capacity for any number of pods.
constexpr int kMaxFillReplicas = 1'000'000;

// Fills `names` with the zone names, and returns each node's index into `names`.
std::vector<int> index_zones(const cluster::Nodes& nodes, std::vector<std::string>& names) {
  std::vector<std::string_view> node_zones(nodes.get_slot_count());
  std::map<std::string_view, int> zone_indexes;
  nodes.present().for_each([&](NodeId id) { zone_indexes[node_zones[to_index(id)] = nodes[id].object->get_zone()]; });
  for (auto& [name, zone_index] : zone_indexes) {
    zone_index = static_cast<int>(names.size());
    names.emplace_back(name);
  }
  std::vector<int> indexes(nodes.get_slot_count(), -1);
  nodes.present().for_each([&](NodeId id) { indexes[to_index(id)] = zone_indexes[node_zones[to_index(id)]]; });
  return indexes;
}

PlacementResult::CapacityEstimate estimate_capacity(SimulatedCluster& simulated, WorkloadId id,
                                                    const std::vector<int>& node_zones, std::size_t zones) {
  const cluster::Workload& workload = simulated.cluster()[id];
  PlacementResult::CapacityEstimate fill{.workload = workload.identity->get_key(), .by_zone = std::vector<int>(zones)};
  if (workload.controller == cluster::Controller::kDaemonSet || !is_built_in(workload.controller)) {
    throw api::InputError(fmt::format("--fill: {} has no replica count to raise", fill.workload));
  }
  simulate::Simulation simulation(simulated, simulated.get_options().seed);
  for (; fill.replica_count < kMaxFillReplicas; ++fill.replica_count) {
    const PodId pod = simulation.add_replica(id);
    if (!valid(pod)) {
      simulation.commit();
      fill.limit = simulated.get_admission_failure(id);
      return fill;
    }
    const NodeId node = simulated.scheduler().decide(pod);
    if (!valid(node)) {
      fill.limit.emplace(OutageReason::kUnschedulable,
                         cause_of(simulated.scheduler(), pod, simulated.get_lost_nodes()).text);
      fill.message = simulated.scheduler().message(pod);
      return fill;
    }
    simulation.bind_pod_and_volumes(pod, node);
    ++fill.by_zone[node_zones[to_index(node)]];
  }
  fill.limit = OutageReason::kFillLimitReached;
  return fill;
}

class PlacementCollector {
 public:
  PlacementCollector(SimulatedCluster& simulated, const std::vector<int>& node_zones, PlacementResult& result)
      : simulated_(simulated), cluster_(simulated.cluster()), node_zones_(node_zones), result_(result) {}

  void add_workload(WorkloadId id, const std::vector<bool>& was_bound) {
    const auto is_new_pod = [&](PodId pod) {
      return !cluster_[pod].terminating && (to_index(pod) >= was_bound.size() || !was_bound[to_index(pod)]);
    };
    const auto has_new_pod = [&](cluster::PodSetId set) {
      return std::ranges::any_of(cluster_.get_pod_set_members(set), is_new_pod);
    };
    PlacementResult::Workload row{.desired = cluster_[id].desired, .cause = simulated_.get_admission_failure(id)};
    if (!row.cause && std::ranges::none_of(cluster_[id].sets, has_new_pod)) return;

    row.key = cluster_[id].identity->get_key();
    row.by_zone.resize(result_.zones.size());
    for (const PodId pod : cluster_.get_workload_pods(id)) {
      const NodeId node = cluster_[pod].node;
      if (valid(node) && node_zones_[to_index(node)] >= 0 && !cluster_[pod].terminating)
        ++row.by_zone[node_zones_[to_index(node)]];
      if (!is_new_pod(pod)) continue;
      if (valid(node)) {
        ++row.placed;
        result_.placed.push_back({cluster_.key(pod), cluster_.nodes().name(node)});
      } else {
        add_pending(pod, row);
      }
    }
    result_.workloads.push_back(std::move(row));
  }

 private:
  void add_pending(PodId pod, PlacementResult::Workload& row) {
    const auto [cached, is_new] = messages_.try_emplace(schedule::likeness_of(cluster_, pod));
    if (is_new) cached->second = simulated_.get_pending_message(pod);
    result_.pending.push_back({cluster_.key(pod), cached->second});
    if (row.pending++ > 0) return;
    row.is_predicted = is_scheduling_simulated(simulated_, pod);
    row.cause.emplace(
        OutageReason::kUnschedulable,
        row.is_predicted ? cause_of(simulated_.scheduler(), pod, simulated_.get_lost_nodes()).text : cached->second);
  }

  SimulatedCluster& simulated_;
  const Cluster& cluster_;
  const std::vector<int>& node_zones_;
  PlacementResult& result_;
  absl::flat_hash_map<schedule::Likeness, std::string> messages_;
};

}  // namespace

PlacementResult simulate_placement(SimulatedCluster& simulated, std::string_view ns, std::string_view fill) {
  const Cluster& cluster = simulated.cluster();
  const WorkloadId to_fill = fill.empty() ? WorkloadId::kNone : simulated.find_workload(fill, ns);
  std::vector<bool> was_bound;
  std::vector<const api::Pod*> running_pods;
  for (const PodId id : cluster.pod_ids()) {
    const cluster::Pod& pod = cluster[id];
    const bool is_running = pod.is_bound() && !pod.terminating;
    was_bound.push_back(pod.is_bound());
    running_pods.push_back(is_running ? pod.source : nullptr);
  }
  simulated.stabilize(simulated.get_options().seed);

  PlacementResult result{.synthetic_description = simulated.get_synthetic_description()};
  const std::vector<int> node_zones = index_zones(cluster.nodes(), result.zones);
  PlacementCollector collector(simulated, node_zones, result);
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (ns.empty() || cluster[id].identity->ns == ns) collector.add_workload(id, was_bound);
  }
  std::ranges::stable_partition(result.workloads,
                                [](const PlacementResult::Workload& each) { return each.cause.has_value(); });
  for (std::uint32_t i = 0; i < running_pods.size(); ++i) {
    if (running_pods[i] == nullptr || (cluster[PodId{i}].exists() && !cluster[PodId{i}].terminating)) continue;
    if (ns.empty() || running_pods[i]->meta.ns == ns) result.removed.push_back(running_pods[i]->meta.get_key());
  }
  if (valid(to_fill)) result.fill = estimate_capacity(simulated, to_fill, node_zones, result.zones.size());
  return result;
}

}  // namespace zonal::advise
