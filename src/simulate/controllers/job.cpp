// The Job controller. Simulated pods never complete: even a short Job is assumed to be running when the failure occurs.
#include "base/abseil.h"
#include "simulate/controllers/replica_set.h"

namespace zonal::simulate {
namespace {

using cluster::Pod;
using namespace std::chrono_literals;

class JobController final : public ReplicaSetController {
 public:
  using ReplicaSetController::ReplicaSetController;

  void sync_workload(WorkloadId id) override;
  void handle_pod_change(WorkloadId id, const Pod& before, const Pod& after) override;
  [[nodiscard]] bool has_failed(WorkloadId id) const override;

 private:
  struct JobState {
    int failure_count = 0;  // The failures that count against backoffLimit.
    int consecutive_failures = 0;
    Time not_before{};
    bool failed = false;
  };

  absl::flat_hash_map<WorkloadId, JobState> jobs_;
};

bool JobController::has_failed(WorkloadId id) const {
  const auto found = jobs_.find(id);
  return found != jobs_.end() && found->second.failed;
}

void JobController::handle_pod_change(WorkloadId id, const Pod& before, const Pod& after) {
  using enum api::JobRules::OnDisruption;
  const api::JobRules& rules = cluster_[id].object->job;
  // A terminating pod counts as failed, unless the Job waits for the Failed phase.
  const bool fails_now =
      rules.waits_for_failure ? !after.exists() : !before.terminating && (after.terminating || !after.exists());
  if (!fails_now || cluster_[id].desired == 0) return;

  JobState& job = jobs_[id];
  job.failure_count += rules.on_disruption == kIgnore ? 0 : 1;
  job.failed = job.failed || rules.on_disruption == kFailJob ||
               (job.failure_count > 0 && std::int64_t{rules.failed} + job.failure_count > rules.backoff_limit);
  // The back-off starts when the pod stopped being Ready.
  const Time now = context_.clock.get_current_time();
  const Time failed_at = before.lost && !before.ready && before.ready_since != Time{} ? before.ready_since : now;
  const Time back_off = std::min<Time>(10s * (1 << std::min(job.consecutive_failures++, 6)), 10min);
  job.not_before = std::max({job.not_before, failed_at + back_off, now + 1s});
  work_queue_.enqueue_workload_after(job.not_before - now, id);
}

void JobController::sync_workload(WorkloadId id) {
  if (has_failed(id)) api_server_.set_desired_replicas(id, 0);
  const cluster::Workload& workload = cluster_[id];
  const api::JobRules& rules = workload.object->job;
  const cluster::ReplicaCounts replica_counts = cluster_.get_replica_counts(id);
  const auto record = jobs_.find(id);
  if (has_failed(id)) return reconcile_replicas(workload.sets, 0);
  // If `completions` is unset, one successful pod means that the work queue is empty.
  if ((record != jobs_.end() && context_.clock.get_current_time() < record->second.not_before) ||
      (!rules.completions && rules.succeeded > 0)) {
    return;
  }
  reconcile_replicas(
      workload.sets,
      std::max(replica_counts.active, workload.desired - (rules.waits_for_failure ? replica_counts.terminating : 0)));
}

}  // namespace

std::unique_ptr<WorkloadController> make_job_controller(ControllerContext& context, WorkQueue& work_queue) {
  return std::make_unique<JobController>(context, work_queue);
}

}  // namespace zonal::simulate
