// Evaluates the filter rules on one node with pods hypothetically added or removed. The cluster is not modified.
#pragma once

#include <vector>

#include "base/abseil.h"
#include "schedule/cycle_state.h"

namespace zonal::schedule {

// Indexes into CycleState::rules: the first rule that rejects a node, and the rules that are reported with it.
using FailedRules = absl::InlinedVector<std::uint16_t, 4>;

class NodeDryRun {
 public:
  explicit NodeDryRun(CycleState& cycle);

  void reset_to_node(NodeId node);
  void add_pod(PodId pod) { apply_pod_delta(pod, 1); }
  void remove_pod(PodId pod) { apply_pod_delta(pod, -1); }

  // The node must pass both with and without its nominated pods of equal or higher priority.
  [[nodiscard]] bool can_fit_pod();
  [[nodiscard]] FailedRules find_failed_rules();
  [[nodiscard]] bool are_resolvable(const FailedRules& failed_rules) const;
  // True if the rule at index `rule` rejects the node, with or without the nominated pods.
  [[nodiscard]] bool is_rule_violated(std::size_t rule);

 private:
  struct VolumeUseDelta {
    cluster::Attachment attachment;
    int change;
  };

  void apply_pod_delta(PodId id, int sign);
  void apply_volume_delta(const cluster::Attachment& attachment, int sign);
  template <typename Check>
  auto check_with_and_without_nominees(const Check& check);
  [[nodiscard]] bool rejects_node(std::size_t rule_index);
  [[nodiscard]] bool exceeds_volume_limit(cluster::ResourceId driver) const;
  [[nodiscard]] int count_pods_in_domain(cluster::CounterId counter, cluster::DomainSetId domain_set);

  CycleState& cycle_;
  NodeId node_ = NodeId::kNone;
  absl::InlinedVector<std::uint16_t, 12> dynamic_rules_;  // The indexes of the rules that depend on other pods.
  absl::InlinedVector<double, 16> changes_;               // For each rule, the change in the quantity that it counts.
  std::vector<VolumeUseDelta> uses_;
  bool is_statically_feasible_ = false;
};

}  // namespace zonal::schedule
