#include "schedule/cause.h"

#include <fmt/core.h>

#include "schedule/engine.h"
#include "schedule/messages/describe.h"

namespace zonal::schedule {
namespace {

using Kind = Cause::Kind;

Kind get_cause_kind(FilterReason reason) {
  switch (reason) {
    case FilterReason::kNodeNameMismatch:
    case FilterReason::kEnforcedAffinity:
    case FilterReason::kNodeAffinity: return Kind::kNodeSelection;
    case FilterReason::kCordoned:
    case FilterReason::kTainted: return Kind::kTaints;
    case FilterReason::kPorts:
    case FilterReason::kDiskConflict: return Kind::kPorts;
    case FilterReason::kInsufficient:
    case FilterReason::kVolumeCount: return Kind::kRoom;
    case FilterReason::kClaimInUse:
    case FilterReason::kNoVolume:
    case FilterReason::kNoStorageSpace: return Kind::kClaim;
    case FilterReason::kVolumeAffinity:
    case FilterReason::kVolumeZone: return Kind::kDisk;
    case FilterReason::kSpreadLabel:
    case FilterReason::kSpread: return Kind::kSpread;
    case FilterReason::kAffinity: return Kind::kAffinity;
    case FilterReason::kAntiAffinity:
    case FilterReason::kExistingAntiAffinity: break;
  }
  return Kind::kAntiAffinity;
}

}  // namespace

// Applies the rules in the order of their kinds, from those that no new node would resolve to those that any new node
// would. The rule that rejects the last remaining node is the cause.
Cause cause_of(Scheduler& scheduler, PodId pod, const NodeSet& lost_nodes) {
  CycleState& cycle = scheduler.engine().begin_cycle(pod);
  cluster::Nodes& nodes = cycle.nodes;
  NodeSet lost = lost_nodes;
  lost.resize(nodes.words());
  if (!cycle.prefilter_error.empty())
    return {cycle.compiled_pod->has_conflicting_node_names ? Kind::kNodeSelection : Kind::kClaim,
            cycle.prefilter_error};

  std::vector<FilterRule> rules = cycle.rules;
  std::ranges::stable_sort(rules, {}, [](const FilterRule& rule) { return get_cause_kind(rule.reason); });
  const NodeSet live = nodes.present() - lost;
  NodeSet volume_nodes = nodes.present() | lost;
  for (const FilterRule& rule : rules) {
    if (get_cause_kind(rule.reason) == Kind::kDisk) cycle.remove_rejected_nodes(rule, volume_nodes);
  }
  const bool has_disk =
      std::ranges::any_of(rules, [](const FilterRule& rule) { return get_cause_kind(rule.reason) == Kind::kDisk; });
  const bool disk_is_lost = has_disk && !volume_nodes.empty() && !volume_nodes.intersects(live);
  if (live.empty()) return {Kind::kNoNodes, "no node is left", disk_is_lost};

  NodeSet remaining = live;
  const FilterRule* narrowing_rule = nullptr;
  for (const FilterRule& rule : rules) {
    NodeSet passed = remaining;
    cycle.remove_rejected_nodes(rule, passed);
    const Kind kind = get_cause_kind(rule.reason);
    if (!passed.empty()) {
      if (passed != remaining && kind != Kind::kRoom && kind != Kind::kTaints) narrowing_rule = &rule;
      remaining = std::move(passed);
      continue;
    }
    std::string text = format_rule_detail(cycle, rule, remaining, lost);
    if (kind == Kind::kRoom) text.insert(0, "no room: ");
    if (kind == Kind::kNodeSelection) text += lost.empty() ? ", which no node has" : ", which no live node has";
    if (kind == Kind::kAntiAffinity && narrowing_rule == nullptr) text += ", and there is no other";
    // Checks whether this rule alone would accept a node that an earlier rule rejected.
    NodeSet passed_alone = live;
    cycle.remove_rejected_nodes(rule, passed_alone);
    if (narrowing_rule != nullptr && !passed_alone.empty() && kind != Kind::kNodeSelection) {
      const std::string connective =
          kind == Kind::kRoom ? "and there is " : fmt::format("ruled out by {}: ", format_rule_title(cycle, rule));
      text = fmt::format("{} leaves only {}, {}{}", format_rule_title(cycle, *narrowing_rule),
                         format_node_set(nodes, remaining, live), connective, text);
    }
    return {kind, std::move(text), disk_is_lost};
  }
  return {Kind::kRoom,
          scheduler.feasible(pod).intersects(live) ? "it fits, and is waiting for its turn"
                                                   : "the room is held for nominated pods",
          disk_is_lost};
}

}  // namespace zonal::schedule
