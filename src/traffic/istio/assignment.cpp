// The istiod side: selects and groups the endpoints, and assigns their weights and priorities.
#include "traffic/istio/assignment.h"

#include <algorithm>
#include <cmath>

namespace zonal::traffic::istio {
namespace {

std::uint32_t clamp_weight(std::uint64_t weight) { return std::min<std::uint64_t>(weight, UINT32_MAX); }

void update_group_weight(LocalityLbEndpoints& group) {
  std::uint64_t total = 0;
  for (const UpstreamHost& host : group.hosts) total += host.weight;
  group.weight = clamp_weight(total);
}

std::int32_t get_target_port(const WorkloadInstance& server, const api::Service::Port& port) {
  if (server.ports != nullptr) {
    if (const auto own = server.ports->find(port.name); own != server.ports->end()) return own->second;
  }
  return port.target != 0 ? port.target : port.port;
}

std::vector<LocalityLbEndpoints> group_by_locality(const Mesh& mesh, const LoadBalancerConfig& lb_config,
                                                   const Destination& destination, const WorkloadInstance& client,
                                                   std::span<const WorkloadInstance> servers) {
  std::vector<LocalityLbEndpoints> groups;
  for (const WorkloadInstance& server : servers) {
    if (server.health == Health::kTerminating || (server.health == Health::kUnhealthy && !lb_config.sends_unhealthy))
      continue;
    if (destination.node_local && (server.node != client.node || server.node.empty())) continue;
    if (server.cluster != client.cluster && (destination.node_local || mesh.is_cluster_local(destination.host)))
      continue;
    if (lb_config.subset != nullptr && !server.has_labels(lb_config.subset->labels)) continue;
    auto group = std::ranges::lower_bound(groups, server.locality->text, {},
                                          [](const LocalityLbEndpoints& each) { return each.locality->text; });
    if (group == groups.end() || group->locality->text != server.locality->text) {
      group = groups.insert(group, {.locality = server.locality});
    }
    group->hosts.push_back({.instance = static_cast<int>(&server - servers.data()),
                            .port = get_target_port(server, destination.port),
                            .weight = server.weight,
                            .healthy = server.health == Health::kHealthy});
  }
  return groups;
}

// Replaces the hosts on other networks with the gateways of those networks.
void replace_remote_hosts(LocalityLbEndpoints& group, const Mesh& mesh, const LoadBalancerConfig& lb_config,
                          const WorkloadInstance& client, std::span<const WorkloadInstance> servers) {
  const auto is_v6 = [](std::string_view address) { return address.contains(':'); };
  std::vector<UpstreamHost> direct;
  // The keys point into one sorted array, so their order is deterministic.
  std::map<const Gateway*, std::uint64_t> gateway_weights;
  for (UpstreamHost& host : group.hosts) {
    const WorkloadInstance& server = servers[host.instance];
    host.weight = clamp_weight(std::uint64_t{host.weight} * mesh.networks.weight_scale());
    std::vector<const Gateway*> gateways;
    if (!server.network.empty() && server.network != client.network) {
      gateways = mesh.networks.find_gateways(server.network, server.cluster);
    }
    if (gateways.empty()) {
      direct.push_back(host);
    } else if (lb_config.policy.mutual_tls.value_or(server.accepts_mtls && !mesh.disables_mtls(server, host.port))) {
      std::erase_if(gateways, [&](const Gateway* each) {
        return !client.address.empty() && is_v6(each->address) != is_v6(client.address);
      });
      for (const Gateway* gateway : gateways) gateway_weights[gateway] += host.weight / gateways.size();
    }
  }
  group.hosts = std::move(direct);
  for (const auto& [gateway, weight] : gateway_weights) {
    group.hosts.push_back({.gateway = gateway, .port = gateway->port, .weight = std::max(clamp_weight(weight), 1U)});
  }
}

void apply_distribute(std::vector<LocalityLbEndpoints>& groups, const LocalityLbSetting& setting,
                      const Locality& client) {
  const auto entry =
      std::ranges::find_if(setting.distribute, [&](const auto& each) { return client.matches(each.from); });
  if (entry == setting.distribute.end()) return;
  std::vector<LocalityLbEndpoints*> unmatched;
  unmatched.reserve(groups.size());
  for (LocalityLbEndpoints& group : groups) unmatched.push_back(&group);
  for (const auto& to : entry->to) {
    const auto matched = std::ranges::partition(
        unmatched, [&](const LocalityLbEndpoints* each) { return !each->locality->matches(to.first); });
    double total = 0;
    for (LocalityLbEndpoints* group : matched) total += group->weight = std::max(group->weight, 1U);
    for (LocalityLbEndpoints* group : matched) {
      if (to.second > 0)
        group->weight = clamp_weight(std::ceil(group->weight * static_cast<double>(to.second) / total));
    }
    unmatched.erase(matched.begin(), matched.end());
  }
  for (LocalityLbEndpoints* group : unmatched) group->hosts.clear();
}

// Ranks instances by how their failoverPriority labels match the client's. A lower rank is a higher priority.
class LabelRanking {
 public:
  LabelRanking(const std::vector<std::string>& entries, const WorkloadInstance& client)
      : network_first_(entries.front() == kNetworkLabel) {
    for (const std::string_view entry : entries) {
      const std::string_view key = entry.substr(0, entry.find('='));
      expected_labels_.emplace_back(key, client.get_label(key));
    }
    for (const std::string_view entry : entries) {
      if (std::ranges::count(entry, '=') != 1) continue;
      for (auto& [key, value] : expected_labels_) {
        if (key == entry.substr(0, entry.find('='))) value = entry.substr(key.size() + 1);
      }
    }
  }

