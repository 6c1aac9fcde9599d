// zonal drill
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/fix/fix.h"
#include "advise/routing/zone_traffic.h"
#include "app/gate/gate.h"
#include "app/request.h"
#include "assess/drill.h"

namespace zonal::app {

enum class FixSearch : std::uint8_t { kNever, kIfSmall, kAlways };

struct DrillRequest : Request {
  assess::DrillOptions options;    // Without targets, run options and namespace, which come from the other fields.
  std::vector<std::string> zones;  // With `nodes`, the one target. If both are empty, each domain fails in turn.
  std::vector<std::string> nodes;
  std::string domain_label;  // Empty for zones.
  bool fails_each_node = false;
  VerdictSet failing = kFailureVerdicts;
  FixSearch fix_search = FixSearch::kNever;
  GateOptions gate;
};

struct DrillResponse {
  assess::DrillResult result;
  GateResult gate;
  std::vector<advise::WorkloadFix> fixes;
  std::vector<advise::ZoneTraffic> traffic;  // Only with OutageOptions::keeps_details.
};

[[nodiscard]] DrillResponse execute_drill(const DrillRequest& request);

}  // namespace zonal::app
