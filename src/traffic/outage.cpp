#include "traffic/outage.h"

#include <algorithm>
#include <set>

namespace zonal::traffic {

Backends mark_endpoints_dead(Backends backends, const std::function<bool(const Endpoint&)>& should_fail) {
  for (Endpoint& each : backends.endpoints) each.alive = each.alive && !should_fail(each);
  return backends;
}

Backends withdraw_dead_endpoints(Backends backends, const ZoneCpu& cpu, bool is_shift) {
  // No controller manages the slices of a Service without a selector.
  const bool managed = !backends.service->selector.empty();
  const bool removes_endpoints = is_shift || backends.target->kind == ServiceTarget::Kind::kServiceEntry;
  bool changed = false;
  std::vector<Endpoint> remaining;
  remaining.reserve(backends.endpoints.size());
  for (Endpoint& each : backends.endpoints) {
    const bool is_entry = each.mesh_endpoint != nullptr;
    if (!each.alive && (is_entry ? each.mesh_endpoint->health_checked : managed)) {
      changed |= !is_entry && (each.serving || removes_endpoints);
      if (is_entry || removes_endpoints) continue;
      each.serving = false;
      each.ready = backends.service->publishes_not_ready;
    }
    remaining.push_back(std::move(each));
  }
  backends.endpoints = std::move(remaining);
  if (managed && (changed || is_overloaded(backends, cpu))) assign_hints(backends, cpu);
  return backends;
}

std::vector<std::string> find_unrouted_zones(const Clients& clients, const TrafficFlow& before,
                                             const TrafficFlow& after) {
  std::set<std::string> zones;
  for (std::size_t group = 0; group < before.group_shares.size(); ++group) {
    const TrafficFlow::RequestShares& old_shares = before.group_shares[group];
    const TrafficFlow::RequestShares& new_shares = after.group_shares[group];
    const double epsilon = old_shares.sent * 1e-9;
    const bool had_route = old_shares.sent - old_shares.unrouted > epsilon;
    if (had_route && (new_shares.succeeded == 0 || new_shares.unrouted > old_shares.unrouted + epsilon))
      zones.insert(clients.groups()[group].node_locality->zone);
  }
  return {zones.begin(), zones.end()};
}

bool has_failed_over(const TrafficFlow& before, const TrafficFlow& after) {
  const auto was_used = [&](std::string_view from, std::string_view to) {
    const auto row = std::ranges::find(before.zones, from);
    const auto column = std::ranges::find(before.zones, to);
    return row != before.zones.end() && column != before.zones.end() &&
           before.get_zone_share(row - before.zones.begin(), column - before.zones.begin()) > 0;
  };
  for (std::size_t from = 0; from < after.zones.size(); ++from) {
    for (std::size_t to = 0; to < after.zones.size(); ++to) {
      if (after.get_zone_share(from, to) > 0 && !was_used(after.zones[from], after.zones[to])) return true;
    }
  }
  return false;
}

std::vector<std::string> find_zones_without_failover(RoutingContext& context, const Backends& backends,
                                                     const Clients& clients, const RequestOptions& request) {
  const TrafficFlow before = route_requests(context, backends, clients, request);
  std::vector<std::string> zones;
  for (const std::string_view zone : before.zones) {
    Backends degraded = backends;
    for (Endpoint& each : degraded.endpoints) {
      if (each.node_locality->zone == zone) each.ready = each.serving = false;
    }
    if (degraded.count_ready() == 0 || degraded.count_ready() == backends.count_ready()) continue;
    if (!find_unrouted_zones(clients, before, route_requests(context, degraded, clients, request)).empty())
      zones.emplace_back(zone);
  }
  return zones;
}

}  // namespace zonal::traffic