  [[nodiscard]] int operator()(const WorkloadInstance& server) const {
    const int count = static_cast<int>(expected_labels_.size());
    int penalty = 0;
    for (int label_index = 0; label_index < count; ++label_index) {
      if (server.get_label(expected_labels_[label_index].first) == expected_labels_[label_index].second) continue;
      if (label_index > 0 || !network_first_) return penalty + count - label_index;
      penalty = count;
    }
    return penalty;
  }

 private:
  bool network_first_;
  std::vector<std::pair<std::string_view, std::string_view>> expected_labels_;
};

std::vector<LocalityLbEndpoints> split_by_rank(const std::vector<LocalityLbEndpoints>& groups,
                                               const LabelRanking& get_rank,
                                               std::span<const WorkloadInstance> servers) {
  static constexpr Locality kEmptyLocality;
  std::vector<LocalityLbEndpoints> split;
  for (const LocalityLbEndpoints& group : groups) {
    const auto first = static_cast<std::ptrdiff_t>(split.size());
    for (const UpstreamHost& host : group.hosts) {
      const int rank = host.gateway == nullptr ? get_rank(servers[host.instance])
                                               : get_rank({.cluster = host.gateway->cluster,
                                                           .network = host.gateway->network,
                                                           .locality = &kEmptyLocality,
                                                           .labels = api::get_empty_labels().get()});
      auto subgroup =
          std::ranges::lower_bound(split.begin() + first, split.end(), rank, {}, &LocalityLbEndpoints::priority);
      if (subgroup == split.end() || subgroup->priority != rank)
        subgroup = split.insert(subgroup, {group.locality, rank});
      subgroup->hosts.push_back(host);
    }
  }
  for (LocalityLbEndpoints& subgroup : split) update_group_weight(subgroup);
  return split;
}

constexpr int kTierCount = 5;

int get_locality_tier(const Locality& server, const Locality& client, const LocalityLbSetting& setting) {
  if (server.region == client.region) {
    return setting.zone_aware ? 0 : server.zone != client.zone ? 2 : server.subzone != client.subzone ? 1 : 0;
  }
  const auto entry = std::ranges::find(setting.failover, client.region, &LocalityLbSetting::Failover::from);
  return entry == setting.failover.end() || entry->to == server.region ? 3 : 4;
}

void compact_priorities(std::vector<LocalityLbEndpoints>& groups) {
  std::vector<int> used;
  used.reserve(groups.size());
  for (const LocalityLbEndpoints& group : groups) used.push_back(group.priority);
  std::ranges::sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());
  for (LocalityLbEndpoints& group : groups)
    group.priority = static_cast<int>(std::ranges::lower_bound(used, group.priority) - used.begin());
}

}  // namespace

ClusterLoadAssignment build_load_assignment(const Mesh& mesh, const LoadBalancerConfig& lb_config,
                                            const Destination& destination, const WorkloadInstance& client,
                                            std::span<const WorkloadInstance> servers) {
  ClusterLoadAssignment assignment{group_by_locality(mesh, lb_config, destination, client, servers)};
  std::vector<LocalityLbEndpoints>& groups = assignment.groups;
  for (LocalityLbEndpoints& group : groups) {
    if (mesh.networks.has_gateways()) replace_remote_hosts(group, mesh, lb_config, client, servers);
    std::erase_if(group.hosts, [&](const UpstreamHost& host) {
      return host.gateway == nullptr && servers[host.instance].address.empty();
    });
    update_group_weight(group);
  }

  const LocalityLbSetting& setting = *lb_config.setting;
  const Locality client_locality = client.get_client_locality();
  if (lb_config.has_distribute()) apply_distribute(groups, setting, client_locality);
  if (!lb_config.uses_priorities) return assignment;
  const bool ranks_by_labels = !setting.failover_priority.empty();
  if (ranks_by_labels) groups = split_by_rank(groups, LabelRanking(setting.failover_priority, client), servers);
  for (LocalityLbEndpoints& group : groups) {
    assignment.all_top_priority &= group.priority == 0 && std::ranges::all_of(group.hosts, &UpstreamHost::healthy);
    if (ranks_by_labels && setting.failover.empty() && !setting.zone_aware) continue;
    group.priority = group.priority * kTierCount + get_locality_tier(*group.locality, client_locality, setting);
  }
  compact_priorities(groups);
  return assignment;
}

}  // namespace zonal::traffic::istio
