// Finds the routing with the least cross-zone traffic that overloads no endpoint and still fails over.
#pragma once

#include <string>
#include <vector>

#include "advise/fix/edit/object_patch.h"
#include "model/failure_reason.h"
#include "traffic/service_analysis.h"

namespace zonal::advise {

inline constexpr double kDefaultMaxLoad = 1.5;

struct RoutingCandidate {
  std::string summary;  // Such as "trafficDistribution: PreferClose".
  double cross_zone = 0;
  double peak_load = 0;
  bool fails_over = false;
  bool is_acceptable = false;
  FailureReasons caveat;
  ObjectPatch patch;  // Empty for the current routing.
};

struct TrafficFix {
  const traffic::ServiceTarget* target = nullptr;
  RoutingCandidate current;
  std::vector<RoutingCandidate> tried;
  std::optional<RoutingCandidate> best;  // Nullopt if no candidate improves on `current`, or none is acceptable.
  FailureReasons obstacle;               // The reason, if no routing is acceptable.
};

// `max_load` limits each endpoint's load, as a multiple of the mean. Every candidate is simulated before it is
// proposed.
[[nodiscard]] TrafficFix fix_traffic(traffic::RoutingContext& context, const traffic::ServiceAnalyzer& analyzer,
                                     const traffic::ServiceTarget& target, const traffic::Clients& clients,
                                     double max_load);

}  // namespace zonal::advise
