// zonal check
#pragma once

#include <optional>

#include "advise/checks/check.h"
#include "app/gate/gate.h"
#include "app/request.h"

namespace zonal::app {

struct CheckResponse {
  advise::CheckResult result;
  GateResult gate;
};

// `threshold` is the lowest severity that fails the gate; with nullopt, none does.
[[nodiscard]] CheckResponse execute_check(const Request& request, const GateOptions& gate_options,
                                          std::optional<Severity> threshold);

}  // namespace zonal::app
