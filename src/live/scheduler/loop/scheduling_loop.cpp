// Decides when each pod is attempted, and handles the result of the attempt.
#include "live/scheduler/loop/scheduling_loop.h"

#include "live/scheduler/metrics/metrics.h"
#include "schedule/engine.h"
#include "schedule/preemption/preemption.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxWritesInFlight = 128;
constexpr auto kMaxBatchDuration = 5ms;  // Watch threads are blocked on the mutex during a batch.
// As in kube-scheduler: a fallback in case a relevant change was missed.
constexpr auto kMaxUnschedulableDuration = 5min;
constexpr auto kMinEvaluationInterval = 10ms;
constexpr int kEvaluationIntervalFactor = 20;  // Re-evaluation uses at most 1/20 of the time.

double get_seconds_since(TimePoint time) { return std::chrono::duration<double>(Clock::now() - time).count(); }

kube::RequestLimits make_rate_limits(const SchedulerOptions& options, const std::function<bool()>& may_write) {
  return {.qps = options.qps, .burst = options.burst, .can_send = may_write};
}

}  // namespace

SchedulingLoop::SchedulingLoop(const SchedulerOptions& options, const kube::ClientConfig& config,
                               const std::function<bool()>& may_write, std::string instance, EventLoopState& loop_state,
                               SchedulerCache& cache, MetricsSink& metrics_sink)
    : options_(options),
      loop_state_(loop_state),
      cache_(cache),
      metrics_sink_(metrics_sink),
      max_writes_in_flight_(options.qps > 0
                                ? static_cast<int>(std::clamp<double>(options.qps / 2, 4, kMaxWritesInFlight))
                                : kMaxWritesInFlight),
      events_(config, make_rate_limits(options, may_write), std::move(instance), metrics_sink),
      client_(config, make_rate_limits(options, may_write)) {}

SchedulingLoop::~SchedulingLoop() {
  const std::scoped_lock lock(loop_state_.mutex);
  closed_ = true;
}

void SchedulingLoop::on_update(const ObjectUpdate& update) {
  update.kind == WatchedKind::kPod ? on_pod_update(update) : static_cast<void>(cache_.apply_update(update));
}

void SchedulingLoop::on_pod_update(const ObjectUpdate& update) {
  const api::Pod* pod = update.get_pod();
  const bool is_pending =
      pod != nullptr && pod->node.empty() && !pod->meta.deleting && options_.has_profile(pod->spec->scheduler_name);
  QueuedPodInfo* pod_info = find_pod_info(update.key);
  if (pod_info != nullptr) {
    const bool is_same = pod != nullptr && pod->meta.uid == pod_info->pod->second.get_uid();
    if (is_same && pod_info->is_assumed() && pod->node == get_node_name(*pod_info)) confirm_binding(*pod_info);
    if (!is_same || !is_pending) queue_.remove(*std::exchange(pod_info, nullptr));
  }
  is_pending ? on_unbound_pod_update(pod_info, update) : static_cast<void>(cache_.apply_update(update));
}

void SchedulingLoop::on_unbound_pod_update(QueuedPodInfo* pod_info, const ObjectUpdate& update) {
  const api::Pod& pod = *update.get_pod();
  const PodScheduledStatus observed_status{update.pending_reason, pod.unschedulable_message, pod.nominated_node};
  if (pod_info == nullptr) {
    pod_info = &queue_.add(cache_.put_pod(update.key, pod), pod.spec->priority.value_or(0));
    pod_info->profile =
        std::ranges::find(options_.profiles, pod.spec->scheduler_name, &api::Profile::scheduler_name)->scheduler_name;
    pod_info->desired_status = observed_status;
  } else {
    // The local nomination and assumed node are newer than any watch event for an unbound pod.
    api::Pod assumed_pod = pod;
    assumed_pod.nominated_node = pod_info->desired_status.nominated;
    if (pod_info->is_assumed()) assumed_pod.node = get_node_name(*pod_info);
    cache_.put_pod(update.key, assumed_pod);
  }
  pod_info->owner = pod.meta.owner;
  // The response to a status update may arrive before the watch event. A list always overrides, even after an etcd
  // restore.
  if (update.version >= pod_info->version || update.listed) {
    pod_info->version = update.version;
    pod_info->recorded_status = observed_status;
  }
  admit_pod(*pod_info, *pod.spec);
  enqueue_status_update(*pod_info);
}

