// Finds PodDisruptionBudgets under which the Eviction API denies every eviction.
#include <algorithm>

#include "advise/checks/check_internal.h"
#include "cluster/budget.h"
#include "model/reasons/check.h"

namespace zonal::advise {
namespace {

using cluster::BudgetId;
using cluster::Cluster;
using cluster::PodId;

FailureReason get_budget_limit(const api::Budget& budget) {
  const api::CountOrPercent amount =
      budget.max_unavailable.value_or(budget.min_available.value_or(api::CountOrPercent{}));
  return {budget.max_unavailable ? CheckReason::kMaxUnavailable : CheckReason::kMinAvailable, amount.value,
          amount.percent};
}

// If several budgets select one pod, only the first by name is reported.
std::optional<FailureReason> find_budget_overlap(const Cluster& cluster, BudgetId id, const std::vector<PodId>& pods) {
  cluster::LabelSetId previous = cluster::LabelSetId::kNone;
  for (const PodId pod : pods) {
    if (std::exchange(previous, cluster[pod].labels) == cluster[pod].labels) continue;
    std::vector<std::string> names;
    for (const BudgetId each : cluster.find_matching_budgets(previous))
      names.push_back(cluster.budgets()[each].object->meta.name);
    std::ranges::sort(names);
    if (names.size() < 2 || names.front() != cluster.budgets()[id].object->meta.name) continue;
    return FailureReason(CheckReason::kBudgetsOverlap, names, cluster.name(pod));
  }
  return std::nullopt;
}

}  // namespace

void check_budgets(simulate::SimulatedCluster& simulated, FindingCollector& findings) {
  const Cluster& cluster = simulated.cluster();
  for (const BudgetId id : cluster.budgets().get_ids()) {
    const auto& [budget, matcher] = cluster.budgets()[id];
    if (!budget || !findings.is_in_scope(budget->meta.ns)) continue;
    std::vector<PodId> pods = cluster.find_matching_pods(matcher);
    // A drain does not evict DaemonSet pods.
    std::erase_if(pods, [&](PodId pod) {
      return !cluster[pod].is_bound() ||
             cluster[cluster.get_workload_id(pod)].controller == cluster::Controller::kDaemonSet;
    });
    if (pods.empty()) continue;
    const auto report_finding = [&](Severity severity, const FailureReason& evidence) {
      findings.add("budget-blocks-drain", severity, make_object_ref("PodDisruptionBudget", budget->meta), evidence);
    };
    if (const auto overlap = find_budget_overlap(cluster, id, pods)) report_finding(Severity::kError, *overlap);

    const cluster::BudgetStatus status = compute_budget_status(cluster, id);
    if (status.get_disruptions_allowed() > 0) continue;
    const FailureReason limit = get_budget_limit(*budget);
    if (status.expected == 0) {
      report_finding(Severity::kError, {CheckReason::kBudgetNeedsScale, limit, cluster.name(pods.front())});
    } else if (status.required >= status.expected) {
      report_finding(Severity::kError, {CheckReason::kBudgetNeedsAllPods, limit, status.required, status.expected});
    } else {
      report_finding(Severity::kNote,
                     {CheckReason::kBudgetExhausted, limit, status.required, status.expected, status.healthy});
    }
  }
}

}  // namespace zonal::advise
