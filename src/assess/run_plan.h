// What a drill simulates: each target in each failure mode, under each variant of the environment.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "assess/unavailability.h"
#include "simulate/failure_mode.h"
#include "simulate/failure_target.h"

namespace zonal::assess {

struct FailureScenario {
  simulate::FailureTarget target;
  simulate::FailureMode mode = simulate::FailureMode::kUnreachable;
};

struct OutageOptions {
  Time delete_after = simulate::kDefaultDeleteAfter;
  std::optional<Time> horizon;
  Time stagger{};         // See Simulation::set_write_stagger().
  bool scales_up = true;  // If the cluster has an autoscaler, also simulate the failure with scale-up.
  DetailLevel detail_level = DetailLevel::kAll;
  bool lists_broken = true;    // Also report unaffected workloads that already had pending pods.
  bool keeps_details = false;  // Record timelines and zone capacities.
};

struct ScenarioVariant {
  std::string_view json_key;  // The member of a workload's entry that holds this variant's outcome.
  bool scales_up = false;
  // Whether the variant can change an outcome of the previous variant. If it can change none, it is not simulated.
  bool (*can_change)(const Outcome& previous) = nullptr;
};

// The first variant uses only the existing nodes, and the last variant decides the verdicts.
[[nodiscard]] std::vector<ScenarioVariant> select_variants(const SimulatedCluster& simulated,
                                                           const OutageOptions& options);

struct RunPlan {
  std::vector<FailureScenario> scenarios;  // Ordered by target, then by mode.
  std::vector<ScenarioVariant> variants;
  int target_count = 0;
  int run_count = 0;  // The number of seeds for each scenario.
};

}  // namespace zonal::assess
