#include "assess/spread.h"

#include <fmt/core.h>

namespace zonal::assess {
namespace {

// For a workload with no template, returns the spec id of one of its pods.
cluster::PodSpecId get_workload_spec_id(const Cluster& cluster, WorkloadId id) {
  const cluster::PodSetId set = cluster[id].get_current_set();
  if (valid(cluster[set].spec_id) || cluster.get_pod_set_members(set).empty()) return cluster[set].spec_id;
  return cluster[std::ranges::min(cluster.get_pod_set_members(set))].spec_id;
}

SpreadStatus measure_spread(Cluster& cluster, const cluster::CompiledPodSpec& compiled_spec,
                            const api::SpreadConstraint& constraint) {
  cluster::Nodes& nodes = cluster.nodes();
  const api::PodSpec& spec = *compiled_spec.spec;
  cluster::DomainSetSpec rule{.topology = nodes.intern_topology(constraint.topology_key)};
  if (constraint.honor_affinity)
    rule.selection = nodes.intern_selection(spec.node_selector, spec.node_affinity.required);
  if (constraint.honor_taints) rule.toleration_set = nodes.intern_toleration_set(spec.tolerations);
  for (const api::SpreadConstraint& each : spec.spread) {
    if (each.hard == constraint.hard) rule.required_keys.push_back(nodes.intern_topology(each.topology_key));
  }
  const cluster::CounterId counter =
      cluster.intern_counter(cluster.labels().intern(compiled_spec.ns, *constraint.selector), false);
  const cluster::DomainCounts counts = cluster.get_domain_counts(counter, nodes.intern_domain_set(rule));

  SpreadStatus spread{constraint.topology_key, constraint.max_skew, constraint.hard};
  if (counts.is_per_node()) {
    counts.counter().for_each_count(counts.domain_set().nodes,
                                    [&](NodeId /*node*/, int count) { spread.counts.push_back(count); });
  } else {
    for (const cluster::DomainId domain : counts.domain_set().domains)
      spread.counts.push_back(counts.get_count_in_domain(domain));
  }
  std::ranges::sort(spread.counts, std::greater());
  spread.counts.resize(counts.domain_set().domain_count);
  if (spread.counts.empty()) return spread;
  spread.skew = spread.counts.front() - (std::ssize(spread.counts) < constraint.min_domains ? 0 : spread.counts.back());
  return spread;
}

}  // namespace

std::vector<SpreadStatus> compute_spread_statuses(Cluster& cluster, WorkloadId id) {
  std::vector<SpreadStatus> spreads;
  const cluster::PodSpecId spec_id = get_workload_spec_id(cluster, id);
  if (!valid(spec_id)) return spreads;
  for (const api::SpreadConstraint& each : cluster[spec_id].spec->spread) {
    if (each.selector && !each.selector->empty()) spreads.push_back(measure_spread(cluster, cluster[spec_id], each));
  }
  return spreads;
}

std::vector<int> count_pods_by_zone(Cluster& cluster, WorkloadId id) {
  cluster::Nodes& nodes = cluster.nodes();
  cluster::TopologyId zones = nodes.intern_topology(api::kZoneLabel);
  if (nodes.get_topology(zones).labelled_nodes().empty()) zones = nodes.intern_topology(api::kBetaZoneLabel);
  const api::PodSpec& spec = *cluster[id].object->pod.spec;
  const cluster::DomainSetId scope =
      nodes.intern_domain_set({.topology = zones,
                               .selection = nodes.intern_selection(spec.node_selector, spec.node_affinity.required),
                               .required_keys = {zones}});
  std::vector<int> counts(nodes.get_topology(zones).size());
  for (const cluster::PodSetId set : cluster[id].sets) {
    for (const PodId each : cluster.get_pod_set_members(set)) {
      const cluster::Pod& pod = cluster[each];
      if (pod.is_bound() && !pod.terminating && nodes.get_topology(zones).labelled_nodes().contains(pod.node)) {
        ++counts[to_index(nodes.get_topology(zones).get_domain(pod.node))];
      }
    }
  }
  std::ranges::sort(counts, std::greater());
  while (std::ssize(counts) > nodes.get_domain_set(scope).domain_count && counts.back() == 0) counts.pop_back();
  return counts;
}

std::string format_counts(const std::vector<int>& counts) {
  if (counts.size() > 6) return fmt::format("{} to {} in each of {}", counts.back(), counts.front(), counts.size());
  std::string text;
  for (const int count : counts) text += (text.empty() ? "" : "/") + std::to_string(count);
  return text.empty() ? "none" : text;
}

}  // namespace zonal::assess
