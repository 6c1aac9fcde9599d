// Preemption: evicts victims, and reserves their resources by nominating the preemptor.
#include <fmt/core.h>

#include "live/scheduler/log.h"
#include "live/scheduler/loop/scheduling_loop.h"
#include "live/scheduler/metrics/metrics.h"

namespace zonal::live::scheduler {
namespace {

// A delete returns 409, and a patch 422, for a pod that has the victim's name but another uid.
bool is_victim_deleted(const kube::Response& response) {
  return response.status == kube::kNotFound || response.status == kube::kConflict || response.status == 422;
}

}  // namespace

void SchedulingLoop::set_nominated_node(QueuedPodInfo& pod_info, NodeId node) {
  cache_.set_nominated_node(pod_info.get_id(), node);
  pod_info.desired_status.nominated = valid(node) ? cache_.cluster().nodes().name(node) : "";
}

void SchedulingLoop::start_preemption(QueuedPodInfo& pod_info, const schedule::Preemption& preemption,
                                      std::string message) {
  cluster::Cluster& cluster = cache_.cluster();
  const auto nominated_pods = cluster.get_nominated_pods(preemption.node);
  for (const PodId id : std::vector(nominated_pods.begin(), nominated_pods.end())) {
    QueuedPodInfo* nominated_pod = queue_.find(&cache_.get_entry(id));
    if (nominated_pod == nullptr || nominated_pod->priority >= pod_info.priority) continue;
    set_nominated_node(*nominated_pod, NodeId::kNone);
    if (nominated_pod->state == QueueState::kUnschedulable) queue_.set_state(*nominated_pod, QueueState::kActive);
    enqueue_status_update(*nominated_pod);
  }
  set_nominated_node(pod_info, preemption.node);

  std::vector<PodRef> victims;
  bool has_freed_resources = false;
  for (const PodId id : preemption.victims) {
    SchedulerCache::PodEntry& victim = cache_.get_entry(id);
    if (QueuedPodInfo* unbound = queue_.find(&victim);
        unbound != nullptr && unbound->state == QueueState::kAwaitingVolumes) {
      move_to_backoff(*unbound);
      has_freed_resources = true;
    } else if (!cluster[id].terminating) {
      victims.push_back({victim.first, std::string(victim.second.get_uid())});
    }
  }
  if (victims.empty())
    return has_freed_resources ? schedule_pod(pod_info) : mark_unschedulable(pod_info, std::move(message));

  record_attempt(pod_info, "unschedulable");
  metrics_sink_.record(metrics::kVictims, static_cast<double>(victims.size()));
  queue_.set_state(pod_info, QueueState::kEvicting);
  pod_info.pending_evictions = static_cast<std::int32_t>(victims.size());
  set_pod_condition(pod_info, "Unschedulable", std::move(message));
  for (const PodRef& victim : victims) evict_victim(pod_info, victim, pod_info.desired_status.nominated);
}

void SchedulingLoop::evict_victim(QueuedPodInfo& pod_info, const PodRef& victim, const std::string& node) {
  log_info("preempting", {{"pod", pod_info.get_key()}, {"victim", victim.key}, {"node", node}});
  const Event event{Event::Reason::kPreempted, victim, pod_info.profile,
                    fmt::format("Preempted by pod {} on node {}", pod_info.pod->second.get_uid(), node)};
  const auto on_deleted = [this, event](QueuedPodInfo* sender, const kube::Response& response) {
    if (response.is_ok()) events_.emit(event);
    handle_eviction_response(sender, event.pod, response);
  };
  send_request(make_disruption_request(victim, pod_info.profile), pod_info,
               [=, this](QueuedPodInfo* sender, const kube::Response& response) {
                 // If the preemptor was deleted meanwhile, the victim is kept, and the disruption controller clears its
                 // DisruptionTarget condition.
                 if (sender == nullptr) return;
                 response.is_ok() ? send_request(make_delete_request(victim), *sender, on_deleted)
                                  : handle_eviction_response(sender, victim, response);
               });
}

void SchedulingLoop::handle_eviction_response(QueuedPodInfo* pod_info, const PodRef& victim,
                                              const kube::Response& response) {
  if (!response.is_ok() && !is_victim_deleted(response)) {
    if (pod_info == nullptr) return;
    set_nominated_node(*pod_info, NodeId::kNone);
    return fail_attempt(*pod_info, fmt::format("preempting {}: {}", victim.key, response.format_error()));
  }
  // Marks the victim now; otherwise the next attempt could precede the watch event and select victims again.
  if (SchedulerCache::PodEntry* cached = cache_.find_pod(victim.key);
      cached != nullptr && cached->second.get_uid() == victim.uid)
    cache_.mark_evicted(cached->second);
  if (pod_info != nullptr && --pod_info->pending_evictions == 0) queue_.set_state(*pod_info, QueueState::kActive);
}

}  // namespace zonal::live::scheduler
