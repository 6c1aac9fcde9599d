#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "report/assumptions.h"
#include "report/messages/messages.h"
#include "report/placement.h"

namespace zonal::report {
namespace {

using advise::ExplainResult;
using cluster::NodeId;
using schedule::Rejection;

constexpr std::size_t kMaxExplainRows = 12;

std::string replace_empty_with_dash(const std::string& name) { return name.empty() ? "-" : name; }

std::string format_explain_headline(const ExplainResult& result) {
  int nodes = 0;
  for (const ExplainResult::NodeGroupSummary& group : result.groups) nodes += group.node_count;
  const std::string where = fmt::format("{} of {}", result.explanation.feasible.count(), format_count(nodes, "node"));
  if (result.pod_kind == ExplainResult::PodKind::kRunningPod) {
    return result.is_schedulable() ? fmt::format("{} runs on {}, and would come back if restarted: it fits {}.",
                                                 result.name, result.current_node, where)
                                   : fmt::format("{} runs on {}, but would fit nowhere if restarted: {}.", result.name,
                                                 result.current_node, result.cause);
  }
  const std::string subject =
      (result.pod_kind == ExplainResult::PodKind::kNewReplica ? "A new replica of " : "") + result.name;
  return result.is_schedulable() ? fmt::format("{} fits {}.", subject, where)
                                 : fmt::format("{} fits nowhere: {}.", subject, result.cause);
}

std::string format_best_nodes(const ExplainResult& result, const TerminalStyle& style) {
  const schedule::Explanation& explanation = result.explanation;
  if (explanation.scores.empty())
    return wrap_text(
        fmt::format("It goes to {}, unscored.", result.nodes[to_index(explanation.feasible.first())].name));

  const auto get_plugin_heading = [](api::Plugin plugin) -> std::string {
    switch (plugin) {
      case api::Plugin::kTaintToleration: return "TAINTS";
      case api::Plugin::kNodeAffinity: return "NODE";
      case api::Plugin::kNodeResourcesFit: return "FIT";
      case api::Plugin::kPodTopologySpread: return "SPREAD";
      case api::Plugin::kInterPodAffinity: return "PODS";
      case api::Plugin::kBalancedAllocation: return "BALANCE";
      default: return "IMAGE";
    }
  };
  std::vector<std::string> headings{"BEST NODES", "ZONE", "TOTAL"};
  for (const api::Plugin plugin : explanation.plugins) headings.push_back(get_plugin_heading(plugin));
  Table table(headings);
  const std::int64_t best = explanation.scores.front().total;
  for (const auto& [node, total, points] : explanation.scores | std::views::take(5)) {
    const auto& [name, zone] = result.nodes[to_index(node)];
    std::vector<Table::Cell> cells{name,
                                   replace_empty_with_dash(zone),
                                   {std::to_string(total), total == best ? TextStyle::kGood : TextStyle::kPlain}};
    for (const std::int64_t each : points) cells.emplace_back(std::to_string(each));
    table.add_row(std::move(cells));
  }
  const auto tied = std::ranges::count(explanation.scores, best, &schedule::NodeScore::total);
  return table.render(style) +
         (tied > 1 ? fmt::format("{} nodes tie for first place, and the scheduler picks one at random.\n", tied) : "");
}

std::string format_skew_chart(const Rejection& rejection, const TerminalStyle& style) {
  constexpr int kMaxBarLength = 30;
  const schedule::Skew& skew = *rejection.skew;
  const int fullest = std::max(kMaxBarLength, skew.domains.back().pods);
  Table table({});
  // Show both ends: the emptiest domains determine the minimum, and the fullest show the skew.
  const std::size_t hidden = skew.domains.size() - std::min(skew.domains.size(), kMaxExplainRows - 4);
  for (std::size_t i = 0; i < skew.domains.size(); ++i) {
    if (hidden > 1 && i == 5) {
      table.add_row({{fmt::format("({} more)", hidden), TextStyle::kFaint}});
      i += hidden;
    }
    const auto& [name, pods, allows] = skew.domains[i];
    const auto bar = static_cast<std::size_t>((std::int64_t{pods} * kMaxBarLength + fullest - 1) / fullest);
    table.add_row({replace_empty_with_dash(name),
                   std::to_string(pods),
                   {bar == 0 ? "." : std::string(bar, '#'), allows ? TextStyle::kGood : TextStyle::kBad},
                   fmt::format("skew {}", pods - skew.minimum),
                   allows ? "open" : "closed"});
  }
  return wrap_text(fmt::format("Pods by {}: the minimum counts as {}, and maxSkew is {}.", skew.topology_key,
                               skew.minimum, skew.max_skew)) +
         table.render(style, 2);
}

std::string format_rule_table(const ExplainResult& result, const TerminalStyle& style) {
  Table table({"RULE", "REJECTS", "WHY"});
  for (const Rejection& each : result.explanation.rejections)
    table.add_row({each.title, format_count(each.nodes.count(), "node"), each.detail});
  return table.render(style);
}

std::string format_node_group_table(const ExplainResult& result, const TerminalStyle& style) {
  Table table({"ZONE", "POOL", "NODES", "FIT", "REJECTED BY"});
  for (const ExplainResult::NodeGroupSummary& group : result.groups | std::views::take(2 * kMaxExplainRows)) {
    std::string reasons;
    for (std::size_t i = 0; i < group.rejected_counts.size(); ++i) {
      if (group.rejected_counts[i] == 0) continue;
      reasons += fmt::format("{}{}: {}", reasons.empty() ? "" : ", ", result.explanation.rejections[i].title,
                             group.rejected_counts[i]);
    }
    table.add_row({replace_empty_with_dash(group.zone), replace_empty_with_dash(group.node_group),
                   std::to_string(group.node_count), std::to_string(group.feasible_count),
                   replace_empty_with_dash(reasons)});
  }
  const std::size_t hidden = result.groups.size() - std::min(result.groups.size(), 2 * kMaxExplainRows);
  return table.render(style) + (hidden > 0 ? fmt::format("And {} more; -o json lists every node.\n", hidden) : "");
}

std::string format_scheduling_options(const ExplainResult& result) {
  std::string text;
  if (const auto& preemption = result.explanation.preemption) {
    text += wrap_text(fmt::format("It would preempt {} on {}{}.", format_list(result.victims),
                                  result.nodes[to_index(preemption->node)].name,
                                  preemption->budget_violations > 0 ? ", against a disruption budget" : ""));
  }
  bool has_relaxable_rule = false;
  for (const Rejection& each : result.explanation.rejections) {
    if (each.alone == 0) continue;
    text += wrap_text(fmt::format("Relaxing {} alone would open {}.", each.title, format_count(each.alone, "node")));
    has_relaxable_rule = true;
  }
  if (!has_relaxable_rule && !result.nearest_rules.empty()) {
    text += wrap_text(fmt::format("Relaxing any one rule is not enough. The nearest node, {}, fails on {}.",
                                  result.nearest_node, format_list(result.nearest_rules, 6)));
  }
  return text + "\n" + wrap_text(result.explanation.message, "kube-scheduler says: ");
}

}  // namespace

std::string format_explain_table(const ExplainResult& result, const TerminalStyle& style) {
  std::string text = style.colorize(result.is_schedulable() ? TextStyle::kGood : TextStyle::kBad,
                                    wrap_text(format_explain_headline(result)));
  if (result.unknown_reason)
    text += style.colorize(TextStyle::kWarning,
                           wrap_text(fmt::format("Note that {}.", format_reason(*result.unknown_reason))));
  if (result.is_schedulable()) text += "\n" + format_best_nodes(result, style);
  if (!result.explanation.rejections.empty())
    text += "\n" + format_rule_table(result, style) + "\n" + format_node_group_table(result, style);
  for (const Rejection& each : result.explanation.rejections) {
    if (each.skew && !each.skew->domains.empty()) text += "\n" + format_skew_chart(each, style);
  }
  if (!result.is_schedulable()) text += "\n" + format_scheduling_options(result);
  if (!result.synthetic_description.empty())
    text += "\n" + format_synthetic_cluster_paragraph(result.synthetic_description);
  return text;
}

std::string format_explain_json(const ExplainResult& result) {
  const schedule::Explanation& explanation = result.explanation;
  const auto get_node_name = [&result](NodeId node) -> const std::string& { return result.nodes[to_index(node)].name; };
  const auto to_optional_text = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
  };
  std::vector<NodeId> by_name;
  for (std::uint32_t i = 0; i < result.nodes.size(); ++i) {
    if (!result.nodes[i].name.empty()) by_name.push_back(NodeId{i});
  }
  std::ranges::sort(by_name, {}, get_node_name);

