// Selects the edits to try next, based on how the previous edit failed.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "advise/fix/edit/edit.h"

namespace zonal::advise {

enum class FailureKind : std::uint8_t {
  kUndeployable,  // Pods are missing without any failure.
  kSharedDisk,    // Replicas share a disk, so those on other nodes cannot start.
  kRolloutStalled,
  kDown,
  kUnschedulable,
  kEvictedLate,  // Pods on dead nodes are evicted late or never.
  kDrainBlocked,
  kAdmissionRejected,
  kOther,
  kNone,
};

// The order in which the search addresses failures. Of a candidate's failures, the one with the lowest rank selects the
// next edits. Of the rejected candidates, the one whose failure has the highest rank is the nearest to passing.
[[nodiscard]] constexpr int get_stage_rank(FailureKind failure_kind) {
  switch (failure_kind) {
    case FailureKind::kUndeployable: return 0;
    case FailureKind::kSharedDisk: return 1;
    case FailureKind::kRolloutStalled: return 2;
    case FailureKind::kDown: return 3;
    case FailureKind::kUnschedulable: return 4;
    case FailureKind::kEvictedLate: return 5;
    case FailureKind::kDrainBlocked: return 6;
    case FailureKind::kAdmissionRejected: return 7;
    case FailureKind::kOther: return 8;
    case FailureKind::kNone: return 9;
  }
  std::unreachable();
}

// Each result is `edit` with one additional change.
[[nodiscard]] std::vector<WorkloadEdit> generate_candidate_edits(const FixTarget& fix_target, const WorkloadEdit& edit,
                                                                 FailureKind failure_kind);

// Returns a sort key for edits. In increasing cost: a restart, added pods, then lost guarantees from weaker to
// stronger.
[[nodiscard]] int compute_edit_cost(const FixTarget& fix_target, const WorkloadEdit& edit, const FixCost& cost);

}  // namespace zonal::advise
