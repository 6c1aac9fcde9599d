// Karpenter. Each NodePool is a node group. It scales up for pods of any priority, and never halts.
#include <algorithm>

#include "api/decode/internal.h"
#include "simulate/autoscalers/autoscaler_policy.h"
#include "simulate/custom_resource.h"

namespace zonal::simulate {
namespace {

NodeGroup decode_karpenter_node_pool(const std::string& name, Json spec, const Cluster& cluster) {
  NodeGroup node_group{
      .name = name, .policy = &get_karpenter_policy(), .limits = api::decode_resources(spec["limits"])};
  node_group.members =
      find_nodes_if(cluster, [&](const api::Node& node) { return node.meta.labels->get(kKarpenterPoolLabel) == name; });
  if (const api::Quantity* max_size = node_group.limits.find("nodes"))
    node_group.max_nodes = std::min<std::int64_t>(max_size->to_units(), INT_MAX);
  const Json template_json = spec["template"];
  NodeTemplate node_template{.labels = api::decode_labels(template_json["metadata"]["labels"]),
                             .taints = template_json["spec"]["taints"].decode_list(api::decode_taint)};
  node_template.labels.set(kKarpenterPoolLabel, name);
  std::vector<std::string> excluded_zones;
  for (const Json each : template_json["spec"]["requirements"].get_items()) {
    const std::vector<std::string> values = each["values"].get_strings();
    const bool is_in = each["operator"].get_view() == "In";
    if (each["key"].get_view() != api::kZoneLabel) {
      if (is_in && !values.empty()) node_template.labels.set(each["key"].get_view(), values.front());
    } else {
      (is_in ? node_template.zones : excluded_zones) = values;
    }
  }
  add_template_nodes(node_group, std::move(node_template), cluster, /*spans_all_zones=*/true);
  std::erase_if(node_group.template_nodes, [&](const cluster::Node& each) {
    return std::ranges::contains(excluded_zones, each.object->get_zone());
  });
  return node_group;
}

class KarpenterPolicy final : public AutoscalerPolicy {
 public:
  void add_node_groups(const api::Objects& objects, const Cluster& cluster,
                       std::vector<NodeGroup>& node_groups) const override {
    for_each_custom_resource(objects, "NodePool", [&](const api::Custom& object, Json json) {
      node_groups.push_back(decode_karpenter_node_pool(object.meta.name, json["spec"], cluster));
    });
  }
};

}  // namespace

const AutoscalerPolicy& get_karpenter_policy() {
  static const KarpenterPolicy policy;
  return policy;
}

}  // namespace zonal::simulate
