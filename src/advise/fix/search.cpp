// The fix search runs rounds of validation. Each round applies the current candidate of every active workload search to
// the input, with new seeds. The search ends with a round in which all proposed fixes pass together.
#include <ranges>

#include "advise/fix/overlay.h"
#include "advise/fix/regression_detector.h"
#include "advise/fix/workload_fix_search.h"
#include "base/random.h"
#include "model/reasons/fix.h"
#include "simulate/cluster_model.h"

namespace zonal::advise {
namespace {

using simulate::SimulatedCluster;
using simulate::WorkloadId;

constexpr int kSmallClusterMaxPods = 2'000;
// The number of seeds that a fix must pass, as a multiple of the drill's run count, so that a fix which passes only by
// chance is rejected.
constexpr int kValidationFactorSmall = 5;
constexpr int kValidationFactorLarge = 3;
// No new candidate is tried after this many rounds.
constexpr int kMaxRoundsSmall = 200;
constexpr int kMaxRoundsLarge = 12;
constexpr int kMinValidationRuns = 8;
constexpr int kScreeningRunsSmall = 6;
constexpr int kScreeningRunsLarge = 2;
// Up to this pod count, runs are cheap enough to distinguish a single failure of another workload from chance.
// Validation uses more runs, and so does the control once such a failure occurs.
constexpr int kTinyClusterMaxPods = 200;
constexpr int kValidationFactorTiny = 25;
constexpr int kControlFactorTiny = 10;  // A multiple of the validation run count.

// Whether a spread or required affinity rule of `workload` selects the pods of `other`.
bool has_rule_selecting(const api::Workload& workload, const api::Workload& other) {
  const api::PodSpec& spec = *workload.pod.spec;
  const bool same_namespace = workload.meta.ns == other.meta.ns;
  const auto selects = [&](const auto& rule) { return rule.selector && rule.selector->matches(*other.pod.labels); };
  const auto matches_term = [&](const api::AffinityTerm& term) {
    return (same_namespace || term.namespace_selector || !term.namespaces.empty()) && selects(term);
  };
  return (same_namespace && std::ranges::any_of(spec.spread, selects)) ||
         std::ranges::any_of(spec.affinity.required, matches_term) ||
         std::ranges::any_of(spec.anti_affinity.required, matches_term);
}

// Whether workload `id` goes down because of its random pod placement, which any fix can change.
bool fails_by_placement(const WorkloadRunResults& results, WorkloadId id) {
  return std::ranges::any_of(std::views::join(results), [id](const WorkloadRunResult& workload_result) {
    return workload_result.workload == id && workload_result.depends_on_placement &&
           workload_result.status == ValidationStatus::kDown;
  });
}

// One available workload behind a Service keeps the Service available for all of its workloads.
class CoveredServices {
 public:
  // Returns false if earlier workloads already cover all of `services`.
  bool add(const std::vector<simulate::GroupId>& services) {
    const std::size_t before = services_.size();
    services_.insert(services.begin(), services.end());
    return services.empty() || services_.size() > before;
  }

 private:
  std::set<simulate::GroupId> services_;
};

class FixSearch {
 public:
  FixSearch(const api::Objects& objects, const simulate::SimulationOptions& settings, const FixOptions& options)
      : overlay_(objects),
        options_(options),
        simulated_(objects, settings),
        seeds_(~settings.seed),
        regression_detector_(simulated_.cluster().workloads().size()) {
    int pods = 0;
    for (const cluster::Workload& each : simulated_.cluster().workloads()) pods += each.desired;
    is_small_ = pods <= kSmallClusterMaxPods;
    is_tiny_ = pods <= kTinyClusterMaxPods;
    // Pointers into `searches_` must stay valid while searches are added.
    searches_.reserve(simulated_.cluster().workloads().size());
  }

  WorkloadFixes run(const assess::DrillResult& drill) && {
    drill_runs_ = std::max(2, drill.plan.run_count);
    required_runs_ = std::max(kMinValidationRuns, drill_runs_ * (is_tiny_    ? kValidationFactorTiny
                                                                 : is_small_ ? kValidationFactorSmall
                                                                             : kValidationFactorLarge));
    start_searches(drill);
    WorkloadFixes result;
    if (std::ranges::any_of(searches_, &WorkloadFixSearch::has_candidate)) {
      collect_control_runs(required_runs_);
      while (run_round()) continue;
    }
    result.rarely_failing.assign(rarely_failing_.begin(), rarely_failing_.end());
    result.further_runs = required_runs_;
    result.fixed = overlay_.apply_fixes(selected_);
    for (WorkloadFixSearch& each : searches_) result.workloads.push_back(std::move(each).build_result());
    return result;
  }

