// The DaemonSet controller. It scans all nodes only when the DaemonSet changes; otherwise it checks only the changed
// nodes.
#include "simulate/controllers/daemon_set.h"

#include "base/abseil.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/workload_controller.h"

namespace zonal::simulate {
namespace {

using cluster::Pod;

struct DaemonSetState {
  bool needs_full_scan = false;
  std::vector<NodeId> nodes;  // The nodes to check in the next sync.
  std::vector<PodId> outdated;
  std::vector<std::pair<PodId, PodId>> surging;  // Pairs of an old pod and its replacement.
};

class DaemonSetController final : public WorkloadController {
 public:
  using WorkloadController::WorkloadController;

  void sync_workload(WorkloadId id) override;
  void handle_workload_change(WorkloadId id) override { daemon_sets_[id].needs_full_scan = true; }
  void handle_pod_change(WorkloadId id, const Pod& before, const Pod& after) override {
    if (!after.exists()) daemon_sets_[id].nodes.push_back(before.is_bound() ? before.node : before.pinned_node);
  }
  void handle_node_ready(NodeId node) override;
  void handle_nodes_deleted() override;

 private:
  void scan_daemon_pods(WorkloadId id, DaemonSetState& state);
  PodId create_daemon_pod(WorkloadId id, NodeId node);
  void update_daemon_pods(WorkloadId id, DaemonSetState& state);

  absl::flat_hash_map<WorkloadId, DaemonSetState> daemon_sets_;
};

void DaemonSetController::handle_node_ready(NodeId node) {
  for (const WorkloadId id : api_server_.model().daemon_sets) {
    daemon_sets_[id].nodes.push_back(node);
    work_queue_.enqueue_workload(id);
  }
}

// Deletes the pending pods that are pinned to a deleted Node. Pod GC deletes the bound pods.
void DaemonSetController::handle_nodes_deleted() {
  for (const WorkloadId id : api_server_.model().daemon_sets) {
    if (cluster_.get_replica_counts(id).pending == 0) continue;
    for (const PodId pod : cluster_.get_workload_pods(id)) {
      const Pod& row = cluster_[pod];
      if (!row.is_bound() && valid(row.pinned_node) && api_server_.state().lost_nodes.contains(row.pinned_node))
        api_server_.remove_pod(pod);
    }
  }
}

PodId DaemonSetController::create_daemon_pod(WorkloadId id, NodeId node) {
  Pod pod = api_server_.make_pod(cluster_[id].get_current_set());
  pod.pinned_node = node;
  return api_server_.create_pod(pod);
}

void DaemonSetController::scan_daemon_pods(WorkloadId id, DaemonSetState& state) {
  const cluster::Workload& workload = cluster_[id];
  const NodeSet eligible_nodes = find_daemon_nodes(cluster_, id) & cluster_.nodes().present();
  NodeSet nodes_without_pod = eligible_nodes;
  state.outdated.clear();
  for (const PodId pod : cluster_.get_workload_pods(id)) {
    const Pod& row = cluster_[pod];
    const NodeId node = row.is_bound() ? row.node : row.pinned_node;
    if (valid(node)) nodes_without_pod.erase(node);
    if (row.set != workload.get_current_set() && eligible_nodes.contains(node)) {
      state.outdated.push_back(pod);
    } else if (row.set != workload.get_current_set()) {
      api_server_.evict_pod(pod);
    }
  }
  // Move unavailable pods to the back of `outdated`, so that they are replaced first.
  std::ranges::stable_partition(state.outdated, [this](PodId pod) { return is_available(pod); });
  // A daemon pod does not keep its template's node affinity, so the eligible nodes of an inferred DaemonSet are
  // unknown.
  if (workload.is_inferred) return;
  nodes_without_pod.for_each([&](NodeId node) { state.nodes.push_back(node); });
  api_server_.set_desired_replicas(id, cluster_.get_replica_counts(id).active + nodes_without_pod.count());
}

void DaemonSetController::sync_workload(WorkloadId id) {
  const auto found = daemon_sets_.find(id);
  if (found == daemon_sets_.end()) return;
  DaemonSetState& state = found->second;
  if (std::exchange(state.needs_full_scan, false)) scan_daemon_pods(id, state);

  std::erase_if(state.nodes, [this](NodeId node) { return !valid(node) || !cluster_.nodes()[node].present; });
  if (!state.nodes.empty()) {
    NodeSet nodes_without_pod = find_daemon_nodes(cluster_, id);
    if (cluster_.get_replica_counts(id).pending > 0) {
      for (const PodId pod : cluster_.get_workload_pods(id)) {
        if (!cluster_[pod].is_bound() && valid(cluster_[pod].pinned_node))
          nodes_without_pod.erase(cluster_[pod].pinned_node);
      }
    }
    const auto is_own_pod = [&](const cluster::BoundPod& each) { return cluster_.get_workload_id(each.pod) == id; };
    for (; !state.nodes.empty(); state.nodes.pop_back()) {
      const NodeId node = state.nodes.back();
      if (!nodes_without_pod.contains(node) || std::ranges::any_of(cluster_.get_bound_pods(node), is_own_pod)) continue;
      if (!valid(create_daemon_pod(id, node))) return;
      nodes_without_pod.erase(node);
    }
  }
  if (cluster_[id].object->strategy.type != api::UpdateStrategy::Type::kOnDelete) update_daemon_pods(id, state);
}

void DaemonSetController::update_daemon_pods(WorkloadId id, DaemonSetState& state) {
  if (state.outdated.empty() && state.surging.empty()) return;
  const cluster::Workload& workload = cluster_[id];
  const api::UpdateStrategy& strategy = workload.object->strategy;
  std::erase_if(state.surging, [this](const auto& pair) {
    const bool is_done = !cluster_[pair.second].exists() || is_available(pair.second);
    if (is_done) api_server_.evict_pod(pair.first);
    return is_done;
  });

  const int surge = strategy.max_surge.scale_rounding_up(workload.desired);
  int unavailable_budget = std::max(1, strategy.max_unavailable.scale_rounding_up(workload.desired)) - workload.desired;
  for (const PodSetId set : workload.sets) unavailable_budget += count_available_pods(set);
  for (; !state.outdated.empty(); state.outdated.pop_back()) {
    const PodId old = state.outdated.back();
    if (!cluster_[old].exists()) continue;
    if (is_available(old) && surge > 0) {
      if (std::ssize(state.surging) >= surge) return;
      const PodId replacement = create_daemon_pod(id, cluster_[old].node);
      if (!valid(replacement)) return;
      state.surging.emplace_back(old, replacement);
    } else {
      if (is_available(old) && unavailable_budget-- <= 0) return;
      api_server_.evict_pod(old);
    }
  }
}

}  // namespace

NodeSet find_daemon_nodes(Cluster& cluster, WorkloadId daemon_set) {
  cluster::Nodes& nodes = cluster.nodes();
  const cluster::PodSet& set = cluster[cluster[daemon_set].get_current_set()];
  const api::PodSpec& spec = *cluster[set.spec_id].spec;
  NodeSet selected(nodes.words());
  const cluster::SelectionId selection = nodes.intern_selection(spec.node_selector, spec.node_affinity.required);
  selected |= valid(selection) ? nodes.get_selected_nodes(selection) : nodes.present();
  return selected -= nodes.get_toleration_set(nodes.intern_toleration_set(spec.tolerations)).excluded_nodes;
}

std::unique_ptr<WorkloadController> make_daemon_set_controller(ControllerContext& context, WorkQueue& work_queue) {
  return std::make_unique<DaemonSetController>(context, work_queue);
}

}  // namespace zonal::simulate
