// Turns the timelines of one simulated failure into a verdict for each affected workload.
#pragma once

#include <vector>

#include "assess/run_plan.h"
#include "simulate/timeline_recorder.h"

namespace zonal::assess {

// `cluster` must be in the final state of the simulation that recorded `timeline`.
[[nodiscard]] ReadySummary summarize_timeline(const Cluster& cluster, const simulate::ReadyTimeline& timeline);

// The result is sorted by workload id.
[[nodiscard]] std::vector<Outcome> evaluate_workloads(Simulation& simulation, const FailureScenario& scenario,
                                                      const OutageOptions& options);

}  // namespace zonal::assess
