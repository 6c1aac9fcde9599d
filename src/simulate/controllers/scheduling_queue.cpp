#include "simulate/controllers/scheduling_queue.h"

#include <numeric>

#include "simulate/cluster_model.h"
#include "simulate/controllers/volumes.h"

namespace zonal::simulate {
namespace {

using cluster::Pod;

bool uses_simulated_scheduler(const ClusterModel& model, const Pod& pod) {
  const api::Pod* source = pod.source;
  return source == nullptr || !source->node.empty() || !model.synthetic_description.empty() ||
         (!source->spec->gated && model.schedulers.contains(source->spec->scheduler_name));
}

}  // namespace

bool is_scheduling_simulated(const SimulatedCluster& simulated_cluster, PodId pod) {
  return uses_simulated_scheduler(simulated_cluster.model(), simulated_cluster.cluster()[pod]);
}

SchedulingQueue::SchedulingQueue(ControllerContext& context, schedule::Scheduler& scheduler)
    : context_(context),
      cluster_(context.api_server.cluster()),
      scheduler_(scheduler),
      unschedulable_(context.api_server.state().unschedulable_groups) {
  // The interval between two simulations is longer than the flush period, so deferred groups are retried.
  for (std::uint32_t group = 0; group < unschedulable_.size(); ++group) {
    if (!unschedulable_[group].is_deferred) continue;
    unschedulable_[group].queueing_hints = {};
    requeue_candidates_.push_back(group);
  }
}

// Pinned pods get the highest priority, because a node's DaemonSet pods start before it accepts other pods.
SchedulingQueue::Entry SchedulingQueue::make_entry(PodId pod, std::uint32_t group) const {
  return {valid(cluster_[pod].pinned_node) ? INT32_MAX : cluster_.get_pod_spec(pod).priority, pod, group};
}

void SchedulingQueue::handle_pod_pending(PodId pod) {
  if (uses_simulated_scheduler(context_.api_server.model(), cluster_[pod])) active_.push(make_entry(pod, kNoGroup));
}

void SchedulingQueue::record_freed_node(NodeId node) {
  if (unschedulable_.empty()) return;
  unfittable_request_.reset();
  should_check_all_groups_ = true;
  freed_.resize(cluster_.nodes().words());
  if (valid(node)) freed_.insert(node);
}

void SchedulingQueue::handle_node_change(NodeId freed) {
  nodes_changed_ = !unschedulable_.empty();
  record_freed_node(freed);
}

void SchedulingQueue::handle_pod_deleted(PodId /*pod*/, const Pod& before) {
  if (!before.is_bound() && !valid(before.nominated)) return;
  record_counter_changes(before, /*emits_event=*/true);
  record_freed_node(before.is_bound() ? before.node : before.nominated);
}

// Termination emits no scheduler event, but on a live node the deletion event follows immediately.
void SchedulingQueue::handle_pod_terminating(PodId pod) {
  record_counter_changes(cluster_[pod], /*emits_event=*/cluster_.nodes()[cluster_[pod].node].alive);
}

void SchedulingQueue::bind_pod_and_volumes(PodId pod, NodeId node) {
  if (valid(cluster_[pod].claims)) bind_volumes(cluster_, scheduler_, pod, node);
  context_.api_server.bind_pod(pod, node);
}

void SchedulingQueue::remove_empty_groups() {
  std::erase_if(unschedulable_, [this](UnschedulablePodGroup& group) { return !valid(get_first_pending_pod(group)); });
  is_indexed_ = false;
}

void SchedulingQueue::build_index() {
  if (std::exchange(is_indexed_, true)) return;
  group_indexes_.clear();
  by_counter_.clear();
  taint_sensitive_groups_.clear();
  for (std::uint32_t i = 0; i < unschedulable_.size(); ++i) {
    group_indexes_.emplace(unschedulable_[i].likeness, i);
    index_group(i);
  }
}

void SchedulingQueue::index_group(std::uint32_t group) {
  const UnschedulablePodGroup& pod_group = unschedulable_[group];
  for (const auto& [counter, version] : pod_group.obstacle.counters) {
    std::vector<std::uint32_t>& groups = by_counter_[counter];
    if (groups.empty() || groups.back() != group) groups.push_back(group);
  }
  static const api::Taint unreachable_taint{.key = std::string(api::kUnreachableTaint)};
  const auto is_unbound = [this](cluster::ClaimId claim) { return !valid(cluster_.storage()[claim].volume); };
  if (pod_group.is_deferred || std::ranges::any_of(cluster_.storage()[pod_group.likeness.claims], is_unbound) ||
      find_toleration(cluster_[pod_group.likeness.shape].spec->tolerations, unreachable_taint) != nullptr) {
    taint_sensitive_groups_.push_back(group);
  }
}

void SchedulingQueue::record_failed_attempt(std::uint32_t group, PodId pod, bool is_new) {
  const std::size_t counter_count = unschedulable_[group].obstacle.counters.size();
  unschedulable_[group].obstacle = scheduler_.obstacle(pod);
  unschedulable_[group].queueing_hints = schedule::QueueingHints(scheduler_, pod);
  unschedulable_[group].is_deferred = false;
  if (is_indexed_ && (is_new || unschedulable_[group].obstacle.counters.size() != counter_count)) index_group(group);
}

void SchedulingQueue::record_counter_changes(const Pod& pod, bool emits_event) {
  if (unschedulable_.empty()) return;
  for (const cluster::MatcherSubscriber& subscriber : cluster_.labels()[pod.labels].subscribers) {
    if (subscriber.kind > cluster::MatcherSubscriber::Kind::kActiveCounter) continue;
    const cluster::CounterId counter{subscriber.id};
    if (emits_event) counters_with_events_.push_back(counter);
    if (should_check_all_groups_) continue;
    build_index();
    const auto found = by_counter_.find(counter);
    if (found == by_counter_.end()) continue;
    requeue_candidates_.insert(requeue_candidates_.end(), found->second.begin(), found->second.end());
    found->second.clear();
  }
}

void SchedulingQueue::handle_no_execute_taint() {
  if (unschedulable_.empty()) return;
  nodes_changed_ = true;
  if (should_check_all_groups_) return;
  build_index();
  requeue_candidates_.insert(requeue_candidates_.end(), taint_sensitive_groups_.begin(), taint_sensitive_groups_.end());
  taint_sensitive_groups_.clear();
}

void SchedulingQueue::activate_group(std::uint32_t group, bool is_just_requeued) {
  const PodId pod = get_first_pending_pod(unschedulable_[group]);
  const bool was_deferred = std::exchange(unschedulable_[group].is_deferred, false);
  if (!valid(pod)) return;
  Entry entry = make_entry(pod, group);
  entry.is_just_requeued = is_just_requeued && !was_deferred;
  active_.push(entry);
}

// A pod deletion requeues every group, but earlier groups usually consume the freed capacity. Returns true if `pod`
// still cannot fit.
bool SchedulingQueue::is_spurious_requeue(std::uint32_t group, PodId pod) {
  schedule::Obstacle& obstacle = unschedulable_[group].obstacle;
  if (valid(cluster_[pod].nominated) || scheduler_.may_have_cleared(pod, obstacle, {})) return false;
  if (unfittable_request_ && obstacle.need.is_as_hard_as(*unfittable_request_)) return true;
  if (scheduler_.has_room_on(pod, freed_at_requeue_ | freed_)) return false;
  unfittable_request_ = obstacle.need;
  return true;
}

void SchedulingQueue::defer_until_flush(std::uint32_t group) {
  if (std::exchange(unschedulable_[group].is_deferred, true)) return;
  if (is_indexed_) taint_sensitive_groups_.push_back(group);
  newly_deferred_.push_back(unschedulable_[group].likeness);
}

UnschedulablePodGroup* SchedulingQueue::find_deferred_group(const schedule::Likeness& likeness) {
  build_index();
  const auto found = group_indexes_.find(likeness);
  return found == group_indexes_.end() || !unschedulable_[found->second].is_deferred ? nullptr
                                                                                     : &unschedulable_[found->second];
}

// Schedules a flush for each newly deferred group, except those already retried at this timestamp with a new equivalent
// pod.
void SchedulingQueue::schedule_flushes() {
  for (const schedule::Likeness& likeness : std::exchange(newly_deferred_, {})) {
    if (find_deferred_group(likeness) == nullptr) continue;
    context_.clock.schedule_event(context_.timers.queue_flush, [this, likeness] {
      UnschedulablePodGroup* pod_group = find_deferred_group(likeness);
      if (pod_group == nullptr) return;
      pod_group->queueing_hints = {};
      requeue_candidates_.push_back(pod_group - unschedulable_.data());
    });
  }
}

void SchedulingQueue::requeue_groups() {
  std::ranges::sort(requeue_candidates_);
  requeue_candidates_.erase(std::ranges::unique(requeue_candidates_).begin(), requeue_candidates_.end());
  if (is_indexed_) {
    for (const std::uint32_t group : requeue_candidates_) index_group(group);
  }
  if (std::exchange(should_check_all_groups_, false)) {
    const auto is_empty = [this](UnschedulablePodGroup& group) { return !valid(get_first_pending_pod(group)); };
    if (2 * std::ranges::count_if(unschedulable_, is_empty) > std::ssize(unschedulable_)) remove_empty_groups();
    requeue_candidates_.resize(unschedulable_.size());
    std::iota(requeue_candidates_.begin(), requeue_candidates_.end(), 0);
  }
  freed_.resize(cluster_.nodes().words());
  std::ranges::sort(counters_with_events_);
  const auto has_event = [this](const auto& each) {
    return std::ranges::binary_search(counters_with_events_, each.first);
  };
  for (const std::uint32_t group : requeue_candidates_) {
    UnschedulablePodGroup& pod_group = unschedulable_[group];
    const PodId pod = get_first_pending_pod(pod_group);
    if (!valid(pod)) continue;
    if (!pod_group.is_deferred && !scheduler_.may_have_cleared(pod, pod_group.obstacle, freed_)) {
      if (nodes_changed_) pod_group.queueing_hints.refresh_after_node_change(scheduler_, pod);
      continue;
    }
    const schedule::ClusterEvents events{freed_,
                                         nodes_changed_ || std::ranges::any_of(pod_group.obstacle.counters, has_event)};
    pod_group.queueing_hints.should_requeue(scheduler_, pod, events) ? activate_group(group, /*is_just_requeued=*/true)
                                                                     : defer_until_flush(group);
  }
  requeue_candidates_.clear();
  unfittable_request_.reset();
  freed_at_requeue_ = freed_;
  freed_.reset(cluster_.nodes().words());
}

bool SchedulingQueue::run() {
  if (!context_.can_act()) return false;
  if (should_check_all_groups_ || !requeue_candidates_.empty()) requeue_groups();
  nodes_changed_ = false;
  counters_with_events_.clear();
  if (active_.empty()) {
    schedule_flushes();
    return false;
  }
  while (!active_.empty()) {
    const auto [priority, pod, group, is_just_requeued] = active_.top();
    active_.pop();
    if (group == kNoGroup) {
      if (!cluster_[pod].exists() || cluster_[pod].is_bound() || add_to_equivalent_group(pod) || try_schedule_pod(pod))
        continue;
      try_preempt(pod);
      add_unschedulable_pod(pod);
    } else if (is_just_requeued && get_first_pending_pod(unschedulable_[group]) == pod &&
               is_spurious_requeue(group, pod)) {
      continue;
    } else if (get_first_pending_pod(unschedulable_[group]) != pod || try_schedule_pod(pod)) {
      activate_group(group);
    } else if (try_preempt(pod)) {
      add_unschedulable_pod(pod);
      activate_group(group);
    } else {
      record_failed_attempt(group, pod, false);
    }
  }
  return true;
}

bool SchedulingQueue::try_schedule_pod(PodId pod) {
  const NodeId node = scheduler_.decide(pod);
  if (!valid(node)) return false;
  bind_pod_and_volumes(pod, node);
  record_counter_changes(cluster_[pod], /*emits_event=*/true);
  if (valid(cluster_[pod].claims)) handle_no_execute_taint();
  return true;
}

// Returns whether the pod's nomination changed.
bool SchedulingQueue::try_preempt(PodId pod) {
  const auto set_nominated_node = [this](PodId id, NodeId node) {
    if (valid(cluster_[id].nominated)) handle_node_change(cluster_[id].nominated);
    cluster_.update_pod(id, [node](Pod& row) { row.nominated = node; });
  };
  const NodeId before = cluster_[pod].nominated;
  const std::optional<schedule::Preemption> preemption = scheduler_.preempt(pod);
  if (!preemption) {
    if (!valid(before) || cluster_.terminating().get_count(before) > 0) return false;
    set_nominated_node(pod, NodeId::kNone);
    return true;
  }

  if (preemption->node != before) set_nominated_node(pod, preemption->node);
  const std::span<const PodId> nominated_pods = cluster_.get_nominated_pods(preemption->node);
  for (const PodId nominated_pod : std::vector(nominated_pods.begin(), nominated_pods.end())) {
    if (cluster_.get_pod_spec(nominated_pod).priority >= cluster_.get_pod_spec(pod).priority) continue;
    set_nominated_node(nominated_pod, NodeId::kNone);
    handle_pod_pending(nominated_pod);
  }
  for (const PodId victim : preemption->victims) {
    cluster_.update_pod(victim, [](Pod& row) { row.preempted = true; });
    context_.api_server.evict_pod(victim);
  }
  // Victims with no grace period are already deleted, so no later event would requeue `pod`.
  if (cluster_.terminating().get_count(preemption->node) == 0) handle_pod_pending(pod);
  return preemption->node != before;
}

bool SchedulingQueue::add_to_equivalent_group(PodId pod) {
  if (unschedulable_.empty() || valid(cluster_[pod].nominated)) return false;
  build_index();
  const auto found = group_indexes_.find(schedule::likeness_of(cluster_, pod));
  if (found == group_indexes_.end() || !valid(get_first_pending_pod(unschedulable_[found->second]))) return false;
  if (unschedulable_[found->second].is_deferred) return false;
  unschedulable_[found->second].pods.push_back(pod);
  context_.api_server.notify_watchers<&Watcher::handle_pod_unschedulable>();
  return true;
}

void SchedulingQueue::add_unschedulable_pod(PodId pod) {
  build_index();
  const schedule::Likeness likeness = schedule::likeness_of(cluster_, pod);
  const auto [entry, is_new] = group_indexes_.try_emplace(likeness, unschedulable_.size());
  const std::uint32_t group = entry->second;
  if (is_new) unschedulable_.push_back({likeness});
  if (!valid(get_first_pending_pod(unschedulable_[group])) || unschedulable_[group].is_deferred)
    record_failed_attempt(group, pod, true);
  unschedulable_[group].pods.push_back(pod);
  context_.api_server.notify_watchers<&Watcher::handle_pod_unschedulable>();
}

}  // namespace zonal::simulate
