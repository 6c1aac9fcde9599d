// The PodTopologySpread plugin.
#include <cmath>

#include "api/admission.h"
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {
namespace {

using cluster::Word;

// The default constraints for a pod without its own, which select the pods of its Services and its controller.
std::vector<api::SpreadConstraint> make_default_constraints(const cluster::Cluster& cluster, const cluster::Pod& pod,
                                                            const api::Profile& profile) {
  api::Selector selector;
  for (const cluster::ServiceId service : cluster.find_matching_services(pod.labels)) {
    selector.add(api::Selector::from_labels(cluster.services()[service].object->selector));
  }
  if (valid(pod.set)) selector.add(cluster[pod.set].revision_template->selector);
  if (selector.empty()) return {};

  std::vector<api::SpreadConstraint> constraints = profile.default_spread;
  if (profile.system_default_spread) {
    constraints = {{.topology_key = std::string(api::kHostnameLabel), .max_skew = 3, .hard = false},
                   {.topology_key = std::string(api::kZoneLabel), .max_skew = 5, .hard = false}};
  }
  for (api::SpreadConstraint& each : constraints) each.selector = selector;
  return constraints;
}

// Counts the domains that have a node in `sample` whose bit is set in `counted`.
int count_sampled_domains(const cluster::Topology& topology, bool by_node, const NodeSample& sample,
                          const Word* counted) {
  const std::vector<std::uint32_t>& words = sample.words();
  int count = 0;
  if (by_node) {
    for (std::size_t i = 0; i < words.size(); ++i) count += std::popcount(counted[i]);
  } else if (topology.is_coarse()) {
    for (const cluster::DomainId domain : topology.get_domain_ids()) {
      std::size_t i = 0;
      while (i < words.size() && (counted[i] & topology.get_mask(domain).word(words[i])) == 0) ++i;
      count += i < words.size() ? 1 : 0;
    }
  } else {
    std::vector<bool> seen(topology.size());
    for (std::size_t i = 0; i < words.size(); ++i) {
      cluster::for_each_node(words[i], counted[i],
                             [&](NodeId node) { seen[to_index(topology.get_domain(node))] = true; });
    }
    count = static_cast<int>(std::ranges::count(seen, true));
  }
  return count;
}

}  // namespace

void compile_spread(cluster::Cluster& cluster, PodId pod, const CompiledProfile& compiled_profile,
                    CompiledPod& compiled_pod) {
  cluster::Nodes& nodes = cluster.nodes();
  const cluster::Pod& row = cluster[pod];
  const api::PodSpec& spec = *cluster[row.spec_id].spec;
  std::vector<api::SpreadConstraint> constraints =
      spec.spread.empty() ? make_default_constraints(cluster, row, compiled_profile.profile) : spec.spread;
  // With the system defaults, a node that lacks a topology key is still scored, so that the defaults work without
  // zones.
  compiled_pod.uses_system_default_spread = spec.spread.empty() && compiled_profile.profile.system_default_spread;
  const bool lenient = compiled_pod.uses_system_default_spread;

  cluster::SelectionId selection = compiled_pod.selection;
  if (valid(row.pinned_node) && std::ranges::any_of(constraints, &api::SpreadConstraint::hard)) {
    const api::Requirement named{"metadata.name", api::Operator::kIn, {nodes.name(row.pinned_node)}};
    selection = nodes.intern_selection(spec.node_selector, api::NodeTerms{{.fields = {named}}});
  }
  for (api::SpreadConstraint& each : constraints) {
    CompiledSpreadConstraint compiled{.topology = nodes.intern_topology(each.topology_key, lenient),
                                      .max_skew = each.max_skew,
                                      .min_domains = each.min_domains,
                                      .hard = each.hard,
                                      .by_hostname = each.topology_key == api::kHostnameLabel};
    cluster::DomainSetSpec domain_spec{
        .topology = compiled.topology,
        .selection = each.honor_affinity ? selection : cluster::SelectionId::kNone,
        .toleration_set = each.honor_taints ? compiled_pod.toleration_set : cluster::TolerationSetId::kNone};
    for (const api::SpreadConstraint& other : constraints) {
      if (!lenient && other.hard == each.hard)
        domain_spec.required_keys.push_back(nodes.intern_topology(other.topology_key));
    }
    compiled.domain_set = nodes.intern_domain_set(domain_spec);

    // An API server older than 1.34 stores the pod without merging matchLabelKeys.
    merge_label_keys(each.selector, each.match_label_keys, api::Operator::kIn, cluster.get_pod_labels(pod));
    if (each.selector) {
      const bool counts = !each.selector->empty() || !compiled_profile.version.empty_spread_selector_counts_nothing;
      compiled.matcher = cluster.labels().intern(cluster[row.spec_id].ns, std::move(*each.selector));
      if (counts) compiled.counter = cluster.intern_counter(compiled.matcher, /*with_terminating=*/false);
    }
    compiled_pod.spread.push_back(compiled);
  }
}

void filter_spread(CycleState& cycle) {
  for (std::size_t i = 0; i < cycle.compiled_pod->spread.size(); ++i) {
    const CompiledSpreadConstraint& each = cycle.compiled_pod->spread[i];
    if (!each.hard || !cycle.is_filter_enabled(api::Plugin::kPodTopologySpread)) continue;
    cycle.add_rule(FilterReason::kSpreadLabel, MissingTopologyLabel{each.topology}, i);
    if (!valid(each.matcher)) continue;
    const cluster::DomainCounts counts = cycle.cluster.get_domain_counts(each.counter, each.domain_set);
    const int minimum =
        counts.domain_set().domain_count < std::max(1, each.min_domains) ? -1 : counts.compute_min_count();
    const int self_match = cycle.get_label_set().is_matched_by(each.matcher) ? 1 : 0;
    const auto limit = static_cast<int>(
        std::min<std::int64_t>(INT_MAX, std::int64_t{std::max(minimum, 0)} + each.max_skew - self_match));
    cycle.add_rule(FilterReason::kSpread,
                   DomainCountExceeded{each.counter, each.domain_set, each.matcher, limit, minimum}, i);
  }
}

bool score_spread(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator) {
  const CompiledPod& compiled_pod = *cycle.compiled_pod;
  if (std::ranges::all_of(compiled_pod.spread, &CompiledSpreadConstraint::hard)) return false;
  const NodeSample& sample = accumulator.sample();
  accumulator.reset_classes();

  absl::InlinedVector<Word, 128> counted(sample.bits().begin(), sample.bits().end());
  bool has_ignored_nodes = false;
  for (const CompiledSpreadConstraint& each : compiled_pod.spread) {
    if (each.hard) continue;
    // Refreshing a domain set may reallocate the topologies, so it must precede taking a reference to one.
    (void)cycle.cluster.get_domain_counts(each.counter, each.domain_set);
    const NodeSet& labelled = cycle.nodes.get_topology(each.topology).labelled_nodes();
    if (!accumulator.split_classes(labelled) || compiled_pod.uses_system_default_spread) continue;
    has_ignored_nodes = true;
    for (std::size_t i = 0; i < counted.size(); ++i) counted[i] &= labelled.word(sample.words()[i]);
  }

  struct SpreadScoreTerm {
    cluster::DomainCounts counts;
    bool by_hostname;
    double topology_weight;
    double offset;
  };
  absl::InlinedVector<SpreadScoreTerm, 4> terms;
  for (const CompiledSpreadConstraint& each : compiled_pod.spread) {
    if (each.hard) continue;
    const cluster::DomainCounts counts = cycle.cluster.get_domain_counts(each.counter, each.domain_set);
    const bool by_node = each.by_hostname || counts.is_per_node();
    const int domains = by_node && !has_ignored_nodes
                            ? sample.count()
                            : count_sampled_domains(counts.topology(), by_node, sample, counted.data());
    terms.push_back({counts, each.by_hostname, std::log(domains + 2), static_cast<double>(each.max_skew - 1)});
    each.by_hostname ? accumulator.split_classes(counts.counter()) : accumulator.split_classes(counts);
  }

  const auto [min_score, max_score] = accumulator.compute_raw_scores([&](NodeId node) {
    double sum = 0;
    for (const auto& [counts, by_hostname, topology_weight, offset] : terms) {
      if (counts.topology().labelled_nodes().contains(node)) {
        sum += (by_hostname ? counts.counter().get_count(node) : counts.get_count(node)) * topology_weight + offset;
      } else if (!compiled_pod.uses_system_default_spread) {
        return ScoreAccumulator::kIgnoredScore;
      }
    }
    return std::int64_t{std::lround(sum)};
  });
  accumulator.add_normalized_scores(weight, [min_score, max_score](std::int64_t raw) {
    return max_score == 0 ? 100 : 100 * (max_score + min_score - raw) / max_score;
  });
  return true;
}

}  // namespace zonal::schedule
