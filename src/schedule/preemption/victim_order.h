// Each node's pods in the order in which preemption reprieves them, with the fields that preemption reads stored
// contiguously. A VictimOrder is rebuilt only after its node changes.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cluster/cluster.h"

namespace zonal::schedule {

// The cost of evicting a set of pods. Compared lexicographically; lower is better.
struct PreemptionCost {
  int violations = 0;
  std::int32_t top_priority = 0;
  std::int64_t priority_sum = 0;
  std::size_t victims = 0;
  Time::rep negated_start = 0;
  auto operator<=>(const PreemptionCost&) const = default;
};

struct VictimOrder {
  struct Entry {
    cluster::CpuAndMemory request;
    Time started;
    std::int32_t priority;
    cluster::PodId pod;
  };
  // Evicting the pod at `pod_index` counts against `budget`.
  struct PdbImpact {
    std::uint32_t pod_index;
    std::int32_t priority;
    cluster::BudgetId budget;
  };
  // The last result that depended only on cpu, memory and pod count. The preemptor's replicas reuse it.
  struct CachedResult {
    bool is_valid = false;
    std::int32_t priority = 0;
    std::array<double, 3> demands{};
    std::vector<std::uint32_t> pdb_violating_indexes;
    std::optional<PreemptionCost> cost;
  };

  std::uint64_t version = 0;
  std::uint32_t budget_epoch = 0;
  std::uint32_t salt = 0;
  std::vector<Entry> pods;             // Most important first.
  std::vector<PdbImpact> pdb_impacts;  // Sorted by `pod_index`.
  std::vector<Entry> nominees;
  CachedResult cached_result;
};

class VictimOrderCache {
 public:
  // Pods of equal importance are ordered by id if `salt` is 0, otherwise by a hash of the id and `salt`.
  void set_tie_break_salt(std::uint32_t salt) { salt_ = salt; }

  [[nodiscard]] VictimOrder& get_order(const cluster::Cluster& cluster, cluster::NodeId node) {
    if (to_index(node) >= orders_.size()) orders_.resize(cluster.nodes().get_slot_count());
    VictimOrder& order = orders_[node];
    if (order.version != cluster.get_node_version(node) || order.budget_epoch != cluster.budget_epoch() ||
        order.salt != salt_)
      rebuild_order(cluster, node, order);
    return order;
  }

 private:
  void rebuild_order(const cluster::Cluster& cluster, cluster::NodeId node, VictimOrder& order) const;

  cluster::IdTable<cluster::NodeId, VictimOrder> orders_;
  std::uint32_t salt_ = 0;
};

}  // namespace zonal::schedule
