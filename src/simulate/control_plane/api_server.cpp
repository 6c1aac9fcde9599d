#include "simulate/control_plane/api_server.h"

#include <algorithm>

#include "simulate/admission/admission.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/volumes.h"

namespace zonal::simulate {
namespace {

using cluster::Pod;
using UsageScope = QuotaAdmission::UsageScope;
using namespace std::chrono_literals;

// A controller retries with exponential back-off, from 5 ms up to 1,000 s.
Time compute_retry_delay(Time waited) {
  Time due{};
  for (Time step = 5ms; due <= waited; step = std::min<Time>(2 * step, 1000s)) due += step;
  return due - waited;
}

}  // namespace

ApiServer::ApiServer(SimulatedCluster& simulated_cluster, Clock& clock, Random& random)
    : cluster_(simulated_cluster.cluster()),
      model_(simulated_cluster.model()),
      clock_(clock),
      random_(random),
      state_(simulated_cluster.controller_state()),
      recorder_(cluster_) {
  state_.lost_nodes.resize(cluster_.nodes().words());
}

Time ApiServer::get_write_latency(WorkloadId workload) {
  return cluster_.is_rolling(workload) ? get_random_delay(random_, kMaxWriteLatency + stagger_) : Time{};
}

void ApiServer::set_desired_replicas(WorkloadId workload, int replicas) {
  if (cluster_[workload].desired == replicas) return;
  cluster::Workload row = cluster_[workload];
  row.desired = replicas;
  cluster_.set_workload(workload, std::move(row));
}

Pod ApiServer::make_pod(PodSetId set) const {
  const cluster::PodSet& row = cluster_[set];
  Pod pod{.spec_id = row.spec_id, .labels = row.labels, .set = set};
  if (!row.revision_template->pod.node.empty())
    pod.pinned_node = cluster_.nodes().find(row.revision_template->pod.node);
  return pod;
}

PodId ApiServer::create_pod(Pod pod) {
  const WorkloadId workload = cluster_[pod.set].workload;
  if (const auto reason = check_admission(model_, state_, cluster_, pod)) {
    state_.admission_failures.try_emplace(workload, AdmissionFailure{*reason, clock_.get_current_time()})
        .first->second.reason = *reason;
    return PodId::kNone;
  }
  state_.admission_failures.erase(workload);
  model_.quotas.update_usage(cluster_[pod.spec_id], UsageScope::kAll, 1, state_);
  pod.created = clock_.get_current_time();
  const PodId id = cluster_.add_pod(pod);
  create_pod_claims(cluster_, model_, random_, id);
  // A template with nodeName bypasses the scheduler.
  const bool is_assigned = valid(pod.pinned_node) && !cluster_[pod.set].revision_template->pod.node.empty();
  if (is_assigned && cluster_.nodes()[pod.pinned_node].present) {
    bind_pod(id, pod.pinned_node);
  } else if (const Time delay = get_write_latency(workload); delay == Time{}) {
    notify_watchers<&Watcher::handle_pod_pending>(id);
  } else {
    clock_.schedule_event(delay, [this, id] {
      if (cluster_[id].exists()) notify_watchers<&Watcher::handle_pod_pending>(id);
    });
  }
  return id;
}

void ApiServer::bind_pod(PodId pod, NodeId node) {
  Pod row = cluster_[pod];
  const NodeId nominated = std::exchange(row.nominated, NodeId::kNone);
  row.node = node;
  row.started = clock_.get_current_time();
  row.lost = state_.lost_nodes.contains(node);
  cluster_.set_pod(pod, row);
  if (valid(nominated) && nominated != node) notify_watchers<&Watcher::handle_node_change>(nominated);
  notify_watchers<&Watcher::handle_pod_bound>(pod);
}

void ApiServer::write_pod(PodId id, const Pod& pod) {
  const Pod before = cluster_[id];
  const int ready_delta = static_cast<int>(pod.is_serving()) - static_cast<int>(before.is_serving());
  const WorkloadId workload = cluster_.get_workload_id(id);
  if (ready_delta != 0) recorder_.record_change(workload, ready_delta, clock_.get_elapsed_time());
  cluster_.set_pod(id, pod);
  if (!pod.exists() || before.ready != pod.ready || before.terminating != pod.terminating)
    notify_watchers<&Watcher::handle_pod_change>(id, before);
  const auto is_backed_by_workload = [workload](const Webhook& each) {
    return std::ranges::contains(each.backends, workload);
  };
  if (ready_delta > 0 && !state_.admission_failures.empty() &&
      std::ranges::any_of(model_.webhooks, is_backed_by_workload))
    retry_rejected_pods();
}

void ApiServer::evict_pod(PodId pod) {
  const Pod row = cluster_[pod];
  if (!row.exists() || row.terminating) return;
  const cluster::CompiledPodSpec& compiled_spec = cluster_[row.spec_id];
  const Time grace = std::chrono::seconds(std::min<std::int64_t>(compiled_spec.spec->grace_seconds, INT32_MAX));
  if (!row.is_bound() || grace == Time{}) return remove_pod(pod);

  update_pod(pod, [](Pod& each) { each.terminating = true; });
  notify_watchers<&Watcher::handle_pod_terminating>(pod);
  if (!row.lost || cluster_.nodes()[row.node].alive || !model_.quotas.applies_to(compiled_spec)) return;
  // No kubelet can finish the deletion. A quota releases the pod's resources one grace period after the deletion
  // deadline, at its next full resync.
  clock_.schedule_event(2 * grace + model_.options.timers.quota_sync_period, [this, pod] {
    if (!cluster_[pod].exists()) return;
    state_.quota_released_pods.insert(pod);
    model_.quotas.update_usage(cluster_.get_pod_spec(pod), UsageScope::kResources, -1, state_);
    retry_rejected_pods();
  });
}

void ApiServer::remove_pod(PodId pod) {
  const Pod row = cluster_[pod];
  if (!row.exists()) return;
  write_pod(pod, Pod{});
  notify_watchers<&Watcher::handle_pod_deleted>(pod, row);
  if (valid(row.claims)) delete_ephemeral_claims(cluster_, row);
  if (!model_.quotas.applies_to(cluster_[row.spec_id])) return;
  const UsageScope scope = state_.quota_released_pods.erase(pod) > 0 ? UsageScope::kObject : UsageScope::kAll;
  model_.quotas.update_usage(cluster_[row.spec_id], scope, -1, state_);
  retry_rejected_pods();
}

void ApiServer::retry_rejected_pods() {
  for (auto& [workload, failure] : state_.admission_failures) {
    if (std::exchange(failure.is_retry_scheduled, true)) continue;
    clock_.schedule_event(compute_retry_delay(clock_.get_current_time() - failure.since), [this, id = workload] {
      if (const auto entry = state_.admission_failures.find(id); entry != state_.admission_failures.end())
        entry->second.is_retry_scheduled = false;
      notify_watchers<&Watcher::handle_admission_retry>(id);
    });
  }
}

}  // namespace zonal::simulate
