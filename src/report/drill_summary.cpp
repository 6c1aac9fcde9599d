// The sentences about a drill that all formats share.
#include <fmt/core.h>

#include <array>
#include <set>

#include "base/string_format.h"
#include "report/drill.h"
#include "report/messages/messages.h"
#include "report/services.h"

namespace zonal::report {

using assess::DrillResult;

std::string_view get_name(assess::SystemRole role) {
  return std::array{"", "cluster DNS", "node autoscaler", "CSI controller",
                    "pod webhook"}[static_cast<std::size_t>(role)];
}

std::string format_drill_headline(const DrillResult& result) {
  const assess::FailureScenario& first = result.plan.scenarios.front();
  const bool is_shift = first.mode == simulate::FailureMode::kShift;
  std::string event = fmt::format("{} {}", is_shift ? "a shift away from" : "the loss of",
                                  result.plan.target_count == 1 ? first.target.name : "a " + first.target.noun);
  if (!result.steps.empty()) event += ", after " + format_list(result.steps, result.steps.size());
  const int failing = result.count_workloads(Verdict::kDown) + result.count_workloads(Verdict::kStuck);
  const int unknown = result.count_workloads(Verdict::kUnknown);
  const auto format_verdict_counts = [&](std::initializer_list<Verdict> verdicts) {
    std::vector<std::string> parts;
    for (const Verdict each : verdicts) {
      if (result.count_workloads(each) > 0)
        parts.push_back(fmt::format("{} {}", result.count_workloads(each), get_name(each)));
    }
    return parts.empty() ? "" : format_list(parts);
  };
  const auto format_workload_count = [&](int count) {
    return result.workload_count == 1 ? "the workload"
                                      : fmt::format("{} of {} workloads", count, result.workload_count);
  };
  std::string text = "there is no workload to drill";
  if (failing > 0) {
    text = fmt::format("{} {} not survive {}: {}", format_workload_count(failing), failing == 1 ? "does" : "do", event,
                       format_verdict_counts({Verdict::kDown, Verdict::kStuck}));
  } else if (unknown > 0) {
    text = fmt::format("it is unknown whether {} would survive {}", format_workload_count(unknown), event);
  } else if (!result.undeployable.empty() || !result.broken.empty()) {
    text = "nothing more breaks with " + event;
  } else if (result.workload_count > 0) {
    text = result.workload_count == 1   ? "the workload survives "
           : result.workload_count == 2 ? "both workloads survive "
                                        : fmt::format("all {} workloads survive ", result.workload_count);
    text += event;
  }
  const std::string lesser = failing > 0
                                 ? format_verdict_counts({Verdict::kUnknown, Verdict::kSlow, Verdict::kDegraded})
                                 : format_verdict_counts({Verdict::kSlow, Verdict::kDegraded});
  if (!lesser.empty()) text += (failing + unknown > 0 ? ". Of the rest, " : ", with ") + lesser;
  text[0] = static_cast<char>(std::toupper(text[0]));
  text += ".";
  if (const std::string services = format_services_headline(result); !services.empty()) text = services + " " + text;
  if (!result.undeployable.empty()) {
    text = fmt::format("{} cannot be deployed in full. {}", format_count(std::ssize(result.undeployable), "workload"),
                       text);
  }
  if (!result.broken.empty())
    text += fmt::format(" {} short of pods already.",
                        result.broken.size() == 1 ? "1 is" : fmt::format("{} are", result.broken.size()));
  return text;
}

std::string format_finding_conditions(const DrillResult& result, const Finding& finding) {
  const assess::RunPlan& plan = result.plan;
  const std::size_t mode_count = plan.scenarios.size() / plan.target_count;
  std::vector<const simulate::FailureTarget*> targets;
  std::set<simulate::FailureMode> modes;
  for (const std::uint32_t index : finding.scenarios) {
    const auto& [target, mode] = plan.scenarios[index];
    if (targets.empty() || targets.back()->name != target.name) targets.push_back(&target);
    modes.insert(mode);
  }
  const simulate::FailureTarget& first = *targets.front();
  std::string text = plan.target_count == 1 ? first.name : first.short_name;
  if (std::ssize(targets) == plan.target_count && plan.target_count > 1) {
    text = (finding.is_certain ? "any " : "some ") + first.noun;
  } else if (targets.size() > 2) {
    text = fmt::format("{} of {} {}s", targets.size(), plan.target_count, first.noun);
  } else if (targets.size() == 2) {
    text += " or " + targets.back()->short_name;
  }
  if (modes.size() < mode_count) text += fmt::format(", {}", get_name(*modes.begin()));
  const int run_count = finding.runs.count();
  return run_count == plan.run_count ? text : fmt::format("{}, {} of {} runs", text, run_count, plan.run_count);
}

std::string format_finding_note(const DrillResult& result, const Finding& finding) {
  const Outcome& worst = finding.worst;
  std::string note = format_reasons(worst.reasons);
  const auto append_part = [&](const std::string& part) { note += note.empty() || part.empty() ? part : "; " + part; };
  if (worst.worst_at > Time{}) append_part("the worst moment is at " + format_time(worst.worst_at));
  if (finding.on_existing_nodes)
    append_part(
        fmt::format("this is with scale-up: on the existing nodes it is {}", get_name(*finding.on_existing_nodes)));
  if (worst.verdict != Verdict::kDown) append_part(format_reasons(worst.breached_budgets));
  if (const assess::SystemRole role = result.workloads[worst.subject].role; role != assess::SystemRole::kNone)
    append_part(fmt::format("recovery depends on it, as {}{}", role == assess::SystemRole::kClusterDns ? "" : "a ",
                            get_name(role)));
  return note;
}

}  // namespace zonal::report
