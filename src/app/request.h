// The parts of a request that most commands share, and the loading of the input.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/objects.h"
#include "app/progress.h"
#include "kube/config.h"
#include "simulate/run_executor.h"

namespace zonal::app {

struct Request {
  std::vector<std::string> paths;
  bool reads_cluster = false;  // The live cluster is read first, and `paths` are merged into it.
  kube::ConnectOptions connection;
  std::string ns;  // If not empty, the namespace to report on, and the default for objects that have none.
  simulate::SimulationOptions simulation;
  simulate::RunOptions runs;       // Without steps, which can be resolved only in a loaded cluster.
  std::vector<std::string> steps;  // In the format of simulate::parse_step().
};

enum class InvalidSpecPolicy : std::uint8_t { kReject, kKeep };  // For specs that the API server would reject.

[[nodiscard]] api::Objects read_objects(const Request& request, InvalidSpecPolicy policy = InvalidSpecPolicy::kReject);

// The result is never destroyed, because freeing a large cluster takes a significant part of a command's time.
[[nodiscard]] simulate::SimulatedCluster& load_cluster(const Request& request, api::Objects objects);

// `progress` must outlive the result.
[[nodiscard]] simulate::RunOptions make_run_options(const Request& request, const simulate::SimulatedCluster& cluster,
                                                    ProgressReporter& progress);

}  // namespace zonal::app
