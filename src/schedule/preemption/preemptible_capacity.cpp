#include "schedule/preemption/preemptible_capacity.h"

#include "schedule/scoring/kernels.h"

namespace zonal::schedule {

// Compares the 64 nodes of a word at once, since few nodes change between two cycles.
void PreemptibleCapacity::PriorityLevel::invalidate_changed_nodes(std::span<const std::uint64_t> current_versions,
                                                                  const NodeSet& needed_nodes) {
  cached_nodes.resize(needed_nodes.words());
  free.resize(std::size_t{needed_nodes.words()} * cluster::kWordBits);
  versions.resize(free.size());
  for (std::uint32_t word = 0; word < needed_nodes.words(); ++word) {
    if (needed_nodes.word(word) == 0) continue;
    const std::size_t first = std::size_t{word} * cluster::kWordBits;
    const std::size_t last = std::min(first + cluster::kWordBits, current_versions.size());
    if (std::equal(current_versions.begin() + first, current_versions.begin() + last, versions.begin() + first))
      continue;
    for (std::size_t i = first; i < last; ++i) {
      if (std::exchange(versions[i], current_versions[i]) != current_versions[i])
        cached_nodes.erase(static_cast<NodeId>(i));
    }
  }
}

void PreemptibleCapacity::remove_insufficient_nodes(const CycleState& cycle, const cluster::ResourceAmount& demand,
                                                    NodeSet& candidates) {
  constexpr std::size_t kMaxLevels = 64;
  const cluster::Cluster& cluster = cycle.cluster;
  const std::int32_t priority = cycle.compiled_pod->priority;
  const double* free_now = cycle.nodes.capacity().get_free(demand.resource);
  NodeSet sufficient = candidates;
  schedule::remove_insufficient_nodes(&sufficient.word(0), sufficient.words(), free_now, demand.amount);
  candidates -= sufficient;
  if (candidates.empty()) {
    candidates = std::move(sufficient);
    return;
  }

  if (levels_.size() > kMaxLevels) levels_.clear();
  PriorityLevel& level = levels_[{priority, demand.resource}];
  level.invalidate_changed_nodes(cluster.get_node_versions(), candidates);
  (candidates - level.cached_nodes).for_each([&](NodeId node) {
    level.cached_nodes.insert(node);
    double free = free_now[to_index(node)];
    for (const cluster::BoundPod& each : cluster.get_bound_pods(node)) {
      if (each.priority >= priority) continue;
      free += demand.resource == cluster::ResourceId::kPods
                  ? 1
                  : cluster.get_pod_spec(each.pod).get_request(demand.resource);
    }
    level.free[to_index(node)] = free;
  });
  schedule::remove_insufficient_nodes(&candidates.word(0), candidates.words(), level.free.data(), demand.amount);
  candidates |= sufficient;
}

}  // namespace zonal::schedule
