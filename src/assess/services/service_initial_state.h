// The state of each Service before any failure, and indexes for finding the Services that a failure affects.
#pragma once

#include <map>
#include <vector>

#include "traffic/service_analysis.h"

namespace zonal::assess {

[[nodiscard]] int count_healthy_endpoints(const traffic::Backends& backends);
[[nodiscard]] inline bool is_healthy_endpoint(const traffic::Endpoint& each) {
  return each.ready && each.serving && each.alive;
}

struct ServiceInitialState {
  traffic::Backends backends;  // The endpoints are omitted if `is_uniform`.
  int ready = 0;
  bool is_uniform = false;  // Every endpoint receives the same share from every client, so endpoint counts suffice.
  std::vector<traffic::RequestOptions> request_options;
  // For each of `request_options` through the mesh, the share of each locality's requests that has no route. See
  // get_initial_flow().
  std::vector<std::map<const traffic::NodeLocality*, double>> unrouted;
  std::vector<cluster::WorkloadId> workloads;
  // The Service selects all serving pods of `workloads`, so their replica counts equal its endpoint count.
  bool owns_workloads = false;

  [[nodiscard]] int count_serving_pods(const cluster::Cluster& cluster) const;  // Sums over `workloads`.
};

struct ServiceInitialStates {
  using ServiceIndexes = std::vector<std::uint32_t>;  // Indexes into `services`.

  ServiceInitialStates(traffic::RoutingContext& context, const traffic::ServiceRegistry& registry,
                       const traffic::Clients& all_clients);

  std::vector<ServiceInitialState> services;
  traffic::ZoneCpu cpu;
  std::vector<ServiceIndexes> by_node;  // Lists a Service once for each of its healthy endpoints on the node.
  std::vector<ServiceIndexes> by_workload;
  std::map<std::string_view, ServiceIndexes> off_node;  // Keyed by zone, for endpoints that are on no known node.
  ServiceIndexes with_auto_hints;

 private:
  void add_service(traffic::RoutingContext& context, const traffic::Clients& all_clients, traffic::Backends backends);
};

}  // namespace zonal::assess
