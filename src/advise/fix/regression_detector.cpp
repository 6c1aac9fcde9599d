#include "advise/fix/regression_detector.h"

#include <cmath>
#include <map>
#include <ranges>

namespace zonal::advise {
namespace {

using simulate::WorkloadId;

constexpr double kSignificanceLevel = 0.005;
constexpr std::size_t kStuckRank = get_severity_rank(ValidationStatus::kStuck);

double compute_log_binomial(int total, int chosen) {
  double sum = 0;
  for (int i = 0; i < std::min(chosen, total - chosen); ++i) sum += std::log(static_cast<double>(total - i) / (i + 1));
  return sum;
}

struct FailureRate {
  int failures;
  int runs;
};

// One-sided Fisher's exact test of whether the failure rate of `treatment` exceeds that of `control`.
bool is_significantly_higher(FailureRate treatment, FailureRate control) {
  if (std::int64_t{treatment.failures} * control.runs <= std::int64_t{control.failures} * treatment.runs) return false;
  const int failures = treatment.failures + control.failures;
  double term = std::exp(compute_log_binomial(treatment.runs, treatment.failures) +
                         compute_log_binomial(control.runs, control.failures) -
                         compute_log_binomial(treatment.runs + control.runs, failures));
  double p_value = 0;
  for (int treatment_failures = treatment.failures; treatment_failures <= std::min(failures, treatment.runs);
       ++treatment_failures) {
    p_value += term;
    term *= static_cast<double>(treatment.runs - treatment_failures) * (failures - treatment_failures) /
            (treatment_failures + 1) / (control.runs - failures + treatment_failures + 1);
  }
  return p_value < kSignificanceLevel;
}

}  // namespace

void RegressionDetector::record_drill_status(WorkloadId id, ValidationStatus status) {
  control_[id].drill_rank = std::max(control_[id].drill_rank, get_severity_rank(status));
}

void RegressionDetector::record_control_runs(const WorkloadRunResults& results) {
  control_run_count_ += static_cast<int>(results.size());
  for (const WorkloadRunResult& workload_result : std::views::join(results)) {
    ControlStatistics& control_stats = control_[workload_result.workload];
    control_stats.max_missing = std::max(control_stats.max_missing, workload_result.missing);
    for (std::size_t rank = 1; rank <= get_severity_rank(workload_result.status); ++rank) ++control_stats.runs[rank];
  }
}

RegressionDetector::Regressions RegressionDetector::find_regressions(const WorkloadRunResults& results,
                                                                     const std::set<WorkloadId>& candidates,
                                                                     bool adds_pods) const {
  // If capacity is already insufficient, it is random which workload's pods stay pending.
  const bool has_random_starvation = !adds_pods && std::ranges::any_of(control_, [this](const ControlStatistics& each) {
    const int stuck = each.runs[kStuckRank];
    return each.runs[get_severity_rank(ValidationStatus::kDown)] == 0 && stuck > 0 && stuck < control_run_count_;
  });
  struct TreatmentStatistics {
    RunsByRank runs{};
    int runs_with_more_missing = 0;  // Runs in which more pods are missing than in any control run.
    bool is_deterministic = false;   // The workload has a new failure that randomness cannot explain.
  };
  std::map<WorkloadId, TreatmentStatistics> found;
  for (const WorkloadRunResult& workload_result : std::views::join(results)) {
    const ControlStatistics& control_stats = control_[workload_result.workload];
    const bool has_more_missing = workload_result.missing > control_stats.max_missing;
    const std::size_t result_rank = get_severity_rank(workload_result.status);
    const bool is_worse = result_rank > control_stats.drill_rank;
    if (candidates.contains(workload_result.workload) || (!is_worse && !has_more_missing)) continue;
    TreatmentStatistics& treatment_stats = found[workload_result.workload];
    treatment_stats.runs_with_more_missing += has_more_missing ? 1 : 0;
    for (std::size_t rank = control_stats.drill_rank + 1; rank <= result_rank; ++rank) ++treatment_stats.runs[rank];
    const bool is_new = is_worse && control_stats.runs[result_rank] == 0;
    treatment_stats.is_deterministic |=
        !has_random_starvation && (has_more_missing || (is_new && !workload_result.depends_on_placement));
  }
  Regressions regressions;
  for (const auto& [id, treatment_stats] : found) {
    bool is_certain = treatment_stats.is_deterministic;
    bool is_new = false;
    const auto compare_failures = [&](int treatment_count, int control_count) {
      is_certain = is_certain || is_significantly_higher({treatment_count, static_cast<int>(results.size())},
                                                         {control_count, control_run_count_});
      is_new = is_new || (treatment_count > 0 && control_count == 0);
    };
    compare_failures(treatment_stats.runs_with_more_missing, 0);
    for (std::size_t rank = 1; rank < treatment_stats.runs.size(); ++rank)
      compare_failures(treatment_stats.runs[rank], control_[id].runs[rank]);
    if (is_certain || is_new) (is_certain ? regressions.certain : regressions.possible).push_back(id);
  }
  return regressions;
}

std::vector<WorkloadId> RegressionDetector::find_rare_failures(const WorkloadRunResults& results) const {
  std::vector<WorkloadId> found;
  for (const WorkloadRunResult& workload_result : std::views::join(results)) {
    if (get_severity_rank(workload_result.status) >= kStuckRank &&
        control_[workload_result.workload].drill_rank < kStuckRank)
      found.push_back(workload_result.workload);
  }
  return found;
}

}  // namespace zonal::advise
