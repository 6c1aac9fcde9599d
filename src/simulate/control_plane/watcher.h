// The change notifications through which the components of the control plane react to each other.
#pragma once

#include "cluster/pod.h"

namespace zonal::simulate {

// Each handler is called synchronously, after the change. `before` is the pod's previous row.
class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  virtual void handle_pod_pending(cluster::PodId /*pod*/) {}  // The scheduler can now observe the new pod.
  virtual void handle_pod_unschedulable() {}
  virtual void handle_pod_bound(cluster::PodId /*pod*/) {}
  // The pod's Ready condition changed, it became terminating, or it was deleted.
  virtual void handle_pod_change(cluster::PodId /*pod*/, const cluster::Pod& /*before*/) {}
  // These two follow handle_pod_change().
  virtual void handle_pod_terminating(cluster::PodId /*pod*/) {}
  virtual void handle_pod_deleted(cluster::PodId /*pod*/, const cluster::Pod& /*before*/) {}
  // Admission rejected a pod of the workload, the cause may have cleared, and the controller's back-off has expired.
  virtual void handle_admission_retry(cluster::WorkloadId /*workload*/) {}

  // `freed`, if valid, is a node that has gained capacity.
  virtual void handle_node_change(cluster::NodeId /*freed*/) {}
  virtual void handle_no_execute_taint() {}  // A node with a NoSchedule taint has also received a NoExecute taint.
  virtual void handle_node_ready(cluster::NodeId /*node*/) {}  // The node has joined the cluster, or has recovered.
  virtual void handle_nodes_deleted() {}

 protected:
  ~Watcher() = default;
};

}  // namespace zonal::simulate
