#include "simulate/controllers/workload_controllers.h"

#include <utility>

namespace zonal::simulate {
namespace {

using cluster::Controller;

constexpr std::pair<Controller, WorkloadControllerFactory*> kControllerFactories[] = {
    {Controller::kByName, make_by_name_controller},        {Controller::kReplicaSet, make_replica_set_controller},
    {Controller::kDeployment, make_deployment_controller}, {Controller::kStatefulSet, make_stateful_set_controller},
    {Controller::kDaemonSet, make_daemon_set_controller},  {Controller::kJob, make_job_controller},
};

}  // namespace

WorkloadControllers::WorkloadControllers(ControllerContext& context)
    : context_(context), cluster_(context.api_server.cluster()), work_queue_(context) {
  for (const auto& [type, factory] : kControllerFactories)
    controllers_[std::to_underlying(type)] = factory(context, work_queue_);
}

void WorkloadControllers::resync_workload(WorkloadId id) {
  if (WorkloadController* controller = find_controller(id)) controller->handle_workload_change(id);
  work_queue_.enqueue_workload(id);
}

void WorkloadControllers::sync_workloads() {
  if (!context_.can_act()) return;
  work_queue_.process_workloads([this](WorkloadId id) {
    if (WorkloadController* controller = find_controller(id)) controller->sync_workload(id);
  });
}

PodId WorkloadControllers::add_replica(WorkloadId id) {
  return is_built_in(cluster_[id].controller) ? find_controller(id)->add_replica(id) : PodId::kNone;
}

bool WorkloadControllers::has_failed(WorkloadId id) const {
  const WorkloadController* controller = find_controller(id);
  return controller != nullptr && controller->has_failed(id);
}

void WorkloadControllers::handle_pod_change(PodId pod, const cluster::Pod& before) {
  const WorkloadId id = cluster_[before.set].workload;
  WorkloadController* controller = find_controller(id);
  if (controller == nullptr) return;
  const cluster::Pod& after = cluster_[pod];
  controller->handle_pod_change(id, before, after);
  if (after.ready && !after.terminating && !controller->is_available(pod))
    work_queue_.enqueue_workload_after(std::chrono::seconds(cluster_[id].object->min_ready_seconds), id);
  work_queue_.enqueue_workload(id);
}

void WorkloadControllers::handle_node_ready(NodeId node) {
  for (const auto& controller : controllers_) {
    if (controller) controller->handle_node_ready(node);
  }
}

void WorkloadControllers::handle_nodes_deleted() {
  for (const auto& controller : controllers_) {
    if (controller) controller->handle_nodes_deleted();
  }
}

}  // namespace zonal::simulate
