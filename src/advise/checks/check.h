// Finds latent misconfigurations in a healthy cluster: settings that cause a failure at the next restart, drain or zone
// outage.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "model/finding.h"
#include "simulate/simulation_options.h"

namespace zonal::advise {

// Each id is also a heading in docs/checks.md.
[[nodiscard]] std::span<const Rule> get_check_rules();

struct CheckResult {
  // Sorted by severity, worst first, then in the order of get_check_rules(), then by object. An object has at most one
  // finding for each rule.
  std::vector<Finding> findings;
  FailureReasons unchecked;           // What could not be checked, and why.
  std::string synthetic_description;  // Describes the synthetic cluster, if the input has no Nodes.
  int unknown_count = 0;              // The number of input items that zonal should have evaluated, but could not.
  int node_count = 0;
  int pod_count = 0;
  int workload_count = 0;
  int messages_compared = 0;  // Pending pods whose recorded message was compared with zonal's own.

  [[nodiscard]] int count_findings(Severity severity) const;
};

// `objects` must be finished, and may contain specs that the API server would reject. A non-empty `ns` omits the
// objects of other namespaces from the result.
[[nodiscard]] CheckResult run_checks(api::Objects objects, simulate::SimulationOptions options,
                                     std::string_view ns = {});

}  // namespace zonal::advise
