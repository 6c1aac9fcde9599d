// Workloads that lack pods although nothing has failed.
#pragma once

#include <cstdint>
#include <vector>

#include "assess/unavailability.h"

namespace zonal::assess {

// Each list is sorted by workload id.
struct InitialStatus {
  std::vector<Outcome> undeployable;  // The missing pods were requested by a manifest.
  std::vector<Outcome> broken;        // The pods were already missing in the input, or a scenario step removed them.
};

// For both functions, `simulated` must be stabilized, and is left unchanged.
[[nodiscard]] InitialStatus compute_initial_status(SimulatedCluster& simulated, std::uint64_t seed, bool has_steps);
// Returns the workloads that cannot be scheduled at their pod autoscaler's maximum.
[[nodiscard]] std::vector<Outcome> find_capped_workloads(SimulatedCluster& simulated, std::uint64_t seed,
                                                         bool scales_up);

}  // namespace zonal::assess
