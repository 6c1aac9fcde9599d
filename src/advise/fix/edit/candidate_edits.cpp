#include "advise/fix/edit/candidate_edits.h"

#include <algorithm>

namespace zonal::advise {
namespace {

constexpr int kDefaultTolerationSeconds = 300;
constexpr int kShortTolerationSeconds = 30;
constexpr int kMaxExtraReplicas = 2;  // In addition to the replicas that an even spread needs.

bool has_hard_spread(const FixTarget& fix_target, bool by_zone) {
  return std::ranges::any_of(fix_target.get_pod_spec().spread, [by_zone](const api::SpreadConstraint& each) {
    return each.hard && is_zone_key(each.topology_key) == by_zone;
  });
}

bool has_anti_affinity(const FixTarget& fix_target, bool by_zone) {
  return std::ranges::any_of(fix_target.get_pod_spec().anti_affinity.required, [&](const api::AffinityTerm& each) {
    return is_zone_key(each.topology_key) == by_zone && fix_target.selects_own_pods(each);
  });
}

bool has_zone_self_affinity(const FixTarget& fix_target) {
  return std::ranges::any_of(fix_target.get_pod_spec().affinity.required,
                             [&](const api::AffinityTerm& term) { return fix_target.is_zone_self_affinity(term); });
}

class EditGenerator {
 public:
  EditGenerator(const FixTarget& fix_target, const WorkloadEdit& edit) : fix_target_(fix_target), edit_(edit) {}

  void add_availability_edits() {
    if (fix_target_.min_safe_replicas == 0) return;
    const int needed = fix_target_.min_safe_replicas - fix_target_.desired;
    const int added = std::max(edit_.added_replicas, needed);
    // Additional replicas without a zone separation rule would pass only by chance.
    const bool has_zone_separation = edit_.zone_spread != SpreadEdit::kUnchanged ||
                                     has_hard_spread(fix_target_, true) ||
                                     (has_anti_affinity(fix_target_, true) && !edit_.softens_zone_anti_affinity);
    if (has_zone_separation && edit_.added_replicas < needed + kMaxExtraReplicas)
      append_edit().added_replicas = std::max(needed, edit_.added_replicas + 1);
    if (edit_.zone_spread != SpreadEdit::kUnchanged) return;
    if (has_hard_spread(fix_target_, true) && edit_.added_replicas >= needed) append_edit().counts_own_revision = true;
    for (const SpreadEdit spread : {SpreadEdit::kHard, SpreadEdit::kSoft}) {
      if (spread == SpreadEdit::kSoft && has_hard_spread(fix_target_, true)) continue;
      WorkloadEdit& candidate = append_edit();
      candidate.added_replicas = added;
      candidate.zone_spread = spread;
      candidate.softens_zone_affinity = has_zone_self_affinity(fix_target_);
    }
  }

  void add_relaxing_edits() {
    if (edit_.zone_spread == SpreadEdit::kUnchanged || has_hard_spread(fix_target_, false))
      append_edit().ignores_dead_nodes = true;
    if (has_hard_spread(fix_target_, true) || edit_.zone_spread == SpreadEdit::kHard) {
      WorkloadEdit& candidate = append_edit();
      candidate.zone_spread = SpreadEdit::kSoft;
      candidate.ignores_dead_nodes = candidate.ignores_dead_nodes && has_hard_spread(fix_target_, false);
    }
    if (has_hard_spread(fix_target_, false)) append_edit().softens_other_spread = true;
    if (has_anti_affinity(fix_target_, true)) {
      // A hard spread preserves the purpose of the anti-affinity.
      WorkloadEdit& candidate = append_edit();
      candidate.softens_zone_anti_affinity = true;
      if (candidate.zone_spread == SpreadEdit::kUnchanged) candidate.zone_spread = SpreadEdit::kHard;
    }
    if (has_anti_affinity(fix_target_, false)) append_edit().softens_other_anti_affinity = true;
    if (has_zone_self_affinity(fix_target_)) append_edit().softens_zone_affinity = true;
  }

