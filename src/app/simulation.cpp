#include "app/simulation.h"

#include <algorithm>

namespace zonal::app {

assess::OperationResult execute_operation(const OperationRequest& request) {
  simulate::SimulatedCluster& cluster = load_cluster(request, read_objects(request));
  simulate::ScenarioStep step{.kind = request.kind, .replicas = request.replicas};
  if (request.kind == simulate::ScenarioStep::Kind::kDrain) {
    step.target = make_combined_target(cluster, request.zones, request.nodes, request.domain_label);
  } else {
    step.workload = cluster.find_workload(request.workload, request.ns);
  }
  ProgressReporter progress;
  return assess::simulate_operation(cluster, step, make_run_options(request, cluster, progress), request.ns);
}

advise::ExplainResult execute_explain(const Request& request, const std::string& name) {
  return advise::explain_placement(load_cluster(request, read_objects(request)), name, request.ns);
}

advise::PlacementResult execute_place(const Request& request, const std::string& fill) {
  return advise::simulate_placement(load_cluster(request, read_objects(request)), request.ns, fill);
}

ExitStatus get_exit_status(const assess::OperationResult& result) {
  const auto has_failed = [](const assess::WorkloadOperationResult& each) {
    return is_failure(each.outcomes.front().state);
  };
  return select_exit_status(std::ranges::any_of(result.workloads, has_failed),
                            result.get_run_count(assess::OperationOutcome::State::kUnknown) > 0);
}

ExitStatus get_exit_status(const advise::ExplainResult& result) {
  return select_exit_status(!result.is_schedulable(), result.unknown_reason.has_value());
}

ExitStatus get_exit_status(const advise::PlacementResult& result) {
  const auto has_unplaced = [&](bool is_predicted) {
    return std::ranges::any_of(result.workloads,
                               [&](const auto& each) { return each.cause && each.is_predicted == is_predicted; });
  };
  return select_exit_status(has_unplaced(true), has_unplaced(false));
}

}  // namespace zonal::app
