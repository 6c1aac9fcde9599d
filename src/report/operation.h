// Formats the result of a rollout, a scaling or a drain.
#pragma once

#include <string>

#include "assess/operation.h"
#include "report/table/terminal.h"

namespace zonal::report {

[[nodiscard]] std::string format_operation_table(const assess::OperationResult& result, const TerminalStyle& style,
                                                 bool lists_all);
[[nodiscard]] std::string format_operation_json(const assess::OperationResult& result);

}  // namespace zonal::report
