#include "assess/drill.h"

#include <algorithm>
#include <mutex>

#include "assess/initial_status.h"
#include "assess/worst_outcomes.h"
#include "model/reasons/assumption.h"
#include "model/reasons/outage.h"
#include "traffic/service_registry.h"

namespace zonal::assess {
namespace {

RunPlan make_run_plan(const SimulatedCluster& simulated, const DrillOptions& options) {
  const auto targets = options.targets.empty() ? make_domain_targets(simulated) : options.targets;
  RunPlan plan{.variants = select_variants(simulated, options.outage),
               .target_count = static_cast<int>(targets.size()),
               .run_count = get_run_count(simulated, options.run_options)};
  for (const simulate::FailureTarget& target : targets) {
    for (const simulate::FailureMode mode : options.modes) plan.scenarios.push_back({target, mode});
  }
  return plan;
}

// Returns a result that describes the input, and has no outcomes yet.
DrillResult describe_input(const SimulatedCluster& simulated, const DrillOptions& options) {
  const Cluster& cluster = simulated.cluster();
  DrillResult result{.plan = make_run_plan(simulated, options),
                     .synthetic_description = simulated.get_synthetic_description(),
                     .assumptions = collect_assumptions(simulated, options.outage.scales_up)};
  for (const simulate::ScenarioStep& step : options.run_options.steps)
    result.steps.push_back(describe_step(simulated, step));
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    const bool is_reported = options.ns.empty() || cluster[id].identity->ns == options.ns;
    result.workloads.push_back({*cluster[id].identity, get_system_role(simulated, id), is_reported});
    if (is_reported && (cluster[id].desired > 0 || cluster.get_replica_counts(id).active > 0)) ++result.workload_count;
  }
  for (ObjectRef& object : find_unreconciled_workloads(simulated, options.ns)) {
    result.unreconciled.push_back({&get_properties(Verdict::kUnknown).rule,
                                   std::move(object),
                                   Severity::kWarning,
                                   {{}, 0, Verdict::kUnknown, Obstacle::kNone, {OutageReason::kUnreconciled}}});
    ++result.workload_count;
  }
  return result;
}

void describe_services(const traffic::ServiceRegistry& registry, DrillResult& result) {
  for (const traffic::ServiceTarget& target : registry.targets()) {
    const api::Meta& meta = target.service->meta;
    result.services.push_back({"", "Service", meta.ns, target.key.substr(meta.ns.size() + 1), meta.origin});
  }
  if (registry.mesh().config || !registry.mesh().rules.get_all_rules().empty()) {
    result.assumptions.assumed.emplace_back(Assumption::kRouting, describe_mesh(registry.mesh()));
  }
}

void merge_outage(OutageResult& worst, OutageResult outage, int run) {
  worst.variants.resize(outage.variants.size());
  for (std::size_t i = 0; i < outage.variants.size(); ++i)
    merge_run(worst.variants[i], std::move(outage.variants[i]), run, kWorkloadOrder);
  merge_run(worst.services, std::move(outage.services), run, kServiceOrder);
  outage.nodes_added = worst.nodes_added = std::max(worst.nodes_added, outage.nodes_added);
  if (run != 0) return;
  outage.variants = std::move(worst.variants);
  outage.services = std::move(worst.services);
  worst = std::move(outage);
}

std::vector<Finding> collect_workload_findings(const DrillResult& result) {
  std::vector<std::vector<Finding>> by_workload(result.workloads.size());
  for (std::uint32_t scenario = 0; scenario < result.outages.size(); ++scenario) {
    const OutageResult& outage = result.outages[scenario];
    for (const Outcome& outcome : outage.get_effective_outcomes()) {
      if (outcome.verdict == Verdict::kBroken) continue;
      Finding& finding = add_to_findings(by_workload[outcome.subject], result.workloads[outcome.subject].object,
                                         outcome, scenario, result.plan.run_count, kWorkloadOrder);
      const Outcome* base = find_outcome(outage.variants.front(), outcome.subject);
      if (base != nullptr && get_rank(base->verdict) < get_rank(finding.on_existing_nodes.value_or(outcome.verdict)))
        finding.on_existing_nodes = base->verdict;
    }
  }
  std::erase_if(by_workload, [](const auto& findings) { return findings.empty(); });
  for (std::vector<Finding>& findings : by_workload)
    std::ranges::stable_sort(findings, kWorkloadOrder.is_worse, &Finding::worst);
  // Within a verdict, workloads with a system role sort first, then workloads that never recover.
  std::ranges::sort(by_workload, {}, [&](const std::vector<Finding>& findings) {
    const Outcome& worst = findings.front().worst;
    return std::tuple(get_rank(worst.verdict), result.workloads[worst.subject].role == SystemRole::kNone,
                      worst.recovered_at.has_value(), findings.front().object.get_sort_key());
  });
  std::vector<Finding> all;
  for (std::vector<Finding>& findings : by_workload) std::ranges::move(findings, std::back_inserter(all));
  return all;
}

std::vector<Finding> collect_service_findings(const DrillResult& result) {
  std::vector<std::vector<Finding>> by_service(result.services.size());
  for (std::uint32_t scenario = 0; scenario < result.outages.size(); ++scenario) {
    for (const Outcome& outcome : result.outages[scenario].services) {
      add_to_findings(by_service[outcome.subject], result.services[outcome.subject], outcome, scenario,
                      result.plan.run_count, kServiceOrder);
    }
  }
  std::vector<Finding> all;
  for (std::vector<Finding>& findings : by_service) std::ranges::move(findings, std::back_inserter(all));
  std::ranges::sort(all, {}, [](const Finding& each) {
    const Outcome& worst = each.worst;
    return std::tuple(worst.traffic.is_implied_by_workloads, get_rank(worst.verdict), -worst.traffic.peak_load,
                      worst.subject);
  });
  return all;
}

std::vector<Finding> make_initial_findings(const DrillResult& result, const std::vector<Outcome>& outcomes,
                                           const Rule& rule, Severity severity) {
  std::vector<Finding> findings;
  for (const Outcome& outcome : outcomes) {
    const WorkloadInfo& workload = result.workloads[outcome.subject];
    // The maximum is tried in the first run only.
    const bool is_certain = outcome.runs.count() == result.plan.run_count || &rule == &kBelowMaximumRule;
    if (workload.is_reported)
      findings.push_back({&rule, workload.object, severity, outcome, {}, outcome.runs, is_certain});
  }
  return findings;
}

}  // namespace

