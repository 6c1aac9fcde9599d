// The kinds of node that can be added, and a lower bound on the number needed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "simulate/failure_target.h"

namespace zonal::advise {

// A copy of a node group's largest node, in one zone. Each group has an option in every zone, including zones in which
// it has no node.
struct ExpansionOption {
  std::string node_group;
  std::size_t zone = 0;  // An index into the list of zones.
  bool is_new_to_zone = false;
  cluster::Node template_node;
};

[[nodiscard]] std::vector<ExpansionOption> find_expansion_options(const simulate::SimulatedCluster& simulated,
                                                                  std::span<const simulate::FailureTarget> zones);

// `simulated` must be stabilized. `excluded` is indexed by workload id, and marks the workloads that need no
// capacity.
[[nodiscard]] int compute_node_lower_bound(simulate::SimulatedCluster& simulated,
                                           std::span<const simulate::FailureTarget> zones,
                                           std::span<const ExpansionOption> options, const std::vector<bool>& excluded);

}  // namespace zonal::advise
