// The result model: an Outcome for each subject in each scenario, and the Findings that group them. Every command's
// gate and every output format reads Findings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/failure_reason.h"
#include "model/object_ref.h"
#include "model/run_set.h"
#include "model/timeline.h"
#include "model/verdict.h"

namespace zonal {

// What keeps a workload below its desired count at the end of a simulation.
enum class Obstacle : std::uint8_t {
  kNone,
  kDaemonSet,
  kNameInUse,
  kDiskUnreachable,
  kUnschedulable,
  kAdmissionRejected,
  kNotEvicted,
  kNoController,
  kDiskInUse,  // The disk is attached to another live node.
  kNotReady,
};

// The effect of a failure on a Service's requests.
struct TrafficImpact {
  double lost_share = 0;  // The share of live clients' requests that fail until the dead endpoints are withdrawn.
  double lost_after = 0;  // The share of live clients' requests that fail at the end.
  // The load on the busiest surviving endpoint, as a multiple of the mean before the failure, at the same total rate.
  double peak_load = 0;
  bool hints_drop = false;
  bool fails_over = false;  // Some clients send requests to a zone that they did not use before.
  // The Service's verdict follows from the verdicts of its workloads, and adds no information.
  bool is_implied_by_workloads = true;
};

// What one scenario does to one workload or Service.
struct Outcome : ReadySummary {
  std::uint32_t subject = 0;  // A workload id, or the index of a Service in the registry's targets.
  Verdict verdict = Verdict::kRecovers;
  Obstacle obstacle = Obstacle::kNone;
  FailureReasons reasons;
  FailureReasons breached_budgets;
  std::string scheduler_message;  // kube-scheduler's message for the oldest pending pod.
  Timeline timeline;              // Empty unless details were requested.
  TrafficImpact traffic;          // For Services only.
  int run = 0;                    // The run that these values are from.
  RunSet runs;                    // All runs that had this verdict.
};

struct Finding {
  const Rule* rule = nullptr;
  ObjectRef object;
  Severity severity = Severity::kError;
  Outcome worst;                             // The finding of a check has only `reasons`.
  std::vector<std::uint32_t> scenarios;      // Indexes of the drill's scenarios; empty if no failure is involved.
  RunSet runs;                               // The runs in which any of `scenarios` had this finding.
  bool is_certain = true;                    // Whether every run of each of `scenarios` had this finding.
  std::optional<Verdict> on_existing_nodes;  // The verdict without scale-up, set only if it is worse.
};

}  // namespace zonal
