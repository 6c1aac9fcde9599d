// kube-scheduler's queue. Pods are attempted by priority, then by age, and an unschedulable pod waits for an event that
// could make it schedulable. One failed attempt applies to all equivalent pods.
#pragma once

#include <queue>
#include <vector>

#include "base/abseil.h"
#include "simulate/control_plane/controller_context.h"
#include "simulate/control_plane/watcher.h"
#include "simulate/controllers/controller_state.h"

namespace zonal::simulate {

// False for a loaded pod that has scheduling gates or names another scheduler; it stays pending. A pod that the
// simulation created is always scheduled with the default rules, so that it consumes capacity.
[[nodiscard]] bool is_scheduling_simulated(const SimulatedCluster& simulated_cluster, PodId pod);

class SchedulingQueue final : public Watcher {
 public:
  SchedulingQueue(ControllerContext& context, schedule::Scheduler& scheduler);

  void handle_pod_pending(PodId pod) override;
  // Events that can make a pod schedulable. The first four cause all groups to be checked.
  void handle_node_change(NodeId freed) override;
  void handle_node_ready(NodeId node) override { handle_node_change(node); }
  void handle_nodes_deleted() override { handle_node_change(NodeId::kNone); }
  void handle_pod_deleted(PodId pod, const cluster::Pod& before) override;
  void handle_pod_terminating(PodId pod) override;
  void handle_no_execute_taint() override;

  // Binds `pod` to `node`, which must be feasible, and its claims to volumes.
  void bind_pod_and_volumes(PodId pod, NodeId node);
  bool run();  // Returns whether any queue entry was processed.

  [[nodiscard]] PodId get_first_pending_pod(UnschedulablePodGroup& group) const {
    return group.get_first_pending_pod(cluster_);
  }
  void remove_empty_groups();

 private:
  static constexpr std::uint32_t kNoGroup = cluster::kNoIndex;
  struct Entry {
    std::int32_t priority;
    PodId pod;  // A lower id means an older pod.
    std::uint32_t group;
    bool is_just_requeued = false;
    bool operator<(const Entry& other) const { return std::tie(priority, other.pod) < std::tie(other.priority, pod); }
  };

  [[nodiscard]] Entry make_entry(PodId pod, std::uint32_t group) const;
  void record_freed_node(NodeId node);
  void record_counter_changes(const cluster::Pod& pod, bool emits_event);
  void requeue_groups();
  void build_index();
  void index_group(std::uint32_t group);
  void record_failed_attempt(std::uint32_t group, PodId pod, bool is_new);
  void activate_group(std::uint32_t group, bool is_just_requeued = false);
  bool is_spurious_requeue(std::uint32_t group, PodId pod);
  void defer_until_flush(std::uint32_t group);
  void schedule_flushes();
  UnschedulablePodGroup* find_deferred_group(const schedule::Likeness& likeness);
  bool try_schedule_pod(PodId pod);
  bool try_preempt(PodId pod);

  bool add_to_equivalent_group(PodId pod);
  void add_unschedulable_pod(PodId pod);

  ControllerContext& context_;
  Cluster& cluster_;
  schedule::Scheduler& scheduler_;
  std::vector<UnschedulablePodGroup>& unschedulable_;
  std::priority_queue<Entry> active_;

  // Indexes into `unschedulable_`, built lazily.
  bool is_indexed_ = false;
  absl::flat_hash_map<schedule::Likeness, std::uint32_t> group_indexes_;
  // A list is cleared when its counter changes.
  absl::flat_hash_map<cluster::CounterId, std::vector<std::uint32_t>> by_counter_;
  // Groups that are deferred, have unbound claims, or tolerate dead nodes.
  std::vector<std::uint32_t> taint_sensitive_groups_;

  std::vector<std::uint32_t> requeue_candidates_;
  std::vector<schedule::Likeness> newly_deferred_;
  // Counters that match a pod for which the scheduler has received an event.
  std::vector<cluster::CounterId> counters_with_events_;
  NodeSet freed_;
  NodeSet freed_at_requeue_;
  std::optional<schedule::Need> unfittable_request_;  // A request that fits no node in `freed_` or `freed_at_requeue_`.
  bool should_check_all_groups_ = false;
  bool nodes_changed_ = false;
};

}  // namespace zonal::simulate
