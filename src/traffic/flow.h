// Computes how the requests of a set of clients to one Service are routed by kube-proxy or Istio.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traffic/clients.h"
#include "traffic/endpoints.h"

namespace zonal::traffic {

// The port, subset and client attributes of a request to a Service.
struct RequestOptions {
  std::optional<std::int32_t> port;  // Defaults to the Service's first port.
  std::string_view subset;
  // These two fields apply to assumed clients, which by default are in the Service's namespace and have no labels.
  std::string_view client_namespace;
  const api::Labels* client_labels = nullptr;
  const istio::TrafficPolicy* policy_override = nullptr;  // See istio::resolve_lb_config().
};

struct TrafficFlow {
  // The outcomes of one client group's requests, each as a share of all requests.
  struct RequestShares {
    double sent = 0;
    double unrouted = 0;
    double succeeded = 0;
  };

  std::vector<std::string_view> zones;      // Sorted. "" represents clients and endpoints without a zone.
  std::vector<double> matrix;               // Share of all requests by source zone (row) and destination zone (column).
  std::vector<double> loads;                // The share of all requests, by endpoint.
  std::vector<RequestShares> group_shares;  // Indexed by client group.
  std::vector<std::string> rules;           // The routing rules applied; several if client groups differ.
  double cross_zone = 0;
  double unrouted = 0;        // Share of requests that have no endpoint.
  double failed = 0;          // Share of requests sent to a dead or unready endpoint.
  double max_load_ratio = 0;  // Highest endpoint load divided by the mean load of the usable endpoints.
  int max_load_endpoint = -1;
  double bytes_per_second = 0;
  double cross_zone_bytes_per_second = 0;
  bool through_mesh = false;

  [[nodiscard]] double get_zone_share(std::size_t from, std::size_t to) const {
    return matrix[from * zones.size() + to];
  }
};

[[nodiscard]] TrafficFlow route_requests(RoutingContext& context, const Backends& backends, const Clients& clients,
                                         const RequestOptions& request = {});

// Whether assumed clients have sidecars: true if the Service's own pods do, or if a DestinationRule names its host.
[[nodiscard]] bool is_called_through_mesh(const RoutingContext& context, const Backends& backends);

// Returns the default request, then one request for each other port, subset or client type that a DestinationRule
// configures separately.
[[nodiscard]] std::vector<RequestOptions> list_request_variants(const RoutingContext& context,
                                                                const Backends& backends);
// Returns a suffix such as " from namespace web on port 443", or "" for the default request.
[[nodiscard]] std::string describe_request(const RequestOptions& request);

// Returns the effective Istio load balancer configuration for an assumed client.
[[nodiscard]] istio::LoadBalancerConfig resolve_default_lb_config(RoutingContext& context, const Backends& backends,
                                                                  const RequestOptions& request = {});

// The configuration that istiod sends to one pod's sidecar, with the host shares that Envoy computes from it.
struct SidecarConfig {
  std::string cluster_name;  // The Envoy cluster name, such as "outbound|80||web.shop.svc.cluster.local".
  istio::ClusterLoadAssignment assignment;
  istio::LoadBalancerConfig lb_config;
};
// Returns nullopt if no sidecar load-balances the requests of `client`.
[[nodiscard]] std::optional<SidecarConfig> compute_sidecar_config(RoutingContext& context, const Backends& backends,
                                                                  PodId client, const RequestOptions& request);

}  // namespace zonal::traffic
