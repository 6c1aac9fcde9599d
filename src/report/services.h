// Formats the Services section of a drill report.
#pragma once

#include <span>
#include <string>

#include "base/json_writer.h"
#include "report/drill.h"

namespace zonal::report {

[[nodiscard]] inline std::string format_service_name(const ObjectRef& service) {
  return service.ns + "/" + service.name;
}

// Writes the value of one scenario's `services` member.
void write_services(JsonWriter& json, const assess::DrillResult& result, std::span<const Outcome> outcomes);

// Unless `lists_all`, lists only Services that are overloaded or whose verdict is not implied by their workloads.
// Empty if there are none.
[[nodiscard]] std::string format_services_table(const assess::DrillResult& result, const TerminalStyle& style,
                                                bool lists_all);

// Such as "1 Service leaves clients with no route." Empty unless a Service is down or unknown independently of its
// workloads.
[[nodiscard]] std::string format_services_headline(const assess::DrillResult& result);

}  // namespace zonal::report
