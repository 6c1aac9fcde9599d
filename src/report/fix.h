// Formats the results of `zonal fix` as tables, JSON and manifests.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "app/fix.h"
#include "report/table/terminal.h"

namespace zonal::report {

[[nodiscard]] std::string format_fix_table(const app::FixResponse& report, const TerminalStyle& style);
[[nodiscard]] std::string format_fix_json(const app::FixResponse& report);
[[nodiscard]] std::string format_fix_yaml(const app::FixResponse& report);  // The complete patched objects.
// The notes and unfixed items that the YAML omits.
[[nodiscard]] std::string format_unfixed_notes(const app::FixResponse& report);

// Such as "1 more pod (100m CPU, 64Mi memory); a restart".
[[nodiscard]] std::string format_fix_cost(const advise::FixCost& cost);
// Why no fix is offered. `fix.state` must be kUnfixed.
[[nodiscard]] std::string format_fix_obstacle(const advise::WorkloadFix& fix);

// Returns paths and contents: a patch for each object, and a kustomization.yaml. With `has_whole_objects`, the
// kustomization is standalone and includes the original objects; otherwise it is a Component for the user's own
// kustomization.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> make_kustomize_files(const app::FixResponse& report,
                                                                                    bool has_whole_objects);

// Returns a YAML diff of the changed fields. Each line begins with '+', '-' or ' '.
[[nodiscard]] std::string format_patch_diff(const advise::ObjectPatch& object_patch);

[[nodiscard]] std::string format_capacity_table(const advise::CapacityPlan& plan, const TerminalStyle& style);
[[nodiscard]] std::string format_capacity_json(const advise::CapacityPlan& plan);
// The new Nodes, to be merged into the input.
[[nodiscard]] std::string format_capacity_yaml(const advise::CapacityPlan& plan);

[[nodiscard]] std::string format_rebalance_table(const advise::RebalancePlan& plan, const TerminalStyle& style);
[[nodiscard]] std::string format_rebalance_json(const advise::RebalancePlan& plan);

}  // namespace zonal::report
