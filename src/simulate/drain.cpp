#include "simulate/drain.h"

#include "cluster/budget.h"
#include "model/reasons/control_plane.h"
#include "simulate/simulation.h"

namespace zonal::simulate {
namespace {

using cluster::BudgetId;
using cluster::BudgetStatus;

// Returns why the eviction of pod `id` is denied. If it is allowed, updates the budget's entry in `statuses` and
// returns nothing.
std::optional<FailureReason> try_charge_eviction(const Cluster& cluster, PodId id,
                                                 std::map<BudgetId, BudgetStatus>& statuses) {
  const cluster::Pod& pod = cluster[id];
  const std::vector<BudgetId> budgets = cluster.find_matching_budgets(pod.labels);
  const bool has_started =
      pod.ready || pod.lost || (pod.source != nullptr && pod.source->phase == api::Phase::kRunning);
  if (budgets.empty() || !has_started) return {};
  const api::Budget& budget = *cluster.budgets()[budgets.front()].object;
  if (budgets.size() > 1) {
    return FailureReason(ControlPlaneReason::kTwoBudgets, budget.meta.get_key(),
                         cluster.budgets()[budgets[1]].object->meta.get_key());
  }
  const auto [entry, is_new] = statuses.try_emplace(budgets.front());
  BudgetStatus& status = entry->second;
  if (is_new) status = compute_budget_status(cluster, budgets.front());
  if (!pod.ready && (budget.always_evicts_unhealthy || (status.healthy >= status.required && status.required > 0)))
    return {};
  if (status.get_disruptions_allowed() > 0) {
    --status.healthy;
    return {};
  }
  if (status.expected == 0) {
    return FailureReason(ControlPlaneReason::kBudgetWithoutScale, budget.meta.get_key());
  }
  return FailureReason(ControlPlaneReason::kBudgetExhausted, budget.meta.get_key(), status.required, status.healthy);
}

}  // namespace

std::vector<BlockedEviction> evict_within_budgets(Simulation& simulation, std::span<const PodId> pods) {
  const Cluster& cluster = simulation.cluster();
  std::map<BudgetId, BudgetStatus> statuses;
  std::vector<BlockedEviction> blocked;
  for (const PodId pod : pods) {
    if (!cluster[pod].exists() || cluster[pod].terminating) continue;
    auto blocker = try_charge_eviction(cluster, pod, statuses);
    !blocker ? simulation.evict_pod(pod) : blocked.push_back({pod, *std::move(blocker)});
  }
  return blocked;
}

std::vector<BlockedEviction> drain_nodes(Simulation& simulation, std::span<const NodeId> nodes) {
  const Cluster& cluster = simulation.cluster();
  const auto is_drain_exempt = [&](PodId pod) {
    const api::Pod* source = cluster[pod].source;
    return cluster[cluster.get_workload_id(pod)].controller == cluster::Controller::kDaemonSet ||
           (source != nullptr && source->meta.owner && source->meta.owner->kind == "Node");
  };
  for (const NodeId node : nodes) simulation.nodes().cordon_node(node);
  std::vector<BlockedEviction> all_blocked;
  for (const NodeId node : nodes) {
    std::vector<PodId> remaining = cluster.get_pod_ids_on_node(node);
    std::erase_if(remaining, is_drain_exempt);
    simulation.random().shuffle(remaining);
    std::vector<BlockedEviction> blocked;
    for (std::size_t previous_count = 0; previous_count != remaining.size();) {
      previous_count = remaining.size();
      blocked = evict_within_budgets(simulation, remaining);
      simulation.run();
      remaining.clear();
      for (const BlockedEviction& each : blocked) remaining.push_back(each.pod);
    }
    all_blocked.insert(all_blocked.end(), blocked.begin(), blocked.end());
  }
  simulation.run();
  std::erase_if(all_blocked, [&](const BlockedEviction& each) { return !cluster[each.pod].exists(); });
  return all_blocked;
}

}  // namespace zonal::simulate
