// The behaviour that differs between node autoscalers. A cluster can run several, each with its own node groups, so the
// implementations are stateless and NodeAutoscaler runs the scale-up loop for all of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/autoscalers/node_group.h"

namespace zonal::simulate {

struct NodeReadiness {
  int node_count = 0;
  int unready_count = 0;
};

class AutoscalerPolicy {
 public:
  // Appends the groups that the autoscaler's own objects declare to `node_groups`.
  virtual void add_node_groups(const api::Objects& objects, const Cluster& cluster,
                               std::vector<NodeGroup>& node_groups) const = 0;
  // Whether a pending pod with this spec triggers a scale-up.
  [[nodiscard]] virtual bool scales_up_for(const cluster::CompiledPodSpec& /*pod*/) const { return true; }
  // Whether the autoscaler adds no nodes at all, and a sentence that explains why.
  [[nodiscard]] virtual bool is_halted(NodeReadiness /*readiness*/) const { return false; }
  [[nodiscard]] virtual std::optional<FailureReason> describe_halt() const { return {}; }

 protected:
  ~AutoscalerPolicy() = default;
};

[[nodiscard]] const AutoscalerPolicy& get_karpenter_policy();
[[nodiscard]] const AutoscalerPolicy& get_cluster_autoscaler_policy();

}  // namespace zonal::simulate
