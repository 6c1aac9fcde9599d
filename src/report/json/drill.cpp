#include "report/drill.h"
#include "assess/worst_outcomes.h"
#include "report/assumptions.h"
#include "report/ci/gate.h"
#include "report/format_helpers.h"
#include "report/messages/messages.h"
#include "report/services.h"

namespace zonal::report {
namespace {

using assess::DrillResult;

void write_outcome(JsonWriter& json, const Outcome& outcome) {
  json.write_field("verdict", get_name(outcome.verdict))
      .write_field("desired", outcome.desired)
      .write_field("readyBefore", outcome.ready_before)
      .write_field("readyMin", outcome.ready_min)
      .write_field("readyAfter", outcome.ready_after)
      .write_field("pending", outcome.pending)
      .write_field("recoveredAt",
                   outcome.recovered_at ? std::optional(to_rounded_seconds(*outcome.recovered_at)) : std::nullopt);
  write_text_or_null(json, "message", outcome.scheduler_message);
  write_text_or_null(json, "cause", format_reasons(outcome.reasons));
  if (!outcome.breached_budgets.empty()) json.write_field("note", format_reasons(outcome.breached_budgets));
  json.write_field("worstAt", to_rounded_seconds(outcome.worst_at)).write_field("runs", outcome.runs.count());
}

void write_scenario(JsonWriter& json, const DrillResult& result, std::size_t index,
                    const std::vector<std::string>& keys) {
  const assess::FailureScenario& scenario = result.plan.scenarios[index];
  const assess::OutageResult& outage = result.outages[index];
  json.begin_object()
      .write_field("name", scenario.target.name)
      .write_field("mode", get_name(scenario.mode))
      .write_key("zones")
      .begin_object();
  for (const auto& [zone, state] : outage.zones) json.write_field(zone, get_name(state));
  json.end_object().write_key("taintedAt");
  JsonWriter times;
  times.begin_array();
  for (const Time time : outage.tainted_at) times.write_value(to_rounded_seconds(time));
  json.write_raw(times.end_array().take_text());
  if (result.plan.variants.back().scales_up) json.write_field("nodesAdded", outage.nodes_added);

  // Sort by name, so that the output does not depend on the input order.
  std::vector<const Outcome*> outcomes;
  outcomes.reserve(outage.variants.front().size());
  for (const Outcome& outcome : outage.variants.front()) outcomes.push_back(&outcome);
  std::ranges::sort(outcomes, {}, [&](const Outcome* each) -> const std::string& { return keys[each->subject]; });
  json.write_key("workloads").begin_object();
  for (const Outcome* outcome : outcomes) {
    write_outcome(json.write_key(keys[outcome->subject]).begin_object(), *outcome);
    for (std::size_t i = 1; i < outage.variants.size(); ++i) {
      const Outcome* variant = assess::find_outcome(outage.variants[i], outcome->subject);
      if (variant == nullptr) continue;
      write_outcome(json.write_key(result.plan.variants[i].json_key).begin_object(), *variant);
      json.end_object();
    }
    json.end_object();
  }
  write_services(json.end_object().write_key("services"), result, outage.services);
  json.end_object();
}

void write_unavailable_workloads(JsonWriter& json, std::string_view name, const std::vector<Finding>& list) {
  json.write_key(name).begin_object();
  for (const Finding& finding : list) {
    const Outcome& each = finding.worst;
    json.write_key(finding.object.get_key()).begin_object();
    json.write_field("desired", each.desired)
        .write_field("ready", each.ready_after)
        .write_field("pending", each.pending);
    write_text_or_null(json, "message", each.scheduler_message);
    write_text_or_null(json, "cause", format_reasons(each.reasons));
    json.write_field("runs", each.runs.count()).end_object();
  }
  json.end_object();
}

}  // namespace

void write_drill_json(const app::DrillResponse& response, const std::function<void(std::string_view)>& write) {
  const DrillResult& result = response.result;
  std::vector<std::string> keys;
  keys.reserve(result.workloads.size());
  for (const assess::WorkloadInfo& info : result.workloads) keys.push_back(info.object.get_key());

  JsonWriter json(4);
  json.begin_object().write_field("headline", format_drill_headline(result)).write_field("runs", result.plan.run_count);
  write_text_or_null(json, "madeUpCluster", result.synthetic_description);
  json.write_key("after")
      .write_array(result.steps)
      .write_key("summary")
      .begin_object()
      .write_field("workloads", result.workload_count);
  for (const VerdictProperties& each : kVerdicts) {
    if (each.verdict != Verdict::kBroken) json.write_field(each.rule.id, result.count_workloads(each.verdict));
  }
  json.end_object().write_key("scenarios").begin_array();
  for (std::size_t index = 0; index < result.outages.size(); ++index) {
    write_scenario(json, result, index, keys);
    write(json.take_text());
  }
  json.end_array();
  write_unavailable_workloads(json, "unplaced", result.undeployable);
  write_unavailable_workloads(json, "brokenBefore", result.broken);
  write_unavailable_workloads(json, "belowAutoscalerMaximum", result.capped);
  json.write_key("unknownResources").begin_array();
  for (const Finding& each : result.unreconciled) json.write_value(each.object.get_key());
  json.end_array();
  write_assumptions(json, result.assumptions);
  write_gate(json, response.gate);
  write(json.end_object().take_text() + "\n");
}

}  // namespace zonal::report
