#include "traffic/service_analysis.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/string_format.h"
#include "traffic/kube_proxy/kube_proxy.h"

namespace zonal::traffic {

std::optional<HintsDisabledReason> find_hints_disabled_reason(const Backends& backends, const ZoneCpu& cpu) {
  if (get_hint_mode(*backends.service) != HintMode::kAuto || is_hinted(backends)) return std::nullopt;
  Backends copy = backends;
  return assign_hints(copy, cpu);
}

bool ServiceAnalysis::is_faulty(std::optional<double> max_load) const {
  return backends.count_ready() > 0 && (flow.unrouted > 0 || flow.failed > 0 || hints_disabled ||
                                        (max_load && flow.max_load_ratio > *max_load + 1e-9));
}

Backends ServiceAnalyzer::resolve_backends(const ServiceTarget& target) const {
  Backends found = find_backends(*context_, target);
  if (!found.recorded) assign_hints(found, cpu_);
  return found;
}

const std::string& ServiceAnalyzer::get_explanation(const HintsDisabledReason& reason) {
  const int endpoints = reason.kind == HintsDisabledReason::Kind::kNodeInformation ? 0 : reason.endpoint_count;
  std::string& explanation = explanations_[{reason.kind, endpoints}];
  if (explanation.empty()) explanation = explain_disabled_reason(*context_, cpu_, reason);
  return explanation;
}

ServiceAnalysis ServiceAnalyzer::analyze_service(const ServiceTarget& target, const Clients& clients,
                                                 const RequestOptions& request) {
  ServiceAnalysis analysis{.backends = resolve_backends(target)};
  analysis.hints_disabled = find_hints_disabled_reason(analysis.backends, cpu_);
  if (analysis.hints_disabled) analysis.hints_disabled_explanation = get_explanation(*analysis.hints_disabled);
  analysis.gaps = find_hint_gaps(*context_, analysis.backends, cpu_);
  analysis.flow = route_requests(*context_, analysis.backends, clients, request);
  if (target.service->external_local)
    analysis.external_max_load_ratio = KubeProxy(analysis.backends).compute_external_max_load();
  add_notes(analysis, clients, request);
  return analysis;
}

void ServiceAnalyzer::add_notes(ServiceAnalysis& analysis, const Clients& clients, const RequestOptions& request) {
  const Backends& backends = analysis.backends;
  const bool is_auto = get_hint_mode(*backends.service) == HintMode::kAuto;
  if (is_auto && backends.recorded && !analysis.hints_disabled && !is_hinted(backends)) {
    analysis.notes.emplace_back(
        "The EndpointSlices hold no hints, though the controller would write some at its next change to them.");
  }
  if (!analysis.flow.through_mesh) return;
  if (is_auto) analysis.notes.emplace_back("Sidecars ignore topology-mode Auto.");
  const istio::LoadBalancerConfig lb_config = resolve_default_lb_config(*context_, backends, request);
  if (lb_config.uses_method(istio::LoadBalancerSettings::Method::kHash))
    analysis.notes.emplace_back("Consistent hashing is taken to spread keys evenly.");
  if (lb_config.uses_zone_aware_routing) {
    analysis.notes.emplace_back(
        "Envoy routes by zone only for a client that knows its locality. One without a locality label may learn it "
        "from the cloud, which is not modelled.");
  }
  const bool assumed =
      std::ranges::none_of(clients.groups(), [](const ClientGroup& each) { return valid(each.sample_pod); });
  std::vector<std::string> others;
  for (const RequestOptions& other : list_request_variants(*context_, backends)) {
    const bool about_clients = !other.client_namespace.empty() || other.client_labels != nullptr;
    if ((about_clients && !assumed) || request.port || !request.subset.empty()) continue;
    if (describe_lb_config(resolve_default_lb_config(*context_, backends, other)) != describe_lb_config(lb_config))
      others.push_back("calls" + describe_request(other));
  }
  if (!others.empty()) analysis.notes.push_back(fmt::format("Other rules apply to {}.", format_list(others)));
}

ServiceAnalysis ServiceAnalyzer::analyze_from_client(const ServiceTarget& target, PodId client,
                                                     const RequestOptions& request) {
  ServiceAnalysis analysis = analyze_service(target, Clients::from_pods(*context_, {&client, 1}), request);
  analysis.client_in_mesh = context_->is_in_mesh(client);
  analysis.sidecar = compute_sidecar_config(*context_, analysis.backends, client, request);
  auto& shares = analysis.shares.emplace();
  const std::vector<Endpoint>& endpoints = analysis.backends.endpoints;
  if (!analysis.sidecar) {
    for (std::size_t i = 0; i < endpoints.size(); ++i) {
      if (analysis.flow.loads[i] > 0) shares[format_endpoint_name(*context_, endpoints[i])] += analysis.flow.loads[i];
    }
    return analysis;
  }
  for (const istio::LocalityLbEndpoints& group : analysis.sidecar->assignment.groups) {
    for (const istio::UpstreamHost& host : group.hosts) {
      if (host.share > 0) shares[get_host_address(*context_, analysis.backends, host)] += host.share;
    }
  }
  return analysis;
}

std::string get_host_address(const RoutingContext& context, const Backends& backends, const istio::UpstreamHost& host) {
  return host.gateway != nullptr ? host.gateway->address
                                 : format_endpoint_name(context, backends.endpoints[host.instance]);
}

}  // namespace zonal::traffic
