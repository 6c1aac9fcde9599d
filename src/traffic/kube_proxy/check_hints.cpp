#include <fmt/core.h>

#include <algorithm>

#include "base/string_format.h"
#include "traffic/checks.h"
#include "traffic/service_analysis.h"

namespace zonal::traffic {
namespace {

std::string describe_invalid_hint_mode(const api::Service& service) {
  for (const std::string_view key : kHintAnnotations) {
    const std::string_view value = service.meta.annotations.get(key);
    // An annotation value that contains a slash belongs to another implementation.
    const bool known = value.empty() || value == "Disabled" || value == "disabled" || value.contains('/');
    if (!known) return fmt::format("{} is \"{}\", but only Auto or auto gives hints", key, value);
  }
  return {};
}

std::string explain_disabled_hints(RoutingContext& context, ServiceAnalyzer& analyzer, const Backends& backends) {
  const api::Service& service = *backends.service;
  const HintMode mode = get_hint_mode(service);
  if (mode == HintMode::kNone) return describe_invalid_hint_mode(service);
  if (service.headless) return "the Service is headless, so kube-proxy never reads its hints";
  if (service.internal_local && service.type == "ClusterIP")
    return "internalTrafficPolicy Local makes kube-proxy ignore hints";
  if (backends.count_ready() == 0) return {};
  if (const auto disabled_reason = find_hints_disabled_reason(backends, analyzer.cpu())) {
    return fmt::format("topology-mode Auto gives no hints: {}{}", analyzer.get_explanation(*disabled_reason),
                       service.traffic_distribution.empty() ? "" : ". It still overrides trafficDistribution");
  }
  if (mode == HintMode::kAuto) {
    if (!backends.in_mesh) return {};
    const istio::LoadBalancerConfig lb_config = resolve_default_lb_config(context, backends);
    return lb_config.uses_priorities || lb_config.has_distribute()
               ? ""
               : "the pods are in an Istio mesh, and sidecars ignore topology-mode Auto";
  }
  const auto zoneless = std::ranges::find_if(backends.endpoints, [](const Endpoint& each) {
    return each.ready && each.mesh_endpoint == nullptr && each.node_locality->labelled_zone.empty();
  });
  if (zoneless == backends.endpoints.end() || mode == HintMode::kSameNode) return {};
  return fmt::format("kube-proxy ignores all zone hints, because the node of {} has no {} label",
                     format_endpoint_name(context, *zoneless), api::kZoneLabel);
}

std::string describe_hints(const Backends& backends) {
  std::vector<std::string> parts;
  for (const auto& [zone, count] : count_endpoints_by_hinted_zone(backends))
    parts.push_back(fmt::format("{} for {}", count, zone));
  return parts.empty() ? "no zone hints" : format_list(parts, 6);
}

std::string describe_hint_mismatch(const Backends& recorded, const ZoneCpu& cpu) {
  if (!recorded.recorded || recorded.service->selector.empty()) return {};
  Backends predicted = recorded;
  assign_hints(predicted, cpu);
  if (count_endpoints_by_hinted_zone(predicted) == count_endpoints_by_hinted_zone(recorded)) return {};
  // The EndpointSlice controller keeps stale Auto hints while no zone is overloaded.
  const bool may_be_stale =
      get_hint_mode(*recorded.service) == HintMode::kAuto && is_hinted(predicted) && is_hinted(recorded);
  if (may_be_stale && !is_overloaded(recorded, cpu)) return {};
  return fmt::format(
      "the EndpointSlices have {}, where zonal expects {}. The nodes may have changed since they were "
      "written, or the controller is of another version",
      describe_hints(recorded), describe_hints(predicted));
}

std::string describe_autoscaler_hint_gaps(RoutingContext& context, const Backends& backends, const ZoneCpu& cpu) {
  const HintGaps gaps = find_hint_gaps(context, backends, cpu);
  if (gaps.autoscaler == nullptr || gaps.replicas.empty()) return {};
  return describe_hint_gaps(gaps);
}

}  // namespace

std::vector<RoutingIssue> check_hints(RoutingContext& context) {
  ServiceAnalyzer analyzer(context);
  std::vector<RoutingIssue> issues;
  for (const ServiceTarget& target : context.registry().targets()) {
    if (target.kind != ServiceTarget::Kind::kService) continue;
    const auto add_issue = [&](std::string_view id, std::string message) {
      if (!message.empty()) issues.push_back({id, "Service", &target.service->meta, std::move(message)});
    };
    const Backends backends = analyzer.resolve_backends(target);
    add_issue(kHintsOff, explain_disabled_hints(context, analyzer, backends));
    add_issue(kHintsOffAtScale, describe_autoscaler_hint_gaps(context, backends, analyzer.cpu()));
    add_issue(kHintsDiffer, describe_hint_mismatch(backends, analyzer.cpu()));
  }
  return issues;
}

}  // namespace zonal::traffic
