// Converts a Service's endpoints and one client group to Istio's model, and computes the routing between them.
#pragma once

#include <span>
#include <vector>

#include "traffic/flow.h"

namespace zonal::traffic {

class Sidecar {
 public:
  // `sample_pod` is kNone for an assumed client at `node_locality`. `servers` is the result of to_istio_instances().
  Sidecar(RoutingContext& context, const Backends& backends, std::span<const istio::WorkloadInstance> servers,
          PodId sample_pod, const NodeLocality& node_locality, const RequestOptions& request);

  // If false, the request passes through to the address that the client chose.
  [[nodiscard]] bool is_load_balanced() const;
  [[nodiscard]] bool depends_on_node() const { return destination_.node_local || lb_config_.prioritizes_by_node(); }
  [[nodiscard]] const istio::LoadBalancerConfig& lb_config() const { return lb_config_; }
  [[nodiscard]] const istio::Destination& destination() const { return destination_; }

  // Computes the assignment for a client on `node`; kNone means a node without endpoints.
  [[nodiscard]] istio::ClusterLoadAssignment compute_assignment(NodeId node) const {
    return compute_assignment(node, servers_);
  }
  // Returns (endpoint index, share) for each endpoint that receives requests. `local_endpoints` are the indexes of the
  // endpoints on `node`.
  [[nodiscard]] std::vector<std::pair<int, double>> compute_shares(NodeId node,
                                                                   std::span<const int> local_endpoints) const;

 private:
  [[nodiscard]] istio::ClusterLoadAssignment compute_assignment(NodeId node,
                                                                std::span<const istio::WorkloadInstance> servers) const;
  void add_gateway_shares(const istio::UpstreamHost& gateway, std::vector<std::pair<int, double>>& shares) const;

  RoutingContext* context_;
  const Backends* backends_;
  std::span<const istio::WorkloadInstance> servers_;
  istio::WorkloadInstance client_;
  istio::Destination destination_;
  istio::LoadBalancerConfig lb_config_;
  istio::LocalCluster local_cluster_;
};

}  // namespace zonal::traffic
