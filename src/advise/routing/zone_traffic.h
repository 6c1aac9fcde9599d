// Each Service's traffic between zones without any failure, as values that do not reference the cluster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "simulate/run_executor.h"

namespace zonal::advise {

struct ZoneTraffic {
  struct Share {
    std::string from;
    std::string to;
    double share = 0;
  };
  std::string service;  // "namespace/name"
  std::vector<cluster::WorkloadId> workloads;
  std::vector<Share> shares;
  std::vector<std::string> rules;  // The routing rules that determined `shares`.
};

// Uses the assumed clients and the initial state of the first run. Omits Services with no ready endpoint. An empty `ns`
// means all namespaces.
[[nodiscard]] std::vector<ZoneTraffic> compute_zone_traffic(simulate::SimulatedCluster& simulated,
                                                            simulate::RunOptions run_options, std::string_view ns);

}  // namespace zonal::advise
