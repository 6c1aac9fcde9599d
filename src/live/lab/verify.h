// Compares a drill's prediction with a real outage.
#pragma once

#include <string>
#include <vector>

#include "live/lab/outage.h"
#include "model/verdict.h"

namespace zonal::live::lab {

struct WorkloadComparison {
  std::string workload;
  ReadySummary observed;
  ReadySummary predicted;          // From the run that is closest to `observed`.
  std::optional<Verdict> verdict;  // From the same run; nullopt if the workload was unaffected.
  // The closest run needs staggered writes, so that the scheduler acts between two of them.
  bool needs_write_race = false;
  bool agrees = false;
  bool is_deterministic = true;  // Every run gave the same counts.
};

// Returns a comparison for each workload that is affected in the lab or in the drill, with disagreements first. The
// durations in `settings` are not yet divided by `speed`.
[[nodiscard]] std::vector<WorkloadComparison> compare_with_drill(const api::Objects& before,
                                                                 simulate::SimulationOptions settings, int speed,
                                                                 const Outage& outage,
                                                                 const OutageObservation& observed);

// Returns the zone with the most pods.
[[nodiscard]] std::string find_busiest_zone(const api::Objects& objects);

}  // namespace zonal::live::lab
