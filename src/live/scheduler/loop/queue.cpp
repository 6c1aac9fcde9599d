#include "live/scheduler/loop/queue.h"

namespace zonal::live::scheduler {

QueuedPodInfo* SchedulingQueue::find(const SchedulerCache::PodEntry* pod) {
  const auto found = pod_infos_.find(pod);
  return found == pod_infos_.end() ? nullptr : &found->second;
}

QueuedPodInfo& SchedulingQueue::add(SchedulerCache::PodEntry& pod, std::int32_t priority) {
  ++counts_[static_cast<std::size_t>(QueueState::kNew)];
  return pod_infos_[&pod] = {.pod = &pod, .arrival_serial = ++serial_, .priority = priority};
}

void SchedulingQueue::remove(QueuedPodInfo& pod_info) {
  set_state(pod_info, QueueState::kNew);
  --counts_[static_cast<std::size_t>(QueueState::kNew)];
  pod_infos_.erase(pod_info.pod);
}

void SchedulingQueue::set_state(QueuedPodInfo& pod_info, QueueState state, TimePoint due) {
  if (pod_info.due != kNever) timed_.erase(&pod_info);
  if (pod_info.state == QueueState::kActive) active_.erase(&pod_info);
  if (pod_info.state == QueueState::kAwaitingVolumes) awaiting_.erase(&pod_info);
  if (pod_info.state == QueueState::kUnschedulable) {
    const auto group = groups_.find(pod_info.likeness);
    group->second.pods.erase(&pod_info);
    if (group->second.pods.empty()) groups_.erase(group);
  }
  --counts_[static_cast<std::size_t>(pod_info.state)];
  ++counts_[static_cast<std::size_t>(state)];
  pod_info.state = state;
  pod_info.due = due;
  pod_info.state_serial = ++serial_;
  if (due != kNever) timed_.insert(&pod_info);
  if (state == QueueState::kActive) active_.insert(&pod_info);
  if (state == QueueState::kAwaitingVolumes) awaiting_.insert(&pod_info);
}

UnschedulablePodGroup& SchedulingQueue::add_unschedulable(QueuedPodInfo& pod_info, const schedule::Likeness& likeness) {
  set_state(pod_info, QueueState::kUnschedulable);
  pod_info.likeness = likeness;
  UnschedulablePodGroup& group = groups_[likeness];
  group.pods.insert(&pod_info);
  return group;
}

void SchedulingQueue::activate_group(const UnschedulablePodGroup& group) {
  for (QueuedPodInfo* pod_info : std::vector(group.pods.begin(), group.pods.end()))
    set_state(*pod_info, QueueState::kActive);
}

void SchedulingQueue::activate_all_unschedulable() {
  for (auto& [pod, pod_info] : pod_infos_) {
    if (pod_info.state == QueueState::kUnschedulable) set_state(pod_info, QueueState::kActive);
  }
}

}  // namespace zonal::live::scheduler
