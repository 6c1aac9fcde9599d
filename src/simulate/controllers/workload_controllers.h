// Dispatches each change to the controller of the affected workload, and runs the controllers.
#pragma once

#include <array>
#include <memory>

#include "cluster/controller.h"
#include "simulate/control_plane/watcher.h"
#include "simulate/controllers/workload_controller.h"

namespace zonal::simulate {

class WorkloadControllers final : public Watcher {
 public:
  explicit WorkloadControllers(ControllerContext& context);

  // Discards the cached state of workload `id` and enqueues it, after its object has changed.
  void resync_workload(WorkloadId id);
  // Disables reconciliation of workload `id` for this simulation.
  void suspend_workload(WorkloadId id) { work_queue_.suspend_workload(id); }
  void sync_workloads();  // Runs the controllers until the work queue is empty.
  // Returns kNone if admission rejects the pod or workload `id` has no template.
  PodId add_replica(WorkloadId id);

  [[nodiscard]] bool is_rolling(WorkloadId id) const { return cluster_.is_rolling(id); }
  [[nodiscard]] bool has_failed(WorkloadId id) const;

  void handle_pod_change(PodId pod, const cluster::Pod& before) override;
  void handle_admission_retry(WorkloadId workload) override { resync_workload(workload); }
  void handle_node_ready(NodeId node) override;
  void handle_nodes_deleted() override;

 private:
  // Returns null if nothing replaces the pods of workload `id`.
  [[nodiscard]] WorkloadController* find_controller(WorkloadId id) const {
    return controllers_[std::to_underlying(cluster_[id].controller)].get();
  }

  ControllerContext& context_;
  Cluster& cluster_;
  WorkQueue work_queue_;
  std::array<std::unique_ptr<WorkloadController>, cluster::kControllerProperties.size()> controllers_;
};

}  // namespace zonal::simulate
