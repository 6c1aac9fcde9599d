#include <fmt/core.h>

#include "base/string_format.h"
#include "model/reasons/outage.h"
#include "report/assumptions.h"
#include "report/drill.h"
#include "report/format_helpers.h"
#include "report/messages/messages.h"
#include "report/services.h"

namespace zonal::report {
namespace {

using assess::DrillResult;

// The limit for each of down and stuck; other verdicts get a third of it.
constexpr std::size_t kMaxWorkloadsShown = 12;
constexpr std::size_t kMaxUnavailableShown = 5;

bool has_verdict_in(const DrillResult& result, VerdictSet verdicts) {
  const auto has_verdict = [&](const Finding& each) { return verdicts.contains(each.worst.verdict); };
  const auto has_own_verdict = [&](const Finding& each) {
    return has_verdict(each) && !each.worst.traffic.is_implied_by_workloads;
  };
  return std::ranges::any_of(result.findings, has_verdict) || std::ranges::any_of(result.undeployable, has_verdict) ||
         std::ranges::any_of(result.unreconciled, has_verdict) ||
         std::ranges::any_of(result.service_findings, has_own_verdict);
}

// Merges `other` into `row`: the same verdict with a different cause, usually in the other failure mode.
void merge_finding_row(const DrillResult& result, Finding& row, const Finding& other) {
  const auto get_mode = [&](std::uint32_t scenario) { return result.plan.scenarios[scenario].mode; };
  const simulate::FailureMode mode = get_mode(other.scenarios.front());
  const bool has_own_mode =
      std::ranges::all_of(other.scenarios, [&](std::uint32_t each) { return get_mode(each) == mode; }) &&
      std::ranges::none_of(row.scenarios, [&](std::uint32_t each) { return get_mode(each) == mode; });
  const Outcome& second = other.worst;
  if (has_own_mode) {
    FailureReasons reasons = second.reasons;
    // The first reason for `down` says which pods are lost, which is the same in both modes.
    if (second.verdict == Verdict::kDown && reasons.size() > 1) reasons.erase(reasons.begin());
    if (second.recovered_at) reasons = {{OutageReason::kRecoversIn, *second.recovered_at}};
    row.worst.reasons.emplace_back(OutageReason::kInOtherMode, mode == simulate::FailureMode::kDeleted, reasons);
  }
  row.scenarios.insert(row.scenarios.end(), other.scenarios.begin(), other.scenarios.end());
  std::ranges::sort(row.scenarios);
  row.runs |= other.runs;
  row.is_certain = row.is_certain && other.is_certain;
}

struct VisibleRows {
  std::vector<Finding> rows;
  // Workload names, indexed by their worst verdict.
  std::array<std::vector<std::string>, kVerdicts.size()> omitted;
  Time last_recovery{};
};

VisibleRows select_visible_rows(const DrillResult& result, bool lists_all) {
  VisibleRows visible;
  std::array<std::size_t, kVerdicts.size()> shown{};
  const Finding* worst_finding = nullptr;
  bool is_shown = false;
  for (const Finding& finding : result.findings) {
    const Outcome& worst = finding.worst;
    if (worst_finding == nullptr || worst_finding->worst.subject != worst.subject) {
      worst_finding = &finding;
      const auto verdict = get_rank(worst.verdict);
      const std::size_t max_shown =
          kFailureVerdicts.contains(worst.verdict) ? kMaxWorkloadsShown : kMaxWorkloadsShown / 3;
      is_shown = lists_all || (!assess::is_routine_finding(finding) && shown[verdict]++ < max_shown);
      if (!is_shown) visible.omitted[verdict].push_back(format_short_name(finding.object));
      if (!is_shown && worst.verdict == Verdict::kRecovers) {
        visible.last_recovery = std::max(visible.last_recovery, *worst.recovered_at);
      }
    } else if (!lists_all && is_shown && worst.verdict == visible.rows.back().worst.verdict) {
      merge_finding_row(result, visible.rows.back(), finding);
      continue;
    } else if (!lists_all && !kFailureVerdicts.contains(worst.verdict)) {
      continue;
    }
    if (is_shown) visible.rows.push_back(finding);
  }
  return visible;
}

std::string format_findings(const DrillResult& result, const TerminalStyle& style, bool lists_all) {
  const VisibleRows visible = select_visible_rows(result, lists_all);
  Table table({"VERDICT", "WORKLOAD", "WHEN", "READY", "BACK IN"});
  int same_note_count = 1;
  for (std::size_t i = 0; i < visible.rows.size(); ++i) {
    const Finding& finding = visible.rows[i];
    const Outcome& worst = finding.worst;
    table.add_row({{std::string(get_name(worst.verdict)), get_verdict_style(worst.verdict)},
                   {format_short_name(finding.object), TextStyle::kBold},
                   format_finding_conditions(result, finding),
                   format_ready_counts(worst),
                   worst.recovered_at ? format_time(*worst.recovered_at) : "never"});
    const std::string note = format_finding_note(result, finding);
    if (i + 1 < visible.rows.size() && format_finding_note(result, visible.rows[i + 1]) == note) {
      ++same_note_count;
    } else if (const int rows = std::exchange(same_note_count, 1); !note.empty()) {
      table.add_note(rows == 1 ? note : fmt::format("each of these {}: {}", rows, note));
    }
  }
  for (const Finding& each : result.unreconciled) {
    table.add_row(
        {{"unknown", TextStyle::kWarning}, {format_short_name(each.object), TextStyle::kBold}, "always", "?", "?"});
  }
  if (!result.unreconciled.empty()) table.add_note(format_reason(OutageReason::kUnreconciled));
  std::string out = visible.rows.empty() && result.unreconciled.empty() ? "" : "\n" + table.render(style);

  std::string omitted_text;
  for (std::size_t i = 0; i < visible.omitted.size(); ++i) {
    const std::vector<std::string>& names = visible.omitted[i];
    if (names.empty()) continue;
    const Verdict verdict = kVerdicts[i].verdict;
    const std::string prefix =
        verdict == Verdict::kRecovers
            ? fmt::format("{} within {}", names.size() == 1 ? "1 recovers" : fmt::format("{} recover", names.size()),
                          format_time(visible.last_recovery))
            : fmt::format("{} {}{}", names.size(),
                          std::cmp_less(names.size(), result.count_workloads(verdict)) ? "more " : "",
                          get_name(verdict));
    omitted_text += wrap_text(format_list(names, 3) + ".", prefix + ": ");
  }
  return out + (omitted_text.empty() ? "" : "\n" + omitted_text);
}

std::string format_unavailable_workloads(const DrillResult& result, const std::vector<Finding>& list,
                                         std::string_view title, TextStyle text_style, const TerminalStyle& style,
                                         bool lists_all) {
  if (list.empty()) return {};
  const std::size_t shown = lists_all ? list.size() : std::min(list.size(), kMaxUnavailableShown);
  std::string out = "\n" + style.colorize(text_style, title) + "\n";
  for (const Finding& each : std::span(list).first(shown)) {
    const Outcome& worst = each.worst;
    out += wrap_text(
        fmt::format("{}: {} of {} ready{}{}; {}", format_short_name(each.object), worst.ready_after, worst.desired,
                    worst.pending > 0 ? fmt::format(", {} pending", worst.pending) : "",
                    each.is_certain ? "" : fmt::format(" in {} of {} runs", each.runs.count(), result.plan.run_count),
                    format_reasons(worst.reasons)),
        "  - ");
  }
  return out + (shown < list.size() ? fmt::format("  - and {} more\n", list.size() - shown) : "");
}

}  // namespace

std::string format_drill_table(const DrillResult& result, const TerminalStyle& style, bool lists_all) {
  VerdictSet unknown;
  unknown.insert(Verdict::kUnknown);
  const bool fails = has_verdict_in(result, kFailureVerdicts);
  const TextStyle text_style = fails                             ? TextStyle::kBad
                               : has_verdict_in(result, unknown) ? TextStyle::kWarning
                                                                 : TextStyle::kGood;
  std::string out = format_paragraph(style, text_style, format_drill_headline(result));
  out += format_synthetic_cluster_paragraph(result.synthetic_description);
  out += format_unavailable_workloads(result, result.undeployable, "Cannot be deployed, with nothing failed",
                                      TextStyle::kBad, style, lists_all);
  out += format_findings(result, style, lists_all);
  out += format_services_table(result, style, lists_all);
  out += format_unavailable_workloads(result, result.broken, "Short of pods before the failure", TextStyle::kWarning,
                                      style, lists_all);
  out += format_unavailable_workloads(result, result.capped, "Cannot reach their pod autoscaler's maximum",
                                      TextStyle::kWarning, style, lists_all);
  out += "\n" + wrap_text(fmt::format("READY is before > at worst > at the end. Worst of {} of {}{}.",
                                      format_count(result.plan.run_count, "run"),
                                      format_count(std::ssize(result.outages), "scenario"),
                                      !lists_all ? "; --all lists more" : ""));
  return out + format_assumptions(result.assumptions, style);
}

}  // namespace zonal::report
