// zonal explain, place, rollout, scale and drain.
#pragma once

#include <string>
#include <vector>

#include "advise/explain.h"
#include "advise/place.h"
#include "app/exit_status.h"
#include "app/request.h"
#include "assess/operation.h"

namespace zonal::app {

struct OperationRequest : Request {
  simulate::ScenarioStep::Kind kind = simulate::ScenarioStep::Kind::kRollout;
  std::string workload;  // For a rollout or a scaling.
  int replicas = 0;
  std::vector<std::string> zones;  // With `nodes` and `domain_label`, for a drain.
  std::vector<std::string> nodes;
  std::string domain_label;
};

[[nodiscard]] assess::OperationResult execute_operation(const OperationRequest& request);
[[nodiscard]] advise::ExplainResult execute_explain(const Request& request, const std::string& name);
// A non-empty `fill` names the workload whose capacity is estimated.
[[nodiscard]] advise::PlacementResult execute_place(const Request& request, const std::string& fill);

[[nodiscard]] ExitStatus get_exit_status(const assess::OperationResult& result);
[[nodiscard]] ExitStatus get_exit_status(const advise::ExplainResult& result);
[[nodiscard]] ExitStatus get_exit_status(const advise::PlacementResult& result);

}  // namespace zonal::app
