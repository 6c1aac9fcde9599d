// Simulates one failure with one seed, and computes a verdict for each affected workload.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assess/run_plan.h"
#include "assess/services/service_evaluator.h"

namespace zonal::assess {

// Totals over the schedulable nodes of a zone, in millicores and bytes.
struct ZoneCapacity {
  int node_count = 0;
  cluster::CpuAndMemory allocatable{};
  cluster::CpuAndMemory free{};
};

struct OutageResult {
  std::map<std::string, simulate::ZoneState> zones;
  std::vector<Time> tainted_at;
  std::vector<std::vector<Outcome>> variants;  // For each of select_variants(), the workloads' outcomes, sorted by id.
  std::vector<Outcome> services;               // For the last variant.
  int nodes_added = 0;
  std::map<std::string, ZoneCapacity> capacity_before;  // Keyed by zone.
  std::map<std::string, ZoneCapacity> capacity_after;

  [[nodiscard]] const std::vector<Outcome>& get_effective_outcomes() const { return variants.back(); }
};

// `simulated` must be stabilized, and is restored before returning.
[[nodiscard]] OutageResult run_outage(SimulatedCluster& simulated, const FailureScenario& scenario,
                                      const OutageOptions& options, std::uint64_t seed,
                                      ServiceEvaluator* service_evaluator = nullptr);

}  // namespace zonal::assess
