#include "traffic/istio/sidecar.h"

#include <fmt/core.h>

#include <algorithm>

namespace zonal::traffic {
namespace {

api::Service::Port resolve_service_port(const Backends& backends, const RequestOptions& request) {
  const auto& ports = backends.service->ports;
  const auto found = request.port ? std::ranges::find(ports, *request.port, &api::Service::Port::port) : ports.begin();
  if (found == ports.end()) return {};
  api::Service::Port port = *found;
  // Only an EndpointSlice gives the number of a named target port.
  for (const auto& slice : backends.target->slices) {
    const auto own = std::ranges::find(slice->ports, port.name, &api::Service::Port::name);
    if (own != slice->ports.end() && own->port != 0) port.target = own->port;
  }
  return port;
}

// Collects the endpoints of the client's oldest Service that have the client's workload, revision and region.
istio::LocalCluster build_local_cluster(RoutingContext& context, PodId pod, const istio::WorkloadInstance& client) {
  const cluster::Cluster& cluster = context.cluster();
  // Envoy cannot read node labels, so it knows its locality only from an override label.
  istio::LocalCluster local_cluster{.own_locality = context.localities().find_override(*client.labels)};
  const ServiceTarget* oldest = nullptr;
  for (const cluster::ServiceId id : cluster.find_matching_services(cluster[pod].labels)) {
    const ServiceTarget* target = context.registry().find(cluster.services()[id].object->meta.get_key());
    const auto get_age_key = [](const ServiceTarget* each) { return std::tie(each->service->meta.created, each->key); };
    if (target != nullptr && (oldest == nullptr || get_age_key(target) < get_age_key(oldest))) oldest = target;
  }
  if (local_cluster.own_locality == nullptr || oldest == nullptr) return local_cluster;
  const Backends backends = find_backends(context, *oldest);
  const std::vector<istio::WorkloadInstance> instances = to_istio_instances(context, backends);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    const istio::WorkloadInstance& each = instances[i];
    const auto has_same_label = [&](std::string_view key) { return each.labels->get(key) == client.labels->get(key); };
    const PodId other = backends.endpoints[i].pod;
    constexpr std::string_view kWorkloadName = "service.istio.io/workload-name";
    const bool same_workload = has_same_label(kWorkloadName) &&
                               (client.labels->has(kWorkloadName) ||
                                (valid(other) && cluster.get_workload_id(other) == cluster.get_workload_id(pod)));
    if (same_workload && has_same_label(api::kTemplateHashLabel) && has_same_label("rollouts-pod-template-hash") &&
        each.health != istio::Health::kTerminating && each.locality->region == client.get_client_locality().region) {
      local_cluster.instances.push_back(each);
    }
  }
  return local_cluster;
}

}  // namespace

Sidecar::Sidecar(RoutingContext& context, const Backends& backends, std::span<const istio::WorkloadInstance> servers,
                 PodId sample_pod, const NodeLocality& node_locality, const RequestOptions& request)
    : context_(&context),
      backends_(&backends),
      servers_(servers),
      destination_{.host = backends.target->host,
                   .ns = backends.service->meta.ns,
                   .port = resolve_service_port(backends, request),
                   .subset = request.subset,
                   .preference = context.registry().get_traffic_distribution(*backends.service),
                   .resolution = backends.target->resolution,
                   .node_local = backends.service->internal_local} {
  if (valid(sample_pod)) {
    client_ = context.make_instance(sample_pod);
  } else {
    client_ = resolve_pod_instance(
        context.get_mesh(),
        {.ns = request.client_namespace.empty() ? destination_.ns : request.client_namespace,
         .cluster = context.registry().get_cluster_name(),
         .labels = request.client_labels != nullptr ? request.client_labels : api::get_empty_labels().get()},
        node_locality.locality, context.localities());
    // The injector sets a pod's network, so assumed clients are given the network of the Service's local pods.
    if (client_.network.empty() && !servers.empty() && backends.endpoints.front().mesh_endpoint == nullptr) {
      client_.network = servers.front().network;
    }
  }
  lb_config_ = istio::resolve_lb_config(context.get_mesh(), destination_, client_, request.policy_override);
  if (lb_config_.uses_zone_aware_routing && valid(sample_pod))
    local_cluster_ = build_local_cluster(context, sample_pod, client_);
}

