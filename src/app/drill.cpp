#include "app/drill.h"

namespace zonal::app {
namespace {

// The fix search runs many drills, so FixSearch::kIfSmall runs it only up to this size.
constexpr int kMaxPodsForFixes = 2'000;

std::vector<simulate::FailureTarget> resolve_targets(const DrillRequest& request,
                                                     const simulate::SimulatedCluster& cluster) {
  if (request.fails_each_node) return make_node_targets(cluster);
  if (request.zones.empty() && request.nodes.empty()) return make_domain_targets(cluster, request.domain_label);
  return {make_combined_target(cluster, request.zones, request.nodes, request.domain_label)};
}

bool should_search_fixes(FixSearch fix_search, const cluster::Cluster& cluster) {
  std::int64_t pod_count = 0;
  for (const cluster::Workload& each : cluster.workloads()) pod_count += each.desired;
  return fix_search == FixSearch::kAlways || (fix_search == FixSearch::kIfSmall && pod_count <= kMaxPodsForFixes);
}

void add_drill_findings(const assess::DrillResult& result, VerdictSet failing, Gate& gate) {
  const auto get_level = [&](const Finding& finding) {
    if (failing.contains(finding.worst.verdict)) return GateLevel::kFails;
    return finding.worst.verdict == Verdict::kUnknown ? GateLevel::kUnknown : GateLevel::kRemark;
  };
  for (const Finding& each : result.undeployable) gate.add_finding(each, get_level(each));
  for (const Finding& each : result.findings) {
    if (get_level(each) != GateLevel::kRemark || !assess::is_routine_finding(each))
      gate.add_finding(each, get_level(each));
  }
  for (const Finding& each : result.unreconciled) gate.add_finding(each, get_level(each));
  for (const Finding& each : result.service_findings) {
    if (!each.worst.traffic.is_implied_by_workloads) gate.add_finding(each, get_level(each));
  }
  for (const Finding& each : result.broken) gate.add_finding(each, get_level(each));
  for (const Finding& each : result.capped) gate.add_finding(each, GateLevel::kRemark);
}

}  // namespace

DrillResponse execute_drill(const DrillRequest& request) {
  Gate gate("drill", request.gate);
  api::Objects objects = read_objects(request);
  // Fixes are applied to the original input objects, which a SimulatedCluster does not keep.
  const api::Objects originals = request.fix_search == FixSearch::kNever ? api::Objects() : objects;
  simulate::SimulatedCluster& cluster = load_cluster(request, std::move(objects));
  ProgressReporter progress;
  assess::DrillOptions options = request.options;
  options.targets = resolve_targets(request, cluster);
  options.run_options = make_run_options(request, cluster, progress);
  options.ns = request.ns;

  DrillResponse response{assess::run_drill(cluster, options)};
  if (should_search_fixes(request.fix_search, cluster.cluster())) {
    advise::FixOptions fix_options{.run_options = options.run_options, .failing = request.failing, .ns = request.ns};
    fix_options.failing.intersect(kFixableVerdicts);
    response.fixes = advise::fix_workloads(originals, request.simulation, response.result, fix_options).workloads;
  }
  if (options.outage.keeps_details)
    response.traffic = advise::compute_zone_traffic(cluster, options.run_options, request.ns);
  add_drill_findings(response.result, request.failing, gate);
  response.gate = std::move(gate).evaluate();
  return response;
}

}  // namespace zonal::app
