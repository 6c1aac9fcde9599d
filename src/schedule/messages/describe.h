// User-facing descriptions of filter rules, since kube-scheduler's messages do not name the taint, pod or count.
#pragma once

#include <string>
#include <string_view>

#include "schedule/cycle_state.h"

namespace zonal::schedule {

// Returns "zone", "region" or "host" for the well-known keys, otherwise `topology_key`.
[[nodiscard]] std::string_view get_domain_noun(std::string_view topology_key);

// Such as "spread by zone (maxSkew 1)".
[[nodiscard]] std::string format_rule_title(CycleState& cycle, const FilterRule& rule);

// Returns a clause that explains why `rule` rejects the nodes in `rejected`. A domain whose nodes are all in `lost` is
// described as dead.
[[nodiscard]] std::string format_rule_detail(CycleState& cycle, const FilterRule& rule, const NodeSet& rejected,
                                             const NodeSet& lost);

// Formats `subset` as "zone a" or "zones a and b", or as "node n1" if it does not consist of whole zones of
// `all_nodes`.
[[nodiscard]] std::string format_node_set(cluster::Nodes& nodes, const NodeSet& subset, const NodeSet& all_nodes);

}  // namespace zonal::schedule
