// The DefaultPreemption plugin: selects the node on which evicting lower-priority pods has the lowest cost.
#pragma once

#include <optional>
#include <string_view>

#include "schedule/messages/diagnosis.h"
#include "schedule/preemption/victim_order.h"
#include "schedule/scheduler.h"

namespace zonal::schedule {

// Returns kube-scheduler's message for why the pod is not eligible to preempt, or an empty string if it is eligible.
[[nodiscard]] std::string_view get_preemption_ineligibility(CycleState& cycle);

// Returns the nodes that have a pod of lower priority than the pod of `cycle`.
[[nodiscard]] NodeSet find_nodes_with_lower_priority_pods(const CycleState& cycle);

// Returns the statically feasible nodes, except those on which no eviction of the node's own pods could satisfy a
// pod-count rule.
[[nodiscard]] NodeSet find_preemption_candidates(CycleState& cycle);

// `random` selects the node at which the search begins.
[[nodiscard]] std::optional<Preemption> find_preemption(CycleState& cycle, PreemptibleCapacity& preemptible,
                                                        VictimOrderCache& victim_orders, std::uint32_t random,
                                                        bool recorded_budgets);

}  // namespace zonal::schedule
