// The controller state that persists between simulations. Each simulation copies it, so it stores nothing per healthy
// pod.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/failure_reason.h"
#include "schedule/queueing_hints.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

// The node counts of a zone, as the node lifecycle controller computes them.
struct ZoneCount {
  std::string region;
  std::string name;
  int nodes = 0;
  int ready = 0;
};

// Equivalent pending pods that share one scheduling result, oldest first.
struct UnschedulablePodGroup {
  schedule::Likeness likeness;
  schedule::Obstacle obstacle;
  std::vector<PodId> pods;  // Pods before index `first` are no longer pending; later pods may have been deleted.
  std::size_t first = 0;
  schedule::QueueingHints queueing_hints;
  // `obstacle` may have cleared, but no event has requeued the group, so it waits for a flush.
  bool is_deferred = false;

  // Advances `first` to the first pod that is still pending, and returns that pod, or kNone.
  [[nodiscard]] PodId get_first_pending_pod(const Cluster& cluster) {
    for (; first < pods.size(); ++first) {
      const cluster::Pod& pod = cluster[pods[first]];
      if (pod.exists() && !pod.is_bound() && pod.nominated == likeness.nominated) return pods[first];
    }
    return PodId::kNone;
  }
};

struct AdmissionFailure {
  FailureReason reason;
  Time since{};
  bool is_retry_scheduled = false;
};

struct ControllerState {
  Time now{};  // When the last committed simulation ended.
  NodeSet lost_nodes;
  std::vector<ZoneCount> zones;
  // Loaded pods that wait for the scheduler, or for a kubelet to finish their deletion.
  std::vector<PodId> unprocessed_pods;
  std::vector<UnschedulablePodGroup> unschedulable_groups;

  std::map<WorkloadId, AdmissionFailure> admission_failures;
  std::vector<bool> webhook_has_served;
  std::map<std::uint32_t, api::Resources> quota_usage;  // Only the quotas whose usage has changed since loading.
  // Pods that have been terminating for so long that quotas no longer count their resources.
  std::set<PodId> quota_released_pods;

  std::multimap<cluster::ClaimId, PodId> awaiting_attach;  // Bound pods whose volume is still attached to another node.
  std::map<cluster::ClaimId, Time> detached_at;

  // Adds `nodes` and `ready` to the counts of the zone of `node`, unless it has the exclude-disruption label. Returns
  // the zone's index in `zones`.
  std::size_t update_zone_counts(const api::Node& node, int nodes, int ready);
};

}  // namespace zonal::simulate
