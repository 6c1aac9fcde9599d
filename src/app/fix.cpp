#include "app/fix.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/json.h"

namespace zonal::app {
namespace {

std::vector<simulate::WorkloadId> resolve_workloads(const FixRequest& request,
                                                    const simulate::SimulatedCluster& cluster) {
  std::vector<simulate::WorkloadId> ids;
  ids.reserve(request.workloads.size());
  for (const std::string& name : request.workloads) ids.push_back(cluster.find_workload(name, request.ns));
  return ids;
}

bool is_on_disk(const std::string& path) {
  std::error_code error;
  return path != "-" && (std::filesystem::is_regular_file(path, error) || std::filesystem::is_directory(path, error));
}

bool patches_live_object(const advise::ObjectPatch* patch) {
  return !patch->original.empty() && JsonParser().parse(patch->original)["metadata"]["uid"];
}

}  // namespace

std::vector<const advise::ObjectPatch*> FixResponse::collect_patches() const {
  std::vector<const advise::ObjectPatch*> all;
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> seen;
  const auto add_patch = [&](const advise::ObjectPatch& patch) {
    if (seen.emplace(patch.kind, patch.ns, patch.name).second) all.push_back(&patch);
  };
  for (const advise::WorkloadFix& fix : fixes.workloads) std::ranges::for_each(fix.patches, add_patch);
  for (const advise::ServiceFix& fix : services) {
    if (fix.patch) add_patch(*fix.patch);
  }
  return all;
}

FixResponse execute_fix(const FixRequest& request) {
  const api::Objects objects = read_objects(request);
  const bool is_trimmed = std::ranges::any_of(objects.all<api::Provenance>(), &api::Provenance::trimmed);
  if (is_trimmed && request.needs_whole_objects) {
    throw api::InputError(
        "-o yaml: the input is a trimmed snapshot, so applying its objects would erase the fields that it "
        "left out; use --out DIR for patches, or read the cluster or the manifests instead");
  }
  simulate::SimulatedCluster& cluster = load_cluster(request, objects);
  ProgressReporter progress;
  const advise::FixOptions options{make_run_options(request, cluster, progress), request.failing,
                                   resolve_workloads(request, cluster), request.ns, request.includes_affected};
  FixResponse response{.fixes = {.fixed = objects},
                       .synthetic_description = cluster.get_synthetic_description(),
                       .assumptions = assess::collect_assumptions(cluster, request.runs.scales_up)};
  if (!request.is_routing_only) {
    const assess::DrillResult drill = assess::run_drill(cluster, {.outage = {.scales_up = request.runs.scales_up},
                                                                  .run_options = options.run_options,
                                                                  .ns = request.ns,
                                                                  .evaluates_services = false});
    response.fixes = advise::fix_workloads(objects, request.simulation, drill, options);
    response.unknown_count = drill.count_workloads(Verdict::kUnknown);
  }
  if (request.workloads.empty()) {
    simulate::SimulatedCluster fixed(response.fixes.fixed, request.simulation);
    response.services = advise::fix_services(fixed, request.ns, request.max_load);
  }
  response.can_copy_originals = !is_trimmed && !request.reads_cluster &&
                                std::ranges::all_of(request.paths, is_on_disk) &&
                                std::ranges::none_of(response.collect_patches(), patches_live_object);
  return response;
}

PlanResponse<advise::CapacityPlan> execute_capacity_fix(const FixRequest& request) {
  simulate::SimulatedCluster& cluster = load_cluster(request, read_objects(request));
  ProgressReporter progress;
  return {advise::plan_capacity(cluster, make_run_options(request, cluster, progress)),
          cluster.get_synthetic_description()};
}

PlanResponse<advise::RebalancePlan> execute_rebalance_fix(const FixRequest& request) {
  simulate::SimulatedCluster& cluster = load_cluster(request, read_objects(request));
  ProgressReporter progress;
  return {advise::plan_rebalance(cluster, make_run_options(request, cluster, progress),
                                 resolve_workloads(request, cluster), request.ns),
          cluster.get_synthetic_description()};
}

}  // namespace zonal::app
