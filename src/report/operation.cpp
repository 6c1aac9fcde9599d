#include "report/operation.h"

#include <fmt/core.h>

#include "base/string_format.h"
#include "report/assumptions.h"
#include "report/format_helpers.h"
#include "report/messages/messages.h"

namespace zonal::report {
namespace {

using assess::OperationOutcome;
using assess::OperationResult;
using assess::WorkloadOperationResult;
using State = OperationOutcome::State;

constexpr std::size_t kMaxOperationWorkloadsShown = 15;
constexpr std::size_t kMaxOutcomesShown = 4;

TextStyle get_outcome_style(State state) {
  return is_failure(state) ? TextStyle::kBad : state == State::kUnknown ? TextStyle::kWarning : TextStyle::kGood;
}

std::string format_operation_headline(const OperationResult& result) {
  const auto format_frequency = [&](State state) {
    const int runs = result.get_run_count(state);
    return runs == result.runs ? "" : fmt::format(" in {} of {} runs", runs, result.runs);
  };
  std::string text = result.description;
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  if (!result.steps.empty()) text += fmt::format(", after {},", format_list(result.steps, result.steps.size()));
  const bool is_blocked = result.get_run_count(State::kBlocked) > 0;
  text += is_blocked                                  ? " is blocked" + format_frequency(State::kBlocked)
          : result.get_run_count(State::kUnknown) > 0 ? " may finish"
                                                      : " finishes";
  if (!is_blocked && result.max_duration >= std::chrono::seconds(1))
    text += " within " + format_time(result.max_duration);
  std::vector<std::string> effects;
  if (result.get_run_count(State::kShort) > 0)
    effects.push_back("leaves workloads short of pods" + format_frequency(State::kShort));
  if (result.get_run_count(State::kBreaksSpread) > 0)
    effects.push_back("breaks a hard spread" + format_frequency(State::kBreaksSpread));
  const auto interrupted = std::ranges::count_if(result.workloads, [](const WorkloadOperationResult& each) {
    return each.ready_min == 0 && each.outcomes.front().ready_before > 0 && each.outcomes.front().ready_after > 0;
  });
  if (interrupted > 0)
    effects.push_back(fmt::format("takes {} down for a time", format_count(interrupted, "workload")));
  if (!effects.empty()) text += (is_blocked ? ", and " : ", but ") + format_list(effects);
  if (result.nodes_added > 0)
    text += fmt::format(". An autoscaler adds up to {}", format_count(result.nodes_added, "node"));
  return text + ".";
}

void write_operation_outcome(JsonWriter& json, const OperationOutcome& outcome) {
  json.begin_object()
      .write_field("outcome", get_name(outcome.state))
      .write_field("runs", outcome.runs)
      .write_field("readyMin", outcome.ready_min)
      .write_field("readyAfter", outcome.ready_after)
      .write_field("pending", outcome.pending);
  json.write_key("byZone").write_array(outcome.pods_by_zone).write_key("spreads").begin_array();
  for (const assess::SpreadStatus& each : outcome.spreads) {
    json.begin_object()
        .write_field("topologyKey", each.topology_key)
        .write_field("maxSkew", each.max_skew)
        .write_field("hard", each.hard);
    json.write_field("skew", each.skew).write_field("counts", assess::format_counts(each.counts)).end_object();
  }
  json.end_array();
  write_text_or_null(json, "cause", format_reasons(outcome.reasons));
  write_text_or_null(json, "message", outcome.scheduler_message);
  json.end_object();
}

}  // namespace

std::string format_operation_table(const OperationResult& result, const TerminalStyle& style, bool lists_all) {
  const State worst = result.workloads.empty() ? State::kFinishes : result.workloads.front().outcomes.front().state;
  std::string out = format_paragraph(style, get_outcome_style(worst), format_operation_headline(result)) +
                    format_synthetic_cluster_paragraph(result.synthetic_description);
  if (result.workloads.empty()) return out + "\nNo pod has to move.\n" + format_assumptions(result.assumptions, style);

  Table table({"OUTCOME", "WORKLOAD", "RUNS", "READY", "BY ZONE"});
  const std::size_t shown =
      lists_all ? result.workloads.size() : std::min(result.workloads.size(), kMaxOperationWorkloadsShown);
  for (const WorkloadOperationResult& workload_result : std::span(result.workloads).first(shown)) {
    const std::size_t outcome_limit = lists_all                      ? workload_result.outcomes.size()
                                      : result.workloads.size() == 1 ? kMaxOutcomesShown
                                                                     : 1;
    for (const OperationOutcome& each :
         std::span(workload_result.outcomes).first(std::min(outcome_limit, workload_result.outcomes.size()))) {
      table.add_row(
          {{std::string(get_name(each.state)), get_outcome_style(each.state)},
           {format_short_name(*workload_result.identity), TextStyle::kBold},
           fmt::format("{} of {}", each.runs, result.runs),
           format_ready_counts(
               {each.ready_before, outcome_limit == 1 ? workload_result.ready_min : each.ready_min, each.ready_after}),
           assess::format_counts(each.pods_by_zone)});
      if (!each.reasons.empty()) table.add_note(format_reasons(each.reasons));
    }
  }
  out += "\n" + table.render(style);
  if (shown < result.workloads.size())
    out += fmt::format("and {} more; --all lists them\n", result.workloads.size() - shown);
  return out + "\nREADY is before > at worst > at the end.\n" + format_assumptions(result.assumptions, style);
}

std::string format_operation_json(const OperationResult& result) {
  JsonWriter json(4);
  json.begin_object()
      .write_field("headline", format_operation_headline(result))
      .write_field("change", result.description)
      .write_key("after")
      .write_array(result.steps);
  write_text_or_null(json, "madeUpCluster", result.synthetic_description);
  json.write_field("runs", result.runs)
      .write_field("finishes", result.get_run_count(State::kBlocked) == 0)
      .write_field("blockedRuns", result.get_run_count(State::kBlocked))
      .write_field("shortRuns", result.get_run_count(State::kShort))
      .write_field("skewedRuns", result.get_run_count(State::kBreaksSpread))
      .write_field("longest", to_rounded_seconds(result.max_duration))
      .write_field("nodesAdded", result.nodes_added);
  json.write_key("workloads").begin_object();
  for (const WorkloadOperationResult& workload_result : result.workloads) {
    json.write_key(workload_result.identity->get_key()).begin_object();
    json.write_field("readyBefore", workload_result.outcomes.front().ready_before)
        .write_field("readyMin", workload_result.ready_min);
    json.write_key("endings").begin_array();
    for (const OperationOutcome& outcome : workload_result.outcomes) write_operation_outcome(json, outcome);
    json.end_array().end_object();
  }
  json.end_object();
  write_assumptions(json, result.assumptions);
  return json.end_object().take_text() + "\n";
}

}  // namespace zonal::report
