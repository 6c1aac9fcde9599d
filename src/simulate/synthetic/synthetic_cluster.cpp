#include "simulate/synthetic/synthetic_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/string_format.h"
#include "simulate/synthetic/synthetic_storage.h"

namespace zonal::simulate {
namespace {

using api::Labels;
using api::Operator;
using api::Requirement;

constexpr std::size_t kDefaultZoneCount = 3;
constexpr std::int64_t kMaxNodes = 200'000;
// Nodes are tainted 10 s apart, so a much larger synthetic cluster would itself make recovery slow.
constexpr std::int64_t kMaxPreferredNodeCount = 40;

// A pod template and the number of its replicas that the nodes must fit.
struct PodDemand {
  std::string_view ns;
  const Labels* labels;
  const api::PodSpec* spec;
  std::int64_t replicas;
  bool is_daemon;
};

std::vector<PodDemand> collect_pod_demands(const api::Objects& objects) {
  std::map<std::pair<std::string_view, std::string_view>, std::int32_t> maxima;
  for (const auto& each : objects.all<api::PodAutoscaler>())
    maxima[{each->meta.ns, each->target_name}] = each->max_replicas;
  std::vector<PodDemand> demands;
  for (const auto& each : objects.all<api::Workload>()) {
    if (each->kind == api::WorkloadKind::kCronJob || each->is_hook() || each->replicas == 0) continue;
    demands.push_back({each->meta.ns, each->pod.labels.get(), each->pod.spec.get(),
                       std::max(each->replicas.value_or(1), maxima[{each->meta.ns, each->meta.name}]),
                       each->kind == api::WorkloadKind::kDaemonSet});
  }
  for (const auto& pod : objects.all<api::Pod>()) {
    if (demands.empty() || demands.back().spec != pod->spec.get()) {
      demands.push_back({pod->meta.ns, pod->meta.labels.get(), pod->spec.get(), 0, false});
    }
    ++demands.back().replicas;
  }
  return demands;
}

bool is_zone_key(std::string_view key) { return key.contains("zone"); }
bool is_region_key(std::string_view key) { return key.ends_with("/region"); }

// Returns one selector for each alternative (node affinity term) that satisfies the required node rules of `spec`.
std::vector<api::Selector> get_node_selectors(const api::PodSpec& spec) {
  std::vector<api::Selector> selectors;
  for (const api::NodeTerm& term : spec.node_affinity.required.value_or(api::NodeTerms(1))) {
    selectors.emplace_back(api::Selector::from_labels(spec.node_selector)).add({term.labels});
  }
  return selectors;
}

// The zones, region and topology keys that the manifests refer to.
struct TopologyReferences {
  std::set<std::string> zones;
  std::string region;
  // Topology keys and zone labels; the value is true if each node needs a unique label value.
  std::map<std::string, bool> keys;

