// The node groups that an autoscaler can scale up, from Karpenter's NodePools, cluster-autoscaler's status and the
// options.
#pragma once

#include <climits>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

class AutoscalerPolicy;

inline constexpr std::string_view kKarpenterPoolLabel = "karpenter.sh/nodepool";

struct NodeGroup {
  std::string name;
  const AutoscalerPolicy* policy = nullptr;   // The autoscaler that manages the group.
  std::vector<cluster::Node> template_nodes;  // The template of a new node, one for each zone.
  std::vector<NodeId> members;
  int max_nodes = INT_MAX;
  int max_nodes_per_zone = INT_MAX;
  api::Resources limits;

  [[nodiscard]] bool is_karpenter() const;
};

// The node properties that a group's configuration specifies.
struct NodeTemplate {
  api::Labels labels;
  std::vector<api::Taint> taints;
  std::vector<std::string> zones;  // If empty, the zones in which the group has nodes, or all zones if it has no nodes.
  api::Resources size;
};

[[nodiscard]] std::vector<NodeId> find_nodes_if(const Cluster& cluster,
                                                const std::function<bool(const api::Node&)>& predicate);

// Sets the template nodes of `node_group` from its members and `node_template`. With `spans_all_zones`, a template that
// lists no zones is not limited to the zones of the members.
void add_template_nodes(NodeGroup& node_group, NodeTemplate node_template, const Cluster& cluster,
                        bool spans_all_zones);

// Reads the group label that Karpenter, EKS, GKE, AKS or kOps sets on `node`. Returns an empty string if there is none.
[[nodiscard]] std::string get_node_group_name(const api::Node& node);

// Returns only the groups whose limits are known.
[[nodiscard]] std::vector<NodeGroup> find_node_groups(const ClusterModel& model, const Cluster& cluster);

}  // namespace zonal::simulate
