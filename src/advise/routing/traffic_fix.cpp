#include "advise/routing/traffic_fix.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "advise/fix/edit/field_edit.h"
#include "advise/routing/traffic_weights.h"
#include "model/reasons/fix.h"
#include "traffic/outage.h"

namespace zonal::advise {
namespace {

namespace istio = traffic::istio;

// A candidate must reduce cross-zone traffic by this share of all requests; otherwise the simpler routing is kept.
constexpr double kMinCrossZoneSaving = 0.005;

// Returns the edits to a DestinationRule that replace its locality settings with `setting`.
FieldEdits make_locality_edits(const istio::LocalityLbSetting& setting, bool adds_outlier_detection) {
  std::vector<JsonValue> distribute;
  for (const auto& [from, to] : setting.distribute) {
    FieldEdits fields{{{"from"}, from}};
    for (const auto& [pattern, percent] : to) fields.push_back({{"to", pattern}, percent});
    distribute.push_back(make_json_object(fields));
  }
  FieldEdits edits{{{"loadBalancer", "zoneAwareLbSetting"}, std::nullopt},
                   {{"loadBalancer", "localityLbSetting", "enabled"}, setting.enabled},
                   {{"loadBalancer", "localityLbSetting", "failover"}, std::nullopt},
                   {{"loadBalancer", "localityLbSetting", "failoverPriority"}, std::nullopt},
                   {{"loadBalancer", "localityLbSetting", "distribute"},
                    distribute.empty() ? std::nullopt : make_json_array(distribute)}};
  if (adds_outlier_detection) {
    edits.push_back({{"outlierDetection", "consecutive5xxErrors"}, 5});
    edits.push_back({{"outlierDetection", "interval"}, "10s"});
    edits.push_back({{"outlierDetection", "baseEjectionTime"}, "30s"});
  }
  for (FieldEdit& edit : edits) edit.path.insert(edit.path.begin(), {"spec", "trafficPolicy"});
  return edits;
}

class RoutingSearch {
 public:
  RoutingSearch(traffic::RoutingContext& context, const traffic::ServiceAnalyzer& analyzer,
                const traffic::ServiceTarget& target, const traffic::Clients& clients, double max_load)
      : context_(context),
        cpu_(analyzer.cpu()),
        clients_(clients),
        max_load_(max_load),
        backends_(analyzer.resolve_backends(target)),
        fix_{.target = &target} {}

  TrafficFix run() && {
    const traffic::TrafficFlow flow = traffic::route_requests(context_, backends_, clients_);
    fix_.current = evaluate_routing(flow.rules.empty() ? "" : flow.rules.front(), backends_, {});
    const api::Service& service = *backends_.service;
    if (backends_.count_ready() == 0 || backends_.target->resolution == istio::Resolution::kNone ||
        service.internal_local) {
      fix_.obstacle = {backends_.count_ready() == 0 ? FixReason::kNoReadyEndpoint
                       : service.internal_local     ? FixReason::kInternalTrafficLocal
                                                    : FixReason::kNotProxied};
      return std::move(fix_);
    }
    if (backends_.target->kind == traffic::ServiceTarget::Kind::kService) try_service_settings(flow.through_mesh);
    if (flow.through_mesh) try_locality_settings();
    const RoutingCandidate* best = fix_.current.is_acceptable ? &fix_.current : nullptr;
    for (const RoutingCandidate& each : fix_.tried) {
      if (each.is_acceptable && (best == nullptr || each.cross_zone < best->cross_zone - kMinCrossZoneSaving))
        best = &each;
    }
    if (best == nullptr && fix_.obstacle.empty())
      fix_.obstacle.emplace_back(FixReason::kNoAcceptableRouting, fmt::format("{:g}", max_load_));
    if (best != nullptr) fix_.obstacle.clear();
    if (best != nullptr && best != &fix_.current) fix_.best = *best;
    return std::move(fix_);
  }

