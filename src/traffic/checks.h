// Checks for zone-aware routing that is configured but ineffective in an otherwise healthy cluster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "traffic/routing_context.h"

namespace zonal::traffic {

inline constexpr std::string_view kHintsOff = "hints-off";
inline constexpr std::string_view kHintsOffAtScale = "hints-off-at-scale";
inline constexpr std::string_view kHintsDiffer = "hints-differ";  // The predicted hints differ from the recorded hints.
inline constexpr std::string_view kIstioInvalid = "istio-invalid";
inline constexpr std::string_view kIstioIneffective = "istio-ineffective";
inline constexpr std::string_view kIstioNoFailover = "istio-no-failover";

struct RoutingIssue {
  std::string_view id;
  std::string_view kind;
  const api::Meta* object = nullptr;  // Valid for the lifetime of the registry.
  std::string message;
};

[[nodiscard]] std::vector<RoutingIssue> check_hints(RoutingContext& context);
// `real_nodes` is false for a synthetic cluster, whose zones are unrelated to the localities in DestinationRules.
[[nodiscard]] std::vector<RoutingIssue> check_istio(RoutingContext& context, bool real_nodes = true);

}  // namespace zonal::traffic
