#include "simulate/controllers/replica_set.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace zonal::simulate {
namespace {

using cluster::Pod;

// Ranking a large set again for each pod of a slow rollout would be quadratic, so one ranking is cached for the next
// 1/kRankingCacheDivisor of the set.
constexpr std::size_t kLargeSetSize = 512;
constexpr std::size_t kRankingCacheDivisor = 16;

int get_deletion_cost(const Pod& pod) {
  if (pod.source == nullptr) return 0;
  const std::string_view text = pod.source->meta.annotations.get("controller.kubernetes.io/pod-deletion-cost");
  int cost = 0;
  std::from_chars(text.begin(), text.end(), cost);
  return cost;
}

int get_phase_rank(const Pod& pod) {
  if (pod.source == nullptr || pod.source->node.empty()) return pod.ready || pod.ready_since != Time{} ? 2 : 0;
  return pod.source->phase == api::Phase::kUnknown ? 1 : pod.source->phase == api::Phase::kRunning || pod.ready ? 2 : 0;
}

// Ages are compared in power-of-two buckets. Within a bucket upstream orders different timestamps by UID, which is
// modelled as random.
std::pair<int, std::uint64_t> get_age_rank(Time since, Time now, std::uint64_t salt) {
  const auto second = std::chrono::floor<std::chrono::seconds>(since);
  const auto age = static_cast<std::uint64_t>(std::chrono::nanoseconds(std::max(now - second, Time{})).count());
  return {std::bit_width(age), Random(salt ^ second.count()).next()};
}

}  // namespace

void ReplicaSetController::reconcile_replicas(std::span<const PodSetId> sets, int replicas) {
  if (pending_deletions_.contains(sets.back())) return;
  int missing = replicas;
  for (const PodSetId set : sets) missing -= cluster_.get_replica_counts(set).active;
  if (missing < 0) {
    for (const PodId pod : select_pods_to_delete(sets, -missing)) delete_pod(sets.back(), pod);
  }
  while (missing-- > 0 && valid(api_server_.create_pod(api_server_.make_pod(sets.back())))) continue;
}

// Until the delete request completes, the scheduler still counts `pod`, and the ReplicaSet is not reconciled.
void ReplicaSetController::delete_pod(PodSetId set, PodId pod) {
  const Time delay = api_server_.get_write_latency(cluster_[set].workload);
  if (delay == Time{}) return api_server_.evict_pod(pod);
  ++pending_deletions_[set];
  context_.clock.schedule_event(delay, [this, set, pod] {
    api_server_.evict_pod(pod);
    if (--pending_deletions_[set] == 0) pending_deletions_.erase(set);
    work_queue_.enqueue_workload(cluster_[set].workload);
  });
}

std::vector<PodId> ReplicaSetController::select_pods_to_delete(std::span<const PodSetId> sets, int count) {
  const auto is_active = [this](PodId pod) { return cluster_[pod].exists() && !cluster_[pod].terminating; };
  std::vector<PodId>& cached_order = deletion_order_[sets.back()];
  std::vector<PodId> selected;
  for (; !cached_order.empty() && std::ssize(selected) < count; cached_order.pop_back()) {
    if (is_active(cached_order.back())) selected.push_back(cached_order.back());
  }
  if (std::ssize(selected) == count) return selected;

  absl::flat_hash_map<NodeId, int> pods_per_node;
  for (const PodSetId set : cluster_[cluster_[sets.back()].workload].sets) {
    for (const PodId pod : cluster_.get_pod_set_members(set))
      pods_per_node[cluster_[pod].node] += is_active(pod) ? 1 : 0;
  }
  const Time now = context_.clock.get_current_time();
  const std::uint64_t salt = context_.random.next();
  const auto get_rank = [&](PodId id) {
    const Pod& pod = cluster_[id];
    return std::tuple(pod.is_bound(), get_phase_rank(pod), pod.ready, get_deletion_cost(pod), -pods_per_node[pod.node],
                      get_age_rank(pod.ready ? pod.ready_since : now, now, salt),
                      pod.source == nullptr ? 0 : -pod.source->restarts, get_age_rank(pod.created, now, salt),
                      Random(salt + to_index(id)).next(), id);
  };
  std::vector<decltype(get_rank(PodId{}))> ranks;
  for (const PodSetId set : sets) {
    for (const PodId pod : cluster_.get_pod_set_members(set)) {
      if (is_active(pod)) ranks.push_back(get_rank(pod));
    }
  }
  const std::size_t cached_count = ranks.size() < kLargeSetSize ? 0 : ranks.size() / kRankingCacheDivisor;
  const std::size_t sorted_count = std::min(ranks.size(), count + cached_count);
  std::partial_sort(ranks.begin(), ranks.begin() + sorted_count, ranks.end());
  selected.clear();
  for (std::size_t i = 0; i < sorted_count; ++i)
    (i < count ? selected : cached_order).push_back(std::get<PodId>(ranks[i]));
  std::ranges::reverse(cached_order);
  return selected;
}

std::unique_ptr<WorkloadController> make_replica_set_controller(ControllerContext& context, WorkQueue& work_queue) {
  return std::make_unique<ReplicaSetController>(context, work_queue);
}

}  // namespace zonal::simulate