 private:
  RoutingCandidate evaluate_routing(std::string summary, const traffic::Backends& backends,
                                    const traffic::RequestOptions& request) {
    const traffic::TrafficFlow flow = traffic::route_requests(context_, backends, clients_, request);
    RoutingCandidate routing{
        .summary = std::move(summary),
        .cross_zone = flow.cross_zone,
        .peak_load = flow.max_load_ratio,
        .fails_over = traffic::find_zones_without_failover(context_, backends, clients_, request).empty()};
    routing.is_acceptable =
        routing.fails_over && flow.max_load_ratio <= max_load_ + 1e-9 && flow.unrouted == 0 && flow.failed == 0;
    return routing;
  }

  void try_service_setting(std::string summary, std::string_view distribution, bool automatic) {
    auto service = std::make_shared<api::Service>(*backends_.service);
    for (const std::string_view key : traffic::kHintAnnotations) service->meta.annotations.erase(key);
    if (automatic) service->meta.annotations.set(traffic::kHintAnnotations[1], "Auto");
    service->traffic_distribution = distribution;
    if (api::has_same_slices(*service, *backends_.service)) return;
    traffic::Backends changed = backends_;
    changed.service = service;
    if (traffic::assign_hints(changed, cpu_)) return;
    RoutingCandidate routing = evaluate_routing(std::move(summary), changed, {});
    const traffic::HintGaps gaps = traffic::find_hint_gaps(context_, changed, cpu_);
    if (!gaps.replicas.empty()) routing.caveat = {FailureReason(FixReason::kHintGaps, describe_hint_gaps(gaps))};
    if (!distribution.empty()) routing.caveat = {FixReason::kLoadUnbounded};
    routing.patch = make_object_patch(
        service->text, service->meta.ns,
        {{{"metadata", "annotations", traffic::kHintAnnotations[0]}, std::nullopt},
         {{"metadata", "annotations", traffic::kHintAnnotations[1]}, automatic ? JsonValue("Auto") : std::nullopt},
         {{"spec", "trafficDistribution"}, distribution.empty() ? std::nullopt : JsonValue(distribution)}});
    fix_.tried.push_back(std::move(routing));
  }

  void try_service_settings(bool through_mesh) {
    try_service_setting("no zone preference", "", /*automatic=*/false);
    try_service_setting("trafficDistribution: PreferClose", "PreferClose", /*automatic=*/false);
    if (!through_mesh) try_service_setting("topology-mode: Auto", "", /*automatic=*/true);
  }

  // Patches the Service's own DestinationRule. If there is none, creates one from the rule that it would shadow.
  ObjectPatch make_destination_rule_patch(const FieldEdits& edits) {
    const api::Meta& service = backends_.service->meta;
    const istio::DestinationRule* own_rule = nullptr;
    for (const istio::DestinationRule* rule : context_.get_mesh().rules.find_matching(backends_.target->host)) {
      const bool is_own =
          rule->host == backends_.target->host && rule->get_meta().ns == service.ns && !rule->workload_selector;
      if (is_own && (own_rule == nullptr || (!own_rule->policy && rule->policy))) own_rule = rule;
    }
    if (own_rule != nullptr) return make_object_patch(own_rule->object->text, own_rule->get_meta().ns, edits);
    FieldEdits new_rule{{{"apiVersion"}, "networking.istio.io/v1"},
                        {{"kind"}, "DestinationRule"},
                        {{"metadata", "name"}, service.name + "-locality"},
                        {{"metadata", "namespace"}, service.ns},
                        {{"spec", "host"}, backends_.target->host}};
    JsonParser parser;
    if (balancer_config_.rule != nullptr) {
      for (const auto [key, value] : parser.parse(balancer_config_.rule->object->text)["spec"].get_fields()) {
        if (key == "trafficPolicy" || key == "subsets") new_rule.push_back({{"spec", key}, value});
      }
    }
    ObjectPatch object_patch = make_object_patch(make_json_object(new_rule).text, service.ns, edits);
    object_patch.original.clear();
    object_patch.patch.clear();
    return object_patch;
  }

