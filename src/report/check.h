// Formats the findings of `zonal check`.
#pragma once

#include <optional>
#include <string>

#include "advise/checks/check.h"
#include "app/check.h"
#include "report/table/terminal.h"

namespace zonal::report {

// Unless `lists_all`, only the first few findings of each rule are shown.
[[nodiscard]] std::string format_check_table(const advise::CheckResult& result, const TerminalStyle& style,
                                             bool lists_all);
[[nodiscard]] std::string format_check_json(const app::CheckResponse& response);
[[nodiscard]] std::string format_check_headline(const advise::CheckResult& result);

}  // namespace zonal::report
