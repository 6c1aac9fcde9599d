// Selects the Services that need a routing fix, and finds a fix for each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/fix/edit/object_patch.h"
#include "model/failure_reason.h"
#include "simulate/simulated_cluster.h"

namespace zonal::advise {

struct ServiceFix {
  struct RoutingMetrics {
    std::string summary;
    double cross_zone = 0;
    double peak_load = 0;
    bool fails_over = false;
  };
  std::string key;
  RoutingMetrics current;
  std::optional<RoutingMetrics> best;
  std::optional<ObjectPatch> patch;  // Set if `best` is set.
  FailureReasons caveat;
  FailureReasons obstacle;
};

// Without `max_load`, considers only Services that do not fail over. Stabilizes `simulated` first. An empty
// `ns` means all namespaces.
[[nodiscard]] std::vector<ServiceFix> fix_services(simulate::SimulatedCluster& simulated, const std::string& ns,
                                                   std::optional<double> max_load);

}  // namespace zonal::advise
