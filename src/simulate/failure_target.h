// The set of nodes that a failure, shift or drain applies to.
#pragma once

#include <string>
#include <vector>

#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

struct FailureTarget {
  std::string name;   // Such as "zone eu-west-1a" or "nodes a1 and a2".
  std::string label;  // The node label that defines `domains`; empty for zones.
  std::vector<std::string> domains;
  std::vector<NodeId> loaded_nodes;
  std::string noun;        // Such as "zone" or "node". With `short_name`, set only for one of several targets.
  std::string short_name;  // `name` without `noun`.

  // Returns `loaded_nodes`, plus the nodes that have been added to `domains` since loading.
  [[nodiscard]] std::vector<NodeId> get_nodes(const SimulatedCluster& simulated_cluster) const;
};

// Returns one target for each zone, or for each value of `label`, sorted by name. Throws an InputError if there are
// none.
[[nodiscard]] std::vector<FailureTarget> make_domain_targets(const SimulatedCluster& simulated_cluster,
                                                             const std::string& label = {});
[[nodiscard]] std::vector<FailureTarget> make_node_targets(const SimulatedCluster& simulated_cluster);
// Returns one target that contains all `domains` and `nodes`. If a name is unknown, throws an InputError that lists the
// known names.
[[nodiscard]] FailureTarget make_combined_target(const SimulatedCluster& simulated_cluster,
                                                 const std::vector<std::string>& domains,
                                                 const std::vector<std::string>& nodes, const std::string& label = {});

// Also true for an AKS node outside any availability zone, whose zone label holds a fault domain number.
[[nodiscard]] bool is_zoneless(const api::Node& node);

}  // namespace zonal::simulate
