// Formats the results of `zonal traffic` as a table, as JSON, and in Envoy's format.
#pragma once

#include <string>

#include "app/traffic.h"
#include "report/table/terminal.h"

namespace zonal::report {

// With `in_detail`, includes each Service's zone matrix and endpoints.
[[nodiscard]] std::string format_traffic_table(const app::TrafficResponse& report, bool in_detail,
                                               const TerminalStyle& style);
[[nodiscard]] std::string format_traffic_json(const app::TrafficResponse& report);
// Returns a ClusterLoadAssignment as JSON. `analysis.sidecar` must be set.
[[nodiscard]] std::string format_traffic_envoy(const traffic::RoutingContext& context,
                                               const traffic::ServiceAnalysis& analysis);

}  // namespace zonal::report
