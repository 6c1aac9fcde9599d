// Measures how far pods are from the spread that a rule specifies.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "simulate/simulated_cluster.h"

namespace zonal::advise {

struct SkewScore {
  int moves = 0;  // The sum, over the rules, of the minimum moves that satisfy each rule alone.
  // Of the domain pod counts. It decreases with any move from a fuller domain to an emptier one.
  std::int64_t sum_of_squares = 0;

  auto operator<=>(const SkewScore&) const = default;
};

struct SkewMetric {
  api::Selector selector;
  cluster::TopologyId topology = cluster::TopologyId::kNone;
  int max_skew = 1;                        // 0 requires only that the pods are not all in one domain.
  cluster::NodeSet nodes;                  // The nodes that are eligible for the pods.
  std::vector<cluster::DomainId> domains;  // The domains of `nodes`.
  std::vector<cluster::WorkloadId> counted_workloads;

  [[nodiscard]] std::vector<int> count_pods_by_domain(const cluster::Cluster& cluster) const;  // Indexed by DomainId.
  [[nodiscard]] SkewScore compute_score(const cluster::Cluster& cluster) const;
};

// Has one metric for each hard or soft spread constraint, and for each preferred zone anti-affinity between a
// workload's own pods. A workload with no zone rule gets a metric that requires more than one zone.
class SkewMetricIndex {
 public:
  explicit SkewMetricIndex(simulate::SimulatedCluster& simulated);

  [[nodiscard]] std::span<const SkewMetric> metrics() const { return metrics_; }
  [[nodiscard]] std::span<const std::size_t> get_metric_indexes(cluster::WorkloadId id) const {
    return by_workload_[id];
  }
  [[nodiscard]] SkewScore compute_score(const cluster::Cluster& cluster, cluster::WorkloadId id) const;

 private:
  void add_metric(simulate::SimulatedCluster& simulated, cluster::WorkloadId id, const api::SpreadConstraint& rule,
                  std::span<const cluster::WorkloadId> namespace_workloads);

  std::vector<SkewMetric> metrics_;
  cluster::IdTable<cluster::WorkloadId, std::vector<std::size_t>> by_workload_;
};

}  // namespace zonal::advise
