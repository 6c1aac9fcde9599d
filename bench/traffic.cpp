// Compares the time to route every Service of a cluster with the time to load the cluster: bench_traffic FILE...
#include <fmt/core.h>

#include <ctime>

#include "assess/services/service_evaluator.h"
#include "cluster/load.h"
#include "input/read.h"
#include "traffic/service_analysis.h"

namespace zonal {
namespace {

void print_step_time(std::string_view step) {
  static std::clock_t last = 0;
  const std::clock_t now = std::clock();
  fmt::print("{:<46}{:>8.0f} ms of CPU\n", step,
             1000.0 * static_cast<double>(now - std::exchange(last, now)) / CLOCKS_PER_SEC);
}

void run_benchmark(std::span<char*> paths) {
  api::Objects objects;
  api::Pool pool;
  for (const char* path : paths) input::read_path(path, {}, pool, objects);
  objects.finish();
  cluster::Cluster cluster = cluster::load(objects);
  print_step_time(fmt::format("load {} pods", objects.all<api::Pod>().size()));

  const traffic::ServiceRegistry registry(objects);
  traffic::RoutingContext context(registry, cluster);
  traffic::ServiceAnalyzer analyzer(context);
  const traffic::Clients clients = traffic::Clients::make_assumed(context);
  std::size_t endpoints = 0;
  for (const traffic::ServiceTarget& target : registry.targets())
    endpoints += analyzer.analyze_service(target, clients).flow.loads.size();
  print_step_time(fmt::format("route {} Services, {} endpoints", registry.targets().size(), endpoints));

  assess::ServiceEvaluator evaluator(registry, cluster);
  print_step_time("prepare to evaluate them");
  std::size_t outcomes = 0;
  cluster.nodes().present().for_each([&](cluster::NodeId node) {
    evaluator.begin_scenario({&node, 1}, /*is_shift=*/false);
    outcomes += evaluator.evaluate_final_state({}).size();
  });
  print_step_time(fmt::format("evaluate each node's loss, {} outcomes", outcomes));
}

}  // namespace
}  // namespace zonal

int main(int argc, char** argv) { zonal::run_benchmark(std::span(argv, argc).subspan(1)); }
