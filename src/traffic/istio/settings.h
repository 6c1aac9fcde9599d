// The fields of DestinationRules and of the mesh configuration that affect routing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/objects.h"
#include "base/json.h"

namespace zonal::traffic::istio {

// A localityLbSetting or a zoneAwareLbSetting.
struct LocalityLbSetting {
  struct Distribute {
    std::string from;
    std::vector<std::pair<std::string, std::int64_t>> to;  // Percentages, the narrowest pattern first.
  };
  struct Failover {
    std::string from;
    std::string to;
  };
  bool zone_aware = false;
  bool enabled = true;
  std::vector<Distribute> distribute;
  std::vector<Failover> failover;
  std::vector<std::string> failover_priority;
  std::int32_t min_cluster_size = 6;
  std::string field;  // The field path of the setting, for messages.

  [[nodiscard]] bool has_failover() const { return !failover.empty() || !failover_priority.empty(); }
};

struct LoadBalancerSettings {
  enum class Method : std::uint8_t { kWeighted, kRandom, kHash, kPassthrough };
  Method method = Method::kWeighted;
  std::shared_ptr<const LocalityLbSetting> setting;
};

struct OutlierDetection {
  std::int32_t min_health_percent = 0;
};

// The blocks of a trafficPolicy. Each block entirely replaces the inherited block.
struct TrafficPolicy {
  std::optional<LoadBalancerSettings> balancer;
  std::optional<OutlierDetection> outlier;
  std::optional<bool> mutual_tls;
};

struct PortPolicies {
  TrafficPolicy default_policy;
  std::vector<std::pair<std::int32_t, TrafficPolicy>> ports;

  [[nodiscard]] const TrafficPolicy* find_port_policy(std::int32_t port) const;
};

struct Subset {
  std::string name;
  api::Labels labels;
  std::optional<PortPolicies> policy;
};

// An error or warning from Istio's validation of one field.
struct ValidationMessage {
  bool is_error = true;  // False for a warning.
  std::string text;      // Begins with the field path.
};

struct DestinationRule {
  api::Shared<api::Custom> object;
  std::string host;                    // Fully qualified.
  std::vector<std::string> export_to;  // Sorted.
  std::optional<api::Labels> workload_selector;
  std::optional<PortPolicies> policy;
  std::vector<Subset> subsets;

  [[nodiscard]] const api::Meta& get_meta() const { return object->meta; }
  [[nodiscard]] const Subset* find_subset(std::string_view name) const;
  [[nodiscard]] TrafficPolicy resolve_policy(std::int32_t port, const Subset* subset) const;
};

// State shared by the decoders. Istio before 1.31 has no zoneAwareLbSetting, so that field is ignored with a warning.
struct DecodeState {
  bool supports_zone_aware = true;
  std::vector<ValidationMessage> messages;

  void add_error(Json field, std::string_view problem);
  void add_warning(Json field, std::string_view problem);
  [[nodiscard]] bool has_errors() const;
};

// `parent` is a loadBalancer block or the mesh configuration. Returns null if it has neither localityLbSetting nor
// zoneAwareLbSetting.
[[nodiscard]] std::shared_ptr<const LocalityLbSetting> decode_setting(Json parent, DecodeState& state);
[[nodiscard]] std::optional<OutlierDetection> decode_outlier_detection(Json json, DecodeState& state);
[[nodiscard]] DestinationRule decode_destination_rule(api::Shared<api::Custom> object, Json json, DecodeState& state);
void validate_setting(const LocalityLbSetting& setting, Json json, DecodeState& state);

// Whether `pattern`, a host name or "*suffix", matches `host`.
[[nodiscard]] inline bool matches_host(std::string_view pattern, std::string_view host) {
  return pattern.starts_with('*') ? host.ends_with(pattern.substr(1)) : pattern == host;
}

}  // namespace zonal::traffic::istio