void SchedulingLoop::admit_pod(QueuedPodInfo& pod_info, const api::PodSpec& spec) {
  const bool was_update_awaited = std::exchange(pod_info.awaits_update, false);
  if (pod_info.is_assumed()) return;
  if (spec.gated) {
    queue_.set_state(pod_info, QueueState::kGated);
  } else if (const std::string feature = find_unsupported_feature(spec); !feature.empty()) {
    queue_.set_state(pod_info, QueueState::kUnsupported);
    // The reason is not Unschedulable, which would make an autoscaler add useless nodes.
    set_pod_condition(pod_info, "Unsupported",
                      "zonal cannot honour " + feature + ". Give this pod to another scheduler.");
  } else if (pod_info.state <= QueueState::kUnsupported) {
    pod_info.queued_at = Clock::now();
    queue_.set_state(pod_info, QueueState::kActive);
  } else if ((pod_info.state == QueueState::kBackoff && was_update_awaited) ||
             (pod_info.state == QueueState::kUnschedulable &&
              pod_info.likeness != schedule::likeness_of(cache_.cluster(), pod_info.get_id()))) {
    queue_.set_state(pod_info, QueueState::kActive);
  }
}

void SchedulingLoop::on_rebuild() { queue_.activate_all_unschedulable(); }

void SchedulingLoop::process_due_work(TimePoint now) {
  for (QueuedPodInfo* due = nullptr; (due = queue_.peek_earliest_due()) != nullptr && due->due <= now;)
    handle_timeout(*due);
  if (now >= next_evaluation_at_ && (cache_.generation() != evaluated_generation_ || now >= next_group_due_))
    reevaluate_waiting_pods(now);
  while (queue_.peek_active() != nullptr && writes_in_flight_ < max_writes_in_flight_ &&
         Clock::now() < now + kMaxBatchDuration) {
    schedule_pod(*queue_.peek_active());
  }
  send_status_updates(now);
  events_.set_deferred(writes_in_flight_ > 0);
}

TimePoint SchedulingLoop::get_next_work_time() const {
  // Waiting until half of the write slots are free lets one wakeup schedule many pods.
  if (queue_.peek_active() != nullptr && writes_in_flight_ <= max_writes_in_flight_ / 2) return kImmediately;
  TimePoint next = queue_.peek_earliest_due() != nullptr ? queue_.peek_earliest_due()->due : kNever;
  if (!status_queue_.empty() && status_updates_in_flight_ <= max_writes_in_flight_ / 8)
    next = std::min(next, status_retry_at_);
  if (queue_.count_pods(QueueState::kUnschedulable) + queue_.count_pods(QueueState::kAwaitingVolumes) == 0) return next;
  return std::min(next, std::max(next_evaluation_at_,
                                 cache_.generation() != evaluated_generation_ ? kImmediately : next_group_due_));
}

void SchedulingLoop::handle_timeout(QueuedPodInfo& pod_info) {
  switch (pod_info.state) {
    case QueueState::kAwaitingVolumes: return fail_attempt(pod_info, "binding volumes: they were not ready in time");
    case QueueState::kUnconfirmed: return retry_bind(pod_info);
    default: return queue_.set_state(pod_info, QueueState::kActive);
  }
}

void SchedulingLoop::schedule_pod(QueuedPodInfo& pod_info) {
  schedule::Scheduler& scheduler = cache_.scheduler();
  const PodId id = pod_info.get_id();
  ++pod_info.attempts;
  pod_info.attempted_at = Clock::now();
  cache_.set_pod_owner(id, pod_info.owner.get());

  const auto group = queue_.groups().find(schedule::likeness_of(cache_.cluster(), id));
  if (group != queue_.groups().end() && group->second.generation == cache_.generation())
    return mark_unschedulable(pod_info, group->second.message);
  if (std::string problem = check_ephemeral_claim_owners(pod_info); !problem.empty())
    return mark_unschedulable(pod_info, std::move(problem));

  const NodeId node = scheduler.decide(id);
  metrics_sink_.record(metrics::kAlgorithmSeconds, get_seconds_since(pod_info.attempted_at));
  if (valid(node)) return assume_pod(pod_info, node);

  std::string message = scheduler.message(id);
  metrics_sink_.record(metrics::kPreemptions, 1);
  if (const auto preemption = scheduler.preempt(id, /*recorded_budgets=*/true))
    return start_preemption(pod_info, *preemption, std::move(message));
  // The pod keeps its nomination only while its victims are terminating.
  if (schedule::get_preemption_ineligibility(scheduler.engine().begin_cycle(id)).empty())
    set_nominated_node(pod_info, NodeId::kNone);
  mark_unschedulable(pod_info, std::move(message));
}

void SchedulingLoop::mark_unschedulable(QueuedPodInfo& pod_info, std::string message) {
  record_attempt(pod_info, "unschedulable");
  UnschedulablePodGroup& group =
      queue_.add_unschedulable(pod_info, schedule::likeness_of(cache_.cluster(), pod_info.get_id()));
  if (group.pods.size() == 1) {
    group.obstacle = cache_.scheduler().obstacle(pod_info.get_id());
    group.unschedulable_since = pod_info.attempted_at;
    group.backoff_ends = group.unschedulable_since + options_.compute_backoff(pod_info.attempts);
    next_group_due_ = std::min(next_group_due_, group.unschedulable_since + kMaxUnschedulableDuration);
  }
  group.message = message;
  group.generation = cache_.generation();
  set_pod_condition(pod_info, "Unschedulable", std::move(message));
}

