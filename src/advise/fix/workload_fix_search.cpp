#include "advise/fix/workload_fix_search.h"

#include <fmt/core.h>

#include "advise/fix/edit/edit_policy.h"
#include "model/reasons/fix.h"

namespace zonal::advise {
namespace {

using cluster::Controller;

constexpr std::size_t kMaxAttempts = 24;

std::string describe_owner(const cluster::Workload& workload) {
  const api::Meta& meta = workload.object->meta;
  if (meta.owner) return fmt::format("{} {}/{}", meta.owner->kind, meta.ns, meta.owner->name);
  const api::Labels& labels = *meta.labels;
  std::string_view release = meta.annotations.get("meta.helm.sh/release-name");
  const std::string_view manager = labels.get("app.kubernetes.io/managed-by");
  if (release.empty() && (manager == "Helm" || labels.get("heritage") == "Helm" || labels.has("helm.sh/chart"))) {
    release =
        labels.has("app.kubernetes.io/instance") ? labels.get("app.kubernetes.io/instance") : labels.get("release");
  }
  if (release.empty()) return std::string(manager);
  const std::string_view ns = meta.annotations.get("meta.helm.sh/release-namespace");
  return fmt::format("Helm release {}/{}", ns.empty() ? meta.ns : ns, release);
}

// Returns nothing if workload `id` has an editable template, and zonal can predict the effect of an edit.
std::optional<FailureReason> find_uneditable_reason(const simulate::SimulatedCluster& simulated,
                                                    simulate::WorkloadId id) {
  using enum FixReason;
  const cluster::Workload& workload = simulated.cluster()[id];
  if (const auto platform = find_managing_platform(workload.object->meta))
    return FailureReason(kManagedByPlatform, *platform);
  switch (workload.controller) {
    case Controller::kNone: return kBarePod;
    case Controller::kUnknown:
    case Controller::kByName: return FailureReason(kOperatorOwned, workload.identity->kind);
    case Controller::kDaemonSet: return kDaemonSet;
    case Controller::kJob: return kJob;
    default: break;
  }
  if (workload.object->text.empty() || workload.object->pod.spec->containers.empty()) return kManifestMissing;
  if (const auto reason = assess::find_unknown_reason(simulated, id)) return FailureReason(kUnpredictable, *reason);
  return std::nullopt;
}

// Returns the constraint that confines the pods of `target` to one zone, if there is an obvious one.
std::optional<FailureReason> find_single_zone_reason(const FixTarget& target) {
  using enum FixReason;
  if (target.zones.empty()) return kNoZone;
  if (target.zones.size() == 1) return FailureReason(kSingleZone, target.zones.front());
  if (target.min_safe_replicas == 0) return FailureReason(kTooFewZones, std::ssize(target.zones));
  if (!target.object->pod.claims.empty()) return FailureReason(kSharedClaim, target.object->pod.claims.front());
  if (!target.object->claim_templates.empty() && target.object->meta.is_stored()) return kDisksPinned;
  return std::nullopt;
}

}  // namespace

WorkloadFixSearch::WorkloadFixSearch(simulate::SimulatedCluster& simulated, WorkloadFix finding,
                                     FailureKind failure_kind, bool may_be_dependent)
    : fix_(std::move(finding)), best_failure_kind_(failure_kind) {
  fix_.owner = describe_owner(simulated.cluster()[fix_.workload]);
  if (const auto reason = find_uneditable_reason(simulated, fix_.workload)) {
    fix_.obstacle = {*reason};
    return;
  }
  target_ = build_fix_target(simulated, fix_.workload);
  is_dependent_ = may_be_dependent;
  if (may_be_dependent) {
    current_.emplace();
  } else {
    advance_to_next_edit({}, failure_kind);
  }
}

void WorkloadFixSearch::advance_to_next_edit(const WorkloadEdit& from, FailureKind failure_kind) {
  for (const WorkloadEdit& edit : generate_candidate_edits(target_, from, failure_kind)) {
    if (auto prohibition = find_edit_prohibition(target_, edit)) {
      if (!prohibition_) prohibition_ = std::move(prohibition);
      continue;
    }
    FixCandidate fix_candidate = build_fix_candidate(target_, edit);
    if (!seen_summaries_.insert(fix_candidate.summary).second) continue;
    const int edit_cost = compute_edit_cost(target_, edit, fix_candidate.cost);
    queue_.emplace(edit_cost, QueuedEdit{edit, std::move(fix_candidate)});
  }
  current_.reset();
  fix_.runs = 0;
  if (!queue_.empty() && fix_.rejected.size() < kMaxAttempts)
    current_ = std::move(queue_.extract(queue_.begin()).mapped());
}

void WorkloadFixSearch::reject_candidate(FailureKind failure_kind, FailureReason failure) {
  fix_.rejected.push_back({get_candidate().summary, std::move(failure)});
  if (!best_rejected_ || best_rejected_->summary.empty() ||
      get_stage_rank(failure_kind) >= get_stage_rank(best_failure_kind_)) {
    best_rejected_ = fix_.rejected.back();
    best_failure_kind_ = failure_kind;
  }
  advance_to_next_edit(WorkloadEdit(current_->edit), failure_kind);
}

void WorkloadFixSearch::abandon_search(FailureReason failure) {
  queue_.clear();
  reject_candidate(FailureKind::kOther, std::move(failure));
}

void WorkloadFixSearch::record_obstacle() {
  if (prohibition_) {
    fix_.obstacle = {*prohibition_};
  } else if (const auto reason = find_single_zone_reason(target_); reason && best_failure_kind_ == FailureKind::kDown) {
    fix_.obstacle = {*reason};
  } else if (best_failure_kind_ == FailureKind::kSharedDisk && !target_.object->pod.claims.empty()) {
    fix_.obstacle.emplace_back(FixReason::kSharedClaim, target_.object->pod.claims.front());
  } else {
    if (best_rejected_) fix_.nearest_summary = best_rejected_->summary;
    fix_.obstacle = {best_rejected_ && !fix_.nearest_summary.empty() ? best_rejected_->failure
                                                                     : FailureReason(FixReason::kNoOwnRule)};
    if (best_failure_kind_ == FailureKind::kUnschedulable || best_failure_kind_ == FailureKind::kUndeployable)
      fix_.obstacle.emplace_back(FixReason::kCapacityHint);
  }
}

WorkloadFix WorkloadFixSearch::build_result() && {
  if (!has_candidate() && fix_.obstacle.empty()) record_obstacle();
  std::erase_if(fix_.rejected, [](const RejectedCandidate& each) { return each.summary.empty(); });
  if (!has_candidate()) return std::move(fix_);
  FixCandidate& chosen = current_->fix_candidate;
  fix_.state = chosen.patches.empty() ? WorkloadFix::State::kFixedByOthers : WorkloadFix::State::kFixed;
  fix_.summary = chosen.patches.empty() ? FailureReasons{FixReason::kNoOwnChange} : std::move(chosen.summary);
  fix_.patches = std::move(chosen.patches);
  fix_.cost = std::move(chosen.cost);
  fix_.notes = std::move(chosen.notes);
  return std::move(fix_);
}

}  // namespace zonal::advise
