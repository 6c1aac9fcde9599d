#include "traffic/flow.h"

#include <fmt/core.h>

#include <algorithm>

#include "traffic/istio/sidecar.h"
#include "traffic/kube_proxy/kube_proxy.h"

namespace zonal::traffic {
namespace {

using EndpointShares = std::vector<std::pair<int, double>>;
using EndpointsByNode = std::vector<std::pair<NodeId, int>>;

constexpr double kEpsilon = 1e-9;

// Accumulates the requests of each client group into a TrafficFlow.
class RequestRouter {
 public:
  RequestRouter(RoutingContext& context, const Backends& backends, const Clients& clients,
                const RequestOptions& request)
      : context_(context), backends_(backends), clients_(clients), request_(request), proxy_(backends) {
    for (const ClientGroup& group : clients.groups()) {
      add_zone(group.node_locality->zone);
      total_requests_ += group.weight * group.scale;
    }
    for (const Endpoint& each : backends.endpoints) add_zone(each.node_locality->zone);
    columns_.reserve(backends.endpoints.size());
    for (const Endpoint& each : backends.endpoints) columns_.push_back(get_zone_index(each.node_locality->zone));
    flow_.matrix.resize(flow_.zones.size() * flow_.zones.size());
    flow_.loads.resize(backends.endpoints.size());
    flow_.group_shares.reserve(clients.groups().size());
  }

  TrafficFlow run() && {
    const bool assumed_in_mesh = is_called_through_mesh(context_, backends_);
    for (const ClientGroup& group : clients_.groups()) {
      flow_.group_shares.emplace_back();
      const bool in_mesh = valid(group.sample_pod) ? context_.is_in_mesh(group.sample_pod) : assumed_in_mesh;
      if (!in_mesh || !send_through_sidecar(group)) send_through_proxy(group);
    }
    compute_max_load();
    return std::move(flow_);
  }

 private:
  void add_zone(std::string_view zone) {
    const auto position = std::ranges::lower_bound(flow_.zones, zone);
    if (position == flow_.zones.end() || *position != zone) flow_.zones.insert(position, zone);
  }
  [[nodiscard]] std::size_t get_zone_index(std::string_view zone) const {
    return std::ranges::lower_bound(flow_.zones, zone) - flow_.zones.begin();
  }
  void add_rule(std::string_view rule) {
    if (std::ranges::find(flow_.rules, rule) == flow_.rules.end()) flow_.rules.emplace_back(rule);
  }

  void send_requests(const ClientGroup& group, double weight, const EndpointShares& shares) {
    const double sent = total_requests_ == 0 ? 0 : weight * group.scale / total_requests_;
    const std::size_t row = get_zone_index(group.node_locality->zone);
    TrafficFlow::RequestShares& outcome = flow_.group_shares.back();
    double routed = 0;
    double crossing = 0;
    for (const auto& [endpoint_index, share] : shares) {
      const Endpoint& endpoint = backends_.endpoints[endpoint_index];
      routed += share;
      flow_.loads[endpoint_index] += sent * share;
      flow_.matrix[row * flow_.zones.size() + columns_[endpoint_index]] += sent * share;
      if (columns_[endpoint_index] != row && !group.node_locality->zone.empty() &&
          !endpoint.node_locality->zone.empty())
        crossing += share;
      const bool responds =
          endpoint.alive && (endpoint.ready || (endpoint.serving && endpoint.mesh_endpoint == nullptr));
      (responds ? outcome.succeeded : flow_.failed) += sent * share;
    }
    const double unrouted = routed > 1 - kEpsilon ? 0 : sent * (1 - routed);
    outcome.sent += sent;
    outcome.unrouted += unrouted;
    flow_.unrouted += unrouted;
    flow_.cross_zone += sent * crossing;
    flow_.bytes_per_second += weight * group.bytes_per_second;
    flow_.cross_zone_bytes_per_second += weight * group.bytes_per_second * crossing;
  }

  // Routes the clients of each node in `node_endpoints` separately, and the clients of all other nodes together.
  template <typename ShareFunction>
  void send_by_node(const ClientGroup& group, const EndpointsByNode& node_endpoints, const ShareFunction& get_shares) {
    double remaining_weight = group.weight;
    int other_nodes = group.live_node_count;
    std::vector<int> local_endpoints;
    for (auto entry = node_endpoints.begin(); entry != node_endpoints.end();) {
      const NodeId node = entry->first;
      for (local_endpoints.clear(); entry != node_endpoints.end() && entry->first == node; ++entry)
        local_endpoints.push_back(entry->second);
      const double weight = clients_.get_node_weight(group, node);
      if (weight == 0) continue;
      send_requests(group, weight, get_shares(node, local_endpoints));
      remaining_weight -= weight;
      --other_nodes;
    }
    if (other_nodes > 0) send_requests(group, remaining_weight, get_shares(NodeId::kNone, {}));
  }

  void send_through_proxy(const ClientGroup& group) {
    if (backends_.target->kind != ServiceTarget::Kind::kService) {
      add_rule("not balanced: the client has no sidecar, or it passes the request through");
      return;
    }
    add_rule(proxy_.describe_rule());
    if (!proxy_node_endpoints_) proxy_node_endpoints_ = proxy_.list_node_endpoints();
    send_by_node(group, *proxy_node_endpoints_, [&](NodeId, std::span<const int> local_endpoints) {
      const std::vector<int> picked = proxy_.select_endpoints(local_endpoints, group.node_locality->labelled_zone);
      EndpointShares shares;
      shares.reserve(picked.size());
      for (const int endpoint_index : picked)
        shares.emplace_back(endpoint_index, 1.0 / static_cast<double>(picked.size()));
      return shares;
    });
  }

