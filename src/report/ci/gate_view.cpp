#include <fmt/core.h>

#include "base/string_format.h"
#include "report/assumptions.h"
#include "report/check.h"
#include "report/ci/gate.h"
#include "report/drill.h"
#include "report/fix.h"
#include "report/messages/messages.h"

namespace zonal::report {
namespace {

std::string format_fix_advice(const advise::WorkloadFix& fix) {
  if (fix.state == advise::WorkloadFix::State::kUnfixed)
    return fmt::format("no edit passes the drill: {}.", format_fix_obstacle(fix));
  std::string text = fmt::format("{}. It passed {}. Cost: {}.", format_reasons(fix.summary),
                                 format_count(fix.runs, "run"), format_fix_cost(fix.cost));
  for (const FailureReason& note : fix.notes) text += fmt::format(" Note: {}.", format_reason(note));
  return text;
}

std::string format_drill_evidence(const assess::DrillResult& result, const Finding& finding) {
  const Outcome& worst = finding.worst;
  if (finding.scenarios.empty()) {
    const bool is_simulated = finding.runs.count() > 0;
    return (is_simulated ? fmt::format("{} of {} ready; ", worst.ready_after, worst.desired) : "") +
           format_reasons(worst.reasons);
  }
  std::string text =
      fmt::format("{}: {} ready before, {} at worst, {} at the end", format_finding_conditions(result, finding),
                  worst.ready_before, worst.ready_min, worst.ready_after);
  if (!worst.traffic.is_implied_by_workloads) return text + "; " + format_reasons(worst.reasons);
  if (worst.recovered_at) text += ", back in " + format_time(*worst.recovered_at);
  const std::string note = format_finding_note(result, finding);
  return note.empty() ? text : text + "; " + note;
}

}  // namespace

GateView::GateView(const app::DrillResponse& response)
    : gate(response.gate), headline(format_drill_headline(response.result)), drill_(&response.result) {
  for (const assess::WorkloadInfo& each : drill_->workloads) {
    if (each.is_reported) objects.push_back(each.object.get_key());
  }
  if (!drill_->synthetic_description.empty())
    assumptions.push_back(format_synthetic_cluster_sentence(drill_->synthetic_description));
  for (const FailureReason& each : drill_->assumptions.assumed)
    assumptions.push_back("Assumed: " + format_reason(each));
  for (const FailureReason& each : drill_->assumptions.not_modelled)
    assumptions.push_back("Not modelled: " + format_reason(each));
  for (const advise::WorkloadFix& fix : response.fixes) fixes_[fix.identity] = format_fix_advice(fix);
}

GateView::GateView(const app::CheckResponse& response)
    : gate(response.gate), headline(format_check_headline(response.result)) {
  const advise::CheckResult& result = response.result;
  if (!result.synthetic_description.empty())
    assumptions.push_back(format_synthetic_cluster_sentence(result.synthetic_description));
  for (const FailureReason& each : result.unchecked) assumptions.push_back("Not checked: " + format_reason(each));
}

std::vector<std::string> GateView::format_evidence(const app::GateEntry& entry) const {
  std::vector<std::string> lines;
  lines.reserve(entry.findings.size());
  for (const Finding& each : entry.findings)
    lines.push_back(drill_ != nullptr ? format_drill_evidence(*drill_, each) : format_reasons(each.worst.reasons));
  return lines;
}

const std::string* GateView::find_fix(const app::GateEntry& entry) const {
  const auto fix = fixes_.find(entry.get_object());
  return fix != fixes_.end() && entry.level == app::GateLevel::kFails ? &fix->second : nullptr;
}

std::string_view GateView::get_advice(const app::GateEntry& entry) const {
  const std::string* fix = find_fix(entry);
  return fix != nullptr ? *fix : entry.get_rule().remedy;
}

std::string GateView::format_details(const app::GateEntry& entry) const {
  std::string text;
  for (const std::string& line : format_evidence(entry)) text += line + "\n";
  text.append("Fix: ").append(get_advice(entry));
  const std::string suppression = format_suppression(entry);
  return suppression.empty() ? text : text + "\n" + suppression;
}

}  // namespace zonal::report
