// Resolves owner references while a cluster loads, so that every pod belongs to a pod set of one workload.
//
// Dumps are often partial. A missing ReplicaSet or controller is inferred from one of its pods.
#pragma once

#include <string>
#include <vector>

#include "api/objects.h"
#include "base/abseil.h"
#include "cluster/cluster.h"

namespace zonal::cluster {

class OwnerResolver {
 public:
  OwnerResolver(const api::Objects& objects, Cluster& cluster);

  // Sets the `set` and `ordinal` fields of `pod`.
  void assign_pod_set(const api::Pod& object, Pod& pod);

  // Adds the workloads that have no pods, and gives each workload a current pod set that has the workload's template.
  void finalize_workloads();

 private:
  WorkloadId intern_workload(const api::Shared<api::Workload>& object);
  WorkloadId infer_workload(const api::Owner& owner, const api::Pod& pod);
  PodSetId resolve_pod_set(const api::Pod& pod);
  PodSetId intern_replica_set(const api::Shared<api::Workload>& object, const api::Pod* pod);
  PodSetId infer_replica_set(const api::Pod& pod);
  void finalize_workload(WorkloadId id);
  [[nodiscard]] api::Shared<api::Workload> find_workload(std::string_view kind, std::string_view ns,
                                                         std::string_view name) const;

  const api::Objects& objects_;
  Cluster& cluster_;
  absl::flat_hash_map<std::string, api::Shared<api::Workload>> by_key_;
  absl::flat_hash_map<std::string, api::Shared<api::Custom>> custom_resources_;
  absl::flat_hash_map<std::string, std::int32_t> hpa_min_replicas_;
  NameIndex<WorkloadId> workloads_;
  NameIndex<PodSetId> sets_;
  absl::flat_hash_map<PodSetId, std::int64_t> revision_numbers_;
  const api::Pod* previous_ = nullptr;
  PodSetId previous_set_ = PodSetId::kNone;
};

// Returns a pod set for the template of workload `id`. `generation` distinguishes successive rollouts of the same
// template.
[[nodiscard]] PodSet make_revision_pod_set(const Cluster& cluster, WorkloadId id, std::size_t generation);

}  // namespace zonal::cluster
