// Models kube-scheduler's queueing hints: whether a cluster change requeues an unschedulable pod.
//
// kube-scheduler retries a pod only after an event that one of the rejecting plugins has registered for, and the
// plugins do not register for every event that can help. InterPodAffinity misses the deletion of a Node, of the last
// pod that a self-affinity matches, and of a pod whose anti-affinity rejected this pod. PodTopologySpread stops
// counting a pod when it starts terminating, but is notified only when it is deleted. In these cases the pod waits for
// the queue's periodic flush.
#pragma once

#include <vector>

#include "schedule/scheduler.h"

namespace zonal::schedule {

// The cluster events since the pod was last checked.
struct ClusterEvents {
  const NodeSet& freed;  // The nodes from which a pod was removed.
  bool affects_spread;   // A node changed, or a pod that the rules count was bound or deleted.
};

class QueueingHints {
 public:
  QueueingHints() = default;                       // Requeues on every event.
  QueueingHints(Scheduler& scheduler, PodId pod);  // `pod` has just failed to schedule.

  [[nodiscard]] bool should_requeue(Scheduler& scheduler, PodId pod, const ClusterEvents& events);
  // Call after a node change that does not make `pod` schedulable. If the change triggers a retry, different plugins
  // may reject the pod, so the hints are recomputed.
  void refresh_after_node_change(Scheduler& scheduler, PodId pod);

 private:
  bool requeues_on_any_event_ = true;
  bool requeues_on_spread_event_ = false;
  bool requeues_on_pod_deletion_ = false;
  std::uint64_t node_epoch_ = 0;
  NodeSet statically_feasible_;
  // Each counter with its last seen version.
  std::vector<std::pair<cluster::CounterId, std::uint32_t>> anti_affinity_counters_;
  std::vector<std::pair<cluster::CounterId, int>> affinity_counters_;  // Each counter with its last seen total.
};

}  // namespace zonal::schedule
