#include <cmath>

#include "base/json_writer.h"
#include "report/messages/messages.h"
#include "report/traffic.h"

namespace zonal::report {
namespace {

using traffic::ServiceAnalysis;

// Rounds to nine decimal places, which hides floating-point differences from the summation order.
double round_flow(double number) { return std::round(number * 1e9) / 1e9; }

void write_hints(const ServiceAnalysis& analysis, JsonWriter& out) {
  out.write_field("hinted", traffic::is_hinted(analysis.backends)).write_key("endpointsForZone").begin_object();
  for (const auto& [zone, count] : traffic::count_endpoints_by_hinted_zone(analysis.backends))
    out.write_field(zone, count);
  out.end_object().write_key("reason");
  analysis.hints_disabled ? out.write_value(format_event_message(*analysis.hints_disabled))
                                .write_field("cause", analysis.hints_disabled_explanation)
                          : out.write_value(std::nullopt);
  if (traffic::get_hint_mode(*analysis.backends.service) != traffic::HintMode::kAuto) return;
  out.write_key("hintsOffAt").write_array(analysis.gaps.replicas);
  if (const api::PodAutoscaler* autoscaler = analysis.gaps.autoscaler) {
    out.write_key("autoscaler").begin_object().write_field("name", autoscaler->meta.name);
    out.write_field("min", autoscaler->min_replicas).write_field("max", autoscaler->max_replicas).end_object();
  }
}

void write_flow(const app::TrafficResponse& report, const ServiceAnalysis& analysis, JsonWriter& out) {
  const traffic::TrafficFlow& flow = analysis.flow;
  out.write_key("rules").write_array(flow.rules).write_key("matrix").begin_object();
  for (std::size_t from = 0; from < flow.zones.size(); ++from) {
    out.write_key(flow.zones[from]).begin_object();
    for (std::size_t to = 0; to < flow.zones.size(); ++to) {
      if (flow.get_zone_share(from, to) > 0) out.write_field(flow.zones[to], round_flow(flow.get_zone_share(from, to)));
    }
    out.end_object();
  }
  out.end_object()
      .write_field("crossZone", round_flow(flow.cross_zone))
      .write_field("failing", round_flow(flow.unrouted + flow.failed));
  out.write_key("hottest");
  if (flow.max_load_endpoint < 0) {
    out.write_value(std::nullopt);
  } else {
    const traffic::Endpoint& endpoint = analysis.backends.endpoints[flow.max_load_endpoint];
    out.begin_object()
        .write_field("endpoint", traffic::format_endpoint_name(*report.context, endpoint))
        .write_field("zone", endpoint.node_locality->zone);
    if (valid(endpoint.pod)) out.write_field("pod", report.context->cluster().key(endpoint.pod));
    out.write_field("load", round_flow(flow.max_load_ratio)).end_object();
  }
  if (analysis.external_max_load_ratio)
    out.write_field("externalHottest", round_flow(*analysis.external_max_load_ratio));
  if (flow.bytes_per_second > 0) {
    out.write_field("crossZoneBytesPerSecond", std::round(flow.cross_zone_bytes_per_second));
    out.write_field("monthlyCost", std::round(100 * report.compute_monthly_cost(flow)) / 100);
  }
}

void write_client(const traffic::RoutingContext& context, const ServiceAnalysis& analysis, JsonWriter& out) {
  if (analysis.client_in_mesh) {
    out.write_key("localities").begin_array();
    for (const auto& group :
         analysis.sidecar ? analysis.sidecar->assignment.groups : std::vector<traffic::istio::LocalityLbEndpoints>()) {
      if (group.hosts.empty()) continue;
      out.begin_object().write_field("locality", group.locality->format_path()).write_field("priority", group.priority);
      out.write_field("weight", group.weight).write_key("endpoints").begin_array();
      for (const auto& host : group.hosts) out.write_value(traffic::get_host_address(context, analysis.backends, host));
      out.end_array().end_object();
    }
    out.end_array();
  }
  out.write_key("shares").begin_object();
  for (const auto& [address, share] : *analysis.shares) out.write_field(address, round_flow(share));
  out.end_object();
}

void write_routing(const advise::RoutingCandidate& routing, JsonWriter& out) {
  out.write_field("summary", routing.summary).write_field("crossZone", round_flow(routing.cross_zone));
  out.write_field("hottest", round_flow(routing.peak_load)).write_field("failsOver", routing.fails_over);
}

void write_traffic_fix(const advise::TrafficFix& fix, JsonWriter& out) {
  out.write_key("suggestion");
  if (fix.best) {
    write_routing(*fix.best, out.begin_object());
    out.write_field("caveat", format_reasons(fix.best->caveat))
        .write_key("object")
        .write_raw(fix.best->patch.patched_object)
        .end_object();
  } else {
    out.write_value(std::nullopt);
  }
  if (!fix.obstacle.empty()) out.write_field("obstacle", format_reasons(fix.obstacle));
  out.write_key("tried").begin_array();
  for (const advise::RoutingCandidate& each : fix.tried) {
    write_routing(each, out.begin_object());
    out.end_object();
  }
  out.end_array();
}

}  // namespace

std::string format_traffic_json(const app::TrafficResponse& report) {
  JsonWriter out(3);
  out.begin_object().write_key("services").begin_object();
  for (const auto& [analysis, fix, is_finding] : report.services) {
    const traffic::Backends& backends = analysis.backends;
    out.write_key(backends.target->key).begin_object();
    out.write_field("endpoints", backends.endpoints.size()).write_field("ready", backends.count_ready());
    out.write_field("endpointsFrom", backends.recorded ? "EndpointSlices" : "pods");
    write_hints(analysis, out);
    write_flow(report, analysis, out);
    if (analysis.shares) write_client(*report.context, analysis, out);
    if (fix) write_traffic_fix(*fix, out);
    if (!analysis.notes.empty()) out.write_key("notes").write_array(analysis.notes);
    out.end_object();
  }
  return out.end_object()
             .write_key("assumptions")
             .write_array(format_each_reason(report.assumptions))
             .end_object()
             .take_text() +
         "\n";
}

std::string format_traffic_envoy(const traffic::RoutingContext& context, const ServiceAnalysis& analysis) {
  JsonWriter out(5);
  out.begin_object().write_field("clusterName", analysis.sidecar->cluster_name).write_key("endpoints").begin_array();
  for (const traffic::istio::LocalityLbEndpoints& group : analysis.sidecar->assignment.groups) {
    // Omit empty and zero fields, as protobuf's JSON mapping does.
    out.begin_object().write_key("locality").begin_object();
    if (!group.locality->region.empty()) out.write_field("region", group.locality->region);
    if (!group.locality->zone.empty()) out.write_field("zone", group.locality->zone);
    if (!group.locality->subzone.empty()) out.write_field("subZone", group.locality->subzone);
    out.end_object();
    if (!group.hosts.empty()) out.write_key("lbEndpoints").begin_array();
    for (const traffic::istio::UpstreamHost& host : group.hosts) {
      out.begin_object()
          .write_key("endpoint")
          .begin_object()
          .write_key("address")
          .begin_object()
          .write_key("socketAddress")
          .begin_object();
      out.write_field("address", traffic::get_host_address(context, analysis.backends, host))
          .write_field("portValue", host.port);
      out.end_object().end_object().end_object();
      if (host.gateway == nullptr) out.write_field("healthStatus", host.healthy ? "HEALTHY" : "UNHEALTHY");
      out.write_field("loadBalancingWeight", host.weight).end_object();
    }
    if (!group.hosts.empty()) out.end_array();
    if (group.weight != 0) out.write_field("loadBalancingWeight", group.weight);
    if (group.priority != 0) out.write_field("priority", group.priority);
    out.end_object();
  }
  return out.end_array().end_object().take_text() + "\n";
}

}  // namespace zonal::report
