// Explains why a pod is unschedulable, in one user-facing sentence.
#pragma once

#include <cstdint>
#include <string>

#include "schedule/scheduler.h"

namespace zonal::schedule {

struct Cause {
  enum class Kind : std::uint8_t {
    kNoNodes,        // No node is alive.
    kClaim,          // A claim is missing, unbound, in use, or cannot be provisioned.
    kDisk,           // The pod's volumes restrict it to nodes that it cannot use.
    kNodeSelection,  // The pod's nodeSelector or node affinity.
    kTaints,         // Taints or cordons.
    kSpread,
    kAffinity,
    kAntiAffinity,
    kPorts,
    kRoom,  // Insufficient resources or volume attachments.
  };
  Kind kind = Kind::kRoom;
  // Such as "dead zone eu-west-1a still counts, with 0 pods, so maxSkew 1 allows 1 in each other zone".
  std::string text;
  bool disk_is_lost = false;  // Every node that can access the pod's volumes is lost.
};

// Considers only the nodes outside `lost`, which is the set of failed, deleted or zone-shifted nodes.
[[nodiscard]] Cause cause_of(Scheduler& scheduler, PodId pod, const NodeSet& lost);

}  // namespace zonal::schedule
