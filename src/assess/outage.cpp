#include "assess/outage.h"

#include <algorithm>

#include "assess/availability.h"
#include "simulate/cluster_model.h"
#include "simulate/simulation.h"

namespace zonal::assess {
namespace {

void simulate_failure(Simulation& simulation, const std::vector<NodeId>& nodes, const FailureScenario& scenario,
                      const OutageOptions& options) {
  if (options.lists_broken) {
    for (auto& group : simulation.state().unschedulable_groups) {
      const PodId pod = simulation.queue().get_first_pending_pod(group);
      if (valid(pod)) simulation.track_workload(simulation.cluster().get_workload_id(pod));
    }
  }
  simulation.set_write_stagger(options.stagger);
  simulation.simulated_cluster().scheduler().shuffle_equal_victims();
  simulation.nodes().fail_nodes(nodes, scenario.mode, options.delete_after);
  simulation.run(options.horizon);
}

std::map<std::string, ZoneCapacity> compute_zone_capacities(const Cluster& cluster, const NodeSet& lost) {
  const cluster::Nodes& nodes = cluster.nodes();
  std::map<std::string, ZoneCapacity> zones;
  for (std::uint32_t i = 0; i < nodes.get_slot_count(); ++i) {
    const cluster::Node& node = nodes[NodeId{i}];
    if (!node.object) continue;
    ZoneCapacity& capacity = zones[std::string(node.object->get_zone())];
    if (!node.present || node.cordoned || lost.contains(NodeId{i})) continue;
    ++capacity.node_count;
    for (const auto resource : {cluster::ResourceId::kCpu, cluster::ResourceId::kMemory}) {
      capacity.allocatable[to_index(resource)] += nodes.capacity().get_allocatable(resource)[i];
      capacity.free[to_index(resource)] += std::max(0.0, nodes.capacity().get_free(resource)[i]);
    }
  }
  return zones;
}

bool needs_node(const Outcome& outcome) {
  return outcome.obstacle == Obstacle::kUnschedulable && outcome.ready_before > 0;
}

}  // namespace

std::vector<ScenarioVariant> select_variants(const SimulatedCluster& simulated, const OutageOptions& options) {
  std::vector<ScenarioVariant> variants(1);
  if (options.scales_up && !simulated.model().node_groups.empty()) {
    variants.push_back({.json_key = "withScaleUp", .scales_up = true, .can_change = needs_node});
  }
  return variants;
}

OutageResult run_outage(SimulatedCluster& simulated, const FailureScenario& scenario, const OutageOptions& options,
                        std::uint64_t seed, ServiceEvaluator* service_evaluator) {
  const SimulatedCluster::Mark mark = simulated.mark();
  const Cluster& cluster = simulated.cluster();
  const std::vector<NodeId> nodes = scenario.target.get_nodes(simulated);
  OutageResult result;
  if (options.keeps_details) result.capacity_before = compute_zone_capacities(cluster, simulated.get_lost_nodes());
  if (service_evaluator != nullptr)
    service_evaluator->begin_scenario(nodes, scenario.mode == simulate::FailureMode::kShift);

  for (const ScenarioVariant& variant : select_variants(simulated, options)) {
    if (!result.variants.empty() && std::ranges::none_of(result.variants.back(), variant.can_change)) {
      result.variants.push_back(result.variants.back());
      continue;
    }
    Simulation simulation(simulated, seed, variant.scales_up ? simulate::ScaleUp::kOn : simulate::ScaleUp::kOff);
    simulate_failure(simulation, nodes, scenario, options);
    const std::vector<Outcome>& outcomes =
        result.variants.emplace_back(evaluate_workloads(simulation, scenario, options));
    if (service_evaluator != nullptr) result.services = service_evaluator->evaluate_final_state(outcomes);
    result.nodes_added = simulation.autoscaler().nodes_added();
    if (result.variants.size() == 1) {
      result.zones = simulation.nodes().get_zone_states();
      result.tainted_at = simulation.nodes().tainted_at();
      if (options.keeps_details)
        result.capacity_after = compute_zone_capacities(cluster, simulation.state().lost_nodes);
    }
    simulated.roll_back(mark);
  }
  return result;
}

}  // namespace zonal::assess
