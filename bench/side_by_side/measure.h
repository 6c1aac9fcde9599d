// The cost of a scheduling attempt, for each scheduler, on the same objects.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace zonal::bench {

using JsonObjects = std::vector<std::string>;  // Each object follows the objects that it references.

struct ZonalCost {
  double seconds = 0;           // Per attempt: compiling a new pod's rules, choosing a node, and binding or evicting.
  double compiled_seconds = 0;  // Like `seconds`, but with the rules compiled beforehand.
  int attempts = 0;
  std::uint64_t digest = 0;  // Hash of all outcomes, to verify that an optimization changes none.
};

// Returns the median of `runs` runs, each on a newly loaded cluster.
[[nodiscard]] ZonalCost measure_zonal(const JsonObjects& objects, int runs);

// Returns the median wall time of the whole `zonal place` process on a file that contains `objects`.
[[nodiscard]] double measure_place(const JsonObjects& objects, int runs);

struct KubeSchedulerCost {
  double algorithm_seconds = 0;  // Per attempt, from scheduler_scheduling_algorithm_duration_seconds.
  double cpu_seconds = 0;
  int attempts = 0;
};

// Runs kube-scheduler on a new control plane until it has made `attempts` attempts.
[[nodiscard]] KubeSchedulerCost measure_kube_scheduler(const JsonObjects& objects, int attempts);

}  // namespace zonal::bench