 private:
  void start_search(WorkloadFix finding, FailureKind failure_kind, bool may_be_dependent) {
    searched_workloads_.insert(finding.workload);
    searches_.emplace_back(simulated_, std::move(finding), failure_kind, may_be_dependent);
  }

  void start_searches(const assess::DrillResult& drill) {
    CoveredServices covered;
    const auto start_if_selected = [&](const Finding& finding, FailureKind failure_kind) {
      const WorkloadId id{finding.worst.subject};
      const bool is_selected =
          options_.selected_workloads.empty() || std::ranges::contains(options_.selected_workloads, id);
      if (!options_.failing.contains(finding.worst.verdict) || !is_selected || has_search(id)) return;
      const bool is_covered =
          !covered.add(simulated_.model().availability_policies[id].services) && failure_kind == FailureKind::kDown;
      start_search({id, finding.object, finding.worst.verdict, finding.worst.reasons}, failure_kind,
                   is_covered || failure_kind == FailureKind::kAdmissionRejected);
    };
    for (const Finding& each : drill.undeployable) {
      const bool is_rolled_out =
          simulated_.cluster()[WorkloadId{each.worst.subject}].object->replaced_template.has_value();
      start_if_selected(each, classify_failure(each.worst.obstacle, is_rolled_out ? FailureKind::kRolloutStalled
                                                                                  : FailureKind::kUndeployable));
    }
    for (const Finding& each : drill.findings) {
      regression_detector_.record_drill_status(WorkloadId{each.worst.subject},
                                               to_validation_status(each.worst.verdict, options_));
      start_if_selected(each, classify_failure(each.worst));
    }
  }

  void collect_control_runs(int runs) {
    const WorkloadRunResults results = run_validation({}, runs);
    regression_detector_.record_control_runs(results);
    record_rare_failures(results);
  }

  void record_rare_failures(const WorkloadRunResults& results) {
    for (const WorkloadId id : regression_detector_.find_rare_failures(results)) {
      if (is_in_scope(id) && !has_search(id)) rarely_failing_.insert(get_workload_key(id));
    }
  }

  [[nodiscard]] bool has_search(WorkloadId id) const { return searched_workloads_.contains(id); }
  [[nodiscard]] bool can_include(WorkloadId id, const WorkloadRunResults& results) const {
    return !has_search(id) && is_in_scope(id) && fails_by_placement(results, id);
  }
  [[nodiscard]] bool is_in_scope(WorkloadId id) const {
    return options_.ns.empty() || simulated_.cluster()[id].identity->ns == options_.ns;
  }
  [[nodiscard]] std::string get_workload_key(WorkloadId id) const {
    return simulated_.cluster()[id].identity->get_key();
  }

  WorkloadRunResults run_validation(const std::vector<WorkloadFixSearch*>& searches, int runs) {
    simulate::SimulationOptions settings = simulated_.get_options();
    settings.seed = seeds_.next();
    SimulatedCluster simulated(overlay_.apply_fixes(searches), std::move(settings));
    std::vector<WorkloadId> candidates;
    std::vector<api::Shared<api::Workload>> originals;
    for (const WorkloadFixSearch* each : searches) {
      candidates.push_back(each->get_workload());
      originals.push_back(each->target().object);
    }
    WorkloadRunResults results =
        validate_candidates(simulated, candidates, options_, runs,
                            is_small_ && !searches.empty() ? assess::DetailLevel::kAll : assess::DetailLevel::kNone);
    const WorkloadRunResults upgrades = validate_upgrade(simulated, candidates, originals, options_, (runs + 3) / 4);
    for (std::size_t run = 0; run < upgrades.size(); ++run) results[run].append_range(upgrades[run]);
    return results;
  }

  // Returns whether a search was started for any of `regressed`.
  bool start_affected_searches(const std::vector<WorkloadId>& regressed, const WorkloadRunResults& results) {
    const std::size_t before = searches_.size();
    CoveredServices covered;
    for (const WorkloadId id : regressed) {
      if (!can_include(id, results) || !covered.add(simulated_.model().availability_policies[id].services)) continue;
      WorkloadFix finding{
          .workload = id, .identity = *simulated_.cluster()[id].identity, .reasons = {FixReason::kAffectedByFixes}};
      start_search(std::move(finding), FailureKind::kDown, false);
    }
    return searches_.size() > before;
  }

