#include "schedule/explain.h"

#include "schedule/engine.h"
#include "schedule/messages/describe.h"
#include "schedule/preemption/node_dry_run.h"

namespace zonal::schedule {
namespace {

Skew compute_skew(CycleState& cycle, const FilterRule& rule) {
  const DomainCountExceeded& predicate = *rule.get_if<DomainCountExceeded>();
  const cluster::DomainCounts counts = cycle.cluster.get_domain_counts(predicate.counter, predicate.domain_set);
  const cluster::Topology& topology = counts.topology();
  Skew skew{topology.key(), cycle.compiled_pod->spread[rule.source].max_skew, std::max(0, predicate.minimum)};
  std::vector<bool> seen(topology.size());
  counts.domain_set().nodes.for_each([&](NodeId node) {
    const cluster::DomainId domain = topology.get_domain(node);
    if (!seen[to_index(domain)])
      skew.domains.push_back(
          {topology.get_value(domain), counts.get_count(node), counts.get_count(node) <= predicate.limit});
    seen[to_index(domain)] = true;
  });
  std::ranges::sort(skew.domains, {}, [](const Skew::Domain& each) { return std::tie(each.pods, each.name); });
  return skew;
}

std::vector<Rejection> collect_rejections(CycleState& cycle) {
  const cluster::Nodes& nodes = cycle.nodes;
  if (!cycle.prefilter_error.empty()) {
    const bool is_affinity = cycle.compiled_pod->has_conflicting_node_names;
    return {{is_affinity ? api::Plugin::kNodeAffinity : api::Plugin::kVolumeBinding, cycle.prefilter_error,
             is_affinity ? "node name" : "claims", cycle.prefilter_error, nodes.present()}};
  }

  std::vector<NodeSet> rejected;
  rejected.reserve(cycle.rules.size());
  for (const FilterRule& rule : cycle.rules) rejected.push_back(cycle.find_rejected_nodes(rule));
  NodeDryRun dry_run(cycle);
  (cycle.cluster.nominated_nodes() & nodes.present()).for_each([&](NodeId node) {
    dry_run.reset_to_node(node);
    for (std::size_t rule_index = 0; rule_index < rejected.size(); ++rule_index)
      rejected[rule_index].set(node, dry_run.is_rule_violated(rule_index));
  });
  const NodeSet none(nodes.words());
  NodeSet once = none;
  NodeSet twice = none;
  for (const NodeSet& each : rejected) {
    twice |= once & each;
    once |= each;
  }

  std::vector<Rejection> found;
  std::ptrdiff_t existing_term_count = 0;
  for (std::size_t rule_index = 0; rule_index < rejected.size(); ++rule_index) {
    const FilterRule& rule = cycle.rules[rule_index];
    if (rejected[rule_index].empty()) continue;
    // Prefers the nodes that only this rule rejects, since their detail is the most useful.
    const NodeSet alone = rejected[rule_index] - twice;
    found.push_back(
        {rule.get_plugin(), format_reason(rule, nodes.capacity()), format_rule_title(cycle, rule),
         format_rule_detail(cycle, rule, alone.empty() ? rejected[rule_index] : alone, nodes.present() - nodes.alive()),
         rejected[rule_index], alone.count()});
    if (rule.reason == FilterReason::kSpread) found.back().skew = compute_skew(cycle, rule);
    if (rule.reason == FilterReason::kExistingAntiAffinity) ++existing_term_count;
  }
  // Other pods' terms are the last rules, in cache order, so sort them for deterministic output.
  std::ranges::sort(found.end() - existing_term_count, found.end(), {},
                    [](const Rejection& each) { return std::tie(each.title, each.detail); });
  return found;
}

void add_scores(Engine& engine, const PluginWeights& weights, Explanation& explanation) {
  explanation.feasible.for_each([&](NodeId node) { explanation.scores.push_back({node}); });
  for (std::size_t plugin = 0; plugin < weights.size(); ++plugin) {
    PluginWeights only{};
    only[plugin] = weights[plugin];
    if (only[plugin] == 0 || engine.score_sample(only)[plugin] == 0) continue;
    explanation.plugins.push_back(static_cast<api::Plugin>(plugin));
    for (NodeScore& each : explanation.scores)
      each.total += each.points.emplace_back(engine.accumulator().get_total(each.node));
  }
  std::ranges::stable_sort(explanation.scores, std::greater(), &NodeScore::total);
}

}  // namespace

Explanation explain(Scheduler& scheduler, PodId pod) {
  Engine& engine = scheduler.engine();
  CycleState& cycle = engine.begin_cycle(pod);
  Explanation explanation{.feasible = engine.collect_all_feasible_nodes().nodes()};
  if (explanation.feasible.count() > 1) add_scores(engine, cycle.compiled_profile->profile.weights, explanation);
  explanation.rejections = collect_rejections(cycle);
  if (explanation.feasible.empty()) {
    explanation.message = scheduler.message(pod);
    explanation.preemption = scheduler.preempt(pod, /*recorded_budgets=*/true);
  }
  return explanation;
}

}  // namespace zonal::schedule
