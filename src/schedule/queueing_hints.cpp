#include "schedule/queueing_hints.h"

#include "schedule/engine.h"
#include "schedule/messages/diagnosis.h"

namespace zonal::schedule {

QueueingHints::QueueingHints(Scheduler& scheduler, PodId pod) {
  CycleState& cycle = scheduler.engine().begin_cycle(pod);
  const auto is_affinity = [](const FilterRule& rule) { return rule.get_plugin() == api::Plugin::kInterPodAffinity; };
  const auto has_incomplete_hints = [&](const FilterRule& rule) {
    return is_affinity(rule) || rule.reason == FilterReason::kSpread;
  };
  if (!cycle.prefilter_error.empty() || std::ranges::none_of(cycle.rules, has_incomplete_hints)) return;

  const std::vector<int> rejected = compute_diagnosis(cycle).nodes_by_rule;
  bool by_affinity = false;
  for (std::size_t i = 0; i < cycle.rules.size(); ++i) {
    const FilterRule& rule = cycle.rules[i];
    if (rejected[i] == 0) continue;
    // VolumeBinding registers for node events and for new volumes, which are created when pods are bound.
    if (rule.get_plugin() == api::Plugin::kPodTopologySpread || rule.get_plugin() == api::Plugin::kVolumeBinding) {
      requeues_on_spread_event_ = true;
    } else {
      (is_affinity(rule) ? by_affinity : requeues_on_pod_deletion_) |= !rule.is_static();
    }
  }
  requeues_on_any_event_ = !by_affinity && !requeues_on_spread_event_;
  node_epoch_ = cycle.nodes.epoch();
  statically_feasible_ = cycle.find_statically_feasible_nodes();
  if (!by_affinity) return;
  for (const CompiledAffinityTerm& term : cycle.compiled_pod->terms) {
    const cluster::PodCounter& counter = cycle.cluster[term.counter];
    if (term.kind == CompiledAffinityTerm::Kind::kRequiredAntiAffinity)
      anti_affinity_counters_.emplace_back(term.counter, counter.version());
    if (term.kind == CompiledAffinityTerm::Kind::kRequiredAffinity)
      affinity_counters_.emplace_back(term.counter, counter.total());
  }
}

bool QueueingHints::should_requeue(Scheduler& scheduler, PodId pod, const ClusterEvents& events) {
  if (requeues_on_any_event_ || (requeues_on_spread_event_ && events.affects_spread) ||
      (requeues_on_pod_deletion_ && !events.freed.empty()))
    return true;
  CycleState& cycle = scheduler.engine().begin_cycle(pod);
  bool has_new_affinity_match = false;
  for (auto& [id, total] : affinity_counters_) {
    const int now = cycle.cluster[id].total();
    has_new_affinity_match |= std::exchange(total, now) < now;
  }
  // A deleted pod counts only if it matches all of the anti-affinity terms.
  bool has_anti_affinity_change = !anti_affinity_counters_.empty();
  for (auto& [id, version] : anti_affinity_counters_) {
    const std::uint32_t now = cycle.cluster[id].version();
    has_anti_affinity_change &= std::exchange(version, now) != now;
  }
  statically_feasible_.resize(cycle.nodes.words());
  return has_new_affinity_match || has_anti_affinity_change ||
         !(cycle.find_statically_feasible_nodes() - statically_feasible_).empty();
}

void QueueingHints::refresh_after_node_change(Scheduler& scheduler, PodId pod) {
  if (requeues_on_spread_event_ && node_epoch_ != scheduler.engine().get_cluster().nodes().epoch())
    *this = QueueingHints(scheduler, pod);
}

}  // namespace zonal::schedule
