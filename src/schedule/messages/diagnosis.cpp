#include "schedule/messages/diagnosis.h"

#include "schedule/preemption/node_dry_run.h"
#include "schedule/scoring/kernels.h"

namespace zonal::schedule {
namespace {

// Evaluates most nodes with set operations, and each node in `dry_run_nodes` with a NodeDryRun. If `preemptible` is not
// null, lower-priority pods are treated as evicted.
Diagnosis diagnose_nodes(CycleState& cycle, const NodeSet& candidates, const NodeSet& dry_run_nodes,
                         PreemptibleCapacity* preemptible) {
  const cluster::Nodes& nodes = cycle.nodes;
  const std::vector<FilterRule>& rules = cycle.rules;
  Diagnosis found{std::vector<int>(rules.size()), candidates, candidates - dry_run_nodes};
  NodeSet& feasible = found.feasible;
  NodeSet reached;  // The nodes that passed all earlier plugins.
  NodeSet passed;   // The nodes in `reached` that have not been rejected for this reason.
  NodeSet rejected;
  for (std::size_t rule_index = 0; rule_index < rules.size(); ++rule_index) {
    const FilterRule& rule = rules[rule_index];
    const auto* insufficient = rule.get_if<InsufficientResource>();
    const bool continues = rule_index > 0 && rules[rule_index - 1].is_reported_with(rule);
    if (!continues) reached = feasible;
    if (reached.empty()) break;
    if (!continues || insufficient != nullptr || rules[rule_index - 1].reason != rule.reason) passed = reached;
    rejected = passed;
    if (insufficient != nullptr && preemptible != nullptr) {
      preemptible->remove_insufficient_nodes(cycle, insufficient->demand, passed);
    } else {
      cycle.remove_rejected_nodes(rule, passed);
    }
    rejected -= passed;
    if (rejected.empty()) continue;
    feasible -= rejected;
    found.nodes_by_rule[rule_index] = rejected.count();
    if (!rule.is_resolvable()) {
      found.resolvable -= rejected;
    } else if (insufficient != nullptr && insufficient->demand.resource != cluster::ResourceId::kPods) {
      NodeSet large_enough = rejected;
      remove_insufficient_nodes(&large_enough.word(0), nodes.words(),
                                nodes.capacity().get_allocatable(insufficient->demand.resource),
                                insufficient->demand.amount);
      found.resolvable -= (rejected -= large_enough);
    }
  }
  found.resolvable -= feasible;

  NodeDryRun dry_run(cycle);
  (dry_run_nodes & candidates).for_each([&](NodeId node) {
    dry_run.reset_to_node(node);
    for (const auto& [pod, priority] : cycle.cluster.get_bound_pods(node)) {
      if (preemptible != nullptr && priority < cycle.compiled_pod->priority) dry_run.remove_pod(pod);
    }
    const FailedRules failed_rules = dry_run.find_failed_rules();
    for (const std::size_t rule_index : failed_rules) ++found.nodes_by_rule[rule_index];
    found.feasible.set(node, failed_rules.empty());
    found.resolvable.set(node, !failed_rules.empty() && dry_run.are_resolvable(failed_rules));
  });
  return found;
}

}  // namespace

Diagnosis compute_diagnosis(CycleState& cycle) {
  return diagnose_nodes(cycle, cycle.nodes.present(), cycle.cluster.nominated_nodes(), nullptr);
}

NodeSet find_resolvable_nodes(CycleState& cycle) {
  const NodeSet resolvable =
      diagnose_nodes(cycle, cycle.nodes.present(), NodeSet(cycle.nodes.words()), nullptr).resolvable;
  // Nominated pods add only failures that preemption may resolve, so a node that is resolvable without them remains
  // resolvable.
  const NodeSet uncertain = (cycle.cluster.nominated_nodes() & cycle.nodes.present()) - resolvable;
  return uncertain.empty() ? resolvable : resolvable | diagnose_nodes(cycle, uncertain, uncertain, nullptr).resolvable;
}

Diagnosis diagnose_after_evictions(CycleState& cycle, const NodeSet& candidates, PreemptibleCapacity& preemptible) {
  NodeSet dry_run_nodes = cycle.cluster.nominated_nodes();
  for (const FilterRule& rule : cycle.rules) {
    add_nodes_affecting_rule(cycle, rule, dry_run_nodes);
    if (rule.get_if<VolumeLimitExceeded>() != nullptr || rule.get_if<ClaimInUse>() != nullptr)
      dry_run_nodes |= cycle.find_rejected_nodes(rule);
  }
  return diagnose_nodes(cycle, candidates, dry_run_nodes, &preemptible);
}

void add_nodes_affecting_rule(const CycleState& cycle, const FilterRule& rule, NodeSet& out) {
  const cluster::Cluster& cluster = cycle.cluster;
  if (const auto* no_match = rule.get_if<NoMatchingPodInDomain>()) cluster[no_match->counter].add_occupied_nodes(out);
  if (rule.get_if<VolumeLimitExceeded>() != nullptr) {
    for (const cluster::Attachment& shared : cycle.attachments) {
      for (const NodeId node : cluster.storage().get_attached_nodes(shared)) out.insert(node);
    }
  }
  const auto* exceeded = rule.get_if<DomainCountExceeded>();
  if (exceeded == nullptr) return;
  cluster[exceeded->counter].add_occupied_nodes(out);
  if (rule.reason == FilterReason::kSpread) cluster.terminating().add_occupied_nodes(out);
}

}  // namespace zonal::schedule
