// The node lifecycle, taint eviction and pod GC controllers.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "simulate/control_plane/controller_context.h"
#include "simulate/control_plane/watcher.h"
#include "simulate/failure_mode.h"

namespace zonal::simulate {

class NodeLifecycle final : public Watcher {
 public:
  explicit NodeLifecycle(ControllerContext& context);

  // The current time is the last heartbeat of `nodes`. Call at most once per simulation.
  void fail_nodes(std::span<const NodeId> nodes, FailureMode mode, Time delete_after = kDefaultDeleteAfter);
  void restore_nodes(std::span<const NodeId> nodes);  // Reverts any failure, deletion or cordon of `nodes`.
  void cordon_node(NodeId node);

  // Creates a copy of `template_node` named `name`. The node is not present in the cluster until join_node(), which
  // starts its DaemonSet pods.
  NodeId prepare_node(const cluster::Node& template_node, std::string_view name);
  void join_node(NodeId node);

  // The states from before any Node was deleted.
  [[nodiscard]] std::map<std::string, ZoneState> get_zone_states() const;
  // The times at which NoExecute taints were added.
  [[nodiscard]] const std::vector<Time>& tainted_at() const { return tainted_at_; }
  // Returns why `pod` has not been evicted from its dead node.
  [[nodiscard]] FailureReason explain_missing_eviction(PodId pod) const;

  void handle_pod_bound(PodId pod) override;

 private:
  struct ZoneEvictionQueue {
    ZoneState state = ZoneState::kNormal;
    double rate = 0;
    std::vector<NodeId> untainted;
  };

  void mark_nodes_unreachable();
  void update_zone_states();
  void taint_next_node(std::size_t zone);
  void delete_nodes();
  void start_eviction_timer(PodId pod, Time min_delay = {});
  [[nodiscard]] std::optional<Time> get_toleration_timeout(PodId pod) const;
  void add_taint(NodeId node, std::string_view key, api::Effect effect);

  ControllerContext& context_;
  ApiServer& api_server_;
  Cluster& cluster_;
  std::vector<NodeId> failed_;
  std::vector<ZoneEvictionQueue> zones_;  // Indexed like ControllerState::zones.
  std::vector<bool> has_zone_state_;      // Whether each zone had nodes when its state was computed.
  bool all_zones_down_ = false;
  std::vector<Time> tainted_at_;
  std::map<WorkloadId, int> dead_node_bind_counts_;
};

}  // namespace zonal::simulate
