#include "schedule/messages/describe.h"

#include <fmt/core.h>

#include "base/string_format.h"

namespace zonal::schedule {
namespace {

using cluster::ResourceId;

std::string format_noun_list(std::string_view noun, std::vector<std::string> names) {
  std::ranges::sort(names);
  return fmt::format("{}{} {}", noun, names.size() == 1 ? "" : "s", format_list(names));
}

const cluster::Topology& get_domain_set_topology(CycleState& cycle, cluster::DomainSetId domain_set) {
  return cycle.nodes.get_topology(cycle.nodes.get_domain_set(domain_set).spec.topology);
}

std::string format_matcher_selector(const CycleState& cycle, cluster::MatcherId matcher) {
  if (!valid(matcher)) return "no pod (it has no labelSelector)";
  api::Selector all;
  for (const cluster::MatchClause& clause : cycle.cluster.labels()[matcher].clauses) all.add(clause.selector);
  return all.empty() ? "any pod" : to_string(all);
}

std::string_view get_claim_name(const CycleState& cycle, const FilterRule& rule) {
  const cluster::Storage& storage = cycle.cluster.storage();
  return storage.get_name(storage[cycle.get_pod().claims][rule.source]);
}

std::string format_resource_amount(const CycleState& cycle, ResourceId resource, double amount) {
  return api::format_amount(cycle.nodes.capacity().get_name(resource), static_cast<std::int64_t>(amount));
}

// Returns the names of the counted pods that share a domain with a node in `rejected`.
std::vector<std::string> find_conflicting_pods(CycleState& cycle, const DomainCountExceeded& predicate,
                                               const NodeSet& rejected) {
  const cluster::Cluster& cluster = cycle.cluster;
  NodeSet domain_nodes = rejected;
  if (valid(predicate.domain_set)) {
    const cluster::Topology& topology = get_domain_set_topology(cycle, predicate.domain_set);
    std::vector<bool> seen(topology.size());
    rejected.for_each([&](NodeId node) {
      const cluster::DomainId domain = topology.get_domain(node);
      if (!valid(domain) || seen[to_index(domain)]) return;
      seen[to_index(domain)] = true;
      topology.add_members(domain, domain_nodes);
    });
  }
  std::vector<std::string> names;
  cluster[predicate.counter].for_each_count(domain_nodes, [&](NodeId node, int /*count*/) {
    for (const auto& [pod, priority] : cluster.get_bound_pods(node)) {
      const bool is_counted = valid(predicate.matcher)
                                  ? cluster.labels()[cluster[pod].labels].is_matched_by(predicate.matcher)
                                  : std::ranges::count(cluster.get_pod_spec(pod).counters, predicate.counter) > 0;
      if (is_counted) names.push_back(cluster.key(pod) + (cluster[pod].terminating ? " (terminating)" : ""));
    }
  });
  std::ranges::sort(names);
  return names;
}

std::string format_spread_detail(CycleState& cycle, const FilterRule& rule, const NodeSet& lost) {
  const CompiledSpreadConstraint& constraint = cycle.compiled_pod->spread[rule.source];
  const DomainCountExceeded& predicate = *rule.get_if<DomainCountExceeded>();
  const NodeSet usable = cycle.find_statically_feasible_nodes() - lost;
  const cluster::DomainCounts counts = cycle.cluster.get_domain_counts(predicate.counter, predicate.domain_set);
  const cluster::Topology& topology = counts.topology();
  const std::string_view noun = get_domain_noun(topology.key());
  const std::int64_t max_allowed = std::int64_t{std::max(predicate.minimum, 0)} + constraint.max_skew;
  if (predicate.minimum < 0) {
    return fmt::format("minDomains is {} but there {} only {}, so maxSkew {} allows {} in each", constraint.min_domains,
                       counts.domain_set().domain_count == 1 ? "is" : "are",
                       format_count(counts.domain_set().domain_count, noun), constraint.max_skew, max_allowed);
  }

  // The domains with the minimum count limit all others. Reports those that the pod can never use first, since they are
  // the most informative.
  enum DomainState : std::uint8_t { kNotMinimum, kLost, kUnusable, kUsable };
  std::vector<DomainState> states(topology.size(), kNotMinimum);
  counts.domain_set().nodes.for_each([&](NodeId node) {
    if (counts.get_count(node) != predicate.minimum) return;
    DomainState& state = states[to_index(topology.get_domain(node))];
    state = std::max(state, usable.contains(node) ? kUsable : lost.contains(node) ? kLost : kUnusable);
  });
  DomainState state = kUsable;
  for (const DomainState each : states) state = each == kNotMinimum ? state : std::min(state, each);
  std::vector<std::string> names;
  for (const cluster::DomainId domain : topology.get_domain_ids()) {
    if (states[to_index(domain)] == state)
      names.push_back(topology.get_value(domain).empty() ? "\"\"" : topology.get_value(domain));
  }
  const bool is_one = names.size() == 1;
  const std::string minimum_domains = format_noun_list(noun, std::move(names));
  const std::string pods = format_count(predicate.minimum, "pod");
  const std::string consequence =
      fmt::format("so maxSkew {} allows {} in each other {}", constraint.max_skew, max_allowed, noun);
  if (state == kLost)
    return fmt::format("dead {} still count{}, with {}, {}", minimum_domains, is_one ? "s" : "", pods, consequence);
  if (state == kUsable)
    return fmt::format("{} {} only {}, {}", minimum_domains, is_one ? "has" : "have", pods, consequence);
  return fmt::format("{}, where the pod cannot run, count{} with {}, {}", minimum_domains, is_one ? "s" : "", pods,
                     consequence);
}

std::string format_taints_detail(CycleState& cycle, const NodeSet& rejected) {
  const api::PodSpec& spec = *cycle.get_pod_spec().spec;
  std::vector<cluster::TaintId> seen;
  std::vector<std::string> names;
  rejected.for_each([&](NodeId node) {
    for (const cluster::TaintId id : cycle.nodes[node].taints) {
      if (std::ranges::count(seen, id) > 0) continue;
      seen.push_back(id);
      const api::Taint& taint = cycle.nodes.get_taint(id);
      if (taint.effect != api::Effect::kPreferNoSchedule && find_toleration(spec.tolerations, taint) == nullptr)
        names.push_back(to_string(taint));
    }
  });
  return fmt::format("the pod does not tolerate {}", format_noun_list("taint", std::move(names)));
}

std::string format_insufficient_resource_detail(const CycleState& cycle, const cluster::ResourceAmount& demand,
                                                const NodeSet& rejected) {
  if (demand.resource == ResourceId::kPods) return "the node's pod limit is reached";
  const double* free = cycle.nodes.capacity().get_free(demand.resource);
  NodeId nearest = rejected.first();
  rejected.for_each([&](NodeId node) { nearest = free[to_index(node)] > free[to_index(nearest)] ? node : nearest; });
  const double free_amount = std::max(0.0, free[to_index(nearest)]);
  const std::string requirement =
      fmt::format("the pod needs {} {}", format_resource_amount(cycle, demand.resource, demand.amount),
                  cycle.nodes.capacity().get_name(demand.resource));
  if (free_amount >= demand.amount) return fmt::format("{}, and the room is held for nominated pods", requirement);
  return fmt::format("{}, and the nearest node, {}, has {} free ({} short)", requirement, cycle.nodes.name(nearest),
                     format_resource_amount(cycle, demand.resource, free_amount),
                     format_resource_amount(cycle, demand.resource, demand.amount - free_amount));
}

}  // namespace

std::string_view get_domain_noun(std::string_view topology_key) {
  if (topology_key == api::kZoneLabel || topology_key == api::kBetaZoneLabel) return "zone";
  if (topology_key == api::kRegionLabel || topology_key == api::kBetaRegionLabel) return "region";
  return topology_key == api::kHostnameLabel ? "host" : topology_key;
}

std::string format_node_set(cluster::Nodes& nodes, const NodeSet& subset, const NodeSet& all_nodes) {
  const cluster::Topology& zones = nodes.get_topology(nodes.intern_topology(api::kZoneLabel));
  std::vector<std::string> names;
  NodeSet covered(nodes.words());
  for (const cluster::DomainId zone : zones.get_domain_ids()) {
    if (std::ranges::none_of(zones.get_members(zone), [&](NodeId node) { return subset.contains(node); })) continue;
    zones.add_members(zone, covered);
    names.push_back(zones.get_value(zone));
  }
  if ((covered & all_nodes) == subset) return format_noun_list("zone", std::move(names));
  if (subset.count() > 3) {
    return format_count(subset.count(), "node") +
           (names.empty() ? "" : " in " + format_noun_list("zone", std::move(names)));
  }
  names.clear();
  subset.for_each([&](NodeId node) { names.push_back(nodes.name(node)); });
  return format_noun_list("node", std::move(names));
}

std::string format_rule_title(CycleState& cycle, const FilterRule& rule) {
  const auto get_noun = [&](cluster::DomainSetId domain_set) {
    return get_domain_noun(get_domain_set_topology(cycle, domain_set).key());
  };
  switch (rule.reason) {
    case FilterReason::kNodeNameMismatch: return "node name";
    case FilterReason::kCordoned: return "cordon";
    case FilterReason::kTainted: return "taints";
    case FilterReason::kEnforcedAffinity: return "the scheduler's added affinity";
    case FilterReason::kNodeAffinity: return "node selection";
    case FilterReason::kPorts:
    case FilterReason::kDiskConflict:
      return fmt::format("{} {}", rule.reason == FilterReason::kPorts ? "host port" : "disk",
                         cycle.cluster[cycle.get_pod_spec().resource_uses[rule.source].resource].name);
    case FilterReason::kInsufficient:
      return fmt::format("free {}",
                         cycle.nodes.capacity().get_name(rule.get_if<InsufficientResource>()->demand.resource));
    case FilterReason::kVolumeCount:
      return fmt::format("volume limit of {}",
                         cycle.nodes.capacity().get_name(rule.get_if<VolumeLimitExceeded>()->driver));
    case FilterReason::kClaimInUse:
    case FilterReason::kVolumeAffinity:
    case FilterReason::kNoVolume:
    case FilterReason::kNoStorageSpace:
    case FilterReason::kVolumeZone: return fmt::format("claim {}", get_claim_name(cycle, rule));
    case FilterReason::kSpreadLabel:
      return fmt::format("spread by {}", get_noun(cycle.compiled_pod->spread[rule.source].domain_set));
    case FilterReason::kSpread:
      return fmt::format("spread by {} (maxSkew {})", get_noun(rule.get_if<DomainCountExceeded>()->domain_set),
                         cycle.compiled_pod->spread[rule.source].max_skew);
    case FilterReason::kAffinity:
      return fmt::format("affinity by {}", get_noun(cycle.compiled_pod->terms[rule.source].domain_set));
    case FilterReason::kAntiAffinity:
      return fmt::format("anti-affinity by {}", get_noun(rule.get_if<DomainCountExceeded>()->domain_set));
    case FilterReason::kExistingAntiAffinity: break;
  }
  return fmt::format("other pods' anti-affinity by {}", get_noun(rule.get_if<DomainCountExceeded>()->domain_set));
}

std::string format_rule_detail(CycleState& cycle, const FilterRule& rule, const NodeSet& rejected,
                               const NodeSet& lost) {
  cluster::Nodes& nodes = cycle.nodes;
  if (const auto* missing_label = rule.get_if<MissingTopologyLabel>())
    return fmt::format("the label {} is missing", nodes.get_topology(missing_label->topology).key());
  const auto format_conflicting_pods = [&] {
    const std::vector<std::string> names = find_conflicting_pods(cycle, *rule.get_if<DomainCountExceeded>(), rejected);
    return names.empty() ? "a nominated pod" : format_list(names, 2);
  };
  const auto get_selection = [&] { return rule.get_if<NodeAffinityMismatch>()->selection; };
  switch (rule.reason) {
    case FilterReason::kNodeNameMismatch:
      return fmt::format("the pod is for {} only", valid(cycle.get_pod().pinned_node)
                                                       ? "node " + nodes.name(cycle.get_pod().pinned_node)
                                                       : nodes.get_selection_text(get_selection()));
    case FilterReason::kCordoned: return "the node is cordoned";
    case FilterReason::kTainted: return format_taints_detail(cycle, rejected);
    case FilterReason::kEnforcedAffinity:
      return fmt::format("the scheduler's profile requires {}", nodes.get_selection_text(get_selection()));
    case FilterReason::kNodeAffinity:
      return fmt::format("the pod requires {}", nodes.get_selection_text(get_selection()));
    case FilterReason::kPorts:
    case FilterReason::kDiskConflict:
      return fmt::format("{} is held by {}", format_rule_title(cycle, rule), format_conflicting_pods());
    case FilterReason::kInsufficient:
      return format_insufficient_resource_detail(cycle, rule.get_if<InsufficientResource>()->demand, rejected);
    case FilterReason::kClaimInUse:
      return fmt::format("another pod is using the ReadWriteOncePod claim {}", get_claim_name(cycle, rule));
    case FilterReason::kVolumeCount: return fmt::format("the {} is reached", format_rule_title(cycle, rule));
    case FilterReason::kVolumeAffinity:
    case FilterReason::kVolumeZone: {
      const NodeSet known = nodes.present() | lost;
      const NodeSet volume_nodes = nodes.get_selected_nodes(get_selection()) & known;
      if (volume_nodes.empty())
        return fmt::format("the disk of claim {} needs {}, which no node has", get_claim_name(cycle, rule),
                           nodes.get_selection_text(get_selection()));
      return fmt::format("the disk of claim {} is in {}{}", get_claim_name(cycle, rule),
                         (volume_nodes - lost).empty() ? "dead " : "", format_node_set(nodes, volume_nodes, known));
    }
    case FilterReason::kNoVolume:
      return fmt::format("claim {} has no volume to bind, and its class cannot provision one there",
                         get_claim_name(cycle, rule));
    case FilterReason::kNoStorageSpace:
      return fmt::format("the driver reports too little space for claim {}", get_claim_name(cycle, rule));
    case FilterReason::kSpreadLabel:
    case FilterReason::kSpread: return format_spread_detail(cycle, rule, lost);
    case FilterReason::kAffinity: {
      const NoMatchingPodInDomain& predicate = *rule.get_if<NoMatchingPodInDomain>();
      NodeSet hosts(nodes.words());
      cycle.cluster[predicate.counter].add_occupied_nodes(hosts);
      const std::string requirement =
          fmt::format("the pod must share a {} with {}",
                      get_domain_noun(get_domain_set_topology(cycle, predicate.domain_set).key()),
                      format_matcher_selector(cycle, predicate.matcher));
      if (hosts.empty()) return requirement + ", and no such pod runs";
      const bool are_lost = (hosts - lost).empty();
      return fmt::format("{}, which runs only on {}{}{}", requirement, are_lost ? "dead " : "",
                         format_node_set(nodes, hosts, nodes.present()), are_lost ? " and still counts" : "");
    }
    case FilterReason::kAntiAffinity:
    case FilterReason::kExistingAntiAffinity: break;
  }
  const std::string_view noun =
      get_domain_noun(get_domain_set_topology(cycle, rule.get_if<DomainCountExceeded>()->domain_set).key());
  return rule.reason == FilterReason::kAntiAffinity
             ? fmt::format("the pod may not share a {} with {}", noun, format_conflicting_pods())
             : fmt::format("the anti-affinity of {} keeps the pod out of that {}", format_conflicting_pods(), noun);
}

}  // namespace zonal::schedule
