// The fix search for one workload. Edits are tried cheapest first, and each failure determines which edits are queued
// next.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "advise/fix/edit/candidate_edits.h"

namespace zonal::advise {

class WorkloadFixSearch {
 public:
  // With `may_be_dependent`, the empty edit is tried first, because another workload's fix may be sufficient.
  WorkloadFixSearch(simulate::SimulatedCluster& simulated, WorkloadFix finding, FailureKind failure_kind,
                    bool may_be_dependent);

  [[nodiscard]] simulate::WorkloadId get_workload() const { return fix_.workload; }
  [[nodiscard]] const FixTarget& target() const { return target_; }
  [[nodiscard]] bool has_candidate() const { return current_.has_value(); }
  [[nodiscard]] bool is_dependent() const { return is_dependent_; }
  [[nodiscard]] const FixCandidate& get_candidate() const { return current_->fix_candidate; }
  [[nodiscard]] int get_passed_run_count() const { return fix_.runs; }

  void record_passed_runs(int runs) { fix_.runs += runs; }
  void reset_passed_runs() { fix_.runs = 0; }
  void reject_candidate(FailureKind failure_kind, FailureReason failure);
  void abandon_search(FailureReason failure);  // Rejects the current candidate and discards the queued ones.

  [[nodiscard]] WorkloadFix build_result() &&;

 private:
  struct QueuedEdit {
    WorkloadEdit edit;
    FixCandidate fix_candidate;
  };
  void advance_to_next_edit(const WorkloadEdit& from, FailureKind failure_kind);
  void record_obstacle();

  WorkloadFix fix_;
  FixTarget target_;
  std::optional<RejectedCandidate> best_rejected_;  // The rejected candidate that passed the most validation stages.
  FailureKind best_failure_kind_;                   // The failure kind of `best_rejected_`.
  std::optional<FailureReason> prohibition_;        // Why the first prohibited edit must not be proposed.
  bool is_dependent_ = false;
  std::optional<QueuedEdit> current_;
  std::multimap<int, QueuedEdit> queue_;                       // Ordered by cost.
  std::set<FailureReasons> seen_summaries_{FailureReasons()};  // Different edits can produce the same summary.
};

}  // namespace zonal::advise