int DrillResult::count_workloads(Verdict verdict) const {
  int count = verdict == Verdict::kUnknown ? static_cast<int>(unreconciled.size()) : 0;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const bool is_worst = i == 0 || findings[i - 1].worst.subject != findings[i].worst.subject;
    if (is_worst && findings[i].worst.verdict == verdict) ++count;
  }
  return count;
}

bool is_routine_finding(const Finding& finding) {
  return (finding.worst.verdict == Verdict::kRecovers && !finding.on_existing_nodes) ||
         (finding.worst.verdict == Verdict::kDegraded && finding.worst.obstacle == Obstacle::kDaemonSet);
}

DrillResult run_drill(SimulatedCluster& simulated, const DrillOptions& options) {
  DrillResult result = describe_input(simulated, options);
  std::optional<traffic::ServiceRegistry> registry;
  if (options.evaluates_services) describe_services(registry.emplace(simulated.get_objects()), result);
  ServiceEvaluatorCache evaluators(registry ? &*registry : nullptr);
  const std::vector<FailureScenario>& scenarios = result.plan.scenarios;
  result.outages.resize(scenarios.size());
  InitialStatus initial;
  std::vector<Outcome> capped;
  std::mutex mutex;

  // The last task of each run examines the cluster without a failure.
  execute_run_tasks(simulated, options.run_options, scenarios.size() + 1, [&](const simulate::RunTask& task) {
    if (task.task_index == scenarios.size()) {
      InitialStatus status = compute_initial_status(task.simulated_cluster, task.seed, !result.steps.empty());
      if (task.run == 0)
        merge_run(capped, find_capped_workloads(task.simulated_cluster, task.seed, options.outage.scales_up), 0,
                  kFirstRunOrder);
      const std::scoped_lock lock(mutex);
      merge_run(initial.undeployable, std::move(status.undeployable), task.run, kFirstRunOrder);
      merge_run(initial.broken, std::move(status.broken), task.run, kFirstRunOrder);
      return;
    }
    OutageResult outage = run_outage(task.simulated_cluster, scenarios[task.task_index], options.outage, task.seed,
                                     evaluators.get_evaluator(task.simulated_cluster.cluster(), task.run));
    if (!options.ns.empty()) {
      std::erase_if(outage.services,
                    [&](const Outcome& each) { return result.services[each.subject].ns != options.ns; });
      for (std::vector<Outcome>& outcomes : outage.variants)
        std::erase_if(outcomes, [&](const Outcome& each) { return !result.workloads[each.subject].is_reported; });
    }
    const std::scoped_lock lock(mutex);
    merge_outage(result.outages[task.task_index], std::move(outage), task.run);
  });

  result.findings = collect_workload_findings(result);
  result.service_findings = collect_service_findings(result);
  result.undeployable = make_initial_findings(result, initial.undeployable, kUndeployableRule, Severity::kError);
  result.broken =
      make_initial_findings(result, initial.broken, get_properties(Verdict::kBroken).rule, Severity::kWarning);
  result.capped = make_initial_findings(result, capped, kBelowMaximumRule, Severity::kNote);
  return result;
}

}  // namespace zonal::assess
