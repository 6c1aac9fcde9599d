// cluster-autoscaler. Its status ConfigMap lists the node groups.
#include <algorithm>
#include <map>

#include "input/autoscaler_status.h"
#include "model/reasons/control_plane.h"
#include "simulate/autoscalers/autoscaler_policy.h"
#include "simulate/custom_resource.h"

namespace zonal::simulate {
namespace {

// --ok-total-unready-count, --max-total-unready-percentage and --expendable-pods-priority-cutoff.
constexpr int kOkTotalUnreadyCount = 3;
constexpr int kMaxUnreadyPercent = 45;
constexpr int kExpendablePriorityCutoff = -10;

// A cloud provider includes the node group's name in the name of each scaling group, and may have one scaling group per
// zone.
void add_cluster_autoscaler_groups(std::string_view status, const Cluster& cluster,
                                   std::vector<NodeGroup>& node_groups) {
  std::map<std::string, std::vector<NodeId>> members;
  cluster.nodes().present().for_each(
      [&](NodeId node) { members[get_node_group_name(*cluster.nodes()[node].object)].push_back(node); });
  members.erase("");
  std::map<std::string, std::vector<int>> maxima;
  for (const input::AutoscalerGroupStatus& group : input::parse_autoscaler_status(status)) {
    std::string best;
    for (const auto& [name, nodes] : members) {
      if (name.size() > best.size() && ("-" + group.name + "-").contains("-" + name + "-")) best = name;
    }
    if (!best.empty()) maxima[best].push_back(group.max_size);
  }
  for (const auto& [name, limits] : maxima) {
    NodeGroup& node_group = node_groups.emplace_back(
        NodeGroup{.name = name, .policy = &get_cluster_autoscaler_policy(), .members = members[name]});
    (limits.size() == 1 ? node_group.max_nodes : node_group.max_nodes_per_zone) = std::ranges::min(limits);
    add_template_nodes(node_group, {}, cluster, /*spans_all_zones=*/false);
  }
}

class ClusterAutoscalerPolicy final : public AutoscalerPolicy {
 public:
  void add_node_groups(const api::Objects& objects, const Cluster& cluster,
                       std::vector<NodeGroup>& node_groups) const override {
    for_each_custom_resource(objects, "ConfigMap", [&](const api::Custom& object, Json json) {
      if (object.meta.name == "cluster-autoscaler-status")
        add_cluster_autoscaler_groups(json["data"]["status"].get_view(), cluster, node_groups);
    });
  }

  [[nodiscard]] bool scales_up_for(const cluster::CompiledPodSpec& pod) const override {
    return pod.priority >= kExpendablePriorityCutoff;
  }

  [[nodiscard]] bool is_halted(NodeReadiness readiness) const override {
    return readiness.unready_count > kOkTotalUnreadyCount &&
           100 * readiness.unready_count > kMaxUnreadyPercent * readiness.node_count;
  }

  [[nodiscard]] std::optional<FailureReason> describe_halt() const override {
    return FailureReason(ControlPlaneReason::kAutoscalerHalted, kMaxUnreadyPercent);
  }
};

}  // namespace

const AutoscalerPolicy& get_cluster_autoscaler_policy() {
  static const ClusterAutoscalerPolicy policy;
  return policy;
}

}  // namespace zonal::simulate
