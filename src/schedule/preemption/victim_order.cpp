#include "schedule/preemption/victim_order.h"

#include "base/random.h"

namespace zonal::schedule {
namespace {

using cluster::PodId;
using cluster::ResourceId;

VictimOrder::Entry make_victim_entry(const cluster::Cluster& cluster, PodId pod) {
  const cluster::CompiledPodSpec& compiled_spec = cluster.get_pod_spec(pod);
  // A pod that has not started is treated as the most recently started.
  const Time started = cluster[pod].started;
  return {{compiled_spec.get_request(ResourceId::kCpu), compiled_spec.get_request(ResourceId::kMemory)},
          started == Time{} ? Time::max() : started,
          compiled_spec.priority,
          pod};
}

}  // namespace

void VictimOrderCache::rebuild_order(const cluster::Cluster& cluster, cluster::NodeId node, VictimOrder& order) const {
  order.version = cluster.get_node_version(node);
  order.budget_epoch = cluster.budget_epoch();
  order.salt = salt_;
  order.cached_result.is_valid = false;
  order.pods.clear();
  order.pdb_impacts.clear();
  order.nominees.clear();
  const std::span<const cluster::BoundPod> bound_pods = cluster.get_bound_pods(node);
  // The pods are scattered in memory; prefetching all of them lets the cache misses overlap.
  for (const cluster::BoundPod& each : bound_pods) cluster::prefetch(cluster[each.pod]);
  for (const cluster::BoundPod& each : bound_pods) {
    cluster::prefetch(cluster.get_pod_spec(each.pod).requests);
    cluster::prefetch(cluster.labels()[cluster[each.pod].labels]);
  }
  order.pods.reserve(bound_pods.size());
  for (const cluster::BoundPod& each : bound_pods) order.pods.push_back(make_victim_entry(cluster, each.pod));
  for (const PodId pod : cluster.get_nominated_pods(node)) order.nominees.push_back(make_victim_entry(cluster, pod));
  const auto get_tie_break_key = [this](PodId pod) {
    return salt_ == 0 ? to_index(pod) : mix_splitmix64(std::uint64_t{salt_} << 32 | to_index(pod));
  };
  std::ranges::sort(order.pods, [&get_tie_break_key](const VictimOrder::Entry& left, const VictimOrder::Entry& right) {
    if (left.priority != right.priority) return left.priority > right.priority;
    return left.started != right.started ? left.started < right.started
                                         : get_tie_break_key(left.pod) < get_tie_break_key(right.pod);
  });

  for (std::uint32_t pod_index = 0; pod_index < order.pods.size(); ++pod_index) {
    const PodId pod = order.pods[pod_index].pod;
    const cluster::LabelSet& labels = cluster.labels()[cluster[pod].labels];
    for (const cluster::MatcherSubscriber& subscriber : labels.subscribers) {
      if (subscriber.kind != cluster::MatcherSubscriber::Kind::kBudget || labels.labels->empty()) continue;
      const cluster::BudgetId id{subscriber.id};
      const api::Budget& budget = *cluster.budgets()[id].object;
      if (budget.selector->empty()) continue;
      if (budget.disrupted_pods.empty() || std::ranges::count(budget.disrupted_pods, cluster.name(pod)) == 0)
        order.pdb_impacts.push_back({pod_index, order.pods[pod_index].priority, id});
    }
  }
}

}  // namespace zonal::schedule
