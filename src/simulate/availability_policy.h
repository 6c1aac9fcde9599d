// Groups of workloads whose ready pods are counted together: by Service, by PodDisruptionBudget, or by group name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

enum class GroupId : std::uint32_t { kNone = cluster::kNoIndex };
using cluster::valid;

struct WorkloadGroup {
  std::string name;  // Such as "Service shop/web".
  std::vector<WorkloadId> members;
  api::Shared<api::Budget> budget;
};

struct AvailabilityPolicy {
  // Each Service needs a ready pod. If empty, the workload or its `peers` need a ready pod.
  std::vector<GroupId> services;
  GroupId peers = GroupId::kNone;  // The members of one replicated system, such as a StatefulSet for each zone.
  std::vector<GroupId> budgets;
};

// A Service or budget applies to a workload only if it selects all of the workload's pods, which excludes a per-replica
// Service.
class AvailabilityPolicyIndex {
 public:
  AvailabilityPolicyIndex() = default;
  AvailabilityPolicyIndex(const Cluster& cluster, const ClusterModel& model);

  [[nodiscard]] const AvailabilityPolicy& operator[](WorkloadId id) const { return policies_[id]; }
  [[nodiscard]] const WorkloadGroup& operator[](GroupId id) const { return groups_[id]; }
  [[nodiscard]] const std::vector<WorkloadId>& get_service_backends(cluster::ServiceId id) const {
    return groups_[GroupId{to_index(id)}].members;
  }

 private:
  void add_to_selector_groups(const Cluster& cluster, WorkloadId id);
  void assign_zonal_peers(const Cluster& cluster, WorkloadId id);

  cluster::IdTable<GroupId, WorkloadGroup> groups_;  // The Services in order, then the budgets, then the named groups.
  cluster::IdTable<WorkloadId, AvailabilityPolicy> policies_;
};

}  // namespace zonal::simulate
