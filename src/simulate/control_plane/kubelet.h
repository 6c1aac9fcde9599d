// The kubelets of all live nodes: they start bound pods once their disks are attached, and finish graceful deletions.
#pragma once

#include "simulate/control_plane/controller_context.h"
#include "simulate/control_plane/watcher.h"

namespace zonal::simulate {

class Kubelet final : public Watcher {
 public:
  explicit Kubelet(ControllerContext& context) : context_(context), cluster_(context.api_server.cluster()) {}

  void handle_pod_bound(PodId pod) override;
  void handle_pod_terminating(PodId pod) override;
  void handle_pod_deleted(PodId pod, const cluster::Pod& before) override;  // Releases the pod's disks.
  void handle_node_ready(NodeId node) override;

 private:
  Time get_latency(WorkloadId workload);
  void start_pod(PodId pod);
  void mark_pod_ready(PodId id);

  ControllerContext& context_;
  Cluster& cluster_;
};

}  // namespace zonal::simulate
