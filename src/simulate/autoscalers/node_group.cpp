#include "simulate/autoscalers/node_group.h"

#include <algorithm>
#include <map>

#include "simulate/autoscalers/autoscaler_policy.h"
#include "simulate/cluster_model.h"
#include "simulate/synthetic/synthetic_cluster.h"

namespace zonal::simulate {
namespace {

using cluster::Node;

std::map<std::string, const Node*> find_largest_node_per_zone(const Cluster& cluster,
                                                              const std::vector<NodeId>& nodes) {
  std::map<std::string, const Node*> largest;
  for (const NodeId id : nodes) {
    const Node& node = cluster.nodes()[id];
    const Node*& best = largest[std::string(node.object->get_zone())];
    if (best == nullptr || node.object->allocatable.get(api::kCpu) > best->object->allocatable.get(api::kCpu))
      best = &node;
  }
  return largest;
}

// If `is_member`, `sample` is a node of the group. Otherwise only its zone, region, OS and architecture labels are
// copied.
Node make_template_node(const NodeTemplate& node_template, const Node& sample, bool is_member,
                        const std::string& zone) {
  api::Node object = is_member ? *sample.object : api::Node{.taints = node_template.taints};
  api::Labels labels = node_template.labels;
  for (const auto& [key, value] : sample.get_labels()) {
    const bool is_zone = value == sample.object->get_zone() && key.contains("zone");
    const bool is_common =
        key.ends_with("/region") || key.ends_with("kubernetes.io/os") || key.ends_with("kubernetes.io/arch");
    if (is_zone || is_member || (is_common && !labels.has(key))) labels.set(key, is_zone ? zone : value);
  }
  object.meta.labels = api::share_labels(std::move(labels));
  for (const auto& [name, amount] : node_template.size) object.allocatable[name] = amount;
  object.allocatable.apply_defaults(get_default_node_size());
  return {.object = std::make_shared<const api::Node>(std::move(object)), .csi = sample.csi};
}

}  // namespace

bool NodeGroup::is_karpenter() const { return policy == &get_karpenter_policy(); }

std::vector<NodeId> find_nodes_if(const Cluster& cluster, const std::function<bool(const api::Node&)>& predicate) {
  std::vector<NodeId> found;
  cluster.nodes().present().for_each([&](NodeId node) {
    if (predicate(*cluster.nodes()[node].object)) found.push_back(node);
  });
  return found;
}

void add_template_nodes(NodeGroup& node_group, NodeTemplate node_template, const Cluster& cluster,
                        bool spans_all_zones) {
  const auto largest_members = find_largest_node_per_zone(cluster, node_group.members);
  const auto largest_nodes =
      find_largest_node_per_zone(cluster, find_nodes_if(cluster, [](const api::Node&) { return true; }));
  if (node_template.zones.empty()) {
    for (const auto& [zone, node] : largest_members.empty() || spans_all_zones ? largest_nodes : largest_members)
      node_template.zones.push_back(zone);
  }
  const auto& samples = largest_members.empty() ? largest_nodes : largest_members;
  for (const std::string& zone : node_template.zones) {
    const Node& sample = *(samples.contains(zone) ? samples.at(zone) : samples.rbegin()->second);
    node_group.template_nodes.push_back(make_template_node(node_template, sample, !largest_members.empty(), zone));
  }
}

std::string get_node_group_name(const api::Node& node) {
  constexpr std::string_view kKeys[] = {kKarpenterPoolLabel,
                                        "eks.amazonaws.com/nodegroup",
                                        "alpha.eksctl.io/nodegroup-name",
                                        "cloud.google.com/gke-nodepool",
                                        "kubernetes.azure.com/agentpool",
                                        "kops.k8s.io/instancegroup"};
  for (const std::string_view key : kKeys) {
    if (const std::string* name = node.meta.labels->find(key)) return *name;
  }
  return {};
}

std::vector<NodeGroup> find_node_groups(const ClusterModel& model, const Cluster& cluster) {
  std::vector<NodeGroup> node_groups;
  if (!model.synthetic_description.empty()) return node_groups;
  for (const AutoscalerPolicy* policy : {&get_karpenter_policy(), &get_cluster_autoscaler_policy()})
    policy->add_node_groups(model.objects, cluster, node_groups);
  for (const NodeGroupRule& rule : model.options.node_groups) {
    // A rule replaces the groups that have its name, and keeps their autoscaler.
    const auto replaced = std::ranges::find(node_groups, rule.name, &NodeGroup::name);
    const AutoscalerPolicy* policy =
        replaced == node_groups.end() ? &get_cluster_autoscaler_policy() : replaced->policy;
    std::erase_if(node_groups, [&](const NodeGroup& each) { return each.name == rule.name; });
    NodeGroup& node_group =
        node_groups.emplace_back(NodeGroup{.name = rule.name, .policy = policy, .max_nodes = rule.max_nodes});
    node_group.members = find_nodes_if(cluster, [&](const api::Node& node) {
      return rule.labels.empty() ? get_node_group_name(node) == rule.name : node.meta.labels->contains(rule.labels);
    });
    add_template_nodes(node_group, {rule.labels, rule.taints, rule.zones, rule.node_size}, cluster,
                       /*spans_all_zones=*/false);
  }
  return node_groups;
}

}  // namespace zonal::simulate
