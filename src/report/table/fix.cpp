#include <fmt/format.h>

#include <algorithm>

#include "base/string_format.h"
#include "model/reasons/fix.h"
#include "report/assumptions.h"
#include "report/fix.h"
#include "report/messages/messages.h"
#include "traffic/clients.h"

namespace zonal::report {
namespace {

using advise::WorkloadFix;

constexpr std::size_t kMaxUnschedulableShown = 10;

std::string format_field(std::string_view label, const std::string& text) {
  return text.empty() ? "" : wrap_text(text, fmt::format("  {:<8}", label));
}

std::string format_heading(const std::string& text, const TerminalStyle& style) {
  std::string lines = wrap_text(text);
  lines.pop_back();
  return "\n" + style.colorize(TextStyle::kBold, lines) + "\n";
}

std::string format_colored_diff(const advise::ObjectPatch& object_patch, bool includes_name,
                                const TerminalStyle& style) {
  std::string text =
      includes_name ? wrap_text(fmt::format("{} {}/{}", object_patch.kind, object_patch.ns, object_patch.name), "    ")
                    : "";
  const std::string diff = escape_for_terminal(format_patch_diff(object_patch));
  for (std::size_t start = 0, end = 0; (end = diff.find('\n', start)) != std::string::npos; start = end + 1) {
    const TextStyle text_style = diff[start] == '+'   ? TextStyle::kGood
                                 : diff[start] == '-' ? TextStyle::kBad
                                                      : TextStyle::kFaint;
    text += "    " + style.colorize(text_style, std::string_view(diff).substr(start, end - start)) + "\n";
  }
  return text;
}

std::string format_workload_fix(const WorkloadFix& fix, const TerminalStyle& style) {
  std::string text = format_heading(fix.identity.get_key(), style) +
                     format_field("Today", fmt::format("{}: {}", get_name(fix.verdict), format_reasons(fix.reasons)));
  if (fix.state == WorkloadFix::State::kUnfixed)
    return text + format_field("No fix", format_fix_obstacle(fix)) + format_field("Owner", fix.owner);
  text += format_field("Fix", format_reasons(fix.summary));
  if (fix.patches.empty()) return text;
  text += format_field("Cost", format_fix_cost(fix.cost));
  for (const std::string& note : format_each_reason(fix.notes)) text += format_field("Note", note);
  if (!fix.owner.empty()) text += format_field("Owner", fix.owner + "; make the change there, or it may be undone");
  for (const advise::ObjectPatch& object_patch : fix.patches)
    text += format_colored_diff(object_patch, object_patch.kind != fix.identity.kind, style);
  return text;
}

std::string format_routing_metrics(const advise::ServiceFix::RoutingMetrics& metrics) {
  return fmt::format("{}{}{:.0f}% of requests cross zones, the hottest endpoint takes {:.2f} times the mean, and it {}",
                     metrics.summary, metrics.summary.empty() ? "" : ": ", 100 * metrics.cross_zone, metrics.peak_load,
                     metrics.fails_over ? "fails over" : "does not fail over");
}

std::string format_service_fix(const advise::ServiceFix& fix, const TerminalStyle& style) {
  const std::string text =
      format_heading("Service " + fix.key, style) + format_field("Today", format_routing_metrics(fix.current));
  if (!fix.best || !fix.patch) return text + format_field("No fix", format_reasons(fix.obstacle));
  return text + format_field("Fix", format_routing_metrics(*fix.best)) +
         format_field("Note", format_reasons(fix.caveat)) + format_colored_diff(*fix.patch, true, style);
}

std::string format_fix_headline(const app::FixResponse& report) {
  const std::vector<WorkloadFix>& workloads = report.fixes.workloads;
  if (workloads.empty() && report.services.empty()) return "Nothing to fix: no workload fails the drill.";
  int fixed = 0;
  int runs = INT32_MAX;
  advise::FixCost total;
  int restarts = 0;
  for (const WorkloadFix& fix : workloads) {
    if (fix.state == WorkloadFix::State::kUnfixed) continue;
    ++fixed;
    runs = std::min(runs, fix.runs);
    total.pods += fix.cost.pods;
    total.millicores += fix.cost.millicores;
    total.bytes += fix.cost.bytes;
    total.disks += fix.cost.disks;
    restarts += fix.cost.restarts ? 1 : 0;
  }
  std::string text;
  if (!workloads.empty())
    text = fmt::format("{} of {} can be fixed. ", fixed, format_count(std::ssize(workloads), "failing workload"));
  if (fixed > 0) {
    text += fmt::format("That takes {}{}. Each fix passed {} runs of the loss of each zone, with rollouts and drains. ",
                        total.pods > 0 ? format_fix_cost(total) + (total.disks > 0 ? "; and " : " and ") : "",
                        format_count(restarts, "restart"), runs);
  }
  if (!report.services.empty()) {
    const auto better = std::ranges::count_if(report.services, [](const auto& each) { return each.best.has_value(); });
    text +=
        fmt::format("{} of {} can be routed better. ", better, format_count(std::ssize(report.services), "Service"));
  }
  text.pop_back();
  return text;
}

std::string format_zone_counts(const advise::Imbalance::ZonePodCounts& zones) {
  std::string text;
  for (const auto& [zone, pods] : zones) text += fmt::format("{}{}", text.empty() ? "" : "/", pods);
  return text;
}

}  // namespace

std::string format_fix_cost(const advise::FixCost& cost) {
  std::vector<std::string> parts;
  if (cost.pods > 0) {
    parts.push_back(format_count(cost.pods, "more pod"));
    if (cost.millicores > 0 || cost.bytes > 0) {
      parts.back() += fmt::format(" ({} CPU, {} memory)", api::format_amount(api::kCpu, cost.millicores),
                                  api::format_amount(api::kMemory, cost.bytes));
    }
  }
  if (cost.disks > 0) parts.push_back(format_count(cost.disks, "new disk"));
  if (cost.restarts) parts.emplace_back("a restart");
  if (!cost.lost_guarantees.empty())
    parts.push_back("gives up " + format_list(format_each_reason(cost.lost_guarantees), SIZE_MAX));
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, "; "));
}

