// Caches the free resources that each node would have if all its pods below a given priority were evicted. A node is
// recomputed only after it changes, so a failed cycle need not iterate over every pod in the cluster.
#pragma once

#include <map>
#include <vector>

#include "schedule/cycle_state.h"

namespace zonal::schedule {

class PreemptibleCapacity {
 public:
  // Removes from `candidates` the nodes that could not satisfy `demand` even after evicting all pods of lower priority
  // than the pod of `cycle`.
  void remove_insufficient_nodes(const CycleState& cycle, const cluster::ResourceAmount& demand, NodeSet& candidates);

 private:
  struct PriorityLevel {
    std::vector<double> free;
    std::vector<std::uint64_t> versions;
    NodeSet cached_nodes;  // The nodes whose entry in `free` is valid at `versions`.

    void invalidate_changed_nodes(std::span<const std::uint64_t> current_versions, const NodeSet& needed_nodes);
  };

  std::map<std::pair<std::int32_t, cluster::ResourceId>, PriorityLevel> levels_;
};

}  // namespace zonal::schedule
