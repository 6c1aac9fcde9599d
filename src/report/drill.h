// Formats a drill's result as a table, as JSON and as an HTML page.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "app/drill.h"
#include "report/table/terminal.h"

namespace zonal::report {

// Unless `lists_all`, only the worst findings are shown.
[[nodiscard]] std::string format_drill_table(const assess::DrillResult& result, const TerminalStyle& style,
                                             bool lists_all);
// Calls `write` with successive chunks, because the output of --each-node can be large.
void write_drill_json(const app::DrillResponse& response, const std::function<void(std::string_view)>& write);
// A self-contained page. The drill must have run with OutageOptions::keeps_details.
[[nodiscard]] std::string format_drill_html(const app::DrillResponse& response);

// Summarizes the result, such as "2 of 5 workloads do not survive the loss of a zone: 1 down and 1 stuck."
[[nodiscard]] std::string format_drill_headline(const assess::DrillResult& result);
// Such as "any zone, unreachable" or "zone a, 3 of 20 runs".
[[nodiscard]] std::string format_finding_conditions(const assess::DrillResult& result, const Finding& finding);
// Returns the reasons of a workload's `finding` and any additional details. May be empty.
[[nodiscard]] std::string format_finding_note(const assess::DrillResult& result, const Finding& finding);
[[nodiscard]] std::string_view get_name(assess::SystemRole role);  // Such as "cluster DNS"; empty for kNone.

}  // namespace zonal::report