std::string format_fix_obstacle(const WorkloadFix& fix) {
  if (fix.nearest_summary.empty()) return format_reasons(fix.obstacle);
  return format_reason({FixReason::kNoEditPasses, format_reasons(fix.nearest_summary), fix.obstacle});
}

std::string format_fix_table(const app::FixResponse& report, const TerminalStyle& style) {
  std::string text =
      wrap_text(format_fix_headline(report)) + format_synthetic_cluster_paragraph(report.synthetic_description);
  for (const bool is_unfixed : {false, true}) {
    for (const WorkloadFix& fix : report.fixes.workloads) {
      if ((fix.state == WorkloadFix::State::kUnfixed) == is_unfixed) text += format_workload_fix(fix, style);
    }
  }
  for (const advise::ServiceFix& fix : report.services) text += format_service_fix(fix, style);
  if (!report.services.empty()) text += "\n" + wrap_text(traffic::kAssumedClientsNote);
  if (const advise::WorkloadFixes& fixes = report.fixes; !fixes.rarely_failing.empty()) {
    text += "\n" + wrap_text(fmt::format(
                       "Left alone, since the drill passed them, though some of {0} further runs did not: {1}. "
                       "To fix them too, lay these fixes over the input and run again with --runs {0} or more.",
                       fixes.further_runs, format_list(fixes.rarely_failing, 5)));
  }
  if (report.unknown_count > 0) {
    text += "\n" + wrap_text(fmt::format("The drill cannot tell how {} would fare; zonal drill says why.",
                                         format_count(report.unknown_count, "workload")));
  }
  if (!report.collect_patches().empty())
    text += "\n" +
            wrap_text("Nothing was applied. --out DIR writes these as patches, and -o yaml prints the whole objects.");
  return text + format_assumptions(report.assumptions, style);
}

std::string format_unfixed_notes(const app::FixResponse& report) {
  std::string text;
  for (const WorkloadFix& fix : report.fixes.workloads) {
    if (fix.state == WorkloadFix::State::kUnfixed)
      text += wrap_text(fix.identity.get_key() + ": " + format_fix_obstacle(fix), "No fix for ");
    for (const std::string& note : format_each_reason(fix.notes))
      text += wrap_text(fix.identity.get_key() + ": " + note, "Note on ");
  }
  for (const advise::ServiceFix& fix : report.services) {
    if (!fix.best) text += wrap_text("Service " + fix.key + ": " + format_reasons(fix.obstacle), "No fix for ");
  }
  return text;
}

