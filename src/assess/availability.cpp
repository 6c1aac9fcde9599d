#include "assess/availability.h"

#include <algorithm>

#include "base/abseil.h"
#include "cluster/budget.h"
#include "model/reasons/outage.h"
#include "simulate/cluster_model.h"
#include "simulate/simulation.h"

namespace zonal::assess {
namespace {

using cluster::Controller;
using simulate::FailureMode;
using simulate::GroupId;
using simulate::ReadyTimeline;

constexpr int compute_majority(int members) { return members / 2 + 1; }

class VerdictEvaluator {
 public:
  using enum OutageReason;

  VerdictEvaluator(Simulation& simulation, const FailureScenario& scenario, const OutageOptions& options)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        model_(simulation.get_model()),
        scenario_(scenario),
        options_(options) {}

  Outcome evaluate_workload(const ReadyTimeline& timeline) {
    Outcome outcome{summarize_timeline(cluster_, timeline), to_index(timeline.workload)};
    if (auto breach = check_budgets(timeline)) outcome.breached_budgets = {*std::move(breach)};
    if (options_.keeps_details) {
      for (const auto& [at, ready_min, ready] : timeline.samples) {
        if (ready_min < ready && ready_min <= timeline.ready_min) outcome.timeline.emplace_back(at, ready_min);
        outcome.timeline.emplace_back(at, ready);
      }
    }
    Unavailability unavailability;
    if ((!timeline.recovered_at || outcome.pending > 0) && scenario_.mode != FailureMode::kShift) {
      unavailability = explain_unavailability(simulation_, timeline.workload, options_.detail_level);
    }
    outcome.scheduler_message = std::move(unavailability.scheduler_message);
    if (timeline.recovered_at && timeline.ready_before > 0) unavailability = {};
    outcome.obstacle = unavailability.obstacle;
    std::tie(outcome.verdict, outcome.reasons) =
        compute_verdict(timeline, outcome.obstacle, std::move(unavailability.reasons));
    return outcome;
  }