  JsonWriter out(2);
  out.begin_object().write_field("name", result.name).write_field("runsOn", to_optional_text(result.current_node));
  out.write_key("feasible").begin_array();
  for (const NodeId node : by_name) {
    if (explanation.feasible.contains(node)) out.write_value(get_node_name(node));
  }
  out.end_array().write_key("scores").begin_object();
  for (const auto& [node, total, points] : explanation.scores) {
    out.write_key(get_node_name(node)).begin_object().write_field("total", total).write_key("plugins").begin_object();
    for (std::size_t i = 0; i < points.size(); ++i) out.write_field(get_name(explanation.plugins[i]), points[i]);
    out.end_object().end_object();
  }
  out.end_object().write_key("rejected").begin_object();
  for (const NodeId node : by_name) {
    if (explanation.feasible.contains(node)) continue;
    out.write_key(get_node_name(node)).begin_array();
    for (const Rejection& each : explanation.rejections) {
      if (each.nodes.contains(node))
        out.begin_object()
            .write_field("plugin", get_name(each.plugin))
            .write_field("reason", each.reason)
            .write_field("rule", each.title)
            .end_object();
    }
    out.end_array();
  }
  out.end_object().write_key("rules").begin_array();
  for (const Rejection& each : explanation.rejections) {
    out.begin_object()
        .write_field("rule", each.title)
        .write_field("plugin", get_name(each.plugin))
        .write_field("detail", each.detail);
    out.write_field("nodes", each.nodes.count()).write_field("fitIfRelaxed", each.alone);
    if (each.skew) {
      out.write_field("maxSkew", each.skew->max_skew)
          .write_field("minimum", each.skew->minimum)
          .write_key("domains")
          .begin_object();
      for (const schedule::Skew::Domain& domain : each.skew->domains) out.write_field(domain.name, domain.pods);
      out.end_object();
    }
    out.end_object();
  }
  out.end_array()
      .write_field("message", to_optional_text(explanation.message))
      .write_field("cause", to_optional_text(result.cause))
      .write_key("preemption");
  if (explanation.preemption) {
    out.begin_object()
        .write_field("node", get_node_name(explanation.preemption->node))
        .write_key("victims")
        .write_array(result.victims);
    out.write_field("budgetViolations", explanation.preemption->budget_violations).end_object();
  } else {
    out.write_value(std::nullopt);
  }
  return out.write_field("doubt", result.unknown_reason.transform(format_reason))
             .write_field("madeUp", to_optional_text(result.synthetic_description))
             .end_object()
             .take_text() +
         "\n";
}

}  // namespace zonal::report
