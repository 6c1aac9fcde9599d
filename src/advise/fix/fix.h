// Finds the cheapest edit with which each failing workload passes the drill. Every proposed fix has been simulated.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "advise/fix/edit/object_patch.h"
#include "assess/drill.h"

namespace zonal::advise {

struct FixOptions {
  simulate::RunOptions run_options;  // The same options as for the drill.
  VerdictSet failing = kFailureVerdicts;
  std::vector<simulate::WorkloadId> selected_workloads;  // If empty, every failing workload is fixed.
  std::string ns;                                        // The same namespace as for the drill.
  bool includes_affected = false;  // Also edit workloads that pass the drill, if the other fixes would make them fail.
};

struct FixCost {
  int pods = 0;
  std::int64_t millicores = 0;
  std::int64_t bytes = 0;
  int disks = 0;
  bool restarts = false;
  FailureReasons lost_guarantees;
};

struct RejectedCandidate {
  FailureReasons summary;
  FailureReason failure;
};

struct WorkloadFix {
  enum class State : std::uint8_t { kFixed, kFixedByOthers, kUnfixed };
  simulate::WorkloadId workload = simulate::WorkloadId::kNone;
  ObjectRef identity;
  Verdict verdict = Verdict::kDown;  // The worst verdict in the drill; `reasons` explain it.
  FailureReasons reasons;
  std::string owner;  // Such as "Helm release shop/web". May be empty.

  State state = State::kUnfixed;
  FailureReasons summary;            // One reason for each step of the edit.
  std::vector<ObjectPatch> patches;  // Patches for the workload, its pod autoscaler and its budget.
  FixCost cost;
  FailureReasons notes;  // Conditions that a simulation cannot verify.
  int runs = 0;          // The number of seeds that the fix passed.

  std::vector<RejectedCandidate> rejected;
  FailureReasons obstacle;  // Set if `state` is kUnfixed.
  // The summary of the best rejected candidate, if `obstacle` is the failure of that candidate.
  FailureReasons nearest_summary;
};

struct WorkloadFixes {
  std::vector<WorkloadFix> workloads;       // In the order of the drill's findings.
  std::vector<std::string> rarely_failing;  // Workloads that passed the drill, but fail with some additional seeds.
  int further_runs = 0;
  api::Objects fixed;  // The input with all fixes applied.
};

// `objects` must be the drill's original input, not SimulatedCluster::get_objects(), which includes synthetic objects.
[[nodiscard]] WorkloadFixes fix_workloads(const api::Objects& objects, const simulate::SimulationOptions& settings,
                                          const assess::DrillResult& drill, const FixOptions& options = {});

}  // namespace zonal::advise
