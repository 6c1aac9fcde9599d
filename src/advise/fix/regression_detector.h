// Detects whether fixes make an unmodified workload worse than it is in control runs, which have no fixes.
#pragma once

#include <array>
#include <set>
#include <vector>

#include "advise/fix/validation.h"

namespace zonal::advise {

class RegressionDetector {
 public:
  explicit RegressionDetector(std::size_t workload_count) { control_.resize(workload_count); }

  void record_drill_status(simulate::WorkloadId id, ValidationStatus status);
  void record_control_runs(const WorkloadRunResults& results);
  [[nodiscard]] int control_run_count() const { return control_run_count_; }

  struct Regressions {
    std::vector<simulate::WorkloadId> certain;
    // Workloads that fail in a few runs with the fixes and in no control run. The difference is not statistically
    // significant.
    std::vector<simulate::WorkloadId> possible;
  };
  [[nodiscard]] Regressions find_regressions(const WorkloadRunResults& results,
                                             const std::set<simulate::WorkloadId>& candidates, bool adds_pods) const;

  // Returns the workloads that pass the drill, but fail in a run of `results`.
  [[nodiscard]] std::vector<simulate::WorkloadId> find_rare_failures(const WorkloadRunResults& results) const;

 private:
  // For each severity rank, the number of runs with that rank or a higher one.
  using RunsByRank = std::array<int, get_severity_rank(ValidationStatus::kDown) + 1>;
  struct ControlStatistics {
    std::size_t drill_rank = get_severity_rank(ValidationStatus::kPasses);
    RunsByRank runs{};
    int max_missing = 0;
  };

  cluster::IdTable<simulate::WorkloadId, ControlStatistics> control_;
  int control_run_count_ = 0;
};

}  // namespace zonal::advise
