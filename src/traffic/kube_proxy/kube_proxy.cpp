#include "traffic/kube_proxy/kube_proxy.h"

#include <algorithm>

#include "traffic/kube_proxy/hints.h"

namespace zonal::traffic {

KubeProxy::KubeProxy(const Backends& backends) : backends_(&backends) {
  int ready = 0;
  int for_nodes = 0;
  int for_zones = 0;
  visible_indexes_.reserve(backends.endpoints.size());
  for (const Endpoint& each : backends.endpoints) {
    if (each.mesh_endpoint != nullptr) continue;
    visible_indexes_.push_back(static_cast<int>(&each - backends.endpoints.data()));
    if (!each.ready) continue;
    ++ready;
    for_nodes += valid(each.for_node) ? 1 : 0;
    for_zones += each.for_zones.empty() ? 0 : 1;
  }
  if (backends.service->headless) return;
  local_ = backends.service->internal_local;
  node_hints_ = !local_ && ready > 0 && for_nodes == ready;
  zone_hints_ = !local_ && ready > 0 && for_zones == ready;
}

std::string_view KubeProxy::describe_rule() const {
  if (backends_->service->headless) return "headless: clients choose among the addresses in DNS";
  if (local_) return "kube-proxy: internalTrafficPolicy Local";
  if (node_hints_) return "kube-proxy: trafficDistribution, same node first";
  const HintMode mode = get_hint_mode(*backends_->service);
  if (!zone_hints_) return mode == HintMode::kNone ? "kube-proxy: no zone preference" : "kube-proxy: hints are off";
  if (mode == HintMode::kNone) return "kube-proxy: hints in the EndpointSlices";
  return mode == HintMode::kAuto ? "kube-proxy: Auto hints" : "kube-proxy: trafficDistribution, same zone first";
}

std::vector<std::pair<NodeId, int>> KubeProxy::list_node_endpoints() const {
  std::vector<std::pair<NodeId, int>> node_endpoints;
  if (!depends_on_node()) return node_endpoints;
  for (const int endpoint_index : visible_indexes_) {
    const Endpoint& each = backends_->endpoints[endpoint_index];
    if (local_ ? valid(each.node) : each.ready)
      node_endpoints.emplace_back(local_ ? each.node : each.for_node, endpoint_index);
  }
  std::ranges::sort(node_endpoints);
  return node_endpoints;
}

template <typename Indexes>
std::vector<int> KubeProxy::filter_usable(const Indexes& indexes) const {
  std::vector<int> chosen;
  chosen.reserve(indexes.size());
  std::ranges::copy_if(indexes, std::back_inserter(chosen),
                       [this](int endpoint_index) { return backends_->endpoints[endpoint_index].ready; });
  if (!chosen.empty() || backends_->service->headless) return chosen;
  std::ranges::copy_if(indexes, std::back_inserter(chosen), [this](int endpoint_index) {
    return backends_->endpoints[endpoint_index].serving &&
           backends_->endpoints[endpoint_index].terminating.value_or(false);
  });
  return chosen;
}

std::vector<int> KubeProxy::select_endpoints(std::span<const int> local_endpoints, std::string_view zone) const {
  if (local_ || !local_endpoints.empty()) return filter_usable(local_endpoints);
  std::vector<int> chosen = filter_usable(visible_indexes_);
  const auto is_for_other_zone = [&](int endpoint_index) {
    return std::ranges::count(backends_->endpoints[endpoint_index].for_zones, zone) == 0;
  };
  if (zone_hints_ && !std::ranges::all_of(chosen, is_for_other_zone)) std::erase_if(chosen, is_for_other_zone);
  return chosen;
}

double KubeProxy::compute_external_max_load() const {
  std::map<NodeId, int> counts;
  double ready = 0;
  for (const int endpoint_index : visible_indexes_) {
    if (!backends_->endpoints[endpoint_index].ready) continue;
    ++counts[backends_->endpoints[endpoint_index].node];
    ++ready;
  }
  if (counts.empty()) return 0;
  const int min_count = std::ranges::min_element(counts, {}, [](const auto& node) { return node.second; })->second;
  return ready / static_cast<double>(counts.size() * min_count);
}

}  // namespace zonal::traffic
