#include "app/check.h"

namespace zonal::app {

CheckResponse execute_check(const Request& request, const GateOptions& gate_options,
                            std::optional<Severity> threshold) {
  Gate gate("check", gate_options);
  advise::CheckResult result =
      advise::run_checks(read_objects(request, InvalidSpecPolicy::kKeep), request.simulation, request.ns);
  for (const Finding& each : result.findings) {
    gate.add_finding(each,
                     threshold && is_at_least(each.severity, *threshold) ? GateLevel::kFails : GateLevel::kRemark);
  }
  if (result.unknown_count > 0) {
    Finding unchecked{&kUncheckedRule, {.kind = "Input", .name = "all"}, Severity::kWarning};
    for (const FailureReason& reason : result.unchecked) {
      unchecked.worst.reasons = {reason};
      gate.add_finding(unchecked, GateLevel::kUnknown);
    }
  }
  return {std::move(result), std::move(gate).evaluate()};
}

}  // namespace zonal::app