std::string format_capacity_table(const advise::CapacityPlan& plan, const TerminalStyle& style) {
  std::string text;
  if (plan.node_count == 0) {
    text = wrap_text(plan.unschedulable.empty()
                         ? "No nodes are needed: every pod that can move has room after the loss of any zone."
                         : "No nodes would help.");
  } else {
    text = wrap_text(fmt::format(
        "Add {} to have room after the loss of any zone, in each of {}. The lower bound, from requests and host rules, "
        "is {}{}.",
        format_count(plan.node_count, "node"), format_count(plan.runs, "run"), plan.lower_bound,
        plan.is_minimal && plan.node_count > plan.lower_bound
            ? ", but every plan with one node fewer was tried and fails"
            : ""));
    Table table({"POOL", "ZONE", "ADD", "CPU EACH", "MEMORY EACH"});
    for (const advise::NodeGroupIncrease& each : plan.increases) {
      table.add_row({each.node_group, each.zone, std::to_string(each.nodes.size()),
                     api::format_amount(api::kCpu, each.size.get(api::kCpu).milli),
                     api::format_amount(api::kMemory, each.size.get(api::kMemory).to_units())});
    }
    text += "\n" + table.render(style);
  }
  if (plan.unschedulable.empty()) return text;
  text +=
      "\n" + wrap_text(
                 "These stay short of pods whatever node is added. Lay the result of zonal fix -o yaml over the input "
                 "and ask again, since they need room too once they are fixed.");
  Table table({});
  const std::size_t shown = std::min(plan.unschedulable.size(), kMaxUnschedulableShown);
  for (std::size_t i = 0; i < shown; ++i)
    table.add_row({plan.unschedulable[i].workload, format_reasons(plan.unschedulable[i].reasons)});
  if (shown < plan.unschedulable.size())
    table.add_row({fmt::format("and {} more", plan.unschedulable.size() - shown), "-o json lists all"});
  return text + table.render(style, 2);
}

std::string format_rebalance_table(const advise::RebalancePlan& plan, const TerminalStyle& style) {
  if (plan.workloads.empty()) return wrap_text("Nothing to rebalance: every workload is spread as its rules ask.");
  const auto restored = std::ranges::count(plan.workloads, true, &advise::Imbalance::is_restored);
  std::string text = fmt::format("With {}, {} of {} can be spread as their rules ask.",
                                 format_count(std::ssize(plan.evictions), "eviction"), restored,
                                 format_count(std::ssize(plan.workloads), "uneven workload"));
  if (plan.runs > 0)
    text += fmt::format(" The plan ended as well in {} of {} with other seeds.", plan.runs_as_planned,
                        format_count(plan.runs, "replay"));
  Table workloads({"WORKLOAD", "BY ZONE", "AFTERWARDS", "EVICTIONS"});
  for (const advise::Imbalance& each : plan.workloads) {
    workloads.add_row({each.workload,
                       format_zone_counts(each.before),
                       {format_zone_counts(each.after), each.is_restored ? TextStyle::kGood : TextStyle::kWarning},
                       std::to_string(each.evictions)});
    if (each.obstacle) workloads.add_note(format_reason(*each.obstacle));
  }
  text = wrap_text(text) + "\n" + workloads.render(style);
  if (plan.evictions.empty()) return text;
  Table evictions({"STEP", "EVICT", "FROM", "LANDS IN"});
  int step = 0;
  for (const advise::Eviction& each : plan.evictions) {
    evictions.add_row({std::to_string(++step), each.ns + "/" + each.pod, each.from_zone, each.to_zone});
  }
  return text + "\n" + evictions.render(style) + "\n" +
         wrap_text(
             "Nothing was evicted. Take one step at a time, and wait until the replacement is Ready. An evicted pod "
             "loses "
             "what is in its emptyDir volumes.");
}

}  // namespace zonal::report