 private:
  std::pair<Verdict, FailureReasons> compute_verdict(const ReadyTimeline& timeline, Obstacle obstacle,
                                                     FailureReasons obstacle_reasons) {
    const WorkloadId id = timeline.workload;
    if (timeline.ready_before == 0) return {Verdict::kBroken, std::move(obstacle_reasons)};
    if (simulation_.controllers().has_failed(id)) return {Verdict::kDown, {kJobFailed}};
    if (auto reason = check_min_ready(timeline)) {
      if (cluster_[id].controller == Controller::kUnknown || obstacle == Obstacle::kDaemonSet) obstacle_reasons.clear();
      obstacle_reasons.insert(obstacle_reasons.begin(), *std::move(reason));
      return {Verdict::kDown, std::move(obstacle_reasons)};
    }
    if (auto reason = check_majority(timeline)) return {Verdict::kUnknown, {*std::move(reason)}};
    if (scenario_.mode == FailureMode::kShift) return {Verdict::kDegraded, {kZonalShift}};
    // A pod that is tied to a dead node stays unavailable, regardless of any unmodelled behaviour.
    if (obstacle == Obstacle::kDaemonSet || obstacle == Obstacle::kNameInUse)
      return {Verdict::kDegraded, std::move(obstacle_reasons)};
    if (auto reason = find_unknown_reason(simulation_.simulated_cluster(), id))
      return {Verdict::kUnknown, {*std::move(reason)}};
    if (!timeline.recovered_at) {
      return {obstacle == Obstacle::kDiskUnreachable ? Verdict::kDegraded : Verdict::kStuck,
              std::move(obstacle_reasons)};
    }
    for (const char* kind : {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ResourceQuota"}) {
      if (model_.is_forbidden(kind)) return {Verdict::kUnknown, {{kAdmissionUnlisted, kind}}};
    }
    if (*timeline.recovered_at <= model_.options.recover_within) return {Verdict::kRecovers, {}};
    return {Verdict::kSlow, {explain_slow_recovery(timeline)}};
  }

  const ReadySummary& get_group_summary(GroupId group) {
    const auto [entry, is_new] = group_summaries_.try_emplace(group);
    if (is_new) entry->second = simulation_.recorder().summarize_group(model_.availability_policies[group].members);
    return entry->second;
  }

  const ReadySummary& get_peer_summary(const ReadyTimeline& timeline) {
    const GroupId peers = model_.availability_policies[timeline.workload].peers;
    return cluster::valid(peers) ? get_group_summary(peers) : timeline;
  }

  // Returns why the workload is down, if its ready count fell below its minimum.
  std::optional<FailureReason> check_min_ready(const ReadyTimeline& timeline) {
    if (cluster_[timeline.workload].controller == Controller::kJob) return std::nullopt;
    const simulate::AvailabilityPolicy& policy = model_.availability_policies[timeline.workload];
    const simulate::WorkloadRule& rule = model_.workload_models[timeline.workload].rule;
    const ReadySummary summary = get_peer_summary(timeline);
    const bool has_peers = cluster::valid(policy.peers);
    if (rule.min_ready || rule.quorum) {
      const int required_count =
          rule.quorum ? compute_majority(summary.desired) : rule.min_ready->scale_rounding_up(summary.desired);
      if (summary.ready_min >= required_count) return std::nullopt;
      return FailureReason(has_peers ? kGroupBelowMinimum : kBelowMinimum, summary.ready_min, summary.desired,
                           rule.quorum, required_count,
                           has_peers ? model_.availability_policies[policy.peers].name : "");
    }
    if (timeline.ready_min > 0) return std::nullopt;
    const auto is_empty = [this](GroupId group) { return get_group_summary(group).ready_min == 0; };
    // A member of a replicated system may have its own Service, but availability depends on the whole peer group.
    if (has_peers ? summary.ready_min > 0 : !policy.services.empty() && std::ranges::none_of(policy.services, is_empty))
      return std::nullopt;
    if (timeline.worst_at > Time{}) return kLastPodPreempted;
    const simulate::FailureTarget& target = scenario_.target;
    const FailureReason location(!target.domains.empty() && target.label.empty() ? kInFailedZone : kOnFailedNodes,
                                 std::ssize(target.loaded_nodes));
    if (timeline.ready_before == 1) return FailureReason(kOnlyPodLost, timeline.desired > 1, location);
    return FailureReason(timeline.ready_before == 2 ? kBothPodsLost : kAllPodsLost, timeline.ready_before, location);
  }

  std::optional<FailureReason> check_majority(const ReadyTimeline& timeline) {
    const Controller controller = cluster_[timeline.workload].controller;
    const simulate::WorkloadRule& rule = model_.workload_models[timeline.workload].rule;
    if (!has_stable_names(controller) || rule.min_ready || rule.quorum) return std::nullopt;
    const ReadySummary summary = get_peer_summary(timeline);
    if (summary.desired < 3 || summary.ready_min >= compute_majority(summary.desired)) return std::nullopt;
    return FailureReason(kMajorityLost, summary.ready_min, summary.desired);
  }

  std::optional<FailureReason> check_budgets(const ReadyTimeline& timeline) {
    for (const GroupId id : model_.availability_policies[timeline.workload].budgets) {
      const simulate::WorkloadGroup& group = model_.availability_policies[id];
      const ReadySummary& summary = get_group_summary(id);
      const int required = cluster::compute_desired_healthy(*group.budget, summary.desired);
      if (summary.ready_min < required) return FailureReason(kBudgetBreached, group.name, required, summary.ready_min);
    }
    return std::nullopt;
  }

  FailureReason explain_slow_recovery(const ReadyTimeline& timeline) {
    const api::Toleration* toleration =
        find_toleration(get_new_pod_spec(cluster_, timeline.workload).tolerations,
                        {.key = std::string(api::kUnreachableTaint), .effect = api::Effect::kNoExecute});
    const Time half = *timeline.recovered_at / 2;
    const std::vector<Time>& taints = simulation_.nodes().tainted_at();
    if (toleration != nullptr && toleration->seconds > half.count() / 1000 &&
        scenario_.mode == FailureMode::kUnreachable) {
      return {kLongToleration, Time(std::chrono::seconds(*toleration->seconds))};
    }
    if (taints.size() > 1 && taints.back() > half) return {kEvictionRateLimit, taints.back(), std::ssize(taints)};
    return {kLateRecovery, *timeline.recovered_at};
  }

  Simulation& simulation_;
  const Cluster& cluster_;
  const simulate::ClusterModel& model_;
  const FailureScenario& scenario_;
  const OutageOptions& options_;
  absl::flat_hash_map<GroupId, ReadySummary> group_summaries_;
};

}  // namespace

ReadySummary summarize_timeline(const Cluster& cluster, const ReadyTimeline& timeline) {
  const cluster::ReplicaCounts counts = cluster.get_replica_counts(timeline.workload);
  ReadySummary summary = timeline;
  summary.ready_after = counts.serving;
  summary.pending = counts.pending;
  return summary;
}

std::vector<Outcome> evaluate_workloads(Simulation& simulation, const FailureScenario& scenario,
                                        const OutageOptions& options) {
  VerdictEvaluator evaluator(simulation, scenario, options);
  std::vector<const ReadyTimeline*> affected;
  for (const ReadyTimeline& timeline : simulation.recorder().timelines()) {
    const bool is_broken = timeline.ready_before == 0 && options.lists_broken;
    if ((timeline.has_lost_pod || is_broken) && !is_placeholder_workload(simulation.cluster(), timeline.workload))
      affected.push_back(&timeline);
  }
  std::ranges::sort(affected, {}, &ReadyTimeline::workload);
  std::vector<Outcome> outcomes;
  outcomes.reserve(affected.size());
  for (const ReadyTimeline* timeline : affected) outcomes.push_back(evaluator.evaluate_workload(*timeline));
  return outcomes;
}

}  // namespace zonal::assess
