#include "advise/fix/validation.h"

#include <map>
#include <ranges>
#include <set>

#include "model/reasons/fix.h"
#include "simulate/drain.h"
#include "simulate/simulation.h"

namespace zonal::advise {
namespace {

using assess::Unavailability;
using cluster::Controller;
using cluster::NodeId;
using cluster::PodId;
using cluster::WorkloadId;
using simulate::Simulation;

bool rolls_out_automatically(const cluster::Workload& workload) {
  const api::Workload& object = *workload.object;
  return (workload.controller == Controller::kDeployment || workload.controller == Controller::kStatefulSet) &&
         !object.paused && object.strategy.partition == 0 &&
         object.strategy.type != api::UpdateStrategy::Type::kOnDelete;
}

simulate::ScaleUp get_scale_up_mode(const FixOptions& options) {
  return options.run_options.scales_up ? simulate::ScaleUp::kOn : simulate::ScaleUp::kOff;
}

class ValidationRun {
 public:
  ValidationRun(const simulate::RunTask& task, std::span<const WorkloadId> candidates, const FixOptions& options,
                assess::DetailLevel detail_level)
      : simulated_(task.simulated_cluster),
        cluster_(simulated_.cluster()),
        task_(task),
        candidates_(candidates),
        options_(options),
        detail_level_(task.run < 2 ? detail_level : assess::DetailLevel::kNone),
        is_candidate_(cluster_.workloads().size()) {
    for (const WorkloadId id : candidates) is_candidate_[to_index(id)] = true;
  }

  std::vector<WorkloadRunResult> run(const std::vector<simulate::FailureTarget>& zones) && {
    check_steady_state();
    // Odd runs simulate the outages after a rollout, because a rollout can undo a spread.
    task_.run % 2 == 1 ? check_rollout() : check_drains();
    for (const simulate::FailureTarget& zone : zones) {
      for (const simulate::FailureMode mode : {simulate::FailureMode::kUnreachable, simulate::FailureMode::kDeleted})
        check_outage({zone, mode});
    }
    return results_ | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  }

 private:
  WorkloadRunResult& get_workload_result(WorkloadId id) {
    return results_.try_emplace(id, WorkloadRunResult{.workload = id}).first->second;
  }

  template <typename Describe>
  void record_failure(WorkloadId id, FailureKind failure_kind, const Describe& describe) {
    if (!is_candidate_[to_index(id)]) return;
    WorkloadRunResult& workload_result = get_workload_result(id);
    if (get_stage_rank(failure_kind) >= get_stage_rank(workload_result.failure_kind)) return;
    workload_result.failure_kind = failure_kind;
    workload_result.failure = describe();
  }

  void record_unavailability(Simulation& simulation, WorkloadId id, FailureKind failure_kind, FixReason code) {
    const Unavailability unavailability = assess::explain_unavailability(simulation, id, detail_level_);
    record_failure(id, classify_failure(unavailability.obstacle, failure_kind),
                   [&] { return FailureReason(code, unavailability.reasons); });
  }

  void check_steady_state() {
    if (!options_.run_options.steps.empty()) return;  // Scenario steps may intentionally leave pods unavailable.
    Simulation simulation(simulated_, task_.seed);
    for (const WorkloadId id : cluster_.workloads().get_ids()) {
      if (assess::is_placeholder_workload(cluster_, id)) continue;
      const cluster::ReplicaCounts replica_counts = cluster_.get_replica_counts(id);
      const int missing =
          std::max(replica_counts.pending,
                   cluster_[id].controller == Controller::kJob ? 0 : cluster_[id].desired - replica_counts.serving);
      if (missing > 0) get_workload_result(id).missing = missing;
      if (!is_candidate_[to_index(id)]) continue;
      if (rolls_out_automatically(cluster_[id]) && simulation.controllers().is_rolling(id)) {
        record_unavailability(simulation, id, FailureKind::kRolloutStalled, FixReason::kApplyStalls);
      } else if (missing > 0) {
        record_unavailability(simulation, id, FailureKind::kUndeployable, FixReason::kUndeployable);
      }
    }
  }

