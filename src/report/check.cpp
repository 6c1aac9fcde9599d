#include "report/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json_writer.h"
#include "base/string_format.h"
#include "report/assumptions.h"
#include "report/ci/gate.h"
#include "report/messages/messages.h"

namespace zonal::report {
namespace {

constexpr std::size_t kMaxFindingsShownPerRule = 5;

// `findings` all have the same rule and severity.
std::string format_rule_section(std::span<const Finding> findings, const TerminalStyle& style, bool lists_all) {
  const Finding& first = findings.front();
  const TextStyle text_style =
      std::array{TextStyle::kBad, TextStyle::kWarning, TextStyle::kFaint}[static_cast<std::size_t>(first.severity)];
  std::string out = fmt::format("\n{} {}: {}\n", style.colorize(text_style, get_name(first.severity)),
                                style.colorize(TextStyle::kBold, first.rule->id), first.rule->title);
  const std::size_t shown =
      lists_all || findings.size() <= kMaxFindingsShownPerRule + 1 ? findings.size() : kMaxFindingsShownPerRule;
  for (const Finding& each : findings.first(shown)) {
    out +=
        wrap_text(each.object.origin.file ? fmt::format("{}  {}", each.object.get_key(), to_string(each.object.origin))
                                          : each.object.get_key(),
                  "  ");
    out += wrap_text(format_reasons(each.worst.reasons) + ".", "      ");
  }
  if (shown < findings.size()) out += fmt::format("  And {} more, which --all lists.\n", findings.size() - shown);
  return out + wrap_text(first.rule->remedy, "  Fix: ");
}

}  // namespace

std::string format_check_headline(const advise::CheckResult& result) {
  std::vector<std::string> counts;
  for (const auto& [severity, name, weight] : kSeverities) {
    if (const int count = result.count_findings(severity); count > 0) counts.push_back(format_count(count, name));
  }
  return fmt::format("{} in {} ({}) on {}.", counts.empty() ? "No traps found" : format_list(counts),
                     format_count(result.workload_count, "workload"), format_count(result.pod_count, "pod"),
                     format_count(result.node_count, result.synthetic_description.empty() ? "node" : "made-up node"));
}

std::string format_check_table(const advise::CheckResult& result, const TerminalStyle& style, bool lists_all) {
  std::string out = style.colorize(TextStyle::kBold, format_check_headline(result)) + "\n";
  out += format_synthetic_cluster_paragraph(result.synthetic_description);
  for (auto first = result.findings.begin(); first != result.findings.end();) {
    const auto last = std::find_if(first, result.findings.end(), [&](const Finding& each) {
      return each.rule != first->rule || each.severity != first->severity;
    });
    out += format_rule_section({first, last}, style, lists_all);
    first = last;
  }
  if (result.messages_compared > 0) {
    out += fmt::format("\nSelf-check: compared with the scheduler's own message for {}.\n",
                       format_count(result.messages_compared, "Pending pod"));
  }
  if (!result.unchecked.empty()) out += "\nNot checked:\n";
  for (const std::string& each : format_each_reason(result.unchecked)) out += wrap_text(each, "  - ");
  return out;
}

std::string format_check_json(const app::CheckResponse& response) {
  const advise::CheckResult& result = response.result;
  JsonWriter json(2);
  json.begin_object().write_key("findings").begin_array();
  for (const Finding& each : result.findings) {
    json.begin_object()
        .write_field("id", each.rule->id)
        .write_field("severity", get_name(each.severity))
        .write_field("object", each.object.get_key());
    json.write_field("message", format_reasons(each.worst.reasons))
        .write_field("title", each.rule->title)
        .write_field("remedy", each.rule->remedy);
    write_source_location(json, each.object.origin);
    json.end_object();
  }
  json.end_array().write_key("summary").begin_object();
  for (const auto& [severity, name, weight] : kSeverities)
    json.write_field(fmt::format("{}s", name), result.count_findings(severity));
  json.write_field("unknown", result.unknown_count)
      .write_field("nodes", result.node_count)
      .write_field("workloads", result.workload_count)
      .write_field("pods", result.pod_count);
  json.write_field("messagesCompared", result.messages_compared).end_object();
  json.write_field("madeUp",
                   result.synthetic_description.empty() ? std::nullopt : std::optional(result.synthetic_description));
  json.write_key("unchecked").write_array(format_each_reason(result.unchecked));
  write_gate(json, response.gate);
  return json.end_object().take_text() + "\n";
}

}  // namespace zonal::report