  void add(const std::vector<Requirement>& requirements) {
    for (const Requirement& each : requirements) {
      if (is_zone_key(each.key) || is_region_key(each.key)) keys.try_emplace(each.key);
      if (each.op != Operator::kIn || each.values.empty()) continue;
      if (is_zone_key(each.key)) zones.insert(each.values.begin(), each.values.end());
      if (is_region_key(each.key) && region.empty()) region = each.values.front();
    }
  }
  void add(const api::NodeTerms& terms) {
    for (const api::NodeTerm& term : terms) add(term.labels);
  }
};

TopologyReferences collect_topology_references(const api::Objects& objects, const std::vector<PodDemand>& demands) {
  TopologyReferences references;
  for (const PodDemand& demand : demands) {
    const api::PodSpec& spec = *demand.spec;
    for (const api::Selector& selector : get_node_selectors(spec)) references.add(selector.requirements);
    for (const api::WeightedNodeTerm& each : spec.node_affinity.preferred) references.add(each.term.labels);
    for (const api::SpreadConstraint& each : spec.spread) references.keys.try_emplace(each.topology_key);
    for (const auto* terms : {&spec.affinity.required, &spec.affinity.preferred, &spec.anti_affinity.preferred}) {
      for (const api::AffinityTerm& term : *terms) references.keys.try_emplace(term.topology_key);
    }
    for (const api::AffinityTerm& term : spec.anti_affinity.required) references.keys[term.topology_key] = true;
  }
  for (const auto& each : objects.all<api::StorageClass>()) references.add(each->allowed_topologies);
  for (const auto& each : objects.all<api::Volume>()) references.add(each->node_affinity.value_or(api::NodeTerms()));
  return references;
}

// Pads `zones` to kDefaultZoneCount names: us-east-1b gains us-east-1a and us-east-1c, and eastus-2 gains eastus-1 and
// eastus-3.
std::vector<std::string> pad_zone_names(std::set<std::string> zones) {
  zones.erase("");
  std::string name = zones.empty() ? "zone-a" : *zones.begin();
  for (name.back() = std::isdigit(static_cast<unsigned char>(name.back())) != 0 ? '1' : 'a';
       zones.size() < kDefaultZoneCount; ++name.back()) {
    zones.insert(name);
  }
  return {zones.begin(), zones.end()};
}

std::string derive_region_name(std::string zone) {
  zone.pop_back();
  if (zone.ends_with('-')) zone.pop_back();
  return zone.empty() || zone == "zone" ? "region-1" : zone;
}

void satisfy_requirement(const Requirement& requirement, Labels& labels) {
  if (requirement.matches(labels)) return;
  if (requirement.op == Operator::kNotIn || requirement.op == Operator::kDoesNotExist)
    return labels.erase(requirement.key);
  std::string value = requirement.values.empty() ? "true" : requirement.values.front();
  if (requirement.op == Operator::kGt || requirement.op == Operator::kLt) {
    value = std::to_string(std::clamp<long long>(std::strtoll(value.c_str(), nullptr, 10), INT32_MIN, INT32_MAX) +
                           (requirement.op == Operator::kGt ? 1LL : -1LL));
  }
  labels.set(requirement.key, value);
}

// Returns the labels of each node group: a default group, plus one for each node selector that no earlier group
// satisfies.
std::vector<Labels> compute_node_group_labels(const std::vector<PodDemand>& demands) {
  std::vector<Labels> groups{{{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", "amd64"}}};
  for (const PodDemand& demand : demands) {
    std::vector<api::Selector> selectors = get_node_selectors(*demand.spec);
    for (api::Selector& selector : selectors) {
      std::erase_if(selector.requirements,
                    [](const Requirement& each) { return is_zone_key(each.key) || is_region_key(each.key); });
    }
    const auto is_satisfied = [&](const api::Selector& selector) {
      return std::ranges::any_of(groups, [&](const Labels& group_labels) { return selector.matches(group_labels); });
    };
    if (demand.is_daemon || selectors.empty() || std::ranges::any_of(selectors, is_satisfied)) continue;
    Labels labels = groups.front();
    for (const Requirement& each : selectors.front().requirements) satisfy_requirement(each, labels);
    if (selectors.front().matches(labels)) groups.push_back(std::move(labels));
  }
  return groups;
}

// Returns the nodes needed per zone by pods that cannot share a node. Such pods must fit into the surviving zones, or
// into the single zone that they are bound to.
std::int64_t count_nodes_for_host_rules(const std::vector<PodDemand>& demands, std::int64_t surviving_zone_count) {
  std::map<std::string_view, std::vector<const PodDemand*>> by_namespace;
  for (const PodDemand& demand : demands) by_namespace[demand.ns].push_back(&demand);
  std::int64_t max_node_count = 0;
  std::map<std::int32_t, std::int64_t> port_users;
  for (const PodDemand& demand : demands) {
    if (demand.is_daemon) continue;
    std::int64_t exclusive_pod_count = 0;
    for (const api::Container& container : demand.spec->containers) {
      for (const api::HostPort& each : container.host_ports)
        exclusive_pod_count = std::max(exclusive_pod_count, port_users[each.port] += demand.replicas);
    }
    for (const api::AffinityTerm& term : demand.spec->anti_affinity.required) {
      if (!term.selector || is_zone_key(term.topology_key) || is_region_key(term.topology_key)) continue;
      std::int64_t conflicting_pod_count = 0;
      for (const PodDemand* other : by_namespace[demand.ns]) {
        if (other == &demand || term.selector->matches(*other->labels)) conflicting_pod_count += other->replicas;
      }
      exclusive_pod_count = std::max(exclusive_pod_count, conflicting_pod_count);
    }
    if (exclusive_pod_count == 0) continue;
    TopologyReferences own_references;
    for (const api::Selector& selector : get_node_selectors(*demand.spec)) own_references.add(selector.requirements);
    const bool is_zone_bound = !own_references.zones.empty() || !demand.spec->affinity.required.empty();
    max_node_count = std::max(max_node_count,
                              is_zone_bound ? exclusive_pod_count + 1
                                            : (exclusive_pod_count + surviving_zone_count - 1) / surviving_zone_count);
  }
  return max_node_count;
}

struct NodeSizing {
  std::int64_t nodes_per_zone = 2;
  api::Resources allocatable;
};

NodeSizing compute_node_sizing(const std::vector<PodDemand>& demands, const SyntheticClusterSpec& cluster_spec,
                               std::int64_t surviving_zone_count) {
  struct ResourceDemand {
    double shared = 0;
    double largest = 0;
    double on_every_node = 0;
  };
  std::map<std::string, ResourceDemand, std::less<>> resource_demands;
  for (const PodDemand& demand : demands) {
    api::Resources requests = compute_total_requests(*demand.spec);
    requests[api::kPods] = api::Quantity::from_units(1);
    for (const auto& [name, amount] : requests) {
      ResourceDemand& resource_demand = resource_demands[name];
      (demand.is_daemon ? resource_demand.on_every_node : resource_demand.shared) +=
          static_cast<double>(amount.milli) * demand.replicas;
      resource_demand.largest = std::max<double>(resource_demand.largest, amount.milli);
    }
  }
  NodeSizing sizing{.allocatable = cluster_spec.node_size};
  const auto pods = static_cast<std::int64_t>(resource_demands[std::string(api::kPods)].shared / 1000);
  std::int64_t nodes = std::max({sizing.nodes_per_zone, count_nodes_for_host_rules(demands, surviving_zone_count),
                                 std::min(pods / 200, kMaxPreferredNodeCount), pods / 10'000});
  if (!cluster_spec.node_size.empty()) {
    sizing.allocatable.apply_defaults([] {
      api::Resources limit;
      limit[api::kPods] = get_default_node_size().get(api::kPods);
      return limit;
    }());
  }
  for (const auto& [name, amount] : sizing.allocatable) {
    const ResourceDemand& resource_demand = resource_demands[name];
    const double available = static_cast<double>(amount.milli) - resource_demand.on_every_node;
    // Fragmentation wastes up to the size of the largest pod on each node.
    if (resource_demand.shared > 0 && available >= resource_demand.largest) {
      nodes = std::max<std::int64_t>(
          nodes,
          std::ceil(resource_demand.shared / std::max(available - resource_demand.largest, resource_demand.largest) /
                    surviving_zone_count));
    }
  }
  sizing.nodes_per_zone = cluster_spec.nodes_per_zone.value_or(nodes);

  // Size each zone for twice the total demand, which leaves capacity for surges, sidecars and default requests.
  api::Resources ample_size = get_default_node_size();
  for (const auto& [name, resource_demand] : resource_demands) {
    const double amount =
        2 * (resource_demand.shared / sizing.nodes_per_zone + resource_demand.largest) + resource_demand.on_every_node;
    ample_size[name] =
        std::max(ample_size.get(name), api::Quantity::from_units(std::ceil(std::min(amount / 1000, 0x1p52))));
  }
  sizing.allocatable.apply_defaults(ample_size);
  return sizing;
}

void unbind_pods(api::Objects& objects) {
  auto& pods = objects.all<api::Pod>();
  std::erase_if(pods,
                [](const auto& pod) { return pod->is_finished() || pod->meta.deleting || !pod->pinned_node.empty(); });
  for (auto& pod : pods) {
    pod = std::make_shared<const api::Pod>(api::Pod{.meta = pod->meta, .spec = pod->spec, .claims = pod->claims});
  }
  objects.all<api::EndpointSlice>().clear();
  objects.all<api::CsiNode>().clear();
}

}  // namespace

api::Resources get_default_node_size() {
  api::Resources size;
  size[api::kCpu] = api::Quantity::from_units(8);
  size[api::kMemory] = api::Quantity::from_units(32LL << 30);
  size[api::kEphemeralStorage] = api::Quantity::from_units(100LL << 30);
  size[api::kPods] = api::Quantity::from_units(110);
  return size;
}

std::string generate_synthetic_cluster(api::Objects& objects, const SyntheticClusterSpec& cluster_spec) {
  unbind_pods(objects);
  generate_synthetic_storage(objects);
  const std::vector<PodDemand> demands = collect_pod_demands(objects);
  TopologyReferences references = collect_topology_references(objects, demands);
  for (const std::string_view key : {api::kZoneLabel, api::kRegionLabel}) references.keys.try_emplace(std::string(key));
  references.keys[std::string(api::kHostnameLabel)] = true;
  const std::vector<std::string> zones =
      cluster_spec.zones.empty() ? pad_zone_names(references.zones) : cluster_spec.zones;
  const std::string region = references.region.empty() ? derive_region_name(zones.front()) : references.region;
  const std::vector<Labels> groups = compute_node_group_labels(demands);
  const NodeSizing sizing =
      compute_node_sizing(demands, cluster_spec, std::max<std::int64_t>(1, std::ssize(zones) - 1));
  if (sizing.nodes_per_zone * std::ssize(zones) * std::ssize(groups) > kMaxNodes) {
    throw api::InputError(
        fmt::format("the synthetic cluster would have over {} nodes; set its size with --nodes-per-zone", kMaxNodes));
  }

  for (const std::string& zone : zones) {
    int number = 0;
    for (const Labels& group_labels : groups) {
      // A hostname selector is satisfied by a single node.
      const bool selects_hostname = group_labels.has(api::kHostnameLabel);
      for (std::int64_t i = 0; i < (selects_hostname ? int{zone == zones.front()} : sizing.nodes_per_zone); ++i) {
        const std::string name = fmt::format("{}-{}", zone, ++number);
        Labels labels = group_labels;
        for (const auto& [key, is_unique_per_node] : references.keys) {
          if (labels.has(key)) continue;
          labels.set(key, is_zone_key(key)     ? zone
                          : is_region_key(key) ? region
                          : is_unique_per_node ? name
                                               : std::to_string(i % 2));
        }
        objects.add(api::Node{.meta = {.name = name, .labels = api::share_labels(std::move(labels))},
                              .allocatable = sizing.allocatable});
      }
    }
  }
  std::string text = fmt::format("{} ({}) of {}{}", format_count(std::ssize(zones), "zone"), format_list(zones, 6),
                                 format_count(sizing.nodes_per_zone, "node"), zones.size() > 1 ? " each" : "");
  if (groups.size() > 1)
    text += fmt::format(", and as many again for {}", format_count(std::ssize(groups) - 1, "node selector"));
  return text;
}

}  // namespace zonal::simulate
