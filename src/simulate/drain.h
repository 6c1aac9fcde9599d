// `kubectl drain --ignore-daemonsets --force`, and the Eviction API that it calls.
#pragma once

#include <span>
#include <vector>

#include "simulate/scenario_step.h"

namespace zonal::simulate {

// Cordons all `nodes`, then drains them in order, and returns the blocked evictions. Where kubectl would wait
// indefinitely, continues with the next node.
std::vector<BlockedEviction> drain_nodes(Simulation& simulation, std::span<const NodeId> nodes);

// Evicts each of `pods` that its PodDisruptionBudgets currently allow, and returns the blocked evictions.
std::vector<BlockedEviction> evict_within_budgets(Simulation& simulation, std::span<const PodId> pods);

}  // namespace zonal::simulate
