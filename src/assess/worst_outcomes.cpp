#include "assess/worst_outcomes.h"

#include <algorithm>
#include <tuple>

namespace zonal::assess {
namespace {

auto get_workload_rank(const Outcome& each) {
  return std::tuple(get_rank(each.verdict), each.ready_after - each.ready_before, each.ready_min - each.ready_before,
                    -each.recovered_at.value_or(Time::max()));
}

auto get_service_rank(const Outcome& each) {
  const TrafficImpact& impact = each.traffic;
  return std::tuple(get_rank(each.verdict), impact.is_implied_by_workloads, -impact.lost_after, -impact.peak_load,
                    each.ready_min, each.ready_after, -impact.lost_share, !impact.hints_drop, !impact.fails_over,
                    each.ready_before, std::tie(each.reasons));
}

bool has_same_verdict(const Outcome& left, const Outcome& right) {
  return left.verdict == right.verdict && left.traffic.is_implied_by_workloads == right.traffic.is_implied_by_workloads;
}

}  // namespace

const OutcomeOrder kWorkloadOrder{
    [](const Outcome& left, const Outcome& right) { return get_workload_rank(left) < get_workload_rank(right); },
    [](const Outcome& left, const Outcome& right) {
      return left.verdict == right.verdict && (left.obstacle == right.obstacle || left.verdict == Verdict::kUnknown);
    }};
const OutcomeOrder kServiceOrder{
    [](const Outcome& left, const Outcome& right) { return get_service_rank(left) < get_service_rank(right); },
    has_same_verdict};
const OutcomeOrder kFirstRunOrder{[](const Outcome&, const Outcome&) { return false; }, has_same_verdict};

void merge_run(std::vector<Outcome>& worst, std::vector<Outcome> outcomes, int run, const OutcomeOrder& order) {
  std::vector<Outcome> added;
  auto kept = worst.begin();
  for (Outcome& outcome : outcomes) {
    outcome.run = run;
    outcome.runs = RunSet(run);
    while (kept != worst.end() && kept->subject < outcome.subject) ++kept;
    if (kept == worst.end() || kept->subject != outcome.subject) {
      if (!worst.empty()) added.push_back(std::move(outcome));
      continue;
    }
    if (has_same_verdict(*kept, outcome)) outcome.runs = kept->runs |= outcome.runs;
    if (order.is_worse(outcome, *kept) || (!order.is_worse(*kept, outcome) && run < kept->run))
      *kept = std::move(outcome);
  }
  if (worst.empty()) worst = std::move(outcomes);
  worst.reserve(worst.size() + added.size());
  const auto middle = worst.insert(worst.end(), std::move_iterator(added.begin()), std::move_iterator(added.end()));
  std::ranges::inplace_merge(worst, middle, {}, &Outcome::subject);
}

Finding& add_to_findings(std::vector<Finding>& findings, const ObjectRef& object, const Outcome& outcome,
                         std::uint32_t scenario, int run_count, const OutcomeOrder& order) {
  auto finding =
      std::ranges::find_if(findings, [&](const Finding& each) { return order.is_same_finding(each.worst, outcome); });
  if (finding == findings.end()) {
    const VerdictProperties& properties = get_properties(outcome.verdict);
    finding = findings.insert(
        finding, {&properties.rule, object, properties.is_failure ? Severity::kError : Severity::kWarning, outcome});
  } else if (order.is_worse(outcome, finding->worst)) {
    finding->worst = outcome;
  }
  finding->scenarios.push_back(scenario);
  finding->runs |= outcome.runs;
  finding->is_certain &= outcome.runs.count() == run_count;
  return *finding;
}

const Outcome* find_outcome(const std::vector<Outcome>& outcomes, std::uint32_t subject) {
  const auto found = std::ranges::lower_bound(outcomes, subject, {}, &Outcome::subject);
  return found != outcomes.end() && found->subject == subject ? &*found : nullptr;
}

}  // namespace zonal::assess