bool Sidecar::is_load_balanced() const {
  return destination_.resolution != istio::Resolution::kNone &&
         !lb_config_.uses_method(istio::LoadBalancerSettings::Method::kPassthrough) &&
         backends_->target->is_exported_to(client_.ns);
}

istio::ClusterLoadAssignment Sidecar::compute_assignment(NodeId node,
                                                         std::span<const istio::WorkloadInstance> servers) const {
  istio::WorkloadInstance client = client_;
  client.node = valid(node) ? std::string_view(context_->cluster().nodes().name(node)) : "another node";
  istio::ClusterLoadAssignment result =
      istio::build_load_assignment(context_->get_mesh(), lb_config_, destination_, client, servers);
  istio::compute_host_shares(result, lb_config_, servers, local_cluster_);
  return result;
}

// A gateway distributes its share among the healthy endpoints on its own network.
void Sidecar::add_gateway_shares(const istio::UpstreamHost& gateway,
                                 std::vector<std::pair<int, double>>& shares) const {
  const std::size_t first = shares.size();
  double total = 0;
  for (const istio::WorkloadInstance& each : servers_) {
    const bool is_behind_gateway =
        each.network == gateway.gateway->network &&
        (gateway.gateway->cluster.empty() || each.node.empty() || each.cluster == gateway.gateway->cluster);
    if (!is_behind_gateway || each.health != istio::Health::kHealthy ||
        (lb_config_.subset != nullptr && !each.has_labels(lb_config_.subset->labels)))
      continue;
    shares.emplace_back(&each - servers_.data(), each.weight);
    total += each.weight;
  }
  for (std::size_t i = first; i < shares.size(); ++i) shares[i].second *= gateway.share / total;
}

std::vector<std::pair<int, double>> Sidecar::compute_shares(NodeId node, std::span<const int> local_endpoints) const {
  // The node's own endpoints usually receive all requests, which avoids routing over all endpoints once per node.
  std::vector<istio::WorkloadInstance> local_servers;
  local_servers.reserve(local_endpoints.size());
  for (const int endpoint_index : local_endpoints) local_servers.push_back(servers_[endpoint_index]);
  istio::ClusterLoadAssignment result = compute_assignment(node, local_servers);
  const bool is_local_only = destination_.node_local || (result.all_top_priority && !result.groups.empty());
  if (!is_local_only) result = compute_assignment(node, servers_);
  std::vector<std::pair<int, double>> shares;
  for (const istio::LocalityLbEndpoints& group : result.groups) {
    for (const istio::UpstreamHost& host : group.hosts) {
      if (host.share == 0) continue;
      if (host.gateway != nullptr) {
        add_gateway_shares(host, shares);
      } else {
        shares.emplace_back(is_local_only ? local_endpoints[host.instance] : host.instance, host.share);
      }
    }
  }
  return shares;
}

istio::LoadBalancerConfig resolve_default_lb_config(RoutingContext& context, const Backends& backends,
                                                    const RequestOptions& request) {
  return Sidecar(context, backends, {}, PodId::kNone, *context.get_zone_locality("", ""), request).lb_config();
}

std::optional<SidecarConfig> compute_sidecar_config(RoutingContext& context, const Backends& backends, PodId client,
                                                    const RequestOptions& request) {
  if (!context.is_in_mesh(client)) return std::nullopt;
  const NodeId node = context.cluster()[client].node;
  const std::vector<istio::WorkloadInstance> servers = to_istio_instances(context, backends);
  const Sidecar sidecar(context, backends, servers, client, *context.get_node_locality(node), request);
  if (!sidecar.is_load_balanced()) return std::nullopt;
  const istio::Destination& destination = sidecar.destination();
  return SidecarConfig{fmt::format("outbound|{}|{}|{}", destination.port.port, destination.subset, destination.host),
                       sidecar.compute_assignment(node), sidecar.lb_config()};
}

}  // namespace zonal::traffic
