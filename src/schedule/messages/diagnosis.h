// The per-node statuses that kube-scheduler records after a failed scheduling cycle.
#pragma once

#include <vector>

#include "schedule/preemption/preemptible_capacity.h"

namespace zonal::schedule {

struct Diagnosis {
  std::vector<int> nodes_by_rule;  // For each rule, the number of nodes that report its reason.
  NodeSet resolvable;              // Nodes rejected only for reasons that preemption may resolve.
  NodeSet feasible;
};

[[nodiscard]] Diagnosis compute_diagnosis(CycleState& cycle);
// Computes only Diagnosis::resolvable, which is faster.
[[nodiscard]] NodeSet find_resolvable_nodes(CycleState& cycle);

// Computes the diagnosis for `candidates` only, as if their lower-priority pods were evicted.
[[nodiscard]] Diagnosis diagnose_after_evictions(CycleState& cycle, const NodeSet& candidates,
                                                 PreemptibleCapacity& preemptible);

// Adds to `out` the nodes whose pods can change the count of `rule`: nodes with pods that the rule counts or treats as
// counted, and nodes to which one of the pod's volumes is attached.
void add_nodes_affecting_rule(const CycleState& cycle, const FilterRule& rule, NodeSet& out);

}  // namespace zonal::schedule