  // Whether `each` has passed enough runs to rule out regressions. A regression that took many runs to detect takes as
  // many to rule out.
  [[nodiscard]] bool is_free_of_regressions(const WorkloadFixSearch& each) const {
    return each.get_passed_run_count() >= (has_rare_regression_ ? required_runs_ : 1);
  }

  // Dependent searches join once the independent ones have a passing candidate, and deferred searches join after them.
  void select_round_candidates() {
    const auto is_new = [](const WorkloadFixSearch& each) {
      return each.has_candidate() && each.get_passed_run_count() == 0;
    };
    const auto is_independent = [&](const WorkloadFixSearch& each) {
      return is_new(each) && !each.is_dependent() && !deferred_.contains(&each);
    };
    const bool has_independent = std::ranges::any_of(searches_, is_independent);
    const auto is_unverified = [&](const WorkloadFixSearch& each) {
      return each.has_candidate() && !is_free_of_regressions(each) && !deferred_.contains(&each);
    };
    if (std::ranges::none_of(searches_, is_unverified)) {
      std::size_t free_slots = readmit_count_;
      for (const WorkloadFixSearch& each : searches_) {
        if (free_slots > 0) free_slots -= deferred_.erase(&each);
      }
    }
    selected_.clear();
    for (WorkloadFixSearch& each : searches_) {
      if (each.has_candidate() && !deferred_.contains(&each) &&
          (!has_independent || !each.is_dependent() || !is_new(each)))
        selected_.push_back(&each);
    }
  }

  // Returns whether another round is needed.
  bool run_round() {
    is_past_round_limit_ = ++rounds_ > (is_small_ ? kMaxRoundsSmall : kMaxRoundsLarge);
    for (WorkloadFixSearch& each : searches_) {
      if (!is_past_round_limit_ || !each.has_candidate() || each.get_passed_run_count() > 0) continue;
      each.abandon_search(deferred_.erase(&each) > 0 ? FixReason::kRegressionInBatch : FixReason::kSearchLimit);
    }
    select_round_candidates();
    if (selected_.empty()) return !deferred_.empty();
    const int min_passed_runs =
        std::ranges::min(selected_, {}, &WorkloadFixSearch::get_passed_run_count)->get_passed_run_count();
    const bool is_screening = min_passed_runs == 0 || (!deferred_.empty() && !has_rare_regression_);
    const int runs = is_screening ? (is_small_ ? kScreeningRunsSmall : kScreeningRunsLarge)
                                  : std::max(drill_runs_, required_runs_ - min_passed_runs);
    const WorkloadRunResults results = run_validation(selected_, runs);

    std::map<WorkloadId, const WorkloadRunResult*> failures;
    for (const WorkloadRunResult& workload_result : std::views::join(results)) {
      if (workload_result.failure_kind == FailureKind::kNone) continue;
      const WorkloadRunResult*& first = failures.try_emplace(workload_result.workload, &workload_result).first->second;
      if (get_stage_rank(workload_result.failure_kind) < get_stage_rank(first->failure_kind)) first = &workload_result;
    }
    // Rejecting a candidate changes the search's edit, so collect all suspects first.
    std::vector<std::pair<WorkloadId, std::vector<WorkloadFixSearch*>>> suspects_by_workload;
    const std::vector<WorkloadId> regressed = find_regressed_workloads(results);
    if (options_.includes_affected && !is_past_round_limit_ && start_affected_searches(regressed, results)) return true;
    if (regressed.empty() && !is_screening) record_rare_failures(results);
    has_rare_regression_ = has_rare_regression_ || (!is_screening && !regressed.empty());
    suspects_by_workload.reserve(regressed.size());
    for (const WorkloadId regressed_id : regressed)
      suspects_by_workload.emplace_back(regressed_id, find_suspect_fixes(regressed_id));
    std::set<WorkloadFixSearch*> suspected;
    for (const auto& [regressed_id, suspects] : suspects_by_workload) {
      // A failing edit is rejected anyway, and may have caused the regression.
      const auto is_already_handled = [&](WorkloadFixSearch* each) {
        return failures.contains(each->get_workload()) || suspected.contains(each);
      };
      if (std::ranges::none_of(suspects, is_already_handled))
        bisect_suspects(describe_regression(regressed_id, results), suspects);
      suspected.insert(suspects.begin(), suspects.end());
    }
    for (WorkloadFixSearch* each : selected_) {
      if (const auto failure = failures.find(each->get_workload()); failure != failures.end()) {
        each->reject_candidate(failure->second->failure_kind, *failure->second->failure);
      } else if (!suspected.contains(each)) {
        each->record_passed_runs(runs);
      }
    }
    return is_screening || !failures.empty() || !suspected.empty() || !deferred_.empty();
  }

