#include "traffic/istio/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/decode/internal.h"

namespace zonal::traffic::istio {
namespace {

LocalityLbSetting::Distribute decode_distribute(Json json) {
  LocalityLbSetting::Distribute entry{.from = json["from"].get_string()};
  for (const auto [pattern, percent] : json["to"].get_fields()) entry.to.emplace_back(pattern, percent.get_int64());
  // If two patterns match one locality, Istio chooses arbitrarily. The narrower pattern sorts first, as the likely
  // intent.
  std::ranges::sort(entry.to, {}, [](const auto& to) {
    return std::pair(-std::ranges::count(to.first, '/') + (to.first.ends_with('*') ? 1 : 0),
                     std::string_view(to.first));
  });
  return entry;
}

std::shared_ptr<const LocalityLbSetting> decode_one_setting(Json json, bool zone_aware, DecodeState& state) {
  if (!json) return nullptr;
  const auto decode_failover = [](Json each) {
    return LocalityLbSetting::Failover{each["from"].get_string(), each["to"].get_string()};
  };
  LocalityLbSetting setting{.zone_aware = zone_aware,
                            .enabled = json["enabled"].get_bool(true),
                            .failover = json["failover"].decode_list(decode_failover),
                            .failover_priority = json["failoverPriority"].get_strings(),
                            .field = json.compute_path()};
  if (zone_aware) {
    setting.min_cluster_size = json["minClusterSize"].get_int32(setting.min_cluster_size);
  } else {
    setting.distribute = json["distribute"].decode_list(decode_distribute);
  }
  validate_setting(setting, json, state);
  return std::make_shared<const LocalityLbSetting>(std::move(setting));
}

TrafficPolicy decode_policy(Json json, DecodeState& state) {
  TrafficPolicy policy{.outlier = decode_outlier_detection(json["outlierDetection"], state)};
  if (const Json tls = json["tls"]) policy.mutual_tls = tls["mode"].get_view() == "ISTIO_MUTUAL";
  const Json balancer = json["loadBalancer"];
  if (!balancer) return policy;
  if (state.supports_zone_aware && balancer["localityLbSetting"] && balancer["zoneAwareLbSetting"]) {
    state.add_error(balancer, "has both localityLbSetting and zoneAwareLbSetting");
  }
  const std::string_view simple = balancer["simple"].get_view();
  policy.balancer = {.method = balancer["consistentHash"] ? LoadBalancerSettings::Method::kHash
                               : simple == "RANDOM"       ? LoadBalancerSettings::Method::kRandom
                               : simple == "PASSTHROUGH"  ? LoadBalancerSettings::Method::kPassthrough
                                                          : LoadBalancerSettings::Method::kWeighted,
                     .setting = decode_setting(balancer, state)};
  return policy;
}

std::optional<PortPolicies> decode_policies(Json json, DecodeState& state) {
  if (!json) return std::nullopt;
  return PortPolicies{.default_policy = decode_policy(json, state),
                      .ports = json["portLevelSettings"].decode_list([&](Json each) {
                        return std::pair(each["port"]["number"].get_int32(), decode_policy(each, state));
                      })};
}

// Unlike the other blocks, tls falls back from a port's entry to the enclosing policy.
std::optional<bool> resolve_mutual_tls(const std::optional<PortPolicies>& policies, std::int32_t port) {
  if (!policies) return std::nullopt;
  for (const auto& [number, policy] : policies->ports) {
    if (number == port && policy.mutual_tls) return policy.mutual_tls;
  }
  return policies->default_policy.mutual_tls;
}

}  // namespace

const TrafficPolicy* PortPolicies::find_port_policy(std::int32_t port) const {
  const auto found = std::ranges::find(ports, port, &std::pair<std::int32_t, TrafficPolicy>::first);
  return found == ports.end() ? nullptr : &found->second;
}

const Subset* DestinationRule::find_subset(std::string_view name) const {
  const auto found = std::ranges::find(subsets, name, &Subset::name);
  return found == subsets.end() ? nullptr : &*found;
}

TrafficPolicy DestinationRule::resolve_policy(std::int32_t port, const Subset* subset) const {
  TrafficPolicy merged;
  if (policy)
    merged = policy->find_port_policy(port) != nullptr ? *policy->find_port_policy(port) : policy->default_policy;
  std::optional<bool> tls;
  if (subset != nullptr && subset->policy) {
    if (const TrafficPolicy* port_policy = subset->policy->find_port_policy(port)) {
      merged = *port_policy;
    } else {
      if (subset->policy->default_policy.balancer) merged.balancer = subset->policy->default_policy.balancer;
      if (subset->policy->default_policy.outlier) merged.outlier = subset->policy->default_policy.outlier;
    }
    tls = resolve_mutual_tls(subset->policy, port);
  }
  merged.mutual_tls = tls ? tls : resolve_mutual_tls(policy, port);
  return merged;
}

void DecodeState::add_error(Json field, std::string_view problem) {
  messages.push_back({.text = fmt::format("{}: {}", field.compute_path(), problem)});
}

void DecodeState::add_warning(Json field, std::string_view problem) {
  add_error(field, problem);
  messages.back().is_error = false;
}

bool DecodeState::has_errors() const { return std::ranges::any_of(messages, &ValidationMessage::is_error); }

std::shared_ptr<const LocalityLbSetting> decode_setting(Json parent, DecodeState& state) {
  auto locality = decode_one_setting(parent["localityLbSetting"], /*zone_aware=*/false, state);
  const Json zone_aware = parent["zoneAwareLbSetting"];
  if (!zone_aware) return locality;
  if (state.supports_zone_aware) return decode_one_setting(zone_aware, /*zone_aware=*/true, state);
  state.add_warning(zone_aware, "needs Istio 1.31 or later, so it has no effect");
  return locality;
}

std::optional<OutlierDetection> decode_outlier_detection(Json json, DecodeState& state) {
  if (!json) return std::nullopt;
  for (const Json percent : {json["minHealthPercent"], json["maxEjectionPercent"]}) {
    if (percent.get_int32() < 0 || percent.get_int32() > 100) state.add_error(percent, "must be from 0 to 100");
  }
  return OutlierDetection{json["minHealthPercent"].get_int32()};
}

DestinationRule decode_destination_rule(api::Shared<api::Custom> object, Json json, DecodeState& state) {
  const Json spec = json["spec"];
  DestinationRule rule{.object = std::move(object),
                       .host = spec["host"].get_string(),
                       .export_to = spec["exportTo"].get_strings(),
                       .policy = decode_policies(spec["trafficPolicy"], state),
                       .subsets = spec["subsets"].decode_list([&](Json each) {
                         return Subset{each["name"].get_string(), api::decode_labels(each["labels"]),
                                       decode_policies(each["trafficPolicy"], state)};
                       })};
  if (rule.host != "*" && !rule.host.contains('.')) {
    rule.host += fmt::format(".{}.svc.cluster.local", rule.get_meta().ns);
  }
  if (const Json selector = spec["workloadSelector"]) {
    rule.workload_selector = api::decode_labels(selector["matchLabels"]);
    rule.export_to = {"."};
  }
  std::ranges::sort(rule.export_to);
  return rule;
}

}  // namespace zonal::traffic::istio
