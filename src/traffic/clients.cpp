#include "traffic/clients.h"

#include <algorithm>

#include "traffic/kube_proxy/hints.h"

namespace zonal::traffic {
namespace {

// Orders groups by their first member, so that floating-point sums are deterministic.
template <typename Key>
class ClientGroupBuilder {
 public:
  void add(const Key& key, const NodeLocality* node_locality, PodId sample_pod, NodeId node, double weight) {
    const auto [entry, is_new] = group_indexes_.try_emplace(key, groups_.size());
    if (is_new) {
      weights_.push_back(std::make_shared<ClientGroup::NodeWeights>());
      groups_.push_back({.node_locality = node_locality, .sample_pod = sample_pod, .nodes = weights_.back()});
    }
    ClientGroup& group = groups_[entry->second];
    (*weights_[entry->second])[node] += weight;
    group.weight += weight;
    group.live_node_count = static_cast<int>(group.nodes->size());
  }
  std::vector<ClientGroup> release_groups() { return std::move(groups_); }

 private:
  std::map<Key, std::size_t> group_indexes_;
  std::vector<ClientGroup> groups_;
  std::vector<std::shared_ptr<ClientGroup::NodeWeights>> weights_;
};

}  // namespace

Clients Clients::make_assumed(RoutingContext& context) {
  const cluster::Nodes& nodes = context.cluster().nodes();
  std::vector<NodeId> hosts;
  nodes.present().for_each([&](NodeId node) {
    if (nodes[node].ready && nodes[node].alive) hosts.push_back(node);
  });
  const auto is_control_plane_node = [&](NodeId node) { return is_control_plane(nodes[node].get_labels()); };
  if (!std::ranges::all_of(hosts, is_control_plane_node)) std::erase_if(hosts, is_control_plane_node);
  const auto get_millicores = [&](NodeId node) { return nodes[node].object->allocatable.get(api::kCpu).milli; };
  const bool by_cpu = std::ranges::all_of(hosts, [&](NodeId node) { return get_millicores(node) > 0; });
  ClientGroupBuilder<const NodeLocality*> builder;
  for (const NodeId node : hosts) {
    builder.add(context.get_node_locality(node), context.get_node_locality(node), PodId::kNone, node,
                by_cpu ? static_cast<double>(get_millicores(node)) : 1);
  }
  Clients clients;
  clients.groups_ = builder.release_groups();
  return clients;
}

Clients Clients::from_pods(RoutingContext& context, std::span<const PodId> pods) {
  ClientGroupBuilder<std::tuple<const NodeLocality*, cluster::LabelSetId, cluster::PodSpecId>> builder;
  for (const PodId id : pods) {
    const cluster::Pod& pod = context.cluster()[id];
    const NodeLocality* node_locality = context.get_node_locality(pod.node);
    // Outside the mesh, routing depends only on the node's locality.
    const bool in_mesh = context.is_in_mesh(id);
    builder.add({node_locality, in_mesh ? pod.labels : cluster::LabelSetId::kNone,
                 in_mesh ? pod.spec_id : cluster::PodSpecId::kNone},
                node_locality, id, pod.node, 1);
  }
  Clients clients;
  clients.groups_ = builder.release_groups();
  return clients;
}

void Clients::remove_nodes(RoutingContext& context, std::span<const NodeId> nodes,
                           const cluster::NodeSet& all_removed) {
  for (const NodeId node : nodes) {
    const NodeLocality* node_locality = context.get_node_locality(node);
    for (ClientGroup& group : groups_) {
      const double weight = group.node_locality == node_locality ? get_node_weight(group, node) : 0;
      if (weight == 0) continue;
      group.weight -= weight;
      --group.live_node_count;
    }
  }
  std::erase_if(groups_, [](const ClientGroup& group) { return group.live_node_count == 0; });
  removed_nodes_ = &all_removed;
}

bool Clients::add_clients(const Clients& others, std::string_view zone, double requests, double bytes_per_second) {
  const auto is_selected = [zone](const ClientGroup& group) {
    return zone.empty() || group.node_locality->zone == zone;
  };
  double total = 0;
  for (const ClientGroup& group : others.groups_) total += is_selected(group) ? group.weight : 0;
  for (ClientGroup group : others.groups_) {
    if (!is_selected(group)) continue;
    group.scale = requests / total;
    group.bytes_per_second = bytes_per_second / total;
    groups_.push_back(std::move(group));
  }
  return total > 0;
}

double Clients::get_node_weight(const ClientGroup& group, NodeId node) const {
  const auto found = group.nodes->find(node);
  return found == group.nodes->end() || (removed_nodes_ != nullptr && removed_nodes_->contains(node)) ? 0
                                                                                                      : found->second;
}

std::vector<PodId> find_running_pods(cluster::Cluster& cluster, std::string_view ns, const api::Selector& selector) {
  cluster::MatchClause clause{.selector = selector};
  if (ns.empty()) {
    clause.namespace_selector.emplace();
  } else {
    clause.namespaces = {cluster.labels().intern_namespace(ns)};
  }
  std::vector<PodId> pods = cluster.find_matching_pods(cluster.labels().intern({std::move(clause)}));
  std::erase_if(pods, [&](PodId id) { return !cluster[id].is_bound() || cluster[id].lost || cluster[id].terminating; });
  return pods;
}

}  // namespace zonal::traffic
