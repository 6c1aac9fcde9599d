// The scale-up loop of all node autoscalers. It adds a node Timers::scale_up after the creation of an unschedulable
// pod, if the pod would fit on that node and the AutoscalerPolicy of the node's group permits it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/autoscalers/autoscaler_policy.h"
#include "simulate/control_plane/controller_context.h"
#include "simulate/control_plane/watcher.h"
#include "simulate/controllers/node_lifecycle.h"

namespace zonal::simulate {

class NodeAutoscaler final : public Watcher {
 public:
  // `schedule_pods` runs the workload controllers and the scheduler. It is called after each new node, so that the next
  // node is added only for pods that remain pending.
  NodeAutoscaler(ControllerContext& context, schedule::Scheduler& scheduler, NodeLifecycle& lifecycle,
                 std::function<void()> schedule_pods);

  void enable_scale_up();  // Until this call, no node is added.

  void handle_pod_unschedulable() override { schedule_scan(context_.timers.scale_up); }
  void handle_nodes_deleted() override;  // Deleted nodes no longer count against the limits of their groups.

  [[nodiscard]] int nodes_added() const { return nodes_added_; }
  // Returns why scale-up is blocked; empty if it is not blocked.
  [[nodiscard]] std::optional<FailureReason> get_scale_up_blocker() const;

 private:
  // One node group in one zone.
  struct ExpansionOption {
    std::size_t group_index = 0;
    const cluster::Node* template_node = nullptr;
    NodeId prepared_node = NodeId::kNone;  // Created, but not yet present in the cluster.
    int added_count = 0;
  };
  struct NodeGroupUsage {
    int node_count = 0;
    std::map<std::string_view, int> nodes_by_zone;
    api::Resources resources;
    void add_node(const api::Node& node);
  };

  void schedule_scan(Time delay);
  void scan_pending_pods();
  void compute_group_usage();
  bool add_node_for_pod(PodId pod);
  [[nodiscard]] bool is_within_limits(const ExpansionOption& option) const;
  [[nodiscard]] bool can_fit_pod(PodId pod, ExpansionOption& option);

  ControllerContext& context_;
  Cluster& cluster_;
  const ClusterModel& model_;
  ControllerState& state_;
  schedule::Scheduler& scheduler_;
  NodeLifecycle& lifecycle_;
  std::function<void()> schedule_pods_;
  bool is_enabled_ = false;
  bool is_scan_scheduled_ = false;
  NodeReadiness readiness_;                          // At the start of the latest scan.
  const AutoscalerPolicy* halted_policy_ = nullptr;  // The latest policy that denied a node because it was halted.
  int nodes_added_ = 0;
  std::vector<ExpansionOption> options_;
  std::vector<NodeGroupUsage> usage_;  // Indexed by node group.
  std::set<PodId> unfittable_pods_;
  std::set<std::string> groups_at_limit_;
};

}  // namespace zonal::simulate
