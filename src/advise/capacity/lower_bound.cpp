// A lower bound on the number of nodes to add, computed from resource sums.
//
// Pods that can run only in some node groups must fit into the nodes of those groups in the surviving zones. If the
// loss of zone z leaves a deficit of need(z) nodes, then any plan of N nodes, x(z) of them in z, has N - x(z) >=
// need(z). Summing over Z zones gives N >= sum(need) / (Z - 1). The bounds of disjoint sets of node groups are added.
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "advise/capacity/expansion_options.h"
#include "assess/unavailability.h"

namespace zonal::advise {
namespace {

using cluster::Controller;
using cluster::NodeId;
using cluster::NodeSet;
using cluster::ResourceId;

constexpr std::array kCountedResources{ResourceId::kCpu, ResourceId::kMemory, ResourceId::kPods};
constexpr std::array kCountedResourceNames{api::kCpu, api::kMemory, api::kPods};
using ResourceAmounts = std::array<double, kCountedResources.size()>;

void add_amounts(ResourceAmounts& sum, const ResourceAmounts& addend, double factor = 1) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * addend[i];
}

ResourceAmounts get_request_amounts(const cluster::CompiledPodSpec& compiled_spec) {
  return {compiled_spec.get_request(kCountedResources[0]), compiled_spec.get_request(kCountedResources[1]), 1};
}

bool can_run_on_node(const api::Node& node, const api::PodSpec& spec) {
  const auto matches_term = [&](const api::NodeTerm& term) {
    return api::Selector{term.labels}.matches(*node.meta.labels);
  };
  const auto is_tolerated = [&](const api::Taint& taint) {
    return taint.effect == api::Effect::kPreferNoSchedule || taint.key.starts_with("node.kubernetes.io/") ||
           find_toleration(spec.tolerations, taint) != nullptr;
  };
  return node.meta.labels->contains(spec.node_selector) && std::ranges::all_of(node.taints, is_tolerated) &&
         (!spec.node_affinity.required || std::ranges::any_of(*spec.node_affinity.required, matches_term));
}

// Pods that can run on the same set of expansion options.
struct DemandGroup {
  NodeSet nodes;                        // The existing nodes that any of the pods can use.
  std::vector<ResourceAmounts> demand;  // Indexed by failed zone.
  // For each failed zone, the maximum number of new nodes that one workload's host anti-affinity requires.
  std::vector<int> extra_hosts;
};

class NodeCountLowerBound {
 public:
  NodeCountLowerBound(simulate::SimulatedCluster& simulated, std::span<const simulate::FailureTarget> zones,
                      std::span<const ExpansionOption> options)
      : cluster_(simulated.cluster()),
        options_(options),
        option_capacity_(options.size()),
        daemon_requests_(cluster_.nodes().get_slot_count()) {
    for (const simulate::FailureTarget& zone : zones) {
      NodeSet& surviving = surviving_nodes_.emplace_back(cluster_.nodes().present() - simulated.get_lost_nodes());
      for (const NodeId node : zone.get_nodes(simulated)) surviving.erase(node);
    }
    for (std::size_t i = 0; i < options.size(); ++i) {
      for (std::size_t r = 0; r < kCountedResources.size(); ++r) {
        option_capacity_[i][r] = static_cast<double>(api::to_scheduler_amount(
            kCountedResourceNames[r], options[i].template_node.object->allocatable.get(kCountedResourceNames[r])));
      }
    }
  }

