// The assumptions behind a report, and the aspects that the simulation does not model.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "assess/unavailability.h"

namespace zonal::assess {

struct Assumptions {
  FailureReasons assumed;
  FailureReasons not_modelled;
};

[[nodiscard]] Assumptions collect_assumptions(const SimulatedCluster& simulated, bool scales_up);

// Returns the custom resources that request replicas but that no operator has reconciled yet. An empty `ns` means all
// namespaces.
[[nodiscard]] std::vector<ObjectRef> find_unreconciled_workloads(const SimulatedCluster& simulated,
                                                                 std::string_view ns);

// A cluster-wide function on which the recovery of other workloads depends.
enum class SystemRole : std::uint8_t { kNone, kClusterDns, kNodeAutoscaler, kCsiController, kPodWebhook };

[[nodiscard]] SystemRole get_system_role(const SimulatedCluster& simulated, WorkloadId id);

}  // namespace zonal::assess
