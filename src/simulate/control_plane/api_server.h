// The API server of one simulation: it admits, writes and deletes pods, and notifies the watchers of each change.
#pragma once

#include <initializer_list>

#include "base/abseil.h"
#include "base/random.h"
#include "simulate/control_plane/clock.h"
#include "simulate/control_plane/watcher.h"
#include "simulate/controllers/controller_state.h"
#include "simulate/simulated_cluster.h"
#include "simulate/timeline_recorder.h"

namespace zonal::simulate {

class ApiServer {
 public:
  // Writes to the cluster of `simulated_cluster`, and to a copy of its controller state.
  ApiServer(SimulatedCluster& simulated_cluster, Clock& clock, Random& random);
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;

  [[nodiscard]] Cluster& cluster() { return cluster_; }
  [[nodiscard]] const ClusterModel& model() const { return model_; }
  [[nodiscard]] ControllerState& state() { return state_; }
  [[nodiscard]] const TimelineRecorder& recorder() const { return recorder_; }
  // Records a timeline for `workload` even if its ready count never changes.
  void track_workload(WorkloadId workload) { recorder_.record_change(workload, 0, clock_.get_elapsed_time()); }

  // Notifications are delivered in the order of `watchers`.
  void set_watchers(std::initializer_list<Watcher*> watchers) { watchers_.assign(watchers); }
  template <auto Handler, typename... Arguments>
  void notify_watchers(const Arguments&... arguments) {
    for (Watcher* watcher : watchers_) (watcher->*Handler)(arguments...);
  }

  // Spreads a controller's simultaneous writes randomly over `window`. By default they share one timestamp.
  void set_write_stagger(Time window) { stagger_ = window; }
  template <typename Write>
  void schedule_write(const Write& write) {
    stagger_ == Time{} ? write() : clock_.schedule_event(get_random_delay(random_, stagger_), write);
  }
  // During a rollout the order of events determines pod placement, so each write has a random latency of a few
  // milliseconds.
  static constexpr Time kMaxWriteLatency{3};
  Time get_write_latency(WorkloadId workload);

  void set_desired_replicas(WorkloadId workload, int replicas);

  [[nodiscard]] cluster::Pod make_pod(PodSetId set) const;
  PodId create_pod(cluster::Pod pod);  // Also creates its claims. Returns kNone if admission rejects `pod`.
  void bind_pod(PodId pod, NodeId node);
  template <typename Mutator>
  void update_pod(PodId id, const Mutator& mutate) {
    cluster::Pod pod = cluster_[id];
    mutate(pod);
    write_pod(id, pod);
  }
  void evict_pod(PodId pod);   // Deletes `pod` gracefully, without checking PodDisruptionBudgets.
  void remove_pod(PodId pod);  // Deletes `pod` immediately.

 private:
  void write_pod(PodId id, const cluster::Pod& pod);
  void retry_rejected_pods();

  Cluster& cluster_;
  const ClusterModel& model_;
  Clock& clock_;
  Random& random_;
  ControllerState state_;
  TimelineRecorder recorder_;
  Time stagger_{};
  absl::InlinedVector<Watcher*, 6> watchers_;
};

}  // namespace zonal::simulate
