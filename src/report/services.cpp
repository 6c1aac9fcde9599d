#include "report/services.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/string_format.h"
#include "report/format_helpers.h"
#include "report/messages/messages.h"

namespace zonal::report {
namespace {

constexpr int kMaxServicesShown = 10;

// Whether the peak load is well above an even distribution over the surviving endpoints.
bool is_overloaded(const Outcome& outcome) {
  return outcome.traffic.peak_load >= 2 && outcome.traffic.peak_load * outcome.ready_min > 1.2 * outcome.ready_before;
}

}  // namespace

void write_services(JsonWriter& json, const assess::DrillResult& result, std::span<const Outcome> outcomes) {
  json.begin_object();
  for (const Outcome& each : outcomes) {
    json.write_key(format_service_name(result.services[each.subject]))
        .begin_object()
        .write_field("verdict", get_name(each.verdict));
    json.write_field("readyBefore", each.ready_before)
        .write_field("readyMin", each.ready_min)
        .write_field("readyAfter", each.ready_after);
    json.write_field("lostShare", round_share(each.traffic.lost_share))
        .write_field("lostAfter", round_share(each.traffic.lost_after));
    json.write_field("peakLoad", round_share(each.traffic.peak_load))
        .write_field("hintsDrop", each.traffic.hints_drop)
        .write_field("failsOver", each.traffic.fails_over);
    if (!each.reasons.empty()) json.write_field("cause", format_reasons(each.reasons));
    json.write_field("runs", each.runs.count()).end_object();
  }
  json.end_object();
}

std::string format_services_table(const assess::DrillResult& result, const TerminalStyle& style, bool lists_all) {
  Table table({"VERDICT", "SERVICE", "WHEN", "READY", "LOST", "PEAK LOAD"});
  std::set<std::uint32_t> seen;
  std::vector<std::string> omitted;
  for (const Finding& finding : result.service_findings) {
    const Outcome& worst = finding.worst;
    if (!lists_all) {
      if ((worst.traffic.is_implied_by_workloads && !is_overloaded(worst)) || !seen.insert(worst.subject).second)
        continue;
      if (seen.size() > kMaxServicesShown) {
        omitted.push_back(format_service_name(finding.object));
        continue;
      }
    }
    seen.insert(worst.subject);
    table.add_row({{std::string(get_name(worst.verdict)), get_verdict_style(worst.verdict)},
                   {format_service_name(finding.object), TextStyle::kBold},
                   format_finding_conditions(result, finding),
                   format_ready_counts(worst),
                   fmt::format("{:.0f}%", 100 * worst.traffic.lost_share),
                   worst.traffic.peak_load == 0 ? "-" : fmt::format("{:.1f}x", worst.traffic.peak_load)});
    if (!worst.reasons.empty()) {
      table.add_note(format_reasons(worst.reasons));
    } else if (is_overloaded(worst)) {
      table.add_note("routing favours some of the survivors, so they take more than their share");
    }
  }
  if (seen.empty()) return {};
  std::string text = "\n" + table.render(style);
  if (!omitted.empty()) text += wrap_text(format_list(omitted) + ".", fmt::format("{} more: ", omitted.size()));
  return text + "\n" +
         wrap_text(
             "LOST is the share of requests sent to dead endpoints until they are withdrawn. PEAK LOAD is the hottest "
             "survivor's, as a multiple of the mean before. Clients are taken to run in every live zone.");
}

std::string format_services_headline(const assess::DrillResult& result) {
  for (const Verdict verdict : {Verdict::kDown, Verdict::kUnknown}) {
    const auto count = std::ranges::count_if(result.service_findings, [verdict](const Finding& each) {
      return !each.worst.traffic.is_implied_by_workloads && each.worst.verdict == verdict;
    });
    if (count == 0) continue;
    return fmt::format("{} {} clients with no route.", format_count(count, "Service"),
                       verdict == Verdict::kUnknown ? "may leave"
                       : count == 1                 ? "leaves"
                                                    : "leave");
  }
  return {};
}

}  // namespace zonal::report
