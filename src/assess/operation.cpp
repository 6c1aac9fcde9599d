#include "assess/operation.h"

#include "assess/availability.h"
#include "assess/unavailability.h"
#include "model/reasons/outage.h"
#include "simulate/simulation.h"

namespace zonal::assess {
namespace {

using cluster::Controller;
using simulate::ScenarioStep;
using State = OperationOutcome::State;

struct StateProperties {
  std::string_view name;
  bool is_failure;
};

// Indexed by State.
constexpr StateProperties kStateProperties[] = {
    {"blocked", true}, {"short", true}, {"skewed", true}, {"unknown", false}, {"finishes", false}};

bool is_operation_complete(Simulation& simulation, const ScenarioStep& step) {
  const cluster::Workload& workload = simulation.cluster()[step.workload];
  const cluster::ReplicaCounts replica_counts = simulation.cluster().get_replica_counts(step.workload);
  if (step.kind == ScenarioStep::Kind::kScale)
    return replica_counts.active == workload.desired && replica_counts.ready == workload.desired;
  const int updated = simulation.cluster().get_replica_counts(workload.get_current_set()).ready;
  return updated >= workload.desired - workload.object->strategy.partition &&
         replica_counts.ready >= workload.desired && replica_counts.pending == 0;
}

FailureReasons explain_missing_pods(Simulation& simulation, const ScenarioStep& step, WorkloadId id,
                                    OperationOutcome& outcome) {
  using enum OutageReason;
  const cluster::Workload& workload = simulation.cluster()[id];
  const api::UpdateStrategy& strategy = workload.object->strategy;
  const bool is_rollout_target = id == step.workload && step.kind == ScenarioStep::Kind::kRollout;
  if (is_rollout_target && workload.object->paused) return {kPaused};
  if (is_rollout_target && strategy.type == api::UpdateStrategy::Type::kOnDelete) return {kOnDelete};
  if (simulation.controllers().has_failed(id)) return {kJobEvicted};
  Unavailability unavailability = explain_unavailability(simulation, id);
  outcome.scheduler_message = std::move(unavailability.scheduler_message);
  if (is_rollout_target && workload.controller == Controller::kDeployment && outcome.ready_min >= workload.desired &&
      strategy.max_unavailable.scale_rounding_down(workload.desired) == 0) {
    unavailability.reasons.emplace_back(
        strategy.max_unavailable.percent ? kMaxUnavailableRoundsDown : kMaxUnavailableZero,
        strategy.max_unavailable.value, workload.desired);
  }
  return std::move(unavailability.reasons);
}

FailureReason explain_skew(const cluster::Workload& workload, const ScenarioStep& step, const SpreadStatus& spread) {
  FailureReason skew(OutageReason::kSkewed, format_counts(spread.counts), spread.topology_key, spread.skew,
                     spread.max_skew);
  if (step.kind == ScenarioStep::Kind::kScale) return {OutageReason::kSkewedByScaleDown, skew};
  const auto counts_old_pods = [](const api::SpreadConstraint& each) {
    return each.hard && each.match_label_keys.empty();
  };
  if (step.kind == ScenarioStep::Kind::kRollout && workload.controller == Controller::kDeployment &&
      std::ranges::any_of(workload.object->pod.spec->spread, counts_old_pods))
    return {OutageReason::kSkewedByOldPods, skew};
  return skew;
}

OperationOutcome compute_operation_outcome(Simulation& simulation, const ScenarioStep& step,
                                           const simulate::ReadyTimeline& timeline,
                                           const FailureReason* eviction_blocker) {
  Cluster& cluster = simulation.cluster();
  const WorkloadId id = timeline.workload;
  OperationOutcome outcome{summarize_timeline(cluster, timeline), State::kFinishes, count_pods_by_zone(cluster, id),
                           compute_spread_statuses(cluster, id)};
  const auto violated = std::ranges::find_if(outcome.spreads, &SpreadStatus::is_violated);
  const auto unknown_reason = timeline.has_lost_pod || id == step.workload
                                  ? find_unknown_reason(simulation.simulated_cluster(), id)
                                  : std::nullopt;
  if (eviction_blocker != nullptr) {
    outcome.state = State::kBlocked;
    outcome.reasons = {*eviction_blocker};
    if (outcome.pending > 0)
      outcome.reasons.emplace_back(OutageReason::kReplacementPending, explain_unavailability(simulation, id).reasons);
  } else if (unknown_reason) {
    outcome.state = State::kUnknown;
    outcome.reasons = {*unknown_reason};
  } else if (id == step.workload ? !is_operation_complete(simulation, step)
                                 : outcome.ready_after < outcome.ready_before) {
    outcome.state = id == step.workload ? State::kBlocked : State::kShort;
    outcome.reasons = explain_missing_pods(simulation, step, id, outcome);
  } else if (violated != outcome.spreads.end()) {
    outcome.state = State::kBreaksSpread;
    outcome.reasons = {explain_skew(cluster[id], step, *violated)};
  }
  return outcome;
}

bool is_same_outcome(const OperationOutcome& left, const OperationOutcome& right) {
  const auto get_hard_skews = [](const OperationOutcome& outcome) {
    std::vector<int> skews;
    skews.reserve(outcome.spreads.size());
    for (const SpreadStatus& each : outcome.spreads) skews.push_back(each.is_violated() ? each.skew : 0);
    return skews;
  };
  return left.state == right.state && left.ready_after == right.ready_after &&
         left.pods_by_zone == right.pods_by_zone && get_hard_skews(left) == get_hard_skews(right);
}

void add_outcome(WorkloadOperationResult& workload_result, OperationOutcome outcome) {
  workload_result.ready_min =
      workload_result.outcomes.empty() ? outcome.ready_min : std::min(workload_result.ready_min, outcome.ready_min);
  const auto same = std::ranges::find_if(workload_result.outcomes,
                                         [&](const OperationOutcome& each) { return is_same_outcome(each, outcome); });
  if (same == workload_result.outcomes.end()) return workload_result.outcomes.push_back(std::move(outcome));
  ++same->runs;
  same->ready_min = std::min(same->ready_min, outcome.ready_min);
}

}  // namespace

std::string_view get_name(State state) { return kStateProperties[static_cast<std::size_t>(state)].name; }
bool is_failure(State state) { return kStateProperties[static_cast<std::size_t>(state)].is_failure; }

OperationRun run_operation(SimulatedCluster& simulated, const ScenarioStep& step, std::uint64_t seed, bool scales_up,
                           Time stagger) {
  Simulation simulation(simulated, seed, scales_up ? simulate::ScaleUp::kOn : simulate::ScaleUp::kOff);
  simulation.set_write_stagger(stagger);
  std::map<WorkloadId, FailureReason> eviction_blockers;
  for (simulate::BlockedEviction& each : run_step(simulation, step)) {
    const WorkloadId id = simulated.cluster().get_workload_id(each.pod);
    simulation.track_workload(id);
    eviction_blockers.try_emplace(id, std::move(each.reason));
  }
  OperationRun run{.duration = simulation.get_elapsed_time(), .nodes_added = simulation.autoscaler().nodes_added()};
  for (const simulate::ReadyTimeline& timeline : simulation.recorder().timelines()) {
    const auto eviction_blocker = eviction_blockers.find(timeline.workload);
    const bool is_eviction_blocked = eviction_blocker != eviction_blockers.end();
    if (!is_eviction_blocked && timeline.workload != step.workload &&
        (!timeline.has_lost_pod || is_placeholder_workload(simulated.cluster(), timeline.workload)))
      continue;
    run.outcomes.emplace_back(timeline.workload,
                              compute_operation_outcome(simulation, step, timeline,
                                                        is_eviction_blocked ? &eviction_blocker->second : nullptr));
  }
  std::ranges::sort(run.outcomes, {}, [](const auto& each) { return each.first; });
  return run;
}

OperationResult simulate_operation(SimulatedCluster& simulated, const ScenarioStep& step,
                                   const simulate::RunOptions& options, std::string_view ns) {
  OperationResult result{.description = describe_step(simulated, step),
                         .synthetic_description = simulated.get_synthetic_description(),
                         .runs = get_run_count(simulated, options),
                         .assumptions = collect_assumptions(simulated, options.scales_up)};
  for (const ScenarioStep& each : options.steps) result.steps.push_back(describe_step(simulated, each));
  std::vector<OperationRun> runs(result.runs);
  execute_run_tasks(
      simulated, options, 1,
      [&](const simulate::RunTask& task) {
        runs[task.run] = run_operation(task.simulated_cluster, step, task.seed, options.scales_up);
      },
      step.kind == ScenarioStep::Kind::kRollout ? step.workload : WorkloadId::kNone);

  std::map<WorkloadId, WorkloadOperationResult> workload_results;
  for (OperationRun& run : runs) {
    std::array<bool, 5> seen{};
    for (auto& [id, outcome] : run.outcomes) {
      const auto& identity = simulated.cluster()[id].identity;
      if (!ns.empty() && identity->ns != ns) continue;
      seen[static_cast<std::size_t>(outcome.state)] = true;
      add_outcome(workload_results.try_emplace(id, WorkloadOperationResult{identity}).first->second,
                  std::move(outcome));
    }
    for (std::size_t state = 0; state < seen.size(); ++state) result.runs_by_state[state] += seen[state] ? 1 : 0;
    if (!seen[static_cast<std::size_t>(State::kBlocked)])
      result.max_duration = std::max(result.max_duration, run.duration);
    result.nodes_added = std::max(result.nodes_added, run.nodes_added);
  }
  for (auto& [id, workload_result] : workload_results) {
    std::ranges::stable_sort(workload_result.outcomes, {},
                             [](const OperationOutcome& each) { return std::pair(each.state, -each.runs); });
    result.workloads.push_back(std::move(workload_result));
  }
  std::ranges::sort(result.workloads, {}, [](const WorkloadOperationResult& each) {
    return std::tuple(each.outcomes.front().state, each.ready_min > 0, each.identity->get_sort_key());
  });
  return result;
}

}  // namespace zonal::assess