  bool send_through_sidecar(const ClientGroup& group) {
    if (servers_.empty()) servers_ = to_istio_instances(context_, backends_);
    const Sidecar sidecar(context_, backends_, servers_, group.sample_pod, *group.node_locality, request_);
    if (!sidecar.is_load_balanced()) return false;
    flow_.through_mesh = true;
    add_rule(backends_.service->internal_local ? "Istio: internalTrafficPolicy Local"
                                               : describe_lb_config(sidecar.lb_config()));
    EndpointsByNode node_endpoints;
    if (sidecar.depends_on_node()) {
      for (const Endpoint& each : backends_.endpoints) {
        if (valid(each.node)) node_endpoints.emplace_back(each.node, &each - backends_.endpoints.data());
      }
      std::ranges::sort(node_endpoints);
    }
    send_by_node(group, node_endpoints, [&](NodeId node, std::span<const int> local_endpoints) {
      return sidecar.compute_shares(node, local_endpoints);
    });
    return true;
  }

  void compute_max_load() {
    const istio::Subset* subset = request_.subset.empty() || servers_.empty()
                                      ? nullptr
                                      : resolve_default_lb_config(context_, backends_, request_).subset;
    double total_load = 0;
    int usable = 0;
    for (int endpoint_index = 0; endpoint_index < std::ssize(flow_.loads); ++endpoint_index) {
      const Endpoint& each = backends_.endpoints[endpoint_index];
      const double load = flow_.loads[endpoint_index];
      const bool is_eligible = each.ready && (each.mesh_endpoint == nullptr || flow_.through_mesh) &&
                               (subset == nullptr || servers_[endpoint_index].has_labels(subset->labels));
      if (!each.alive || (!is_eligible && load == 0)) continue;
      ++usable;
      total_load += load;
      if (load > (flow_.max_load_endpoint < 0 ? 0 : flow_.loads[flow_.max_load_endpoint] + kEpsilon))
        flow_.max_load_endpoint = endpoint_index;
    }
    if (flow_.max_load_endpoint >= 0) flow_.max_load_ratio = flow_.loads[flow_.max_load_endpoint] * usable / total_load;
  }

  RoutingContext& context_;
  const Backends& backends_;
  const Clients& clients_;
  const RequestOptions& request_;
  KubeProxy proxy_;
  std::optional<EndpointsByNode> proxy_node_endpoints_;
  std::vector<istio::WorkloadInstance> servers_;
  std::vector<std::size_t> columns_;
  double total_requests_ = 0;
  TrafficFlow flow_;
};

}  // namespace

TrafficFlow route_requests(RoutingContext& context, const Backends& backends, const Clients& clients,
                           const RequestOptions& request) {
  return RequestRouter(context, backends, clients, request).run();
}

bool is_called_through_mesh(const RoutingContext& context, const Backends& backends) {
  return backends.in_mesh || context.get_mesh().rules.has_exact_host(backends.target->host);
}

std::vector<RequestOptions> list_request_variants(const RoutingContext& context, const Backends& backends) {
  std::vector<RequestOptions> requests(1);
  if (!is_called_through_mesh(context, backends)) return requests;
  const api::Service& service = *backends.service;
  const auto add_variant = [&](const RequestOptions& request) {
    const auto to_tuple = [](const RequestOptions& each) {
      return std::tie(each.port, each.subset, each.client_namespace, each.client_labels);
    };
    if (std::ranges::none_of(requests, [&](const RequestOptions& each) { return to_tuple(each) == to_tuple(request); }))
      requests.push_back(request);
  };
  const auto add_ports = [&](RequestOptions request, const std::optional<istio::PortPolicies>& policy) {
    add_variant(request);
    if (!policy || policy->ports.empty()) return;
    for (std::size_t i = 1; i < service.ports.size(); ++i) {
      request.port = service.ports[i].port;
      add_variant(request);
    }
  };
  for (const istio::DestinationRule* rule : context.get_mesh().rules.find_matching(backends.target->host)) {
    // Skips wildcard rules that only configure TLS or connection pools, which many namespaces have.
    const bool affects_routing = !rule->subsets.empty() || (rule->policy && (rule->policy->default_policy.balancer ||
                                                                             rule->policy->default_policy.outlier ||
                                                                             !rule->policy->ports.empty()));
    if (!affects_routing && rule->host.starts_with('*')) continue;
    RequestOptions request{.client_labels = rule->workload_selector ? &*rule->workload_selector : nullptr};
    const bool is_mesh_wide = rule->get_meta().ns == context.get_mesh().root_namespace && rule->export_to.empty();
    if (rule->get_meta().ns != service.meta.ns && !is_mesh_wide) request.client_namespace = rule->get_meta().ns;
    // A rule that is exported to another namespace applies to the clients in that namespace.
    const auto named = std::ranges::find_if(
        rule->export_to, [&](const std::string& ns) { return ns != "." && ns != "*" && ns != rule->get_meta().ns; });
    if (named != rule->export_to.end()) request.client_namespace = *named;
    add_ports(request, rule->policy);
    for (const istio::Subset& subset : rule->subsets) {
      request.subset = subset.name;
      add_ports(request, subset.policy);
    }
  }
  return requests;
}

std::string describe_request(const RequestOptions& request) {
  std::string text;
  if (request.client_labels != nullptr)
    text += fmt::format(" from pods with {}", to_string(api::Selector::from_labels(*request.client_labels)));
  if (!request.client_namespace.empty()) text += fmt::format(" from namespace {}", request.client_namespace);
  if (!request.subset.empty()) text += fmt::format(" to subset {}", request.subset);
  if (request.port) text += fmt::format(" on port {}", *request.port);
  return text;
}

}  // namespace zonal::traffic