  void try_locality_setting(std::string summary, istio::LocalityLbSetting setting, FailureReasons caveat = {}) {
    const bool adds_detection = setting.enabled && setting.distribute.empty() && !balancer_config_.policy.outlier;
    const FieldEdits edits = make_locality_edits(setting, adds_detection);
    istio::TrafficPolicy policy = balancer_config_.policy;
    policy.balancer = policy.balancer.value_or(istio::LoadBalancerSettings());
    policy.balancer->setting = std::make_shared<const istio::LocalityLbSetting>(std::move(setting));
    if (adds_detection) policy.outlier.emplace();
    RoutingCandidate routing = evaluate_routing(std::move(summary), backends_, {.policy_override = &policy});
    routing.caveat = std::move(caveat);
    routing.patch = make_destination_rule_patch(edits);
    fix_.tried.push_back(std::move(routing));
  }

  void try_locality_settings() {
    balancer_config_ = traffic::resolve_default_lb_config(context_, backends_);
    const auto& ports = backends_.service->ports;
    if (balancer_config_.rule != nullptr && balancer_config_.rule->policy && !ports.empty() &&
        balancer_config_.rule->policy->find_port_policy(ports.front().port) != nullptr) {
      fix_.obstacle.emplace_back(FixReason::kPortLevelSettings, balancer_config_.rule->get_meta().get_key(),
                                 ports.front().port);
      return;
    }
    try_locality_setting("Istio: no zone preference", {.enabled = false});
    try_locality_setting("Istio: same zone first, with outlierDetection", {}, {FixReason::kLoadUnbounded});
    if (auto weights = compute_distribute_weights()) {
      try_locality_setting("Istio: distribute, with weights for each zone", {.distribute = std::move(*weights)},
                           {FixReason::kStaticWeights});
    }
  }

  std::optional<std::vector<istio::LocalityLbSetting::Distribute>> compute_distribute_weights() {
    struct ZoneTotals {
      double demand = 0;
      double weight = 0;
      double max_weight = 1;
    };
    std::map<std::pair<std::string_view, std::string_view>, ZoneTotals> zones;
    double demand = 0;
    for (const traffic::ClientGroup& group : clients_.groups()) {
      const istio::Locality locality = valid(group.sample_pod)
                                           ? context_.make_instance(group.sample_pod).get_client_locality()
                                           : *group.node_locality->locality;
      zones[{locality.region, locality.zone}].demand += group.weight * group.scale;
      demand += group.weight * group.scale;
    }
    int healthy = 0;
    for (const istio::WorkloadInstance& each : traffic::to_istio_instances(context_, backends_)) {
      if (each.health != istio::Health::kHealthy) continue;
      ZoneTotals& zone = zones[{each.locality->region, each.locality->zone}];
      zone.weight += each.weight;
      zone.max_weight = std::max<double>(zone.max_weight, each.weight);
      ++healthy;
    }
    std::vector<ZoneLoad> loads;
    std::vector<std::string> patterns;
    for (const auto& [locality, zone] : zones) {
      // No pattern can match a locality with an empty region or zone.
      if (locality.first.empty() || locality.second.empty() || healthy == 0 || demand == 0) return std::nullopt;
      loads.push_back({locality.first, zone.demand / demand, max_load_ / healthy * zone.weight / zone.max_weight});
      patterns.push_back(fmt::format("{}/{}/*", locality.first, locality.second));
    }
    const auto weights = choose_weights(loads);
    if (!weights) return std::nullopt;
    std::vector<istio::LocalityLbSetting::Distribute> entries;
    for (std::size_t from = 0; from < loads.size(); ++from) {
      if (loads[from].demand == 0) continue;
      entries.push_back({patterns[from]});
      for (std::size_t to = 0; to < loads.size(); ++to) {
        if ((*weights)[from][to] > 0) entries.back().to.emplace_back(patterns[to], (*weights)[from][to]);
      }
    }
    return entries;
  }

  traffic::RoutingContext& context_;
  const traffic::ZoneCpu& cpu_;
  const traffic::Clients& clients_;
  double max_load_;
  traffic::Backends backends_;
  istio::LoadBalancerConfig balancer_config_;
  TrafficFix fix_;
};

}  // namespace

TrafficFix fix_traffic(traffic::RoutingContext& context, const traffic::ServiceAnalyzer& analyzer,
                       const traffic::ServiceTarget& target, const traffic::Clients& clients, double max_load) {
  return RoutingSearch(context, analyzer, target, clients, max_load).run();
}

}  // namespace zonal::advise
