// Formats the results of `zonal explain` and `zonal place`.
#pragma once

#include <string>

#include "advise/explain.h"
#include "advise/place.h"
#include "report/table/terminal.h"

namespace zonal::report {

[[nodiscard]] std::string format_explain_json(const advise::ExplainResult& result);
[[nodiscard]] std::string format_explain_table(const advise::ExplainResult& result, const TerminalStyle& style);

[[nodiscard]] std::string format_place_json(const advise::PlacementResult& placement);
[[nodiscard]] std::string format_place_table(const advise::PlacementResult& placement, const TerminalStyle& style,
                                             bool lists_all);

}  // namespace zonal::report
