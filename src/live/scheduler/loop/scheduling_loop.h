// The scheduling loop: chooses nodes for the pods with a matching schedulerName, and binds them.
//
// A pod is assumed on its node as soon as the node is chosen, and binds are sent concurrently. The pod's resources are
// released only when its bind is known to have failed.
#pragma once

#include <deque>
#include <functional>

#include "kube/client.h"
#include "live/scheduler/cache/cache.h"
#include "live/scheduler/loop/event_recorder.h"
#include "live/scheduler/loop/queue.h"
#include "live/scheduler/scheduler_mode.h"
#include "live/scheduler/scheduler_options.h"

namespace zonal::live::scheduler {

class SchedulingLoop final : public SchedulerMode {
 public:
  // No request is sent while `may_write` returns false. Destroy the loop without holding `loop_state.mutex`.
  SchedulingLoop(const SchedulerOptions& options, const kube::ClientConfig& config,
                 const std::function<bool()>& may_write, std::string instance, EventLoopState& loop_state,
                 SchedulerCache& cache, MetricsSink& metrics_sink);
  ~SchedulingLoop() override;

  void on_update(const ObjectUpdate& update) override;
  void on_rebuild() override;
  void process_due_work(TimePoint now) override;
  [[nodiscard]] TimePoint get_next_work_time() const override;
  void publish_gauges() override;
  [[nodiscard]] bool is_quiescent() const override;
  bool flush_events() override {
    events_.set_deferred(writes_in_flight_ > 0);
    return events_.is_idle();
  }

 private:
  // The QueuedPodInfo is null if the pod was deleted or changed queue state after the request was sent.
  using ResponseCallback = std::function<void(QueuedPodInfo*, const kube::Response&)>;

  // Defined in scheduling_loop.cpp.
  void on_pod_update(const ObjectUpdate& update);
  void on_unbound_pod_update(QueuedPodInfo* pod_info, const ObjectUpdate& update);
  void admit_pod(QueuedPodInfo& pod_info, const api::PodSpec& spec);
  void schedule_pod(QueuedPodInfo& pod_info);
  void mark_unschedulable(QueuedPodInfo& pod_info, std::string message);
  void reevaluate_waiting_pods(TimePoint now);
  void reevaluate_group(UnschedulablePodGroup& group, const cluster::NodeSet& freed, TimePoint now);
  void handle_timeout(QueuedPodInfo& pod_info);
  void send_request(kube::Request request, const QueuedPodInfo& pod_info, ResponseCallback on_response);
  void record_attempt(const QueuedPodInfo& pod_info, std::string_view result);
  [[nodiscard]] QueuedPodInfo* find_pod_info(const std::string& key) { return queue_.find(cache_.find_pod(key)); }
  [[nodiscard]] const std::string& get_node_name(const QueuedPodInfo& pod_info);

  // Defined in scheduling_loop_binding.cpp.
  void assume_pod(QueuedPodInfo& pod_info, NodeId node);
  void bind_pod(QueuedPodInfo& pod_info);
  void handle_bind_response(QueuedPodInfo& pod_info, ResourceVersion sent_version, const kube::Response& response);
  void retry_bind(QueuedPodInfo& pod_info);
  void confirm_binding(QueuedPodInfo& pod_info);
  void fail_attempt(QueuedPodInfo& pod_info, std::string message);
  void move_to_backoff(QueuedPodInfo& pod_info);
  [[nodiscard]] std::string check_ephemeral_claim_owners(const QueuedPodInfo& pod_info);
  void request_volume_binding(QueuedPodInfo& pod_info, const PendingVolumeBinding& binding);
  void check_volumes(QueuedPodInfo& pod_info);

  // Defined in scheduling_loop_preemption.cpp.
  void start_preemption(QueuedPodInfo& pod_info, const schedule::Preemption& preemption, std::string message);
  void evict_victim(QueuedPodInfo& pod_info, const PodRef& victim, const std::string& node);
  void handle_eviction_response(QueuedPodInfo* pod_info, const PodRef& victim, const kube::Response& response);
  void set_nominated_node(QueuedPodInfo& pod_info, NodeId node);

  // Defined in scheduling_loop_status.cpp.
  void set_pod_condition(QueuedPodInfo& pod_info, std::string_view reason, std::string message);
  void enqueue_status_update(QueuedPodInfo& pod_info);
  void send_status_updates(TimePoint now);
  void handle_status_response(QueuedPodInfo& pod_info, ResourceVersion sent_version, const PodScheduledStatus& status,
                              const kube::Response& response);

  const SchedulerOptions& options_;
  EventLoopState& loop_state_;
  SchedulerCache& cache_;
  MetricsSink& metrics_sink_;
  SchedulingQueue queue_;

  // Limits the concurrent writes. A higher limit would only queue a high-priority pod behind earlier binds.
  const int max_writes_in_flight_;
  int writes_in_flight_ = 0;
  int status_updates_in_flight_ = 0;
  std::deque<std::string> status_queue_;  // Pod keys. The content of each update is determined when it is sent.
  TimePoint status_retry_at_;

  std::uint64_t evaluated_generation_ = 0;
  TimePoint next_evaluation_at_;
  TimePoint next_group_due_ = kNever;
  bool closed_ = false;

  EventRecorder events_;
  kube::Client client_;  // Declared last, because its destructor runs the callbacks of pending requests.
};

}  // namespace zonal::live::scheduler
