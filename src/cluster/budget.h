// Computes a PodDisruptionBudget's status from its pods, as the disruption controller does.
#pragma once

#include "cluster/cluster.h"

namespace zonal::cluster {

struct BudgetStatus {
  int expected = 0;
  int healthy = 0;  // Pods that the control plane considers Ready.
  int serving = 0;
  int required = 0;

  [[nodiscard]] int get_disruptions_allowed() const { return expected == 0 ? 0 : std::max(0, healthy - required); }
};

// Returns the number of healthy pods that `budget` requires out of `expected` pods.
[[nodiscard]] int compute_desired_healthy(const api::Budget& budget, int expected);

[[nodiscard]] BudgetStatus compute_budget_status(const Cluster& cluster, BudgetId budget);

}  // namespace zonal::cluster
