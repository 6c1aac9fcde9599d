// Validates fixes on the whole cluster: steady state, the loss of each zone in both modes, a rollout and a drain. All
// candidates share one simulation, so a round costs the same for one workload as for hundreds.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "advise/fix/edit/candidate_edits.h"

namespace zonal::advise {

enum class ValidationStatus : std::uint8_t { kPasses, kUnknown, kStuck, kDown };

// A worse status has a higher rank. Ranks are consecutive from 0, so they can index an array.
[[nodiscard]] constexpr std::size_t get_severity_rank(ValidationStatus status) {
  switch (status) {
    case ValidationStatus::kPasses: return 0;
    case ValidationStatus::kUnknown: return 1;
    case ValidationStatus::kStuck: return 2;
    case ValidationStatus::kDown: return 3;
  }
  std::unreachable();
}

[[nodiscard]] ValidationStatus to_validation_status(Verdict verdict, const FixOptions& options);
[[nodiscard]] FailureKind classify_failure(Obstacle obstacle, FailureKind observed);
[[nodiscard]] FailureKind classify_failure(const Outcome& outcome);

// The result for one workload in one run.
struct WorkloadRunResult {
  simulate::WorkloadId workload = simulate::WorkloadId::kNone;
  ValidationStatus status = ValidationStatus::kPasses;  // The worst status over all outages.
  bool depends_on_placement = false;  // `status` depends on where the simulation randomly placed the pods.
  int missing = 0;                    // The number of pods missing without any failure.
  FailureKind failure_kind = FailureKind::kNone;
  std::optional<FailureReason> failure;  // For candidates only.
};

// For each run, the results of the workloads that have a problem, sorted by id.
using WorkloadRunResults = std::vector<std::vector<WorkloadRunResult>>;

// Only candidates are rolled out and drained.
[[nodiscard]] WorkloadRunResults validate_candidates(simulate::SimulatedCluster& simulated,
                                                     std::span<const simulate::WorkloadId> candidates,
                                                     const FixOptions& options, int runs,
                                                     assess::DetailLevel detail_level);

// validate_candidates() deploys each manifest from scratch, but its original may already be running, and the rules of
// the old pods can block the new pods. This deploys `originals`, one for each candidate, and rolls out the fixes over
// them.
[[nodiscard]] WorkloadRunResults validate_upgrade(simulate::SimulatedCluster& simulated,
                                                  std::span<const simulate::WorkloadId> candidates,
                                                  std::span<const api::Shared<api::Workload>> originals,
                                                  const FixOptions& options, int runs);

}  // namespace zonal::advise
