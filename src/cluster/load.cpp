#include "cluster/load.h"

#include "cluster/owners.h"

namespace zonal::cluster {
namespace {

// kube-scheduler's node order after a restart: sorted by name, then round-robin across zones.
std::vector<api::Shared<api::Node>> sort_in_sampling_order(std::vector<api::Shared<api::Node>> nodes) {
  std::ranges::sort(nodes, {}, [](const auto& node) -> const std::string& { return node->meta.name; });
  std::vector<std::vector<api::Shared<api::Node>>> zones;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> zone_indexes;
  for (const auto& node : nodes) {
    const auto [entry, is_new] = zone_indexes.try_emplace({node->get_region(), node->get_zone()}, zones.size());
    if (is_new) zones.emplace_back();
    zones[entry->second].push_back(node);
  }
  nodes.clear();
  for (std::size_t round = 0; !zones.empty(); ++round) {
    for (const auto& zone : zones) nodes.push_back(zone[round]);
    std::erase_if(zones, [round](const auto& zone) { return zone.size() == round + 1; });
  }
  return nodes;
}

void load_nodes(const api::Objects& objects, Cluster& cluster) {
  const auto nodes = sort_in_sampling_order(objects.all<api::Node>());
  // Interns all nodes first, so that node sets are allocated at their final size.
  for (const auto& node : nodes) cluster.intern_node(node->meta.name);
  for (const auto& node : nodes) cluster.put_node(node);
  for (const auto& csi : objects.all<api::CsiNode>()) {
    cluster.update_node(cluster.intern_node(csi->meta.name), [&](Node& node) { node.csi = csi; });
  }
}

void load_storage(const api::Objects& objects, Cluster& cluster) {
  Storage& storage = cluster.storage();
  for (const auto& each : objects.all<api::StorageClass>()) {
    const auto reports_capacity = [&](const auto& driver) {
      return driver->meta.name == each->provisioner && driver->reports_capacity;
    };
    storage.add_class(each, std::ranges::any_of(objects.all<api::CsiDriver>(), reports_capacity), cluster.nodes());
  }
  storage.set_capacities(objects.all<api::StorageCapacity>());
  for (const auto& each : objects.all<api::Volume>()) cluster.set_volume(storage.intern_volume(each->meta.name), each);
  for (const auto& each : objects.all<api::Claim>()) {
    cluster.set_claim(storage.intern_claim(each->meta.ns, each->meta.name), each);
  }
}

void load_pods(const api::Objects& objects, Cluster& cluster) {
  const auto& pods = objects.all<api::Pod>();
  cluster.reserve_pods(pods.size() + pods.size() / 2);
  OwnerResolver owners(objects, cluster);
  const api::Pod* previous = nullptr;
  Pod pod;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    // Pods are scattered in memory; without prefetching, cache misses would dominate the loop.
    constexpr std::size_t kPrefetchDistance = 6;
    if (i + 2 * kPrefetchDistance < pods.size()) {
      prefetch(*pods[i + 2 * kPrefetchDistance]);
      prefetch(pods[i + kPrefetchDistance]->node[0]);
    }
    const api::Shared<api::Pod>& object = pods[i];
    if (object->is_finished()) continue;
    // Replicas are usually adjacent, so the previous pod's spec and label ids can be reused.
    const bool is_same_replica = previous != nullptr && previous->spec == object->spec &&
                                 previous->meta.labels == object->meta.labels && previous->meta.ns == object->meta.ns;
    pod = cluster.describe_pod(*object, is_same_replica ? &pod : nullptr);
    owners.assign_pod_set(*object, pod);
    pod.lost = pod.is_bound() && cluster.nodes()[pod.node].present && !cluster.nodes()[pod.node].alive;
    cluster.add_pod(pod);
    previous = object.get();
  }
  owners.finalize_workloads();
}

}  // namespace

Cluster load(const api::Objects& objects) {
  Cluster cluster;
  for (const auto& each : objects.all<api::Namespace>())
    cluster.labels().intern_namespace(each->meta.name, each->meta.labels);
  load_nodes(objects, cluster);
  load_storage(objects, cluster);
  load_pods(objects, cluster);
  for (const auto& each : objects.all<api::Service>()) cluster.put_service(each->meta.get_key(), each);
  for (const auto& each : objects.all<api::Budget>()) cluster.put_budget(each->meta.get_key(), each);
  return cluster;
}

Time latest_time(const Cluster& cluster) {
  Time latest{};
  for (const PodId id : cluster.pod_ids()) {
    const Pod& pod = cluster[id];
    latest = std::max({latest, pod.created, pod.started, pod.ready_since});
  }
  return latest;
}

}  // namespace zonal::cluster
