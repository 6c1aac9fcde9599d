// zonal fix
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/capacity/capacity.h"
#include "advise/fix/fix.h"
#include "advise/rebalance/rebalance.h"
#include "advise/routing/service_fix.h"
#include "app/exit_status.h"
#include "app/request.h"

namespace zonal::app {

struct FixRequest : Request {
  std::vector<std::string> workloads;  // If empty, all.
  VerdictSet failing = kFailureVerdicts;
  bool includes_affected = false;
  bool is_routing_only = false;
  std::optional<double> max_load;
  bool needs_whole_objects = false;  // A trimmed snapshot is then an error.
};

struct FixResponse {
  advise::WorkloadFixes fixes;
  std::vector<advise::ServiceFix> services;
  int unknown_count = 0;  // The number of workloads whose worst verdict is `unknown`.
  std::string synthetic_description;
  assess::Assumptions assumptions;
  // Whether the patched objects are all manifests from the user's own files. A live object, a dump of one, or a piped
  // chart rendering can contain secrets that are not in version control.
  bool can_copy_originals = false;

  [[nodiscard]] std::vector<const advise::ObjectPatch*> collect_patches() const;  // At most one patch for each object.
  [[nodiscard]] ExitStatus get_exit_status() const {
    return select_exit_status(!fixes.workloads.empty() || !services.empty(), unknown_count > 0);
  }
};

template <typename Plan>
struct PlanResponse {
  Plan plan;
  std::string synthetic_description;
};

[[nodiscard]] FixResponse execute_fix(const FixRequest& request);
[[nodiscard]] PlanResponse<advise::CapacityPlan> execute_capacity_fix(const FixRequest& request);
[[nodiscard]] PlanResponse<advise::RebalancePlan> execute_rebalance_fix(const FixRequest& request);

}  // namespace zonal::app
