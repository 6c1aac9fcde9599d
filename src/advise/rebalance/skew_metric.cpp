#include "advise/rebalance/skew_metric.h"

#include <climits>
#include <map>
#include <set>

#include "advise/fix/edit/edit.h"

namespace zonal::advise {
namespace {

using cluster::Cluster;
using cluster::WorkloadId;

// Every count must end between some `min_count` and `min_count + max_skew`. One move removes one surplus pod and one
// deficit.
int count_required_moves(std::span<const int> counts, int total, int max_skew) {
  const int domains = static_cast<int>(counts.size());
  if (max_skew == 0) return total > 1 && std::ranges::max(counts) == total ? 1 : 0;
  int min_moves = INT_MAX;
  for (int min_count = std::max(0, (total + domains - 1) / domains - max_skew); min_count <= total / domains;
       ++min_count) {
    int surplus = 0;
    int deficit = 0;
    for (const int count : counts) {
      surplus += std::max(0, count - min_count - max_skew);
      deficit += std::max(0, min_count - count);
    }
    min_moves = std::min(min_moves, std::max(surplus, deficit));
  }
  return min_moves;
}

std::vector<api::SpreadConstraint> collect_spread_rules(const Cluster& cluster, WorkloadId id) {
  const cluster::PodSet& set = cluster[cluster[id].get_current_set()];
  const api::PodSpec& spec = *cluster[set.spec_id].spec;
  std::vector<api::SpreadConstraint> rules = spec.spread;
  for (const api::AffinityTerm& term : spec.anti_affinity.preferred) {
    if (is_zone_key(term.topology_key) && term.selector &&
        term.selector->matches(*cluster.labels()[set.labels].labels)) {
      rules.push_back({.topology_key = term.topology_key, .selector = term.selector});
    }
  }
  std::erase_if(rules, [](const api::SpreadConstraint& each) { return !each.selector; });
  if (std::ranges::none_of(rules, is_zone_key, &api::SpreadConstraint::topology_key) &&
      !set.revision_template->selector.empty()) {
    rules.push_back(
        {.topology_key = std::string(api::kZoneLabel), .max_skew = 0, .selector = set.revision_template->selector});
  }
  return rules;
}

}  // namespace

std::vector<int> SkewMetric::count_pods_by_domain(const Cluster& cluster) const {
  const cluster::Topology& topology_data = cluster.nodes().get_topology(topology);
  std::vector<int> found(topology_data.size());
  for (const WorkloadId id : counted_workloads) {
    cluster::LabelSetId last = cluster::LabelSetId::kNone;
    bool matches = false;
    for (const cluster::PodSetId set : cluster[id].sets) {
      for (const cluster::PodId each : cluster.get_pod_set_members(set)) {
        const cluster::Pod& pod = cluster[each];
        if (std::exchange(last, pod.labels) != pod.labels) matches = selector.matches(cluster.get_pod_labels(each));
        if (matches && !pod.terminating && pod.is_bound() && nodes.contains(pod.node))
          ++found[to_index(topology_data.get_domain(pod.node))];
      }
    }
  }
  return found;
}

SkewScore SkewMetric::compute_score(const Cluster& cluster) const {
  const std::vector<int> all = count_pods_by_domain(cluster);
  std::vector<int> eligible_counts;
  eligible_counts.reserve(domains.size());
  int total = 0;
  SkewScore score;
  for (const cluster::DomainId domain : domains) {
    const int count = eligible_counts.emplace_back(all[to_index(domain)]);
    total += count;
    score.sum_of_squares += std::int64_t{count} * count;
  }
  score.moves = count_required_moves(eligible_counts, total, max_skew);
  return score;
}

SkewMetricIndex::SkewMetricIndex(simulate::SimulatedCluster& simulated) {
  const Cluster& cluster = simulated.cluster();
  by_workload_.resize(cluster.workloads().size());
  std::map<std::string_view, std::vector<WorkloadId>> by_namespace;
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (cluster.get_replica_counts(id).active > 0) by_namespace[cluster[id].identity->ns].push_back(id);
  }
  for (const auto& [ns, namespace_workloads] : by_namespace) {
    for (const WorkloadId id : namespace_workloads) {
      if (!is_scalable(cluster[id].controller)) continue;
      for (const api::SpreadConstraint& rule : collect_spread_rules(cluster, id))
        add_metric(simulated, id, rule, namespace_workloads);
    }
  }
}

void SkewMetricIndex::add_metric(simulate::SimulatedCluster& simulated, WorkloadId id,
                                 const api::SpreadConstraint& rule, std::span<const WorkloadId> namespace_workloads) {
  Cluster& cluster = simulated.cluster();
  cluster::Nodes& nodes = cluster.nodes();
  const api::PodSpec& spec = *cluster[cluster[cluster[id].get_current_set()].spec_id].spec;
  SkewMetric metric{
      .selector = *rule.selector, .topology = nodes.intern_topology(rule.topology_key), .max_skew = rule.max_skew};
  metric.nodes = nodes.present() - simulated.get_lost_nodes() - nodes.cordoned() -
                 nodes.get_toleration_set(nodes.intern_toleration_set(spec.tolerations)).excluded_nodes;
  if (const auto selection = nodes.intern_selection(spec.node_selector, spec.node_affinity.required);
      valid(selection)) {
    metric.nodes &= nodes.get_selected_nodes(selection);
  }
  const cluster::Topology& topology_data = nodes.get_topology(metric.topology);
  metric.nodes &= topology_data.labelled_nodes();
  const auto is_same = [&](std::size_t metric_index) {
    const SkewMetric& other = metrics_[metric_index];
    return other.topology == metric.topology && other.max_skew == metric.max_skew &&
           other.selector == metric.selector && other.nodes == metric.nodes;
  };
  if (std::ranges::any_of(by_workload_[id], is_same)) return;

  std::vector<bool> has_nodes(topology_data.size());
  metric.nodes.for_each([&](cluster::NodeId node) { has_nodes[to_index(topology_data.get_domain(node))] = true; });
  for (const cluster::DomainId domain : topology_data.get_domain_ids()) {
    if (has_nodes[to_index(domain)]) metric.domains.push_back(domain);
  }
  if (metric.domains.size() < 2) return;
  const auto is_selected = [&](cluster::PodSetId set) {
    return !cluster.get_pod_set_members(set).empty() &&
           metric.selector.matches(cluster.get_pod_labels(cluster.get_pod_set_members(set).front()));
  };
  for (const WorkloadId other : namespace_workloads) {
    if (std::ranges::none_of(cluster[other].sets, is_selected)) continue;
    metric.counted_workloads.push_back(other);
    by_workload_[other].push_back(metrics_.size());
  }
  metrics_.push_back(std::move(metric));
}

SkewScore SkewMetricIndex::compute_score(const Cluster& cluster, WorkloadId id) const {
  SkewScore sum;
  for (const std::size_t metric_index : by_workload_[id]) {
    const SkewScore each = metrics_[metric_index].compute_score(cluster);
    sum.moves += each.moves;
    sum.sum_of_squares += each.sum_of_squares;
  }
  return sum;
}

}  // namespace zonal::advise
