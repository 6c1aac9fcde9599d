// The ReplicaSet controller, on which the Deployment and Job controllers build. An unready pod counts as a replica; a
// terminating pod does not.
#pragma once

#include <span>
#include <vector>

#include "base/abseil.h"
#include "simulate/controllers/workload_controller.h"

namespace zonal::simulate {

class ReplicaSetController : public WorkloadController {
 public:
  using WorkloadController::WorkloadController;

  void sync_workload(WorkloadId id) override { reconcile_replicas(cluster_[id].sets, cluster_[id].desired); }

 protected:
  // Deletes pods of `sets`, or creates pods in the last set, until `replicas` are active.
  void reconcile_replicas(std::span<const PodSetId> sets, int replicas);

 private:
  void delete_pod(PodSetId set, PodId pod);
  [[nodiscard]] std::vector<PodId> select_pods_to_delete(std::span<const PodSetId> sets, int count);

  absl::flat_hash_map<PodSetId, std::vector<PodId>> deletion_order_;  // The last element is deleted first.
  absl::flat_hash_map<PodSetId, int> pending_deletions_;
};

}  // namespace zonal::simulate
