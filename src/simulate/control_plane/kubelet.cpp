#include "simulate/control_plane/kubelet.h"

#include <vector>

#include "simulate/cluster_model.h"
#include "simulate/controllers/volumes.h"

namespace zonal::simulate {

using cluster::ClaimId;
using cluster::Pod;

// Longer than a write, and variable enough that a whole rollout step can occur between the starts of two pods.
Time Kubelet::get_latency(WorkloadId workload) {
  if (!cluster_.is_rolling(workload)) return {};
  return ApiServer::kMaxWriteLatency + Time(1) + get_random_delay(context_.random, 5 * ApiServer::kMaxWriteLatency);
}

void Kubelet::handle_pod_bound(PodId pod) {
  if (cluster_.nodes()[cluster_[pod].node].alive) start_pod(pod);
}

void Kubelet::start_pod(PodId pod) {
  const ClusterModel& model = context_.api_server.model();
  ControllerState& state = context_.api_server.state();
  const Pod& row = cluster_[pod];
  if (model.is_loaded(row.set) && model.never_becomes_ready[to_index(row.set)]) return;
  Time delay{};
  for (const ClaimId claim : cluster_.storage()[row.claims]) {
    if (is_attached_elsewhere(cluster_, state, claim, row.node)) {
      state.awaiting_attach.emplace(claim, pod);
      return;
    }
    const auto detached = state.detached_at.find(claim);
    if (detached != state.detached_at.end())
      delay = std::max(delay, detached->second - context_.clock.get_current_time());
  }
  const WorkloadId workload = cluster_.get_workload_id(pod);
  delay += model.workload_models[workload].rule.start_up.value_or(context_.timers.start_up) + get_latency(workload);
  delay == Time{} ? mark_pod_ready(pod) : context_.clock.schedule_event(delay, [this, pod] { mark_pod_ready(pod); });
}

void Kubelet::mark_pod_ready(PodId id) {
  const Pod& row = cluster_[id];
  if (!row.exists() || row.terminating || !cluster_.nodes()[row.node].alive) return;
  context_.api_server.update_pod(id, [this](Pod& pod) {
    pod.ready = true;
    pod.ready_since = context_.clock.get_current_time();
  });
}

void Kubelet::handle_pod_terminating(PodId pod) {
  if (cluster_[pod].lost && !cluster_.nodes()[cluster_[pod].node].alive) return;
  context_.clock.schedule_event(get_latency(cluster_.get_workload_id(pod)),
                                [this, pod] { context_.api_server.remove_pod(pod); });
}

void Kubelet::handle_pod_deleted(PodId pod, const Pod& before) {
  if (!valid(before.claims)) return;
  ControllerState& state = context_.api_server.state();
  std::vector<PodId> waiting;
  for (const ClaimId claim : cluster_.storage()[before.claims]) {
    if (!is_single_attach(cluster_, claim)) continue;
    if (before.lost && !cluster_.nodes()[before.node].alive)
      state.detached_at[claim] = context_.clock.get_current_time() + context_.timers.forced_detach;
    const auto [first, last] = state.awaiting_attach.equal_range(claim);
    for (auto each = first; each != last; ++each) {
      if (each->second != pod) waiting.push_back(each->second);
    }
  }
  // Restart the pods one at a time, so that the pods still waiting do not count as holding the disk.
  const auto stop_waiting = [&state](PodId each) {
    std::erase_if(state.awaiting_attach, [each](const auto& entry) { return entry.second == each; });
  };
  stop_waiting(pod);
  for (const PodId each : waiting) {
    stop_waiting(each);
    start_pod(each);
  }
}

void Kubelet::handle_node_ready(NodeId node) {
  for (const PodId pod : cluster_.get_pod_ids_on_node(node)) {
    context_.api_server.update_pod(pod, [](Pod& row) { row.lost = false; });
    if (cluster_[pod].terminating) {
      context_.api_server.remove_pod(pod);
    } else if (!cluster_[pod].ready) {
      start_pod(pod);
    }
  }
}

}  // namespace zonal::simulate