  void add_workload(cluster::WorkloadId id) {
    const cluster::Workload& workload = cluster_[id];
    const cluster::PodSet& set = cluster_[workload.get_current_set()];
    // Pods that no controller replaces can be preempted permanently, so they need no capacity.
    if (!valid(set.spec_id) || assess::is_placeholder_workload(cluster_, id)) return;
    const cluster::CompiledPodSpec& compiled_spec = cluster_[set.spec_id];
    std::vector<bool> allowed_options;
    for (const ExpansionOption& option : options_)
      allowed_options.push_back(can_run_on_node(*option.template_node.object, *compiled_spec.spec));
    if (workload.controller == Controller::kDaemonSet) return add_daemon_set(id, compiled_spec, allowed_options);

    cluster::Nodes& nodes = cluster_.nodes();
    NodeSet usable = nodes.present();
    if (const auto selection =
            nodes.intern_selection(compiled_spec.spec->node_selector, compiled_spec.spec->node_affinity.required);
        valid(selection)) {
      usable &= nodes.get_selected_nodes(selection);
    }
    usable -= nodes.get_toleration_set(nodes.intern_toleration_set(compiled_spec.spec->tolerations)).excluded_nodes;
    std::vector<int> pods(surviving_nodes_.size());
    DemandGroup& demand_group =
        demand_groups_
            .try_emplace(allowed_options,
                         DemandGroup{usable, std::vector<ResourceAmounts>(surviving_nodes_.size()), pods})
            .first->second;
    const std::vector<bool> fails = find_job_failure_zones(id);
    for (const cluster::PodId each : cluster_.get_workload_pods(id)) {
      const cluster::Pod& pod = cluster_[each];
      if (!pod.is_serving() && (pod.is_bound() || pod.source != nullptr)) continue;
      if (pod.is_bound()) usable.insert(pod.node);
      for (std::size_t zone = 0; zone < surviving_nodes_.size(); ++zone) {
        if (fails[zone]) continue;
        // A pod with a disk needs no capacity if its zone fails, and only a loaded pod has a known zone.
        if (valid(pod.claims) && (pod.source == nullptr || !surviving_nodes_[zone].contains(pod.node))) continue;
        add_amounts(demand_group.demand[zone],
                    get_request_amounts(pod.source == nullptr || surviving_nodes_[zone].contains(pod.node)
                                            ? cluster_[pod.spec_id]
                                            : compiled_spec));
        ++pods[zone];
      }
    }
    demand_group.nodes |= usable;
    const api::Labels& labels = *cluster_.labels()[set.labels].labels;
    const bool has_host_anti_affinity =
        std::ranges::any_of(compiled_spec.spec->anti_affinity.required, [&](const api::AffinityTerm& term) {
          return term.topology_key == api::kHostnameLabel && term.namespaces.empty() && !term.namespace_selector &&
                 term.selector && term.selector->matches(labels);
        });
    for (std::size_t zone = 0; has_host_anti_affinity && zone < surviving_nodes_.size(); ++zone) {
      demand_group.extra_hosts[zone] =
          std::max(demand_group.extra_hosts[zone], pods[zone] - (usable & surviving_nodes_[zone]).count());
    }
  }

  [[nodiscard]] int compute_total() const {
    std::set<std::vector<bool>> groups{std::vector<bool>(options_.size(), true)};
    for (const auto& [allowed_options, demand_group] : demand_groups_) groups.insert(allowed_options);
    std::multimap<int, const std::vector<bool>*, std::greater<>> by_required_count;
    for (const std::vector<bool>& group : groups) by_required_count.emplace(count_required_nodes(group), &group);
    int best = 0;
    // Starting from each group, greedily add the groups that do not overlap, largest first.
    for (auto first = by_required_count.begin(); first != by_required_count.end() && first->first > 0; ++first) {
      std::vector<bool> taken(options_.size());
      int sum = 0;
      for (auto each = first; each != by_required_count.end(); ++each) {
        const std::vector<bool>& group = *each->second;
        if (!std::ranges::equal(group, taken, [](bool left, bool right) { return !(left && right); })) continue;
        for (std::size_t i = 0; i < taken.size(); ++i) taken[i] = taken[i] || group[i];
        sum += each->first;
      }
      best = std::max(best, sum);
    }
    return best;
  }

