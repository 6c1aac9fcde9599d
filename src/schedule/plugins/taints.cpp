// The NodeUnschedulable and TaintToleration plugins.
#include "schedule/plugins/plugins.h"

namespace zonal::schedule {

void filter_taints(CycleState& cycle) {
  const cluster::TolerationSetId toleration_set = cycle.compiled_pod->toleration_set;
  if (cycle.is_filter_enabled(api::Plugin::kNodeUnschedulable) &&
      !cycle.nodes.get_toleration_set(toleration_set).tolerates_cordon) {
    cycle.add_rule(FilterReason::kCordoned, Cordoned{});
  }
  if (cycle.is_filter_enabled(api::Plugin::kTaintToleration))
    cycle.add_rule(FilterReason::kTainted, UntoleratedTaint{toleration_set});
}

bool score_taints(CycleState& cycle, std::int32_t weight, ScoreAccumulator& accumulator) {
  const cluster::Nodes& nodes = cycle.nodes;
  const std::vector<cluster::TaintId>& soft_taints =
      cycle.nodes.get_toleration_set(cycle.compiled_pod->toleration_set).untolerated_soft_taints;
  if (soft_taints.empty()) {
    accumulator.add_to_all_nodes(weight * 100);
    return true;
  }
  accumulator.reset_classes();
  for (const cluster::TaintId taint : soft_taints) accumulator.split_classes(nodes.get_tainted_nodes(taint));
  const std::int64_t max_count = accumulator
                                     .compute_raw_scores([&](NodeId node) {
                                       return std::ranges::count_if(soft_taints, [&](cluster::TaintId taint) {
                                         return nodes.get_tainted_nodes(taint).contains(node);
                                       });
                                     })
                                     .max;
  accumulator.add_normalized_scores(
      weight, [max_count](std::int64_t count) { return max_count == 0 ? 100 : 100 - 100 * count / max_count; });
  return true;
}

}  // namespace zonal::schedule
