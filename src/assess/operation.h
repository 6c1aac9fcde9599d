// Simulates an operation (a rollout, a scaling or a drain) with several seeds, and reports whether it finishes and the
// resulting state.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "assess/assumptions.h"
#include "assess/spread.h"
#include "model/run_set.h"
#include "simulate/run_executor.h"

namespace zonal::assess {

// The outcome of an operation for one workload.
struct OperationOutcome : ReadySummary {
  // Ordered from worst to best. With kShort the operation finishes, but the workload has fewer ready pods than before.
  enum class State : std::uint8_t { kBlocked, kShort, kBreaksSpread, kUnknown, kFinishes };
  State state = State::kFinishes;
  std::vector<int> pods_by_zone;
  std::vector<SpreadStatus> spreads;
  FailureReasons reasons;
  std::string scheduler_message;
  int runs = 1;
};
[[nodiscard]] std::string_view get_name(OperationOutcome::State state);
[[nodiscard]] bool is_failure(OperationOutcome::State state);

// The result of one run. `outcomes` is sorted by workload id.
struct OperationRun {
  std::vector<std::pair<WorkloadId, OperationOutcome>> outcomes;
  Time duration{};
  int nodes_added = 0;
};
// `simulated` must be stabilized, and the caller rolls it back. For `stagger`, see
// Simulation::set_write_stagger().
[[nodiscard]] OperationRun run_operation(SimulatedCluster& simulated, const simulate::ScenarioStep& step,
                                         std::uint64_t seed, bool scales_up = true, Time stagger = {});

struct WorkloadOperationResult {
  std::shared_ptr<const ObjectRef> identity;
  int ready_min = 0;                       // The minimum over all runs.
  std::vector<OperationOutcome> outcomes;  // Sorted by severity, worst first, then by descending run count.
};

struct OperationResult {
  std::string description;  // Such as "a rollout of Deployment/shop/web".
  std::vector<std::string> steps;
  std::string synthetic_description;
  int runs = 0;
  std::array<int, 5> runs_by_state{};  // For each state, the number of runs in which some workload ends in that state.
  Time max_duration{};                 // The maximum over the runs that are not blocked.
  int nodes_added = 0;                 // The maximum over all runs.
  std::vector<WorkloadOperationResult> workloads;  // Sorted worst first.
  Assumptions assumptions;

  [[nodiscard]] int get_run_count(OperationOutcome::State state) const {
    return runs_by_state[static_cast<std::size_t>(state)];
  }
};

// `simulated` need not be stabilized, and is restored before returning. A non-empty `ns` limits the result to
// that namespace.
[[nodiscard]] OperationResult simulate_operation(SimulatedCluster& simulated, const simulate::ScenarioStep& step,
                                                 const simulate::RunOptions& options, std::string_view ns = {});

}  // namespace zonal::assess
