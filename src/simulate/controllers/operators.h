// Selects the controller that models the operator of a custom resource.
#pragma once

#include <span>

#include "cluster/workload.h"
#include "simulate/simulation_options.h"

namespace zonal::simulate {

// `rules` take precedence over the table of known operators. Returns kUnknown if neither matches `workload`.
[[nodiscard]] cluster::Controller resolve_operator_controller(const cluster::Workload& workload,
                                                              std::span<const OwnerRule> rules);

}  // namespace zonal::simulate
