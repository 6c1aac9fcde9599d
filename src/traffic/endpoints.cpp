#include "traffic/endpoints.h"

#include <algorithm>

namespace zonal::traffic {
namespace {

void add_pod_endpoints(RoutingContext& context, const std::vector<PodId>& pods, Backends& backends) {
  const cluster::Cluster& cluster = context.cluster();
  backends.endpoints.reserve(pods.size() + backends.target->mesh_endpoints.size());
  for (const PodId id : pods) {
    const std::optional<bool> ready = get_listed_readiness(cluster, id, *backends.target);
    if (!ready) continue;
    const cluster::Pod& pod = cluster[id];
    backends.endpoints.push_back({.address = pod.source != nullptr ? std::string_view(pod.source->ip) : "",
                                  .pod = id,
                                  .node = pod.node,
                                  .node_locality = context.get_node_locality(pod.node),
                                  .ready = *ready,
                                  .serving = pod.ready,
                                  .terminating = pod.terminating,
                                  .alive = !pod.lost});
  }
}

void add_slice_endpoints(RoutingContext& context, const std::vector<PodId>& pods, Backends& backends) {
  const cluster::Cluster& cluster = context.cluster();
  absl::flat_hash_map<std::string_view, PodId> by_name(pods.size());
  for (const PodId id : pods) {
    if (cluster[id].source != nullptr) by_name.emplace(cluster[id].source->meta.name, id);
  }
  // An endpoint that moves between slices is temporarily listed in both.
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, bool> seen(pods.size());
  for (const auto& slice : backends.target->slices) {
    for (const api::EndpointSlice::Endpoint& each : slice->endpoints) {
      if (!seen.try_emplace({each.address, each.pod}).second) continue;
      const auto pod = by_name.find(each.pod);
      Endpoint endpoint{.address = each.address,
                        .pod = pod == by_name.end() ? PodId::kNone : pod->second,
                        .for_zones = {each.for_zones.begin(), each.for_zones.end()},
                        .is_pod = !each.pod.empty(),
                        .ready = each.ready,
                        .serving = each.serving,
                        .terminating = each.terminating};
      endpoint.node = valid(endpoint.pod) ? cluster[endpoint.pod].node : cluster.nodes().find(each.node);
      if (!each.for_nodes.empty()) endpoint.for_node = cluster.nodes().find(each.for_nodes.front());
      const bool on_known_node = valid(endpoint.node) && cluster.nodes()[endpoint.node].object;
      endpoint.node_locality =
          on_known_node ? context.get_node_locality(endpoint.node) : context.get_zone_locality("", each.zone);
      endpoint.alive = !valid(endpoint.pod) || !cluster[endpoint.pod].lost;
      backends.endpoints.push_back(std::move(endpoint));
    }
  }
}

istio::WorkloadInstance to_istio_instance(RoutingContext& context, const Backends& backends, const Endpoint& endpoint) {
  if (endpoint.mesh_endpoint != nullptr) return endpoint.mesh_endpoint->instance;
  if (valid(endpoint.pod)) return context.make_instance(endpoint.pod);
  istio::WorkloadInstance instance{.address = endpoint.address,
                                   .ns = backends.service->meta.ns,
                                   .cluster = context.registry().get_cluster_name(),
                                   .labels = api::get_empty_labels().get()};
  if (valid(endpoint.node)) instance.node = context.cluster().nodes().name(endpoint.node);
  // Istio derives the locality from the pod, and never reads the slice's zone.
  const NodeLocality* node_locality = endpoint.is_pod ? endpoint.node_locality : context.get_zone_locality("", "");
  return resolve_pod_instance(context.get_mesh(), instance, node_locality->locality, context.localities());
}

}  // namespace

int Backends::count_ready() const { return static_cast<int>(std::ranges::count_if(endpoints, &Endpoint::ready)); }

int Backends::count_usable() const {
  return static_cast<int>(
      std::ranges::count_if(endpoints, [](const Endpoint& each) { return each.ready && each.alive; }));
}

std::optional<bool> get_listed_readiness(const cluster::Cluster& cluster, PodId pod, const ServiceTarget& target) {
  const cluster::Pod& row = cluster[pod];
  const api::Pod* source = row.source;
  const bool is_bound_in_simulation = row.is_bound() && (source == nullptr || source->node.empty());
  // A Ready pod has an IP address, even if the input omits it.
  if (!is_bound_in_simulation && (source == nullptr || (source->ip.empty() && !source->ready))) return std::nullopt;
  if (row.is_bound()) {
    const cluster::Node& node = cluster.nodes()[row.node];
    const bool deleted = node.object && !node.present;
    const bool shifted_from = row.lost && node.alive;
    if (shifted_from || (deleted && !target.service->publishes_not_ready)) return std::nullopt;
  }
  const bool ready = target.service->publishes_not_ready || (row.ready && !row.terminating);
  return ready || target.kind != ServiceTarget::Kind::kServiceEntry ? std::optional(ready) : std::nullopt;
}

Backends find_backends(RoutingContext& context, const ServiceTarget& target, EndpointSource endpoint_source) {
  cluster::Cluster& cluster = context.cluster();
  std::vector<PodId> pods = cluster.find_matching_pods(context.get_matcher(target));
  const auto is_simulated = [&](PodId id) {
    return cluster[id].source == nullptr || (cluster[id].source->node.empty() && cluster[id].is_bound());
  };
  const bool current = endpoint_source == EndpointSource::kSlicesIfCurrent && std::ranges::none_of(pods, is_simulated);
  Backends backends{.target = &target,
                    .service = target.service,
                    .recorded = !target.slices.empty() && (current || target.service->selector.empty())};
  if (backends.recorded && target.service->selector.empty()) {
    // The slices of a Service without a selector may reference any pod in the namespace.
    cluster::LabelIndex& labels = cluster.labels();
    pods = cluster.find_matching_pods(labels.intern(labels.intern_namespace(target.service->meta.ns), api::Selector()));
  }
  backends.recorded ? add_slice_endpoints(context, pods, backends) : add_pod_endpoints(context, pods, backends);
  for (const MeshEndpoint& each : target.mesh_endpoints) {
    const istio::Health health = each.instance.health;
    backends.endpoints.push_back({.address = each.instance.address,
                                  .node_locality = context.get_zone_locality(each.instance.locality->region, each.zone),
                                  .mesh_endpoint = &each,
                                  .is_pod = false,
                                  .ready = health == istio::Health::kHealthy,
                                  .terminating = health == istio::Health::kTerminating});
  }
  backends.in_mesh = target.kind != ServiceTarget::Kind::kService || !target.mesh_endpoints.empty();
  cluster::PodSpecId last_spec = cluster::PodSpecId::kNone;
  for (const Endpoint& each : backends.endpoints) {
    if (backends.in_mesh) break;
    if (valid(each.pod) && std::exchange(last_spec, cluster[each.pod].spec_id) != cluster[each.pod].spec_id) {
      backends.in_mesh = context.is_in_mesh(each.pod);
    }
  }
  return backends;
}

std::string format_endpoint_name(const RoutingContext& context, const Endpoint& endpoint) {
  return endpoint.address.empty() && valid(endpoint.pod) ? context.cluster().key(endpoint.pod)
                                                         : std::string(endpoint.address);
}

std::vector<istio::WorkloadInstance> to_istio_instances(RoutingContext& context, const Backends& backends) {
  std::vector<istio::WorkloadInstance> instances;
  instances.reserve(backends.endpoints.size());
  for (const Endpoint& endpoint : backends.endpoints) {
    istio::WorkloadInstance& instance = instances.emplace_back(to_istio_instance(context, backends, endpoint));
    if (endpoint.mesh_endpoint == nullptr)
      instance.address = endpoint.address.empty() ? istio::kUnassignedAddress : endpoint.address;
    const bool is_terminating =
        is_draining(*instance.labels) || (!endpoint.ready && endpoint.terminating.value_or(true));
    instance.health = is_terminating   ? istio::Health::kTerminating
                      : endpoint.ready ? istio::Health::kHealthy
                                       : istio::Health::kUnhealthy;
  }
  return instances;
}

}  // namespace zonal::traffic
