// The effect of an outage on each Service's requests.
//
// Three points in time are evaluated: the failure, when dead endpoints still receive traffic; their withdrawal, when
// the load on the surviving endpoints peaks; and the end of the scenario. The first two are computed from the state
// before the failure.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "api/meta.h"
#include "cluster/ids.h"
#include "model/finding.h"

namespace zonal::cluster {
class Cluster;
}
namespace zonal::traffic {
class ServiceRegistry;
}

namespace zonal::assess {

// Not thread-safe.
class ServiceEvaluator {
 public:
  // `cluster` must be stabilized. `registry` and `cluster` must outlive the evaluator, which stays valid as long as
  // `cluster` is rolled back to this state between scenarios.
  ServiceEvaluator(const traffic::ServiceRegistry& registry, cluster::Cluster& cluster);
  ServiceEvaluator(ServiceEvaluator&&) noexcept;
  ~ServiceEvaluator();

  // Call before the failure is applied to the cluster. Any number of calls to evaluate_final_state() may follow.
  void begin_scenario(std::span<const cluster::NodeId> failed, bool is_shift);
  // Call on the final state. The result is sorted by subject, and omits Services that were unaffected or had no
  // endpoints.
  [[nodiscard]] std::vector<Outcome> evaluate_final_state(std::span<const Outcome> workloads);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// One evaluator for each thread's cluster. It is rebuilt for each run, because runs stabilize in different states.
class ServiceEvaluatorCache {
 public:
  explicit ServiceEvaluatorCache(const traffic::ServiceRegistry* registry) : registry_(registry) {}

  // Returns null if there is no registry, or if the registry has no Service.
  [[nodiscard]] ServiceEvaluator* get_evaluator(cluster::Cluster& cluster, int run);

 private:
  const traffic::ServiceRegistry* registry_;
  std::mutex mutex_;
  std::map<const cluster::Cluster*, std::pair<int, std::unique_ptr<ServiceEvaluator>>> evaluators_;
};

}  // namespace zonal::assess