  void check_rollout() {
    std::vector<WorkloadId> rolled;
    for (const WorkloadId id : candidates_) {
      if (rolls_out_automatically(cluster_[id]) && !results_.contains(id)) rolled.push_back(id);
    }
    for (const WorkloadId id : rolled) simulated_.restart_workload(id);
    Simulation simulation(simulated_, task_.seed + 1, get_scale_up_mode(options_));
    for (const WorkloadId id : rolled) simulation.resync_workload(id);
    simulation.run();
    for (const WorkloadId id : rolled) {
      if (simulation.controllers().is_rolling(id) || cluster_.get_replica_counts(id).serving < cluster_[id].desired) {
        record_unavailability(simulation, id, FailureKind::kRolloutStalled, FixReason::kRolloutStalls);
      }
    }
    simulation.commit();
  }

  // Drains one node of each candidate, each node in a separate simulation.
  void check_drains() {
    Random random(task_.seed);
    std::set<NodeId> nodes;
    for (const WorkloadId id : candidates_) {
      std::vector<PodId> pods = cluster_.get_workload_pods(id);
      std::erase_if(pods, [this](PodId pod) { return !cluster_[pod].is_serving(); });
      if (pods.empty() || std::ranges::any_of(pods, [&](PodId pod) { return nodes.contains(cluster_[pod].node); }))
        continue;
      nodes.insert(cluster_[pods[random.next_below(pods.size())]].node);
    }
    const simulate::SimulatedCluster::Mark before = simulated_.mark();
    for (const NodeId node : nodes) {
      Simulation simulation(simulated_, random.next(), get_scale_up_mode(options_));
      for (const simulate::BlockedEviction& blocked : simulate::drain_nodes(simulation, {&node, 1})) {
        const WorkloadId id = cluster_.get_workload_id(blocked.pod);
        if (!has_pending_pods(id))
          record_failure(id, FailureKind::kDrainBlocked,
                         [&] { return FailureReason(FixReason::kDrainBlocked, blocked.reason); });
      }
      for (const simulate::ReadyTimeline& timeline : simulation.recorder().timelines()) {
        // A pod whose disk is on the drained node, or in a zone with no other node, must wait for that node.
        if (is_candidate_[to_index(timeline.workload)] && has_pending_pods(timeline.workload) &&
            cluster_[timeline.workload].object->claim_templates.empty()) {
          record_unavailability(simulation, timeline.workload, FailureKind::kUnschedulable,
                                FixReason::kDrainLeavesPending);
        }
      }
      simulated_.roll_back(before);
    }
  }

  [[nodiscard]] bool has_pending_pods(WorkloadId id) const { return cluster_.get_replica_counts(id).pending > 0; }

  [[nodiscard]] bool has_simulated_placement(WorkloadId id) const {
    return std::ranges::any_of(cluster_.get_workload_pods(id), [this](PodId pod) {
      return cluster_[pod].source == nullptr || cluster_[pod].source->node.empty();
    });
  }

  void check_outage(const assess::FailureScenario& scenario) {
    const assess::OutageOptions outage_options{
        .scales_up = options_.run_options.scales_up, .detail_level = detail_level_, .lists_broken = false};
    const assess::OutageResult result = assess::run_outage(simulated_, scenario, outage_options, task_.seed);
    for (const Outcome& outcome : result.get_effective_outcomes()) {
      const WorkloadId id{outcome.subject};
      const ValidationStatus status = to_validation_status(outcome.verdict, options_);
      if (status == ValidationStatus::kPasses) continue;
      if (WorkloadRunResult& workload_result = get_workload_result(id);
          get_severity_rank(status) > get_severity_rank(workload_result.status)) {
        workload_result.status = status;
        workload_result.depends_on_placement =
            status != ValidationStatus::kStuck && outcome.worst_at == Time{} && has_simulated_placement(id);
      }
      record_failure(id, classify_failure(outcome), [&] {
        const bool lacks_reason = outcome.reasons.empty() && outcome.obstacle == Obstacle::kUnschedulable;
        return FailureReason(FixReason::kFailsScenario, get_name(outcome.verdict), scenario.target.name,
                             get_name(scenario.mode),
                             lacks_reason ? FailureReasons{FixReason::kReplacementUnschedulable} : outcome.reasons);
      });
    }
  }

