// Runs simulations in parallel. Each thread has its own SimulatedCluster, so results do not depend on the thread count.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "simulate/scenario_step.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

struct RunOptions {
  // The number of seeds. The default is higher for a small cluster, where variance is high and runs are cheap.
  std::optional<int> runs;
  std::vector<ScenarioStep> steps;  // Applied before each run.
  bool scales_up = true;
  int threads = 0;  // 0 selects a count from the hardware and the amount of work.
  std::function<void(std::size_t done, std::size_t total)> on_progress;  // May be called from any thread.
};

struct RunTask {
  // Prepared with this run's seed. The task may modify it, and need not roll it back.
  SimulatedCluster& simulated_cluster;
  int run;
  std::uint64_t seed;
  std::size_t task_index;
};

[[nodiscard]] int get_run_count(const SimulatedCluster& simulated_cluster, const RunOptions& options);

// Calls `callback` for each run and task index, concurrently and in unspecified order, then restores
// `simulated_cluster`. For `suspended`, see prepare_cluster().
void execute_run_tasks(SimulatedCluster& simulated_cluster, const RunOptions& options, std::size_t task_count,
                       const std::function<void(const RunTask&)>& callback, WorkloadId suspended = WorkloadId::kNone);

}  // namespace zonal::simulate
