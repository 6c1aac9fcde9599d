// Admission webhooks that intercept pod creation, fail closed, and are served from inside the cluster.
#pragma once

#include <string>
#include <vector>

#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

struct Webhook {
  std::string name;
  std::string service;  // "namespace/name"
  std::vector<WorkloadId> backends;
  api::Selector namespaces;
  api::Selector pods;
  bool has_conditions = false;  // The webhook has matchConditions, which are assumed to be true.

  [[nodiscard]] bool has_ready_backend(const Cluster& cluster) const;
  [[nodiscard]] bool matches_pod(const Cluster& cluster, const cluster::Pod& pod) const;
};

[[nodiscard]] std::vector<Webhook> find_webhooks(const ClusterModel& model, const Cluster& cluster);

}  // namespace zonal::simulate
