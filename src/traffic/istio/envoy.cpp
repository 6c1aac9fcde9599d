// The Envoy side: computes each host's share of requests from priorities, locality weights and health.
//
// Percentages are integers wherever Envoy's are, because its rounding shifts traffic by whole percentage points.
#include <algorithm>
#include <set>

#include "traffic/istio/assignment.h"

namespace zonal::traffic::istio {
namespace {

constexpr std::int64_t kOverprovisioning = 140;
constexpr std::int64_t kBasisPoints = 10'000;

// The hosts of one locality at one priority.
struct LocalityHosts {
  const Locality* locality = nullptr;
  std::uint32_t weight = 0;
  std::vector<UpstreamHost*> hosts;
  std::int64_t healthy = 0;
  double load_weight = 0;  // Relative share of the priority's load, before normalization.
};

struct PriorityLevel {
  std::vector<LocalityHosts> localities;
  std::int64_t hosts = 0;
  std::int64_t healthy = 0;
  std::int64_t load = 0;
  bool in_panic = false;

  [[nodiscard]] std::int64_t compute_health() const {
    return hosts == 0 ? 0 : std::min<std::int64_t>(100, kOverprovisioning * healthy / hosts);
  }
};

std::vector<PriorityLevel> build_priority_levels(ClusterLoadAssignment& assignment,
                                                 std::span<const WorkloadInstance> servers) {
  // Only ServiceEntries, WorkloadEntries, gateways and other clusters can repeat an address.
  const bool may_repeat = std::ranges::any_of(servers, [&](const WorkloadInstance& each) {
    return each.node.empty() || !each.network.empty() || each.cluster != servers.front().cluster;
  });
  std::set<std::pair<std::string_view, std::int32_t>> seen;
  std::vector<PriorityLevel> levels;
  for (LocalityLbEndpoints& group : assignment.groups) {
    if (group.priority >= std::ssize(levels)) levels.resize(group.priority + 1);
    PriorityLevel& level = levels[group.priority];
    if (group.hosts.empty()) continue;
    auto locality_hosts = std::ranges::find_if(
        level.localities, [&](const LocalityHosts& each) { return each.locality->has_same_parts(*group.locality); });
    if (locality_hosts == level.localities.end())
      locality_hosts = level.localities.insert(locality_hosts, {.locality = group.locality});
    locality_hosts->weight = group.weight;  // If two strings denote one locality, the last weight overrides the first.
    for (UpstreamHost& host : group.hosts) {
      const std::string_view address = host.gateway != nullptr ? host.gateway->address : servers[host.instance].address;
      if (may_repeat && address != kUnassignedAddress && !seen.emplace(address, host.port).second) continue;
      locality_hosts->hosts.push_back(&host);
      ++level.hosts;
      locality_hosts->healthy += host.healthy ? 1 : 0;
      level.healthy += host.healthy ? 1 : 0;
    }
  }
  for (PriorityLevel& level : levels)
    std::erase_if(level.localities, [](const LocalityHosts& locality_hosts) { return locality_hosts.hosts.empty(); });
  return levels;
}

template <typename WeightFunction>
void divide_load(std::vector<PriorityLevel>& levels, std::int64_t total, const WeightFunction& get_weight) {
  std::int64_t remaining = 100;
  for (PriorityLevel& level : levels)
    remaining -= level.load = total == 0 ? 0 : std::min(remaining, 100 * get_weight(level) / total);
  const auto first = std::ranges::find_if(levels, [&](const PriorityLevel& level) { return get_weight(level) > 0; });
  (first == levels.end() ? levels.front() : *first).load += remaining;
}

void compute_priority_loads(std::vector<PriorityLevel>& levels, int panic_percent) {
  std::int64_t health = 0;
  std::int64_t hosts = 0;
  for (const PriorityLevel& level : levels) {
    health = std::min<std::int64_t>(100, health + level.compute_health());
    hosts += level.hosts;
  }
  for (PriorityLevel& level : levels) {
    level.in_panic = health < 100 && 100 * level.healthy < panic_percent * std::max<std::int64_t>(level.hosts, 1);
  }
  if (std::ranges::all_of(levels, &PriorityLevel::in_panic)) {
    divide_load(levels, hosts, [](const PriorityLevel& level) { return level.hosts; });
  } else {
    divide_load(levels, health, [](const PriorityLevel& level) { return level.compute_health(); });
  }
}

// Keeps as much traffic in the client's locality as the distribution of `local_cluster` allows. Returns false if Envoy
// would skip zone-aware routing.
bool route_by_zone(PriorityLevel& level, const LocalityLbSetting& setting, const LocalCluster& local_cluster) {
  if (local_cluster.own_locality == nullptr || level.localities.size() < 2 ||
      level.healthy < std::max(setting.min_cluster_size, 1))
    return false;
  const auto local_peer_count = std::ranges::count_if(local_cluster.instances, [&](const WorkloadInstance& peer) {
    return peer.locality->has_same_parts(*local_cluster.own_locality);
  });
  if (local_peer_count == 0 || local_peer_count == std::ssize(local_cluster.instances)) return false;

  const auto healthy_peers = std::ranges::count(local_cluster.instances, Health::kHealthy, &WorkloadInstance::health);
  LocalityHosts* local = nullptr;
  double local_share = 0;
  double residual_capacity = 0;
  for (LocalityHosts& locality_hosts : level.localities) {
    const auto peer_count = std::ranges::count_if(local_cluster.instances, [&](const WorkloadInstance& peer) {
      return peer.health == Health::kHealthy && peer.locality->has_same_parts(*locality_hosts.locality);
    });
    const std::int64_t supply = kBasisPoints * locality_hosts.healthy / level.healthy;
    const std::int64_t demand = healthy_peers == 0 ? 0 : kBasisPoints * peer_count / healthy_peers;
    if (locality_hosts.locality->has_same_parts(*local_cluster.own_locality)) {
      local = &locality_hosts;
      const std::int64_t points = supply == 0 ? 0 : supply >= demand ? kBasisPoints : kBasisPoints * supply / demand;
      local_share = static_cast<double>(points) / kBasisPoints;
    } else {
      residual_capacity += locality_hosts.load_weight = static_cast<double>(std::max<std::int64_t>(0, supply - demand));
    }
  }
  if (residual_capacity == 0) {
    for (LocalityHosts& locality_hosts : level.localities)
      residual_capacity += locality_hosts.load_weight = &locality_hosts != local && locality_hosts.healthy > 0 ? 1 : 0;
  }
  for (LocalityHosts& locality_hosts : level.localities)
    locality_hosts.load_weight = &locality_hosts == local ? local_share
                                 : residual_capacity == 0
                                     ? 0
                                     : (1 - local_share) * locality_hosts.load_weight / residual_capacity;
  return true;
}

void distribute_level_load(PriorityLevel& level, bool is_first, const LoadBalancerConfig& lb_config,
                           const LocalCluster& local_cluster) {
  const bool random = lb_config.uses_method(LoadBalancerSettings::Method::kRandom);
  const auto get_host_weight = [&](const UpstreamHost* host) {
    return !host->healthy && !level.in_panic ? 0.0 : random ? 1.0 : host->weight;
  };
  const auto sum_host_weights = [&](const LocalityHosts& locality_hosts) {
    double total = 0;
    for (const UpstreamHost* host : locality_hosts.hosts) total += get_host_weight(host);
    return total;
  };
  const bool by_zone = !level.in_panic && is_first && lb_config.uses_zone_aware_routing &&
                       route_by_zone(level, *lb_config.setting, local_cluster);
  double total_load_weight = 0;
  for (LocalityHosts& locality_hosts : level.localities) {
    if (lb_config.uses_locality_weights && !level.in_panic) {
      const double healthy =
          static_cast<double>(locality_hosts.healthy) / static_cast<double>(locality_hosts.hosts.size());
      locality_hosts.load_weight = locality_hosts.weight * std::min(1.0, kOverprovisioning / 100.0 * healthy);
    } else if (!by_zone) {
      locality_hosts.load_weight = sum_host_weights(locality_hosts);
    }
    total_load_weight += locality_hosts.load_weight;
  }
  for (const LocalityHosts& locality_hosts : level.localities) {
    if (locality_hosts.load_weight == 0) continue;
    const double unit = static_cast<double>(level.load) / 100 * locality_hosts.load_weight / total_load_weight /
                        sum_host_weights(locality_hosts);
    for (UpstreamHost* host : locality_hosts.hosts) host->share = unit * get_host_weight(host);
  }
}

}  // namespace

void compute_host_shares(ClusterLoadAssignment& assignment, const LoadBalancerConfig& lb_config,
                         std::span<const WorkloadInstance> servers, const LocalCluster& local_cluster) {
  std::vector<PriorityLevel> levels = build_priority_levels(assignment, servers);
  if (levels.empty()) return;
  compute_priority_loads(levels, lb_config.panic_percent);
  for (PriorityLevel& level : levels) {
    if (level.load > 0) distribute_level_load(level, &level == levels.data(), lb_config, local_cluster);
  }
}

}  // namespace zonal::traffic::istio
