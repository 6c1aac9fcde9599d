// Writes the data that page/model.js reads. There is a cell for each workload in each scenario, so for compactness
// cells are arrays and refer to their texts by index.
#include "report/drill.h"

#include <cmath>
#include <map>

#include "base/string_format.h"
#include "report/assumptions.h"
#include "report/ci/gate.h"
#include "report/format_helpers.h"
#include "report/messages/messages.h"
#include "report/services.h"

namespace zonal::report {

extern const char* const kPage;  // Generated from page/ by CMakeLists.txt.

namespace {

using assess::DrillResult;

class PageDataWriter {
 public:
  explicit PageDataWriter(const app::DrillResponse& response) : result_(response.result), view_(response) {}

  std::string write(std::span<const advise::ZoneTraffic> traffic) {
    json_.begin_object()
        .write_field("headline", escape_for_terminal(view_.headline))
        .write_field("gate", format_gate_summary(view_.gate));
    json_.write_field("runs", result_.plan.run_count).write_key("verdicts").begin_array();
    for (const VerdictProperties& each : kVerdicts) json_.write_value(each.rule.id);
    json_.end_array();
    write_texts("caveats", view_.assumptions);
    write_workloads();
    json_.write_key("scenarios").begin_array();
    for (std::size_t i = 0; i < result_.outages.size(); ++i)
      write_scenario(result_.plan.scenarios[i], result_.outages[i]);
    json_.end_array().write_key("findings").begin_array();
    for (const app::GateEntry& entry : view_.gate.entries) write_finding(entry);
    json_.end_array().write_key("traffic").begin_array();
    for (const advise::ZoneTraffic& each : traffic) write_traffic(each);
    json_.end_array().write_key("texts").begin_array();
    for (const std::string_view text : texts_) json_.write_value(escape_for_terminal(text));
    return json_.end_array().end_object().take_text();
  }

 private:
  std::size_t intern_text(std::string_view text) {
    auto found = text_indexes_.find(text);
    if (found == text_indexes_.end()) {
      found = text_indexes_.emplace(text, texts_.size()).first;
      texts_.emplace_back(found->first);
    }
    return found->second;
  }

  void write_texts(std::string_view key, const std::vector<std::string>& texts) {
    json_.write_key(key).begin_array();
    for (const std::string& text : texts) json_.write_value(intern_text(text));
    json_.end_array();
  }

  // Indexed by workload id. Workloads of other namespaces are null.
  void write_workloads() {
    json_.write_key("workloads").begin_array();
    for (const auto& [object, role, is_reported] : result_.workloads) {
      if (is_reported) {
        json_.write_array(std::array{escape_for_terminal(object.get_key()), format_source_location(object.origin),
                                     std::string(get_name(role))});
      } else {
        json_.write_value(std::nullopt);
      }
    }
    json_.end_array();
  }

  void write_capacities(std::string_view key, const std::map<std::string, assess::ZoneCapacity>& zones) {
    json_.write_key(key).begin_array();
    for (const auto& [zone, capacity] : zones) {
      json_.begin_array().write_value(intern_text(zone)).write_value(capacity.node_count);
      json_.write_array(capacity.allocatable).write_array(capacity.free).end_array();
    }
    json_.end_array();
  }

  void write_outcome_fields(const Outcome& outcome) {
    json_.write_value(get_rank(outcome.verdict)).write_value(outcome.ready_before).write_value(outcome.ready_min);
    json_.write_value(outcome.ready_after)
        .write_value(outcome.runs.count())
        .write_value(intern_text(format_reasons(outcome.reasons)));
  }

  void write_scenario(const assess::FailureScenario& scenario, const assess::OutageResult& outage) {
    json_.begin_object()
        .write_field("name", escape_for_terminal(scenario.target.name))
        .write_field("mode", get_name(scenario.mode));
    json_.write_field("nodesAdded", outage.nodes_added);
    write_capacities("roomBefore", outage.capacity_before);
    write_capacities("roomAfter", outage.capacity_after);
    json_.write_key("workloads").begin_array();
    for (const Outcome& outcome : outage.get_effective_outcomes()) {
      json_.begin_array().write_value(outcome.subject);
      write_outcome_fields(outcome);
      json_.write_value(intern_text(outcome.scheduler_message))
          .write_value(intern_text(format_reasons(outcome.breached_budgets)));
      json_.write_value(outcome.recovered_at ? std::optional(to_rounded_seconds(*outcome.recovered_at)) : std::nullopt)
          .begin_array();
      for (const auto& [time, ready] : outcome.timeline) json_.write_value(to_rounded_seconds(time)).write_value(ready);
      json_.end_array().end_array();
    }
    json_.end_array().write_key("services").begin_array();
    for (const Outcome& outcome : outage.services) {
      json_.begin_array().write_value(intern_text(format_service_name(result_.services[outcome.subject])));
      write_outcome_fields(outcome);
      json_.write_value(round_share(outcome.traffic.lost_share))
          .write_value(round_share(outcome.traffic.peak_load))
          .end_array();
    }
    json_.end_array().end_object();
  }

  void write_finding(const app::GateEntry& entry) {
    json_.begin_object()
        .write_field("object", escape_for_terminal(entry.get_object().get_key()))
        .write_field("place", format_source_location(entry.get_object().origin));
    json_.write_field("rule", entry.get_rule().id)
        .write_field("level", get_name(entry.level))
        .write_field("counts", entry.affects_exit_status());
    json_.write_field("fix", intern_text(view_.get_advice(entry)))
        .write_field("isTried", view_.find_fix(entry) != nullptr);
    json_.write_field("standing", intern_text(format_suppression(entry)));
    write_texts("evidence", view_.format_evidence(entry));
    json_.end_object();
  }

  void write_traffic(const advise::ZoneTraffic& traffic) {
    json_.begin_object().write_field("service", intern_text(traffic.service)).write_key("workloads").begin_array();
    for (const cluster::WorkloadId id : traffic.workloads) json_.write_value(to_index(id));
    json_.end_array().write_key("shares").begin_array();
    for (const auto& [from, to, share] : traffic.shares) {
      json_.begin_array()
          .write_value(intern_text(from))
          .write_value(intern_text(to))
          .write_value(round_share(share))
          .end_array();
    }
    json_.end_array();
    write_texts("rules", traffic.rules);
    json_.end_object();
  }

  const DrillResult& result_;
  GateView view_;
  JsonWriter json_;
  std::map<std::string, std::size_t, std::less<>> text_indexes_;
  std::vector<std::string_view> texts_;
};

}  // namespace

std::string format_drill_html(const app::DrillResponse& response) {
  constexpr std::string_view kDataScriptTag = R"(<script id="data" type="application/json">)";
  const std::string_view page = kPage;
  const std::size_t data_offset = page.find(kDataScriptTag) + kDataScriptTag.size();
  std::string html(page.substr(0, data_offset));
  // Only "<" can end a script element or change how it is parsed, and in JSON it occurs only inside strings.
  for (const char byte : PageDataWriter(response).write(response.traffic)) {
    byte == '<' ? html += "\\u003c" : html += byte;
  }
  return html.append(page.substr(data_offset));
}

}  // namespace zonal::report
