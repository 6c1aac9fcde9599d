// The hints that the EndpointSlice controller writes: topology-mode Auto, and trafficDistribution.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traffic/endpoints.h"

namespace zonal::traffic {

// In order of precedence: the deprecated annotation overrides the newer one.
inline constexpr std::string_view kHintAnnotations[] = {"service.kubernetes.io/topology-aware-hints",
                                                        "service.kubernetes.io/topology-mode"};

enum class HintMode : std::uint8_t { kNone, kAuto, kSameZone, kSameNode };
[[nodiscard]] HintMode get_hint_mode(const api::Service& service);

// The allocatable CPU by zone of the Ready worker nodes, from which Auto mode estimates each zone's share of clients.
class ZoneCpu {
 public:
  [[nodiscard]] static ZoneCpu from_ready_nodes(RoutingContext& context);
  // Adds (`sign` 1) or subtracts (-1) the CPU of `node`, whether or not it is Ready.
  void count_node(RoutingContext& context, NodeId node, int sign);

  [[nodiscard]] bool has_sufficient_info() const { return incomplete_node_count_ == 0 && millicores_.size() >= 2; }
  [[nodiscard]] const std::map<std::string_view, std::int64_t>& millicores() const { return millicores_; }
  [[nodiscard]] double get_share(std::string_view zone) const;
  // The fewest endpoints that keep the overload of `zone` within 20%.
  [[nodiscard]] int compute_min_endpoints(std::string_view zone, int endpoints) const;
  [[nodiscard]] bool can_allocate(int endpoints) const;
  auto operator<=>(const ZoneCpu&) const = default;

 private:
  std::map<std::string_view, std::int64_t> millicores_;
  std::int64_t total_ = 0;
  int incomplete_node_count_ = 0;
};

[[nodiscard]] bool is_control_plane(const api::Labels& node);

// The reason why Auto mode assigns no hints.
struct HintsDisabledReason {
  enum class Kind : std::uint8_t { kNodeInformation, kTooFewEndpoints, kOverload, kEndpointWithoutZone };
  Kind kind = Kind::kNodeInformation;
  int endpoint_count = 0;
  int zone_count = 0;
  bool ipv6 = false;
};
// The text of the controller's Event.
[[nodiscard]] std::string format_event_message(const HintsDisabledReason& reason);
// Explains `reason` to the user, naming the nodes or endpoint counts that cause it.
[[nodiscard]] std::string explain_disabled_reason(RoutingContext& context, const ZoneCpu& cpu,
                                                  const HintsDisabledReason& reason);

// Replaces the endpoints' hints with those that the controller would write into new slices.
std::optional<HintsDisabledReason> assign_hints(Backends& backends, const ZoneCpu& cpu);

// Whether a zone has too few hinted endpoints, so that a node change alone makes the controller resync the Service.
[[nodiscard]] bool is_overloaded(const Backends& backends, const ZoneCpu& cpu);

[[nodiscard]] bool is_hinted(const Backends& backends);
[[nodiscard]] std::map<std::string_view, int> count_endpoints_by_hinted_zone(const Backends& backends);

// The replica counts at which Auto mode assigns no hints.
struct HintGaps {
  std::vector<int> replicas;
  const api::PodAutoscaler* autoscaler = nullptr;  // If set, `replicas` is limited to the autoscaler's range.
};
[[nodiscard]] HintGaps find_hint_gaps(RoutingContext& context, const Backends& backends, const ZoneCpu& cpu);
[[nodiscard]] std::string describe_hint_gaps(const HintGaps& gaps);

}  // namespace zonal::traffic
