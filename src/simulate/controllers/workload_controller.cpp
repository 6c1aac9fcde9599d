#include "simulate/controllers/workload_controller.h"

#include <algorithm>

namespace zonal::simulate {

void WorkQueue::enqueue_workload(WorkloadId id) {
  if (id == suspended_ || is_queued_[to_index(id)]) return;
  is_queued_[to_index(id)] = true;
  queued_.push_back(id);
}

void WorkQueue::enqueue_workload_after(Time delay, WorkloadId id) {
  context_.clock.schedule_event(delay, [this, id] { enqueue_workload(id); });
}

PodId WorkloadController::add_replica(WorkloadId id) {
  return api_server_.create_pod(api_server_.make_pod(cluster_[id].get_current_set()));
}

bool WorkloadController::is_available(PodId pod) const {
  const cluster::Pod& row = cluster_[pod];
  const std::chrono::seconds min_ready_duration(cluster_[cluster_.get_workload_id(pod)].object->min_ready_seconds);
  return row.ready && !row.terminating && row.ready_since + min_ready_duration <= context_.clock.get_current_time();
}

int WorkloadController::count_available_pods(PodSetId set) const {
  if (cluster_[cluster_[set].workload].object->min_ready_seconds == 0) return cluster_.get_replica_counts(set).ready;
  return static_cast<int>(
      std::ranges::count_if(cluster_.get_pod_set_members(set), [this](PodId pod) { return is_available(pod); }));
}

}  // namespace zonal::simulate
