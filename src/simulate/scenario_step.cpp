#include "simulate/scenario_step.h"

#include <fmt/core.h>

#include <charconv>

#include "base/error.h"
#include "simulate/cluster_model.h"
#include "simulate/drain.h"
#include "simulate/simulation.h"

namespace zonal::simulate {
namespace {

constexpr std::array<std::string_view, 6> kStepKindNames{"outage", "fail", "shift", "drain", "rollout", "scale"};

// Whether workload `id` has a new template that none of its pods uses yet.
bool has_pending_revision(const Cluster& cluster, WorkloadId id) {
  return cluster[id].sets.size() > 1 && cluster.get_pod_set_members(cluster[id].get_current_set()).empty() &&
         cluster[id].object->replaced_template;
}

bool has_new_pending_pods(const SimulatedCluster& simulated_cluster) {
  return std::ranges::any_of(simulated_cluster.controller_state().unschedulable_groups,
                             [&](const UnschedulablePodGroup& group) {
                               return simulated_cluster.cluster()[group.pods.back()].source == nullptr;
                             });
}

}  // namespace

ScenarioStep parse_step(const SimulatedCluster& simulated_cluster, std::string_view text, std::string_view ns) {
  const std::size_t equals_index = text.find('=');
  const auto* kind_name = std::ranges::find(kStepKindNames, text.substr(0, equals_index));
  const auto make_error = [text] {
    return api::InputError(
        fmt::format("\"{}\" is not a step: outage=ZONE, fail=ZONE, shift=ZONE, drain=ZONE (each takes "
                    "a node too), rollout=WORKLOAD or scale=WORKLOAD:N",
                    text));
  };
  if (equals_index == std::string_view::npos || kind_name == kStepKindNames.end()) throw make_error();
  ScenarioStep step{.kind = static_cast<ScenarioStep::Kind>(kind_name - kStepKindNames.begin())};
  std::string name(text.substr(equals_index + 1));
  if (step.kind == ScenarioStep::Kind::kScale) {
    const std::string_view count = text.substr(text.rfind(':') + 1);
    const auto [end, error] = std::from_chars(count.begin(), count.end(), step.replicas);
    if (error != std::errc{} || end != count.end() || step.replicas < 0 || step.replicas > 1'000'000)
      throw make_error();
    name.resize(name.rfind(':'));
  }
  if (step.kind == ScenarioStep::Kind::kRollout || step.kind == ScenarioStep::Kind::kScale) {
    step.workload = simulated_cluster.find_workload(name, ns);
  } else {
    step.target = valid(simulated_cluster.cluster().nodes().find(name))
                      ? make_combined_target(simulated_cluster, {}, {name})
                      : make_combined_target(simulated_cluster, {name}, {});
  }
  return step;
}

std::string describe_step(const SimulatedCluster& simulated_cluster, const ScenarioStep& step) {
  const std::string workload =
      valid(step.workload) ? simulated_cluster.cluster()[step.workload].identity->get_key() : "";
  switch (step.kind) {
    case ScenarioStep::Kind::kOutage: return fmt::format("the loss and return of {}", step.target.name);
    case ScenarioStep::Kind::kFail: return "the loss of " + step.target.name;
    case ScenarioStep::Kind::kShift: return "a shift away from " + step.target.name;
    case ScenarioStep::Kind::kDrain: return "a drain of " + step.target.name;
    case ScenarioStep::Kind::kRollout: return "a rollout of " + workload;
    default: return fmt::format("scaling {} to {}", workload, step.replicas);
  }
}

std::vector<BlockedEviction> run_step(Simulation& simulation, const ScenarioStep& step) {
  simulation.simulated_cluster().scheduler().shuffle_equal_victims();
  SimulatedCluster& simulated_cluster = simulation.simulated_cluster();
  if (valid(step.workload)) {
    const cluster::Workload& workload = simulated_cluster.cluster()[step.workload];
    const bool can_roll = supports_rollout(workload.controller) && !workload.object->pod.spec->containers.empty();
    if (step.kind == ScenarioStep::Kind::kRollout ? !can_roll : !is_scalable(workload.controller)) {
      throw api::InputError(fmt::format("{} cannot be {}", workload.identity->get_key(),
                                        step.kind == ScenarioStep::Kind::kRollout ? "rolled out" : "scaled"));
    }
  }
  switch (step.kind) {
    case ScenarioStep::Kind::kDrain: return drain_nodes(simulation, step.target.get_nodes(simulated_cluster));
    case ScenarioStep::Kind::kScale: simulation.scale_workload(step.workload, step.replicas); break;
    case ScenarioStep::Kind::kRollout:
      if (!has_pending_revision(simulated_cluster.cluster(), step.workload))
        simulated_cluster.restart_workload(step.workload);
      simulation.resync_workload(step.workload);
      break;
    default:
      simulation.nodes().fail_nodes(step.target.get_nodes(simulated_cluster), step.kind == ScenarioStep::Kind::kShift
                                                                                  ? FailureMode::kShift
                                                                                  : FailureMode::kUnreachable);
  }
  simulation.run();
  return {};
}

void prepare_cluster(SimulatedCluster& simulated_cluster, const std::vector<ScenarioStep>& steps, std::uint64_t seed,
                     bool scales_up, WorkloadId suspended) {
  Random seeds(seed);
  const ScaleUp scale_up = scales_up ? ScaleUp::kOn : ScaleUp::kOff;
  const auto run_and_commit = [&](ScaleUp scale_up_mode, const auto& action) {
    Simulation simulation(simulated_cluster, seeds.next(), scale_up_mode);
    simulation.controllers().suspend_workload(
        valid(suspended) && has_pending_revision(simulated_cluster.cluster(), suspended) ? suspended
                                                                                         : WorkloadId::kNone);
    action(simulation);
    simulation.run();
    simulation.commit();
  };
  run_and_commit(ScaleUp::kOff, [](Simulation& simulation) { simulation.resync_all_workloads(); });
  if (scales_up && !simulated_cluster.model().node_groups.empty() && has_new_pending_pods(simulated_cluster))
    run_and_commit(scale_up, [](Simulation&) {});
  for (const ScenarioStep& step : steps) {
    const std::vector<NodeId> nodes = step.target.get_nodes(simulated_cluster);
    run_and_commit(scale_up, [&](Simulation& simulation) { run_step(simulation, step); });
    if (step.kind == ScenarioStep::Kind::kOutage)
      run_and_commit(scale_up, [&](Simulation& simulation) { simulation.nodes().restore_nodes(nodes); });
  }
}

}  // namespace zonal::simulate