void SchedulingLoop::reevaluate_waiting_pods(TimePoint now) {
  for (QueuedPodInfo* pod_info : queue_.get_pods_awaiting_volumes()) check_volumes(*pod_info);
  evaluated_generation_ = cache_.generation();
  const cluster::NodeSet freed = cache_.take_changed_nodes();
  next_group_due_ = kNever;
  // Activating a group erases it, which does not invalidate the other iterators.
  for (auto group = queue_.groups().begin(); group != queue_.groups().end();)
    reevaluate_group((group++)->second, freed, now);
  const TimePoint end = Clock::now();
  next_evaluation_at_ =
      end + std::clamp<Clock::duration>((end - now) * kEvaluationIntervalFactor, kMinEvaluationInterval, 10s);
}

// Activates a schedulable group immediately. Backoff delays only the attempts that would fail and update the status
// message.
void SchedulingLoop::reevaluate_group(UnschedulablePodGroup& group, const cluster::NodeSet& freed, TimePoint now) {
  schedule::Scheduler& scheduler = cache_.scheduler();
  const PodId id = (*group.pods.begin())->get_id();
  if (scheduler.may_have_cleared(id, group.obstacle, freed)) {
    if (valid(scheduler.decide(id)) || scheduler.preempt(id, /*recorded_budgets=*/true))
      return queue_.activate_group(group);
    group.obstacle = scheduler.obstacle(id);
    group.outdated = true;
  }
  const TimePoint due = group.outdated ? group.backoff_ends : group.unschedulable_since + kMaxUnschedulableDuration;
  if (due <= now) return queue_.activate_group(group);
  next_group_due_ = std::min(next_group_due_, due);
}

void SchedulingLoop::send_request(kube::Request request, const QueuedPodInfo& pod_info, ResponseCallback on_response) {
  ++writes_in_flight_;
  request.timeout = 40s;  // The API server times out a write after 34 s.
  client_.send(std::move(request), [this, key = pod_info.get_key(), state_serial = pod_info.state_serial,
                                    on_response = std::move(on_response)](const kube::Response& response) {
    const std::scoped_lock lock(loop_state_.mutex);
    if (closed_) return;
    if (--writes_in_flight_ == 0 && queue_.peek_active() == nullptr) events_.set_deferred(false);
    QueuedPodInfo* sender = find_pod_info(key);
    on_response(sender != nullptr && sender->state_serial == state_serial ? sender : nullptr, response);
    loop_state_.schedule_wakeup(get_next_work_time());
  });
}

void SchedulingLoop::record_attempt(const QueuedPodInfo& pod_info, std::string_view result) {
  metrics_sink_.record(metrics::kAttempts, 1, {{"profile", pod_info.profile}, {"result", result}});
  metrics_sink_.record(metrics::kAttemptSeconds, get_seconds_since(pod_info.attempted_at),
                       {{"profile", pod_info.profile}, {"result", result}});
  if (result != "scheduled") return;
  metrics_sink_.record(metrics::kPodAttempts, pod_info.attempts);
  metrics_sink_.record(metrics::kPodSeconds, get_seconds_since(pod_info.queued_at),
                       {{"attempts", pod_info.attempts < 15 ? std::to_string(pod_info.attempts) : "15+"}});
}

const std::string& SchedulingLoop::get_node_name(const QueuedPodInfo& pod_info) {
  return cache_.cluster().nodes().name(cache_.cluster()[pod_info.get_id()].node);
}

void SchedulingLoop::publish_gauges() {
  const auto publish_gauge = [this](const Metric& metric, MetricLabels labels,
                                    std::initializer_list<QueueState> states) {
    std::size_t count = 0;
    for (const QueueState state : states) count += queue_.count_pods(state);
    metrics_sink_.record(metric, static_cast<double>(count), labels);
  };
  using enum QueueState;
  publish_gauge(metrics::kPending, {{"queue", "active"}}, {kActive});
  publish_gauge(metrics::kPending, {{"queue", "backoff"}}, {kBackoff});
  publish_gauge(metrics::kPending, {{"queue", "unschedulable"}}, {kUnschedulable, kEvicting, kUnsupported});
  publish_gauge(metrics::kPending, {{"queue", "gated"}}, {kGated});
  publish_gauge(metrics::kCacheSize, {{"type", "assumed_pods"}}, {kAwaitingVolumes, kBinding, kUnconfirmed});
}

bool SchedulingLoop::is_quiescent() const {
  return writes_in_flight_ == 0 && queue_.count_pods(QueueState::kUnconfirmed) == 0;
}

}  // namespace zonal::live::scheduler
