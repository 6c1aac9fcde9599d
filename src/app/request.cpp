#include "app/request.h"

#include <fmt/core.h>

#include "input/read.h"
#include "kube/read_cluster.h"

namespace zonal::app {

api::Objects read_objects(const Request& request, InvalidSpecPolicy policy) {
  api::Objects objects;
  api::Pool pool;
  ProgressReporter progress;
  if (request.reads_cluster) kube::read_cluster(request.connection, pool, objects);
  const std::string default_namespace = request.ns.empty() ? "default" : request.ns;
  for (const std::string& path : request.paths) {
    const auto show_progress = [&](std::uint64_t bytes) {
      progress.show(fmt::format("Reading {}: {} MB", path, bytes >> 20));
    };
    input::read_path(path, {.default_namespace = default_namespace, .on_progress = show_progress}, pool, objects);
  }
  objects.finish();
  if (policy == InvalidSpecPolicy::kReject) objects.require_valid();
  return objects;
}

simulate::SimulatedCluster& load_cluster(const Request& request, api::Objects objects) {
  static simulate::SimulatedCluster* volatile instance = nullptr;  // Keeps the object reachable for leak checkers.
  instance = new simulate::SimulatedCluster(std::move(objects), request.simulation);
  return *instance;
}

simulate::RunOptions make_run_options(const Request& request, const simulate::SimulatedCluster& cluster,
                                      ProgressReporter& progress) {
  simulate::RunOptions options = request.runs;
  for (const std::string& step : request.steps) options.steps.push_back(parse_step(cluster, step, request.ns));
  options.on_progress = [&progress](std::size_t done, std::size_t total) {
    progress.show(fmt::format("Simulating: {}%", 100 * done / total));
  };
  return options;
}

}  // namespace zonal::app
