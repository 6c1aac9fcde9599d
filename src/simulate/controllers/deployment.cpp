// The Deployment controller, which sets the sizes of its ReplicaSets.
#include "base/abseil.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/replica_set.h"

namespace zonal::simulate {
namespace {

class DeploymentController final : public ReplicaSetController {
 public:
  using ReplicaSetController::ReplicaSetController;

  void sync_workload(WorkloadId id) override;

 private:
  void scale_replica_sets(WorkloadId id);
  void advance_rolling_update(WorkloadId id);
  void delay_rollout(WorkloadId id, Time delay);
  bool scale_set(PodSetId set, int replicas);  // Returns whether the size changed.

  absl::flat_hash_set<WorkloadId> delayed_rollouts_;  // Deployments that are between two steps of a rollout.
};

bool DeploymentController::scale_set(PodSetId set, int replicas) {
  if (cluster_[set].replicas == replicas) return false;
  cluster::PodSet row = cluster_[set];
  row.replicas = replicas;
  cluster_.set_pod_set(set, std::move(row));
  return true;
}

void DeploymentController::sync_workload(WorkloadId id) {
  if (!delayed_rollouts_.contains(id)) scale_replica_sets(id);
  for (const PodSetId& set : cluster_[id].sets) reconcile_replicas({&set, 1}, cluster_[set].replicas);
}

// Delays the next rollout step, which races with the scheduler and the kubelets.
void DeploymentController::delay_rollout(WorkloadId id, Time delay) {
  delayed_rollouts_.insert(id);
  context_.clock.schedule_event(delay, [this, id] {
    delayed_rollouts_.erase(id);
    work_queue_.enqueue_workload(id);
  });
}

void DeploymentController::scale_replica_sets(WorkloadId id) {
  const cluster::Workload& workload = cluster_[id];
  const api::Workload& object = *workload.object;
  const auto old_sets = std::span(workload.sets).first(workload.sets.size() - 1);
  const auto has_replicas = [this](PodSetId set) { return cluster_[set].replicas > 0; };
  // An Argo Rollout that was loaded between two steps is waiting for a promotion.
  const bool is_paused = object.paused || (object.kind == api::WorkloadKind::kRollout && !object.replaced_template &&
                                           api_server_.model().is_loaded(workload.get_current_set()));
  const auto active_old_set_count = std::ranges::count_if(old_sets, has_replicas);

  if (is_paused && active_old_set_count > 0) {
    if (active_old_set_count == 1 && !has_replicas(workload.get_current_set())) {
      scale_set(*std::ranges::find_if(old_sets, has_replicas), workload.desired);
    }
  } else if (object.strategy.type == api::UpdateStrategy::Type::kRecreate && cluster_.is_rolling(id)) {
    for (const PodSetId set : old_sets) scale_set(set, 0);
  } else if (active_old_set_count == 0) {
    scale_set(workload.get_current_set(), workload.desired);
  } else {
    advance_rolling_update(id);
  }
}

// Performs one step of a rolling update.
void DeploymentController::advance_rolling_update(WorkloadId id) {
  const cluster::Workload& workload = cluster_[id];
  const int desired = workload.desired;
  const int surge = workload.object->strategy.max_surge.scale_rounding_up(desired);
  int unavailable = std::min(workload.object->strategy.max_unavailable.scale_rounding_down(desired), desired);
  if (surge == 0 && unavailable == 0) unavailable = 1;

  int total = 0;
  int available = 0;
  for (const PodSetId set : workload.sets) {
    total += cluster_[set].replicas;
    // Excludes pods that are about to be deleted.
    available += std::min(count_available_pods(set), cluster_[set].replicas);
  }
  const PodSetId newest = workload.get_current_set();
  const int size = cluster_[newest].replicas;
  const auto scale_up_count = std::max<std::int64_t>(0, std::int64_t{desired} + surge - total);
  if (scale_set(newest, static_cast<int>(std::min<std::int64_t>(desired, size + scale_up_count))))
    return delay_rollout(id, get_random_delay(context_.random, ApiServer::kMaxWriteLatency));

  const int min_available = desired - unavailable;
  int max_scale_down = total - min_available - (size - count_available_pods(newest));
  if (max_scale_down <= 0) return;
  bool changed = false;
  const auto scale_down_old_sets = [&](int& allowance, const auto& get_limit) {
    for (const PodSetId set : std::span(workload.sets).first(workload.sets.size() - 1)) {
      const int count = std::max(0, std::min(allowance, get_limit(set)));
      changed = scale_set(set, cluster_[set].replicas - count) || changed;
      allowance -= count;
    }
  };
  scale_down_old_sets(max_scale_down,
                      [this](PodSetId set) { return cluster_[set].replicas - count_available_pods(set); });
  int surplus = available - min_available;
  scale_down_old_sets(surplus, [this](PodSetId set) { return cluster_[set].replicas; });
  // The deletions precede the creation of the replacement pods by two API requests.
  if (changed) delay_rollout(id, ApiServer::kMaxWriteLatency + Time(1));
}

}  // namespace

std::unique_ptr<WorkloadController> make_deployment_controller(ControllerContext& context, WorkQueue& work_queue) {
  return std::make_unique<DeploymentController>(context, work_queue);
}

}  // namespace zonal::simulate
