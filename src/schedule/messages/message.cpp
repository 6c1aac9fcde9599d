#include "schedule/messages/message.h"

#include <fmt/core.h>

#include "schedule/preemption/preemption.h"

namespace zonal::schedule {
namespace {

using ReasonCounts = std::map<std::string, int>;

std::string format_reason_summary(const CycleState& cycle, const std::vector<int>& nodes_by_rule,
                                  ReasonCounts reason_counts = {}) {
  for (std::size_t rule_index = 0; rule_index < nodes_by_rule.size(); ++rule_index) {
    if (nodes_by_rule[rule_index] > 0)
      reason_counts[format_reason(cycle.rules[rule_index], cycle.nodes.capacity())] += nodes_by_rule[rule_index];
  }
  // Sorted as text, so "10 ..." comes before "2 ...".
  std::vector<std::string> parts;
  for (const auto& [reason, count] : reason_counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, reason));
  }
  std::ranges::sort(parts);
  std::string text = fmt::format("0/{} nodes are available:", cycle.nodes.count());
  for (const std::string& part : parts) text.append(" ").append(part).append(&part == &parts.back() ? "." : ",");
  return text;
}

// Returns an empty string if preemption would find a node.
std::string format_preemption_failure(CycleState& cycle, const NodeSet& resolvable, PreemptibleCapacity& preemptible) {
  if (const std::string_view ineligibility = get_preemption_ineligibility(cycle); !ineligibility.empty())
    return std::string(ineligibility);
  const NodeSet tried = resolvable & find_nodes_with_lower_priority_pods(cycle);
  const Diagnosis after = diagnose_after_evictions(cycle, tried, preemptible);
  if (!after.feasible.empty()) return {};
  return format_reason_summary(cycle, after.nodes_by_rule,
                               {{"Preemption is not helpful for scheduling", cycle.nodes.count() - resolvable.count()},
                                {"No preemption victims found for incoming pod", resolvable.count() - tried.count()}});
}

}  // namespace

std::string format_unschedulable_message(CycleState& cycle, PreemptibleCapacity& preemptible) {
  if (cycle.nodes.count() == 0) return "no nodes available to schedule pods";
  // DynamicResources runs before preemption and appends its result. After a PreFilter rejection it fails to read its
  // own state, and appends that error instead.
  const bool has_dynamic_resources = cycle.get_version().has_dynamic_resource_allocation;
  if (!cycle.prefilter_error.empty()) {
    return fmt::format("0/{} nodes are available: {}.{}", cycle.nodes.count(), cycle.prefilter_error,
                       has_dynamic_resources ? " not found" : "");
  }
  const Diagnosis diagnosis = compute_diagnosis(cycle);
  std::string text = format_reason_summary(cycle, diagnosis.nodes_by_rule);
  const std::string_view suffix = has_dynamic_resources ? " no new claims to deallocate" : "";
  if (!cycle.is_filter_enabled(api::Plugin::kDefaultPreemption)) return text.append(suffix);
  const std::string failure = format_preemption_failure(cycle, diagnosis.resolvable, preemptible);
  return failure.empty() ? text
                         : fmt::format("{}{}{} preemption: {}", text, suffix, suffix.empty() ? "" : ",", failure);
}

}  // namespace zonal::schedule
