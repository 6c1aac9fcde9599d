// Times zonal and the real kube-scheduler on the same generated clusters.
//
// Usage: side_by_side [--alone] [SCENARIO:NODES[:BOUND:PENDING]]...
//
// --alone skips kube-scheduler.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "generate/generate.h"
#include "measure.h"

namespace zonal::bench {
namespace {

// kube-scheduler's cost per attempt is constant or rises as the cluster fills, so stopping early does not penalize it.
constexpr int kMaxKubeSchedulerAttempts = 2000;
constexpr int kZonalRunCount = 5;

std::vector<std::string> list_default_workloads() {
  std::vector<std::string> all;
  for (const char* nodes : {":500", ":5000"}) {
    for (const std::string name :
         {"basic", "hard-spread", "soft-spread", "default-spread", "required-affinity", "preferred-affinity",
          "required-anti-affinity", "preferred-anti-affinity", "preemption", "unschedulable"}) {
      all.push_back(name + nodes);
    }
  }
  all.insert(all.end(), {"mix:500:15000:1000", "mix:5000:50000:10000", "mix:5000:150000:10000"});
  return all;
}

JsonObjects generate_objects(std::string workload) {
  std::ranges::replace(workload, ':', ' ');
  std::istringstream fields(workload);
  generate::GeneratorOptions options{.detail = generate::DetailLevel::kLean};
  fields >> options.scenario >> options.nodes;
  if (int bound = 0, pending = 0; fields >> bound >> pending) {
    options.bound = bound;
    options.pending = pending;
  }
  JsonObjects objects;
  generate::generate_cluster(options, [&objects](std::string_view json) { objects.emplace_back(json); });
  return objects;
}

void compare_schedulers(const std::string& workload, bool alone) {
  const JsonObjects objects = generate_objects(workload);
  const ZonalCost zonal_cost = measure_zonal(objects, kZonalRunCount);
  const double place_seconds = measure_place(objects, kZonalRunCount);
  fmt::print("{:<29}{:>6}  {:08x}{:>9.2f}{:>9.2f}{:>9.0f}", workload, zonal_cost.attempts, zonal_cost.digest >> 32,
             zonal_cost.seconds * 1e6, zonal_cost.compiled_seconds * 1e6, place_seconds * 1e3);
  if (!alone) {
    const KubeSchedulerCost kube_cost =
        measure_kube_scheduler(objects, std::min(zonal_cost.attempts, kMaxKubeSchedulerAttempts));
    const double kube_seconds = std::min(kube_cost.algorithm_seconds, kube_cost.cpu_seconds);
    fmt::print("{:>10.0f}{:>9.0f}{:>10.0f}{:>9.0f}", kube_cost.algorithm_seconds * 1e6, kube_cost.cpu_seconds * 1e6,
               kube_seconds / zonal_cost.seconds, kube_seconds * zonal_cost.attempts / place_seconds);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace
}  // namespace zonal::bench

int main(int argc, char** argv) try {
  std::vector<std::string> workloads(argv + 1, argv + argc);
  const bool alone = std::erase(workloads, "--alone") > 0;
  if (workloads.empty()) workloads = zonal::bench::list_default_workloads();
  fmt::print("{:<45}{:<27}{:<19}{}\n", "", "  zonal", "  kube-scheduler", "  times faster");
  fmt::print("{:<29}{:>6}{:>10}{:>9}{:>9}{:>9}{:>10}{:>9}{:>10}{:>9}\n", "workload", "pods", "outcomes", "us",
             "compiled", "place ms", "algo us", "cpu us", "decision", "place");
  for (const std::string& workload : workloads) zonal::bench::compare_schedulers(workload, alone);
} catch (const std::exception& error) {
  fmt::print(stderr, "side_by_side: {}\n", error.what());
  return 1;
}