 private:
  // For each zone, whether its loss could permanently fail Job `id`, which then needs no capacity.
  [[nodiscard]] std::vector<bool> find_job_failure_zones(cluster::WorkloadId id) const {
    using enum api::JobRules::OnDisruption;
    const api::JobRules& job = cluster_[id].object->job;
    std::vector<bool> fails(surviving_nodes_.size());
    if (cluster_[id].controller != Controller::kJob || job.on_disruption == kIgnore) return fails;
    for (std::size_t zone = 0; zone < surviving_nodes_.size(); ++zone) {
      const auto lost = std::ranges::count_if(cluster_.get_workload_pods(id), [&](cluster::PodId pod) {
        return cluster_[pod].source == nullptr || !surviving_nodes_[zone].contains(cluster_[pod].node);
      });
      fails[zone] = lost > (job.on_disruption == kCount ? job.backoff_limit - job.failed : 0);
    }
    return fails;
  }

  void add_daemon_set(cluster::WorkloadId id, const cluster::CompiledPodSpec& compiled_spec,
                      const std::vector<bool>& allowed_options) {
    for (std::size_t i = 0; i < options_.size(); ++i)
      add_amounts(option_capacity_[i], get_request_amounts(compiled_spec), allowed_options[i] ? -1 : 0);
    for (const cluster::PodId pod : cluster_.get_workload_pods(id)) {
      if (cluster_[pod].is_bound())
        add_amounts(daemon_requests_[to_index(cluster_[pod].node)], get_request_amounts(cluster_.get_pod_spec(pod)));
    }
  }

  [[nodiscard]] int count_required_nodes(const std::vector<bool>& group) const {
    ResourceAmounts largest{};
    for (std::size_t i = 0; i < options_.size(); ++i) {
      for (std::size_t r = 0; group[i] && r < largest.size(); ++r)
        largest[r] = std::max(largest[r], option_capacity_[i][r]);
    }
    std::vector<int> required_counts(surviving_nodes_.size());
    for (std::size_t zone = 0; zone < surviving_nodes_.size(); ++zone) {
      NodeSet nodes(cluster_.nodes().words());
      ResourceAmounts deficit{};
      for (const auto& [allowed_options, demand_group] : demand_groups_) {
        if (!std::ranges::equal(allowed_options, group, std::less_equal<bool>()) ||
            std::ranges::count(allowed_options, true) == 0)
          continue;
        nodes |= demand_group.nodes;
        add_amounts(deficit, demand_group.demand[zone]);
        required_counts[zone] = std::max(required_counts[zone], demand_group.extra_hosts[zone]);
      }
      (nodes & surviving_nodes_[zone]).for_each([&](NodeId node) {
        add_amounts(deficit, daemon_requests_[to_index(node)]);
        for (std::size_t r = 0; r < deficit.size(); ++r)
          deficit[r] -= cluster_.nodes().capacity().get_allocatable(kCountedResources[r])[to_index(node)];
      });
      for (std::size_t r = 0; r < deficit.size(); ++r) {
        if (deficit[r] > 0 && largest[r] > 0)
          required_counts[zone] = std::max(required_counts[zone], static_cast<int>(std::ceil(deficit[r] / largest[r])));
      }
    }
    const int other_zone_count = std::max(1, static_cast<int>(surviving_nodes_.size()) - 1);
    return std::max(
        std::ranges::max(required_counts),
        (std::reduce(required_counts.begin(), required_counts.end()) + other_zone_count - 1) / other_zone_count);
  }

  cluster::Cluster& cluster_;
  std::span<const ExpansionOption> options_;
  std::vector<NodeSet> surviving_nodes_;  // Indexed by failed zone.
  // The allocatable resources of each option, minus its DaemonSet requests.
  std::vector<ResourceAmounts> option_capacity_;
  std::vector<ResourceAmounts> daemon_requests_;  // Indexed by node.
  std::map<std::vector<bool>, DemandGroup> demand_groups_;
};

}  // namespace

int compute_node_lower_bound(simulate::SimulatedCluster& simulated, std::span<const simulate::FailureTarget> zones,
                             std::span<const ExpansionOption> options, const std::vector<bool>& excluded) {
  NodeCountLowerBound bound(simulated, zones, options);
  for (const cluster::WorkloadId id : simulated.cluster().workloads().get_ids()) {
    if (!excluded[to_index(id)]) bound.add_workload(id);
  }
  return bound.compute_total();
}

}  // namespace zonal::advise
