// Finds volumes for WaitForFirstConsumer claims, for many nodes at once.
#pragma once

#include <span>
#include <vector>

#include "schedule/scheduler.h"

namespace zonal::schedule {

struct ClaimBindingResult {
  NodeSet without_volume;             // Nodes on which no volume matches and none can be provisioned.
  NodeSet without_space;              // Nodes for which the driver reports insufficient capacity.
  std::vector<VolumeChoice> choices;  // Valid only if there was a single candidate node.
};

[[nodiscard]] bool is_waiting_for_consumer(const cluster::Storage& storage, cluster::ClaimId claim);

// Skips the claims that are not waiting for a consumer.
[[nodiscard]] ClaimBindingResult bind_claims(cluster::Cluster& cluster, std::span<const cluster::ClaimId> claims,
                                             const NodeSet& candidates);

}  // namespace zonal::schedule
