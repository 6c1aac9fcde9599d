#include <cmath>

#include "report/assumptions.h"
#include "report/fix.h"
#include "report/format_helpers.h"
#include "report/messages/messages.h"

namespace zonal::report {
namespace {

constexpr int kExpandedDepth = 3;

void write_optional_text(JsonWriter& json, std::string_view key, const std::string& text) {
  text.empty() ? json.write_field(key, std::nullopt) : json.write_field(key, text);
}

void write_object_patch(JsonWriter& json, const advise::ObjectPatch& object_patch) {
  json.begin_object().write_field("apiVersion", object_patch.api_version).write_field("kind", object_patch.kind);
  json.write_field("namespace", object_patch.ns).write_field("name", object_patch.name);
  object_patch.original.empty() ? json.write_key("object").write_raw(object_patch.patched_object)
                                : json.write_key("patch").write_raw(object_patch.patch);
  json.end_object();
}

void write_workload_fix(JsonWriter& json, const advise::WorkloadFix& fix) {
  const bool is_fixed = fix.state != advise::WorkloadFix::State::kUnfixed;
  json.write_key(fix.identity.get_key()).begin_object();
  json.write_field("verdict", get_name(fix.verdict))
      .write_field("cause", format_reasons(fix.reasons))
      .write_field("fixed", is_fixed);
  write_optional_text(json, "owner", fix.owner);
  if (is_fixed) {
    const advise::FixCost& cost = fix.cost;
    json.write_field("summary", format_reasons(fix.summary)).write_field("runs", fix.runs);
    json.write_key("cost")
        .begin_object()
        .write_field("pods", cost.pods)
        .write_field("millicores", cost.millicores)
        .write_field("memoryBytes", cost.bytes);
    json.write_field("disks", cost.disks)
        .write_field("restart", cost.restarts)
        .write_key("givesUp")
        .write_array(format_each_reason(cost.lost_guarantees))
        .end_object();
    json.write_key("notes").write_array(format_each_reason(fix.notes)).write_key("changes").begin_array();
    for (const advise::ObjectPatch& object_patch : fix.patches) write_object_patch(json, object_patch);
    json.end_array();
  } else {
    json.write_field("reason", format_fix_obstacle(fix));
  }
  json.write_key("rejected").begin_array();
  for (const advise::RejectedCandidate& each : fix.rejected)
    json.begin_object()
        .write_field("summary", format_reasons(each.summary))
        .write_field("reason", format_reason(each.failure))
        .end_object();
  json.end_array().end_object();
}

void write_routing_metrics(JsonWriter& json, std::string_view key, const advise::ServiceFix::RoutingMetrics& metrics) {
  json.write_key(key)
      .begin_object()
      .write_field("routing", metrics.summary)
      .write_field("crossZone", round_share(metrics.cross_zone));
  json.write_field("hottest", round_share(metrics.peak_load)).write_field("failsOver", metrics.fails_over).end_object();
}

void write_service_fix(JsonWriter& json, const advise::ServiceFix& fix) {
  json.write_key(fix.key).begin_object().write_field("fixed", fix.best.has_value());
  write_routing_metrics(json, "before", fix.current);
  if (fix.best && fix.patch) {
    write_routing_metrics(json, "after", *fix.best);
    write_optional_text(json, "caveat", format_reasons(fix.caveat));
    write_object_patch(json.write_key("changes").begin_array(), *fix.patch);
    json.end_array();
  } else {
    json.write_field("reason", format_reasons(fix.obstacle));
  }
  json.end_object();
}

void write_zone_counts(JsonWriter& json, std::string_view key, const advise::Imbalance::ZonePodCounts& zones) {
  json.write_key(key).begin_object();
  for (const auto& [zone, pods] : zones) json.write_field(zone, pods);
  json.end_object();
}

}  // namespace

std::string format_fix_json(const app::FixResponse& report) {
  JsonWriter json(kExpandedDepth);
  json.begin_object().write_key("workloads").begin_object();
  for (const advise::WorkloadFix& fix : report.fixes.workloads) write_workload_fix(json, fix);
  json.end_object().write_key("services").begin_object();
  for (const advise::ServiceFix& fix : report.services) write_service_fix(json, fix);
  json.end_object()
      .write_key("failRarely")
      .write_array(report.fixes.rarely_failing)
      .write_field("unknown", report.unknown_count);
  write_optional_text(json, "madeUp", report.synthetic_description);
  write_assumptions(json, report.assumptions);
  return json.end_object().take_text() + "\n";
}

std::string format_capacity_json(const advise::CapacityPlan& plan) {
  JsonWriter json(2);
  json.begin_object()
      .write_field("nodes", plan.node_count)
      .write_field("lowerBound", plan.lower_bound)
      .write_field("fewest", plan.is_minimal);
  json.write_field("runs", plan.runs).write_key("add").begin_array();
  for (const advise::NodeGroupIncrease& each : plan.increases) {
    json.begin_object()
        .write_field("pool", each.node_group)
        .write_field("zone", each.zone)
        .write_field("nodes", each.nodes.size());
    json.write_field("millicores", each.size.get(api::kCpu).milli)
        .write_field("memoryBytes", each.size.get(api::kMemory).to_units())
        .end_object();
  }
  json.end_array().write_key("notHelped").begin_object();
  for (const auto& [workload, cause] : plan.unschedulable) json.write_field(workload, format_reasons(cause));
  return json.end_object().end_object().take_text() + "\n";
}

std::string format_rebalance_json(const advise::RebalancePlan& plan) {
  JsonWriter json(2);
  json.begin_object().write_key("evictions").begin_array();
  for (const advise::Eviction& each : plan.evictions) {
    json.begin_object().write_field("pod", each.ns + "/" + each.pod).write_field("workload", each.workload);
    json.write_field("fromNode", each.from_node).write_field("fromZone", each.from_zone);
    json.write_field("toNode", each.to_node).write_field("toZone", each.to_zone).end_object();
  }
  json.end_array().write_key("workloads").begin_object();
  for (const advise::Imbalance& each : plan.workloads) {
    json.write_key(each.workload)
        .begin_object()
        .write_field("evictions", each.evictions)
        .write_field("restored", each.is_restored);
    write_zone_counts(json, "before", each.before);
    write_zone_counts(json, "after", each.after);
    write_optional_text(json, "reason", each.obstacle.transform(format_reason).value_or(""));
    json.end_object();
  }
  return json.end_object()
             .write_field("runs", plan.runs)
             .write_field("runsAsPlanned", plan.runs_as_planned)
             .end_object()
             .take_text() +
         "\n";
}

}  // namespace zonal::report
