// The InterPodAffinity plugin.
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {
namespace {

using cluster::MatcherSubscriber;
using TermKind = CompiledAffinityTerm::Kind;

// Returns a matcher for the pods that match all `terms`, or kNone if any term has no selector.
cluster::MatcherId intern_terms_matcher(cluster::Cluster& cluster, std::span<const api::AffinityTerm> terms,
                                        cluster::NamespaceId owner, const api::KubernetesVersion& version) {
  std::vector<cluster::MatchClause> clauses;
  for (const api::AffinityTerm& term : terms) {
    if (!term.selector) return cluster::MatcherId::kNone;
    std::optional<api::Selector>& namespaces =
        clauses.emplace_back(cluster.make_clause(term, owner)).namespace_selector;
    if (version.tests_namespace_selector_on_empty_labels && namespaces && namespaces->matches({})) namespaces.emplace();
  }
  return cluster.labels().intern(std::move(clauses));
}

}  // namespace

void compile_pod_affinity(cluster::Cluster& cluster, PodId pod, const CompiledProfile& compiled_profile,
                          CompiledPod& compiled_pod) {
  const api::PodSpec& spec = *cluster.get_pod_spec(pod).spec;
  const cluster::NamespaceId ns = cluster.get_pod_spec(pod).ns;
  const auto add_terms = [&](TermKind kind, int sign, const std::vector<api::AffinityTerm>& terms) {
    for (const api::AffinityTerm& term : terms) {
      const cluster::MatcherId matcher = intern_terms_matcher(
          cluster, kind == TermKind::kRequiredAffinity ? terms : std::span(&term, 1), ns, compiled_profile.version);
      const cluster::CounterId counter =
          valid(matcher) ? cluster.intern_counter(matcher, /*with_terminating=*/true) : cluster::CounterId::kZero;
      compiled_pod.terms.push_back({kind, static_cast<std::int16_t>(sign * term.weight), counter, matcher,
                                    cluster.intern_topology_domain_set(term.topology_key)});
    }
  };
  add_terms(TermKind::kRequiredAffinity, 0, spec.affinity.required);
  add_terms(TermKind::kRequiredAntiAffinity, 0, spec.anti_affinity.required);
  add_terms(TermKind::kPreferred, 1, spec.affinity.preferred);
  add_terms(TermKind::kPreferred, -1, spec.anti_affinity.preferred);
}

void filter_pod_affinity(CycleState& cycle) {
  if (!cycle.is_filter_enabled(api::Plugin::kInterPodAffinity)) return;
  const auto& terms = cycle.compiled_pod->terms;
  int matching_count = -1;
  for (const CompiledAffinityTerm& term : terms) {
    if (term.kind == TermKind::kRequiredAffinity && cycle.get_label_set().is_matched_by(term.matcher)) {
      matching_count =
          std::max(matching_count, cycle.cluster.get_domain_counts(term.counter, term.domain_set).compute_total());
    }
  }
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const CompiledAffinityTerm& term = terms[i];
    if (term.kind == TermKind::kRequiredAffinity) {
      cycle.add_rule(FilterReason::kAffinity,
                     MissingTopologyLabel{cycle.nodes.get_domain_set(term.domain_set).spec.topology}, i);
      cycle.add_rule(FilterReason::kAffinity,
                     NoMatchingPodInDomain{term.counter, term.domain_set, term.matcher, matching_count}, i);
    } else if (term.kind == TermKind::kRequiredAntiAffinity && valid(term.matcher)) {
      cycle.add_rule(FilterReason::kAntiAffinity, DomainCountExceeded{term.counter, term.domain_set, term.matcher}, i);
    }
  }
  for (const MatcherSubscriber& subscriber : cycle.get_label_set().subscribers) {
    if (subscriber.kind != MatcherSubscriber::Kind::kRequiredAntiAffinity) continue;
    cycle.add_rule(FilterReason::kExistingAntiAffinity,
                   DomainCountExceeded{cluster::CounterId{subscriber.id}, subscriber.domain_set});
  }
}

bool score_pod_affinity(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator) {
  struct WeightedAffinityTerm {
    cluster::CounterId counter;
    cluster::DomainSetId domain_set;
    std::int64_t term_weight;
  };
  absl::InlinedVector<WeightedAffinityTerm, 8> weighted_terms;
  const auto add_weighted_term = [&](cluster::CounterId counter, cluster::DomainSetId domain_set,
                                     std::int64_t term_weight) {
    if (term_weight != 0 && cycle.cluster[counter].total() != 0 &&
        cycle.cluster.get_domain_counts(counter, domain_set).has_any_pods())
      weighted_terms.push_back({counter, domain_set, term_weight});
  };
  const api::Profile& profile = cycle.compiled_profile->profile;
  const auto& terms = cycle.compiled_pod->terms;
  if (profile.ignores_existing_preferences && (terms.empty() || terms.back().kind != TermKind::kPreferred))
    return false;
  for (const CompiledAffinityTerm& term : terms) {
    if (term.kind == TermKind::kPreferred) add_weighted_term(term.counter, term.domain_set, term.weight);
  }
  for (const MatcherSubscriber& subscriber : cycle.get_label_set().subscribers) {
    const cluster::CounterId term_counter{subscriber.id};
    if (subscriber.kind == MatcherSubscriber::Kind::kPreferredAffinity)
      add_weighted_term(term_counter, subscriber.domain_set, subscriber.weight);
    if (subscriber.kind == MatcherSubscriber::Kind::kRequiredAffinity)
      add_weighted_term(term_counter, subscriber.domain_set, profile.hard_affinity_weight);
  }
  if (weighted_terms.empty()) return false;

  // All domain totals were created above, so these DomainCounts remain valid.
  absl::InlinedVector<cluster::DomainCounts, 8> counts;
  accumulator.reset_classes();
  for (const WeightedAffinityTerm& weighted_term : weighted_terms)
    accumulator.split_classes(
        counts.emplace_back(cycle.cluster.get_domain_counts(weighted_term.counter, weighted_term.domain_set)));
  const auto [min_score, max_score] = accumulator.compute_raw_scores([&](NodeId node) {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < weighted_terms.size(); ++i)
      sum += weighted_terms[i].term_weight * counts[i].get_count(node);
    return sum;
  });
  accumulator.add_normalized_scores(weight, [min_score, max_score](std::int64_t sum) {
    return max_score == min_score ? 0
                                  : static_cast<std::int64_t>(100 * (static_cast<double>(sum - min_score) /
                                                                     static_cast<double>(max_score - min_score)));
  });
  return true;
}

}  // namespace zonal::schedule
