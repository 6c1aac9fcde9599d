#include "assess/services/service_initial_state.h"

#include <algorithm>

namespace zonal::assess {

using cluster::WorkloadId;

int count_healthy_endpoints(const traffic::Backends& backends) {
  return static_cast<int>(std::ranges::count_if(backends.endpoints, is_healthy_endpoint));
}

int ServiceInitialState::count_serving_pods(const cluster::Cluster& cluster) const {
  int pods = 0;
  for (const WorkloadId workload : workloads) pods += cluster.get_replica_counts(workload).serving;
  return pods;
}

ServiceInitialStates::ServiceInitialStates(traffic::RoutingContext& context, const traffic::ServiceRegistry& registry,
                                           const traffic::Clients& all_clients)
    : by_node(context.cluster().nodes().get_slot_count()), by_workload(context.cluster().workloads().size()) {
  const traffic::ServiceAnalyzer analyzer(context);
  cpu = analyzer.cpu();
  for (const traffic::ServiceTarget& target : registry.targets())
    add_service(context, all_clients, analyzer.resolve_backends(target));
}

void ServiceInitialStates::add_service(traffic::RoutingContext& context, const traffic::Clients& all_clients,
                                       traffic::Backends backends) {
  const cluster::Cluster& cluster = context.cluster();
  const api::Service& service = *backends.service;
  const auto id = static_cast<std::uint32_t>(services.size());
  ServiceInitialState initial{.ready = count_healthy_endpoints(backends),
                              .request_options = traffic::list_request_variants(context, backends)};
  // Without weights or a subset, a request has a route whenever the default request has one.
  const auto follows_default_route = [&](const traffic::RequestOptions& request) {
    return request.subset.empty() && !traffic::resolve_default_lb_config(context, backends, request).has_distribute();
  };
  initial.request_options.erase(
      std::remove_if(initial.request_options.begin() + 1, initial.request_options.end(), follows_default_route),
      initial.request_options.end());
  const bool is_balanced = backends.target->resolution != traffic::istio::Resolution::kNone;
  if (initial.ready == 0 || (!is_balanced && backends.target->kind != traffic::ServiceTarget::Kind::kService)) return;
  initial.is_uniform =
      !is_balanced || (traffic::get_hint_mode(service) == traffic::HintMode::kNone && !traffic::is_hinted(backends) &&
                       !service.internal_local && !service.publishes_not_ready && !service.selector.empty() &&
                       !traffic::is_called_through_mesh(context, backends));
  for (const traffic::Endpoint& each : backends.endpoints) {
    if (!is_healthy_endpoint(each)) continue;
    const bool on_node = valid(each.node) && cluster.nodes()[each.node].object;
    if (on_node || !initial.is_uniform)
      (on_node ? by_node[to_index(each.node)] : off_node[each.node_locality->zone]).push_back(id);
    const WorkloadId owner = valid(each.pod) ? cluster.get_workload_id(each.pod) : WorkloadId::kNone;
    if (valid(owner) && !service.selector.empty()) initial.workloads.push_back(owner);
  }
  const bool all_owned = std::ssize(initial.workloads) == initial.ready;
  std::ranges::sort(initial.workloads);
  initial.workloads.erase(std::ranges::unique(initial.workloads).begin(), initial.workloads.end());
  initial.workloads.shrink_to_fit();
  for (const WorkloadId workload : initial.workloads) by_workload[to_index(workload)].push_back(id);
  // A Service that selects the leader by a label added at run time does not select a replacement pod.
  const auto selects_template = [&](WorkloadId each) {
    return cluster[each].object->pod.labels->contains(service.selector);
  };
  initial.owns_workloads = all_owned && initial.count_serving_pods(cluster) == initial.ready &&
                           std::ranges::all_of(initial.workloads, selects_template);
  if (traffic::get_hint_mode(service) == traffic::HintMode::kAuto && !initial.is_uniform) with_auto_hints.push_back(id);
  if (!initial.is_uniform && traffic::is_called_through_mesh(context, backends)) {
    for (const traffic::RequestOptions& request : initial.request_options) {
      const traffic::TrafficFlow flow = traffic::route_requests(context, backends, all_clients, request);
      auto& shares = initial.unrouted.emplace_back();
      for (std::size_t i = 0; i < flow.group_shares.size(); ++i) {
        const traffic::TrafficFlow::RequestShares& request_shares = flow.group_shares[i];
        shares[all_clients.groups()[i].node_locality] =
            request_shares.sent > 0 ? request_shares.unrouted / request_shares.sent : 0;
      }
    }
  }
  if (initial.is_uniform) backends.endpoints = {};
  initial.backends = std::move(backends);
  services.push_back(std::move(initial));
}

}  // namespace zonal::assess