  simulate::SimulatedCluster& simulated_;
  cluster::Cluster& cluster_;
  const simulate::RunTask& task_;
  std::span<const WorkloadId> candidates_;
  const FixOptions& options_;
  assess::DetailLevel detail_level_;
  std::vector<bool> is_candidate_;
  std::map<WorkloadId, WorkloadRunResult> results_;
};

}  // namespace

ValidationStatus to_validation_status(Verdict verdict, const FixOptions& options) {
  if (verdict == Verdict::kDown) return ValidationStatus::kDown;
  if (verdict == Verdict::kUnknown) return ValidationStatus::kUnknown;
  const bool fails = verdict == Verdict::kStuck || options.failing.contains(verdict);
  return fails ? ValidationStatus::kStuck : ValidationStatus::kPasses;
}

FailureKind classify_failure(Obstacle obstacle, FailureKind observed) {
  if (obstacle == Obstacle::kAdmissionRejected) return FailureKind::kAdmissionRejected;
  return obstacle == Obstacle::kDiskInUse && observed == FailureKind::kUndeployable ? FailureKind::kSharedDisk
                                                                                    : observed;
}

FailureKind classify_failure(const Outcome& outcome) {
  // For an editable workload, the only possible reason for `unknown` is a lost majority.
  if (outcome.verdict == Verdict::kDown || outcome.verdict == Verdict::kUnknown) {
    return outcome.worst_at > Time{} ? FailureKind::kOther : FailureKind::kDown;
  }
  if (outcome.verdict == Verdict::kSlow) return FailureKind::kEvictedLate;
  switch (outcome.obstacle) {
    case Obstacle::kUnschedulable: return FailureKind::kUnschedulable;
    case Obstacle::kNotEvicted: return FailureKind::kEvictedLate;
    case Obstacle::kAdmissionRejected: return FailureKind::kAdmissionRejected;
    default: return FailureKind::kOther;
  }
}

WorkloadRunResults validate_candidates(simulate::SimulatedCluster& simulated, std::span<const WorkloadId> candidates,
                                       const FixOptions& options, int runs, assess::DetailLevel detail_level) {
  simulate::RunOptions run_options = options.run_options;
  run_options.runs = runs;
  // A synthetic cluster grows with the replica counts, so resolve the target nodes again.
  for (simulate::ScenarioStep& step : run_options.steps) {
    if (!step.target.domains.empty()) step.target = make_combined_target(simulated, step.target.domains, {});
  }
  const std::vector<simulate::FailureTarget> zones = make_domain_targets(simulated);
  WorkloadRunResults results(runs);
  execute_run_tasks(simulated, run_options, 1, [&](const simulate::RunTask& task) {
    results[task.run] = ValidationRun(task, candidates, options, detail_level).run(zones);
  });
  return results;
}

WorkloadRunResults validate_upgrade(simulate::SimulatedCluster& simulated, std::span<const WorkloadId> candidates,
                                    std::span<const api::Shared<api::Workload>> originals, const FixOptions& options,
                                    int runs) {
  const simulate::SimulatedCluster::Mark before = simulated.mark();
  std::vector<std::pair<WorkloadId, api::Shared<api::Workload>>> upgrades;
  for (const auto& [id, original] : std::views::zip(candidates, originals)) {
    const cluster::Workload& workload = simulated.cluster()[id];
    if (workload.object->meta.is_stored() || !rolls_out_automatically(workload) ||
        is_same_template(workload.object->pod, original->pod))
      continue;
    upgrades.emplace_back(id, workload.object);
    simulated.edit_workload(id, *original);
  }
  if (upgrades.empty()) return {};
  WorkloadRunResults results(runs);
  const simulate::RunOptions run_options{
      .runs = runs, .scales_up = options.run_options.scales_up, .threads = options.run_options.threads};
  execute_run_tasks(simulated, run_options, 1, [&](const simulate::RunTask& task) {
    const cluster::Cluster& cluster = task.simulated_cluster.cluster();
    std::vector<WorkloadId> running;  // Excludes originals that cannot be deployed, since they cannot be running.
    for (const auto& [id, fixed] : upgrades) {
      if (cluster.get_replica_counts(id).serving == cluster[id].desired) running.push_back(id);
      task.simulated_cluster.edit_workload(id, *fixed);
    }
    Simulation simulation(task.simulated_cluster, task.seed, get_scale_up_mode(options));
    for (const auto& [id, fixed] : upgrades) simulation.resync_workload(id);
    simulation.run();
    for (const WorkloadId id : running) {
      if (!simulation.controllers().is_rolling(id)) continue;
      results[task.run].push_back(
          {.workload = id,
           .failure_kind = FailureKind::kRolloutStalled,
           .failure = FailureReason(FixReason::kApplyStalls, assess::explain_unavailability(simulation, id).reasons)});
    }
  });
  simulated.roll_back(before);
  return results;
}

}  // namespace zonal::advise
