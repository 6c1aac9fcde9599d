// Fails nodes of a lab, and records how the real controllers respond.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/objects.h"
#include "live/lab/lab.h"
#include "model/timeline.h"

namespace zonal::live::lab {

struct Outage {
  std::vector<std::string> nodes;
  std::optional<Time> delete_after;  // Delay until the cloud provider deletes the Nodes.
  Time horizon{};                    // Events that are due after this time are not awaited.
};

struct OutageObservation {
  // By "Kind/namespace/name". As in a drill, a pod is ready if it is Ready, not terminating, and not on a failed node.
  std::map<std::string, ReadySummary> workloads;
  Time duration{};
  // The worst-case processing delay of the controllers, which a drill models as zero. It is a fraction of a second on
  // an idle machine.
  Time lag{};
};

// `before` is the lab's stable state before the failure. Throws an InputError if any other node fails, as happens on an
// overloaded machine.
[[nodiscard]] OutageObservation run_outage(Lab& lab, const api::Objects& before, const Outage& outage);

}  // namespace zonal::live::lab
