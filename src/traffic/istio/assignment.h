// The load assignment that istiod sends to one client for one service port, and Envoy's load balancing over it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "traffic/istio/mesh.h"

namespace zonal::traffic::istio {

enum class TrafficDistribution : std::uint8_t { kNone, kSameZone, kSameNode };
enum class Resolution : std::uint8_t { kStatic, kDns, kNone };

struct Destination {
  std::string_view host;
  std::string_view ns;
  api::Service::Port port;
  std::string_view subset;
  TrafficDistribution preference = TrafficDistribution::kNone;
  Resolution resolution = Resolution::kStatic;
  bool node_local = false;
};

// The effective settings for one client and one destination.
struct LoadBalancerConfig {
  enum class Source : std::uint8_t { kMesh, kPreference, kRule };
  const DestinationRule* rule = nullptr;
  const Subset* subset = nullptr;
  TrafficPolicy policy;
  const LocalityLbSetting* setting = nullptr;  // Never null.
  Source source = Source::kMesh;
  bool uses_priorities = false;
  bool uses_locality_weights = false;
  bool uses_zone_aware_routing = false;
  bool sends_unhealthy = false;
  int panic_percent = 0;

  [[nodiscard]] bool has_distribute() const { return setting->enabled && !setting->distribute.empty(); }
  [[nodiscard]] bool uses_method(LoadBalancerSettings::Method method) const {
    return policy.balancer && policy.balancer->method == method;
  }
  [[nodiscard]] bool prioritizes_by_node() const;
};

// `policy_override` replaces the load balancer and outlier detection settings, as a DestinationRule in the
// destination's namespace would.
[[nodiscard]] LoadBalancerConfig resolve_lb_config(const Mesh& mesh, const Destination& destination,
                                                   const WorkloadInstance& client,
                                                   const TrafficPolicy* policy_override = nullptr);
[[nodiscard]] std::string describe_lb_config(const LoadBalancerConfig& lb_config);

struct UpstreamHost {
  int instance = -1;  // Index into the servers; -1 for a gateway.
  const Gateway* gateway = nullptr;
  std::int32_t port = 0;
  std::uint32_t weight = 1;
  bool healthy = true;
  double share = 0;
};

// Corresponds to Envoy's message of the same name.
struct LocalityLbEndpoints {
  const Locality* locality = nullptr;
  int priority = 0;
  std::uint32_t weight = 0;
  std::vector<UpstreamHost> hosts;
};

struct ClusterLoadAssignment {
  std::vector<LocalityLbEndpoints> groups;
  bool all_top_priority = true;  // Every host is healthy and matches all of the failoverPriority labels.
};

[[nodiscard]] ClusterLoadAssignment build_load_assignment(const Mesh& mesh, const LoadBalancerConfig& lb_config,
                                                          const Destination& destination,
                                                          const WorkloadInstance& client,
                                                          std::span<const WorkloadInstance> servers);

// The replicas of the client's own workload, as known to an Envoy with self-discovery.
struct LocalCluster {
  const Locality* own_locality = nullptr;  // Null if Envoy does not know its locality.
  std::vector<WorkloadInstance> instances;
};

// Sets each host's `share`. The shares sum to less than 1 if some requests have no host.
void compute_host_shares(ClusterLoadAssignment& assignment, const LoadBalancerConfig& lb_config,
                         std::span<const WorkloadInstance> servers, const LocalCluster& local_cluster);

}  // namespace zonal::traffic::istio