  std::vector<WorkloadId> find_regressed_workloads(const WorkloadRunResults& results) {
    std::set<WorkloadId> candidates;
    for (const WorkloadFixSearch* each : selected_) candidates.insert(each->get_workload());
    const bool adds_pods = std::ranges::any_of(
        selected_, [](const WorkloadFixSearch* each) { return each->get_candidate().cost.pods > 0; });
    RegressionDetector::Regressions regressions = regression_detector_.find_regressions(results, candidates, adds_pods);
    if (!is_tiny_ || regressions.possible.empty()) return regressions.certain;
    if (const int extra_runs = kControlFactorTiny * required_runs_ - regression_detector_.control_run_count();
        extra_runs > 0) {
      collect_control_runs(extra_runs);
      regressions = regression_detector_.find_regressions(results, candidates, adds_pods);
    }
    regressions.certain.append_range(regressions.possible);
    return regressions.certain;
  }

  // Returns the most likely group of fixes: those related to `regressed_id` by a rule, then those that add pods, then
  // the rest. Unverified fixes take precedence over verified ones.
  [[nodiscard]] std::vector<WorkloadFixSearch*> find_suspect_fixes(WorkloadId regressed_id) const {
    const api::Workload& object = *simulated_.cluster()[regressed_id].object;
    std::map<std::pair<bool, int>, std::vector<WorkloadFixSearch*>> groups;
    for (WorkloadFixSearch* each : selected_) {
      if (each->get_candidate().patches.empty()) continue;
      const api::Workload& other = *each->target().object;
      const int distance = has_rule_selecting(object, other) || has_rule_selecting(other, object) ? 0
                           : each->get_candidate().cost.pods > 0                                  ? 1
                                                                                                  : 2;
      groups[{is_free_of_regressions(*each), distance}].push_back(each);
    }
    return groups.empty() ? std::vector<WorkloadFixSearch*>() : groups.begin()->second;
  }

  [[nodiscard]] FailureReason describe_regression(WorkloadId regressed_id, const WorkloadRunResults& results) const {
    const bool may_be_included = !options_.includes_affected && can_include(regressed_id, results);
    return {FixReason::kRegression, get_workload_key(regressed_id), may_be_included};
  }

  // Rejects the candidate of a single suspect. With several `suspects`, defers half of them, which isolates the cause
  // by bisection.
  void bisect_suspects(const FailureReason& reason, const std::vector<WorkloadFixSearch*>& suspects) {
    if (suspects.size() > 1) readmit_count_ = std::min(readmit_count_, suspects.size() / 2);
    for (std::size_t i = suspects.size() / 2; i < suspects.size(); ++i) {
      if (suspects.size() == 1 || is_past_round_limit_) {
        suspects[i]->reject_candidate(FailureKind::kOther, reason);
      } else {
        deferred_.insert(suspects[i]);
        suspects[i]->reset_passed_runs();
      }
    }
  }

  FixOverlay overlay_;
  const FixOptions& options_;
  SimulatedCluster simulated_;  // The unmodified input.
  Random seeds_;
  RegressionDetector regression_detector_;
  bool is_small_ = true;
  bool is_tiny_ = true;
  int drill_runs_ = 0;
  int required_runs_ = 0;
  std::set<std::string> rarely_failing_;
  bool has_rare_regression_ = false;

  std::vector<WorkloadFixSearch> searches_;
  std::set<WorkloadId> searched_workloads_;
  std::vector<WorkloadFixSearch*> selected_;  // The searches in the current round.
  std::set<const WorkloadFixSearch*> deferred_;
  std::size_t readmit_count_ = SIZE_MAX;  // The number of deferred searches that rejoin at a time.
  int rounds_ = 0;
  bool is_past_round_limit_ = false;
};

}  // namespace

WorkloadFixes fix_workloads(const api::Objects& objects, const simulate::SimulationOptions& settings,
                            const assess::DrillResult& drill, const FixOptions& options) {
  return FixSearch(objects, settings, options).run(drill);
}

}  // namespace zonal::advise
