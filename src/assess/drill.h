// The drill: runs every failure scenario with several seeds, and keeps the worst outcome of each.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "assess/assumptions.h"
#include "assess/outage.h"
#include "simulate/run_executor.h"

namespace zonal::assess {

inline constexpr Rule kUndeployableRule{
    "undeployable", "It cannot be deployed or rolled out in full, with nothing failed",
    "Loosen the rule or add the room that the cause names; zonal explain judges each node."};
inline constexpr Rule kBelowMaximumRule{"below-maximum", "It cannot reach its pod autoscaler's maximum",
                                        "Add room, or lower the maximum."};

struct DrillOptions {
  std::vector<simulate::FailureTarget> targets;  // If empty, each zone is a target.
  std::vector<simulate::FailureMode> modes{simulate::FailureMode::kUnreachable, simulate::FailureMode::kDeleted};
  OutageOptions outage;
  simulate::RunOptions run_options;
  std::string ns;  // If not empty, only objects in this namespace are reported.
  bool evaluates_services = true;
};

struct WorkloadInfo {
  ObjectRef object;
  SystemRole role = SystemRole::kNone;
  bool is_reported = true;  // False outside DrillOptions::ns.
};

struct DrillResult {
  RunPlan plan;
  int workload_count = 0;  // The number of reported workloads that have pods, whether or not a scenario affects them.
  std::string synthetic_description;
  std::vector<std::string> steps;
  Assumptions assumptions;
  std::vector<WorkloadInfo> workloads;  // Indexed by Outcome::subject.
  std::vector<ObjectRef> services;      // Indexed by Outcome::subject.
  // For each scenario of `plan`. Each outcome is from its subject's worst run; the other fields are from the first run.
  std::vector<OutageResult> outages;

  // Grouped by workload. The groups, and the findings within each group, are sorted worst first.
  std::vector<Finding> findings;
  std::vector<Finding> service_findings;  // Worst first, with those that are implied by workloads last.
  std::vector<Finding> undeployable;      // Manifests that cannot be deployed or rolled out. These count as `stuck`.
  std::vector<Finding> broken;            // Workloads that were already unavailable in the input.
  std::vector<Finding> capped;            // Workloads that cannot scale to their pod autoscaler's maximum.
  std::vector<Finding> unreconciled;      // See find_unreconciled_workloads(). These count as `unknown`.

  // The number of workloads whose worst verdict is `verdict`.
  [[nodiscard]] int count_workloads(Verdict verdict) const;
};

// `simulated` need not be stabilized, and is restored before returning.
[[nodiscard]] DrillResult run_drill(SimulatedCluster& simulated, const DrillOptions& options);

// True for a DaemonSet that lacks only the pods of dead nodes, and for a recovery that needs no scale-up.
[[nodiscard]] bool is_routine_finding(const Finding& finding);

}  // namespace zonal::assess
