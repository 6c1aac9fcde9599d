// The interface of a workload controller. To add one, implement it in its own file, declare its factory below, and add
// a row to the table in workload_controllers.cpp.
#pragma once

#include <memory>
#include <vector>

#include "simulate/control_plane/controller_context.h"

namespace zonal::simulate {

// The workloads that need a sync. All workload controllers share one queue.
class WorkQueue {
 public:
  explicit WorkQueue(ControllerContext& context)
      : context_(context), is_queued_(context.api_server.cluster().workloads().size()) {}

  void suspend_workload(WorkloadId id) { suspended_ = id; }  // Ignores later requests to enqueue `id`.
  void enqueue_workload(WorkloadId id);
  void enqueue_workload_after(Time delay, WorkloadId id);

  // Calls sync(id) for each queued workload, until the queue is empty.
  template <typename Sync>
  void process_workloads(const Sync& sync) {
    while (!queued_.empty()) {
      // Controllers run concurrently, so the order in which their pods reach the scheduler is random.
      std::vector<WorkloadId> batch = std::exchange(queued_, {});
      context_.random.shuffle(batch);
      for (const WorkloadId id : batch) {
        is_queued_[to_index(id)] = false;
        sync(id);
      }
    }
  }

 private:
  ControllerContext& context_;
  WorkloadId suspended_ = WorkloadId::kNone;
  std::vector<WorkloadId> queued_;
  std::vector<bool> is_queued_;
};

// One instance reconciles all workloads of one cluster::Controller type, for one simulation.
class WorkloadController {
 public:
  WorkloadController(ControllerContext& context, WorkQueue& work_queue)
      : context_(context), api_server_(context.api_server), cluster_(api_server_.cluster()), work_queue_(work_queue) {}
  WorkloadController(const WorkloadController&) = delete;
  WorkloadController& operator=(const WorkloadController&) = delete;
  virtual ~WorkloadController() = default;

  virtual void sync_workload(WorkloadId id) = 0;

  // The caller enqueues workload `id` after each of these two.
  virtual void handle_workload_change(WorkloadId /*id*/) {}
  virtual void handle_pod_change(WorkloadId /*id*/, const cluster::Pod& /*before*/, const cluster::Pod& /*after*/) {}
  virtual void handle_node_ready(NodeId /*node*/) {}
  virtual void handle_nodes_deleted() {}

  // Creates one more pod from the template, regardless of the desired count. Returns kNone if admission rejects it.
  virtual PodId add_replica(WorkloadId id);
  // Whether the controller has permanently stopped creating pods for workload `id`.
  [[nodiscard]] virtual bool has_failed(WorkloadId /*id*/) const { return false; }

  // Whether `pod` has been Ready for its workload's minReadySeconds.
  [[nodiscard]] bool is_available(PodId pod) const;

 protected:
  [[nodiscard]] int count_available_pods(PodSetId set) const;

  ControllerContext& context_;
  ApiServer& api_server_;
  Cluster& cluster_;
  WorkQueue& work_queue_;
};

using WorkloadControllerFactory = std::unique_ptr<WorkloadController>(ControllerContext& context,
                                                                      WorkQueue& work_queue);
WorkloadControllerFactory make_by_name_controller;
WorkloadControllerFactory make_daemon_set_controller;
WorkloadControllerFactory make_deployment_controller;
WorkloadControllerFactory make_job_controller;
WorkloadControllerFactory make_replica_set_controller;
WorkloadControllerFactory make_stateful_set_controller;

}  // namespace zonal::simulate
