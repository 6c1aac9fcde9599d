// The endpoints of one Service, read from EndpointSlices or derived from pods as the EndpointSlice controller does.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/abseil.h"
#include "traffic/routing_context.h"

namespace zonal::traffic {

struct Endpoint {
  std::string_view address;  // Empty for a pod without an IP address.
  PodId pod = PodId::kNone;
  NodeId node = NodeId::kNone;
  const NodeLocality* node_locality = nullptr;
  const MeshEndpoint* mesh_endpoint = nullptr;  // Set only for a mesh endpoint, which kube-proxy cannot see.
  absl::InlinedVector<std::string_view, 1> for_zones;
  NodeId for_node = NodeId::kNone;
  bool is_pod = true;
  bool ready = true;
  bool serving = true;
  std::optional<bool> terminating = false;
  bool alive = true;  // Whether the endpoint responds, regardless of its status in the API.
};

struct Backends {
  const ServiceTarget* target = nullptr;
  api::Shared<api::Service> service;  // Equals `target->service`, unless a modified Service is being evaluated.
  std::vector<Endpoint> endpoints;
  bool recorded = false;  // The endpoints and hints were read from EndpointSlices.
  bool in_mesh = false;   // At least one endpoint is in the mesh.

  [[nodiscard]] int count_ready() const;
  [[nodiscard]] int count_usable() const;  // Counts the endpoints that are ready and alive.
};

enum class EndpointSource : std::uint8_t { kSlicesIfCurrent, kPods };

// The result has hints only if it is read from EndpointSlices; see assign_hints().
[[nodiscard]] Backends find_backends(RoutingContext& context, const ServiceTarget& target,
                                     EndpointSource endpoint_source = EndpointSource::kSlicesIfCurrent);

// Returns the `ready` condition that the EndpointSlice controller lists for the selected `pod`, or nullopt if the pod
// is not listed.
[[nodiscard]] std::optional<bool> get_listed_readiness(const cluster::Cluster& cluster, PodId pod,
                                                       const ServiceTarget& target);

// Returns the endpoint's address, or its pod's "namespace/name" if it has no address.
[[nodiscard]] std::string format_endpoint_name(const RoutingContext& context, const Endpoint& endpoint);

// Converts `backends.endpoints` to istiod's representation, preserving their order.
[[nodiscard]] std::vector<istio::WorkloadInstance> to_istio_instances(RoutingContext& context,
                                                                      const Backends& backends);

}  // namespace zonal::traffic
