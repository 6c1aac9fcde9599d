#include "advise/capacity/expansion_options.h"

#include <map>
#include <set>

#include "simulate/autoscalers/node_group.h"

namespace zonal::advise {
namespace {

using cluster::Node;

constexpr std::string_view kInstanceTypeLabel = "node.kubernetes.io/instance-type";

// Returns the node label keys that workloads select on, excluding hostname, zone and region keys.
std::set<std::string> collect_selector_keys(const cluster::Cluster& cluster) {
  std::set<std::string> keys;
  for (const cluster::Workload& workload : cluster.workloads()) {
    const api::PodSpec& spec = *workload.object->pod.spec;
    for (const auto& [key, value] : spec.node_selector) keys.insert(key);
    for (const api::NodeTerm& term : spec.node_affinity.required.value_or(api::NodeTerms())) {
      for (const api::Requirement& each : term.labels) keys.insert(each.key);
    }
  }
  std::erase_if(keys, [](const std::string& key) {
    return key == api::kHostnameLabel || key.contains("zone") || key.ends_with("/region");
  });
  return keys;
}

// Returns the group name of `node`, followed by the labels and taints that distinguish it for scheduling.
std::string make_node_group_name(const api::Node& node, const std::set<std::string>& keys) {
  const api::Labels& labels = *node.meta.labels;
  std::string name = simulate::get_node_group_name(node);
  const bool is_named = !name.empty();
  if (!is_named) name = labels.has(kInstanceTypeLabel) ? labels.get(kInstanceTypeLabel) : "default";
  for (const std::string& key : keys) {
    if (labels.has(key) && labels.get(key) != name) name.append(",").append(key).append("=").append(labels.get(key));
  }
  for (const api::Taint& taint : node.taints) {
    if (!is_named && !taint.key.starts_with("node.kubernetes.io/")) name += "," + to_string(taint);
  }
  return name;
}

bool is_larger_node(const Node& left, const Node* right) {
  const auto get_size = [](const Node& node) {
    return std::pair(node.object->allocatable.get(api::kCpu), node.object->allocatable.get(api::kMemory));
  };
  return right == nullptr || get_size(left) > get_size(*right);
}

// Returns `sample` with the zone labels of `zone_node`.
Node copy_node_to_zone(Node sample, const api::Node& zone_node) {
  api::Node object = *sample.object;
  api::Labels labels = *object.meta.labels;
  for (const auto& [key, value] : *sample.object->meta.labels) {
    if (!key.contains("zone")) continue;
    labels.set(key, zone_node.meta.labels->has(key) ? zone_node.meta.labels->get(key) : zone_node.get_zone());
  }
  object.meta.labels = api::share_labels(std::move(labels));
  sample.object = std::make_shared<const api::Node>(std::move(object));
  return sample;
}

}  // namespace

std::vector<ExpansionOption> find_expansion_options(const simulate::SimulatedCluster& simulated,
                                                    std::span<const simulate::FailureTarget> zones) {
  const cluster::Nodes& nodes = simulated.cluster().nodes();
  const std::set<std::string> keys = collect_selector_keys(simulated.cluster());
  std::map<std::string, std::vector<const Node*>> largest;  // Keyed by node group, then indexed by zone.
  for (std::size_t zone = 0; zone < zones.size(); ++zone) {
    for (const cluster::NodeId id : zones[zone].loaded_nodes) {
      if (nodes[id].get_labels().has("node-role.kubernetes.io/control-plane") && !nodes[id].object->taints.empty())
        continue;
      const Node*& best =
          largest.try_emplace(make_node_group_name(*nodes[id].object, keys), zones.size()).first->second[zone];
      if (is_larger_node(nodes[id], best)) best = &nodes[id];
    }
  }
  std::map<std::string, int> base_name_counts;
  for (const auto& [name, samples] : largest) ++base_name_counts[name.substr(0, name.find(','))];
  std::vector<ExpansionOption> options;
  for (const auto& [name, samples] : largest) {
    const std::string base_name = name.substr(0, name.find(','));
    const Node* sample = nullptr;
    for (const Node* each : samples) sample = each != nullptr && is_larger_node(*each, sample) ? each : sample;
    for (std::size_t zone = 0; zone < zones.size(); ++zone) {
      const bool has_full_size_node = samples[zone] != nullptr && !is_larger_node(*sample, samples[zone]);
      options.push_back(
          {.node_group = base_name_counts[base_name] == 1 ? base_name : name,
           .zone = zone,
           .is_new_to_zone = samples[zone] == nullptr,
           .template_node = has_full_size_node
                                ? *samples[zone]
                                : copy_node_to_zone(*sample, *nodes[zones[zone].loaded_nodes.front()].object)});
    }
  }
  return options;
}

}  // namespace zonal::advise
