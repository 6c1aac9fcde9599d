// Resolves which locality setting applies, and which load balancing features it enables.
#include <fmt/core.h>

#include <algorithm>

#include "traffic/istio/assignment.h"

namespace zonal::traffic::istio {
namespace {

const LocalityLbSetting& get_distribution_setting(TrafficDistribution preference) {
  const auto make_setting = [](std::initializer_list<std::string_view> keys) {
    return LocalityLbSetting{.failover_priority = {keys.begin(), keys.end()}};
  };
  static const LocalityLbSetting same_zone = make_setting({kNetworkLabel, api::kRegionLabel, api::kZoneLabel});
  static const LocalityLbSetting same_node =
      make_setting({kNetworkLabel, api::kRegionLabel, api::kZoneLabel, kSubzoneLabel, api::kHostnameLabel});
  return preference == TrafficDistribution::kSameNode ? same_node : same_zone;
}

}  // namespace

bool LoadBalancerConfig::prioritizes_by_node() const {
  return uses_priorities && std::ranges::count(setting->failover_priority, api::kHostnameLabel) > 0;
}

LoadBalancerConfig resolve_lb_config(const Mesh& mesh, const Destination& destination, const WorkloadInstance& client,
                                     const TrafficPolicy* policy_override) {
  LoadBalancerConfig lb_config{.rule = mesh.rules.find(destination.host, destination.ns, client),
                               .setting = mesh.setting.get()};
  if (lb_config.rule != nullptr) {
    if (!destination.subset.empty()) lb_config.subset = lb_config.rule->find_subset(destination.subset);
    lb_config.policy = lb_config.rule->resolve_policy(destination.port.port, lb_config.subset);
  }
  const bool is_client_specific =
      lb_config.rule != nullptr &&
      (lb_config.rule->workload_selector ||
       (lb_config.rule->get_meta().ns != destination.ns && lb_config.rule->get_meta().ns != mesh.root_namespace));
  if (policy_override != nullptr && !is_client_specific)
    lb_config.policy = {policy_override->balancer, policy_override->outlier, lb_config.policy.mutual_tls};
  const bool has_preference = destination.preference != TrafficDistribution::kNone;
  if (lb_config.policy.balancer && lb_config.policy.balancer->setting) {
    lb_config.setting = lb_config.policy.balancer->setting.get();
    lb_config.source = LoadBalancerConfig::Source::kRule;
  } else if (has_preference) {
    lb_config.setting = &get_distribution_setting(destination.preference);
    lb_config.source = LoadBalancerConfig::Source::kPreference;
  }

  // The mesh's default outlier detection applies to the Envoy cluster, but not to endpoints that are sent separately by
  // EDS.
  const auto& rule_outlier = lb_config.policy.outlier;
  const auto& cluster_outlier = rule_outlier ? rule_outlier : mesh.default_outlier;
  const LocalityLbSetting& setting = *lb_config.setting;
  const bool forced = setting.zone_aware || lb_config.source == LoadBalancerConfig::Source::kPreference;
  const bool has_outlier_detection =
      destination.resolution == Resolution::kDns ? cluster_outlier.has_value() : rule_outlier.has_value();
  lb_config.uses_priorities = setting.enabled && !lb_config.has_distribute() && (forced || has_outlier_detection);
  lb_config.uses_locality_weights =
      lb_config.has_distribute() ||
      (setting.enabled && !setting.zone_aware && setting.has_failover() && (forced || cluster_outlier));
  lb_config.uses_zone_aware_routing =
      mesh.self_discovery && !lb_config.uses_locality_weights && (setting.enabled || !setting.zone_aware);
  lb_config.sends_unhealthy =
      has_preference || (mesh.version.is_at_least_1_31() && !(rule_outlier && rule_outlier->min_health_percent > 0));
  lb_config.panic_percent = cluster_outlier && !has_preference ? cluster_outlier->min_health_percent : 0;
  return lb_config;
}

std::string describe_lb_config(const LoadBalancerConfig& lb_config) {
  const LocalityLbSetting& setting = *lb_config.setting;
  if (lb_config.source == LoadBalancerConfig::Source::kPreference) {
    return fmt::format("Istio: traffic distribution, same {} first", lb_config.prioritizes_by_node() ? "node" : "zone");
  }
  const std::string rule =
      lb_config.rule == nullptr ? "a DestinationRule" : "DestinationRule " + lb_config.rule->get_meta().get_key();
  const std::string source = lb_config.source == LoadBalancerConfig::Source::kRule ? rule : "the mesh settings";
  if (!setting.enabled) return fmt::format("Istio: no zone preference, switched off in {}", source);
  if (lb_config.has_distribute()) return fmt::format("Istio: distribute in {}", source);
  if (setting.zone_aware) {
    return fmt::format("Istio: zoneAwareLbSetting in {}{}", source,
                       lb_config.uses_zone_aware_routing ? "" : ", by region only, as self-discovery is off");
  }
  if (!lb_config.uses_priorities) return "Istio: no zone preference, as there is no outlierDetection";
  if (!setting.has_failover())
    return fmt::format("Istio: same zone first, switched on by outlierDetection in {}", rule);
  return fmt::format("Istio: {} in {}", setting.failover_priority.empty() ? "failover" : "failoverPriority", source);
}

}  // namespace zonal::traffic::istio