  void add_rollout_edits() {
    const api::Workload& object = *fix_target_.object;
    const int replicas = fix_target_.desired + edit_.added_replicas;
    if (object.kind == api::WorkloadKind::kDeployment &&
        object.strategy.type == api::UpdateStrategy::Type::kRollingUpdate &&
        object.strategy.max_unavailable.scale_rounding_down(replicas) == 0 && replicas > 1) {
      append_edit().allows_one_unavailable = true;
    }
    if (has_hard_spread(fix_target_, true) || has_hard_spread(fix_target_, false))
      append_edit().counts_own_revision = true;
  }

  void add_toleration_edit() {
    const bool has_long_toleration =
        std::ranges::any_of(fix_target_.get_pod_spec().tolerations, [](const api::Toleration& each) {
          return tolerates_dead_nodes(each) && each.seconds.value_or(INT64_MAX) > kDefaultTolerationSeconds;
        });
    append_edit().toleration_seconds =
        has_long_toleration && edit_.toleration_seconds == 0 ? kDefaultTolerationSeconds : kShortTolerationSeconds;
  }

  void add_drain_edits() {
    if (!fix_target_.budget) return;
    const std::optional<api::CountOrPercent>& min_available = fix_target_.budget->min_available;
    const int replicas = fix_target_.desired + edit_.added_replicas;
    if (min_available && min_available->scale_rounding_up(replicas + 1) <= replicas &&
        min_available->scale_rounding_up(replicas) >= replicas) {
      ++append_edit().added_replicas;
    } else if (min_available || fix_target_.budget->max_unavailable.value_or(api::CountOrPercent{}).value == 0) {
      append_edit().relaxes_budget = true;
    }
  }

  std::vector<WorkloadEdit> release_edits() && { return std::move(edits_); }

 private:
  WorkloadEdit& append_edit() { return edits_.emplace_back(edit_); }

  const FixTarget& fix_target_;
  const WorkloadEdit& edit_;
  std::vector<WorkloadEdit> edits_;
};

}  // namespace

std::vector<WorkloadEdit> generate_candidate_edits(const FixTarget& fix_target, const WorkloadEdit& edit,
                                                   FailureKind failure_kind) {
  EditGenerator generator(fix_target, edit);
  switch (failure_kind) {
    case FailureKind::kRolloutStalled: generator.add_rollout_edits(); [[fallthrough]];
    case FailureKind::kUndeployable:
    case FailureKind::kUnschedulable: generator.add_relaxing_edits(); break;
    case FailureKind::kDown: generator.add_availability_edits(); break;
    case FailureKind::kEvictedLate: generator.add_toleration_edit(); break;
    case FailureKind::kDrainBlocked: generator.add_drain_edits(); break;
    default: break;
  }
  return std::move(generator).release_edits();
}

int compute_edit_cost(const FixTarget& fix_target, const WorkloadEdit& edit, const FixCost& cost) {
  const auto get_cost_if = [](bool condition, int amount) { return condition ? amount : 0; };
  // A soft spread depends on the scores, so it costs more than a hard spread even if it replaces no rule.
  const int soft_spread = has_hard_spread(fix_target, true) ? 40 : 3;
  // Toleration and budget edits cost 0: no other edit fixes the same failures, so every passing candidate would need
  // them.
  return get_cost_if(cost.restarts, 2) + 10 * cost.pods + 20 * cost.disks + get_cost_if(edit.ignores_dead_nodes, 1) +
         get_cost_if(edit.counts_own_revision, 1) + get_cost_if(edit.zone_spread == SpreadEdit::kHard, 2) +
         get_cost_if(edit.zone_spread == SpreadEdit::kSoft, soft_spread + 3) +
         get_cost_if(edit.allows_one_unavailable, 3) + get_cost_if(edit.softens_other_spread, 30) +
         get_cost_if(edit.softens_other_anti_affinity, 50) + get_cost_if(edit.softens_zone_anti_affinity, 35) +
         get_cost_if(edit.softens_zone_affinity, 35);
}

}  // namespace zonal::advise
