#include "cluster/budget.h"

namespace zonal::cluster {

int compute_desired_healthy(const api::Budget& budget, int expected) {
  if (budget.max_unavailable) return std::max(0, expected - budget.max_unavailable->scale_rounding_up(expected));
  return budget.min_available ? budget.min_available->scale_rounding_up(expected) : 0;
}

BudgetStatus compute_budget_status(const Cluster& cluster, BudgetId budget) {
  const auto& [object, matcher] = cluster.budgets()[budget];
  BudgetStatus status;
  if (!object) return status;

  absl::InlinedVector<WorkloadId, 4> owners;
  int pods = 0;
  for (const LabelSetId labels :
       valid(matcher) ? std::span(cluster.labels()[matcher].sets) : std::span<const LabelSetId>()) {
    const LabelSetPods& label_set_pods = cluster.get_label_set_pods(labels);
    pods += static_cast<int>(label_set_pods.pods.size());
    status.healthy += label_set_pods.healthy;
    status.serving += label_set_pods.serving;
    for (const auto& [set, members] : label_set_pods.sets) {
      const WorkloadId owner = members > 0 ? cluster[set].workload : WorkloadId::kNone;
      if (valid(owner) && (owners.empty() || owners.back() != owner)) owners.push_back(owner);
    }
  }
  if (!object->max_unavailable && (!object->min_available || !object->min_available->percent)) {
    status.expected = pods;
    status.required = compute_desired_healthy(*object, status.expected);
    return status;
  }

  // A percentage, or maxUnavailable, is relative to the desired replicas of the pods' controllers.
  std::ranges::sort(owners);
  owners.erase(std::ranges::unique(owners).begin(), owners.end());
  for (const WorkloadId owner : owners) {
    const Controller controller = cluster[owner].controller;
    // These kinds have no scale subresource, so the disruption controller fails and allows no disruptions.
    if (is_built_in(controller) && !is_scalable(controller)) {
      return {.healthy = status.healthy, .serving = status.serving};
    }
    if (controller != Controller::kNone) status.expected += cluster[owner].desired;
  }
  status.required = compute_desired_healthy(*object, status.expected);
  return status;
}

}  // namespace zonal::cluster
