// Makes a scheduling decision for one pod, as kube-scheduler 1.34 does.
//
// A scheduler reads a cluster and never changes its pods, nodes or volumes: the caller binds, evicts and nominates. A
// compiled pod is shared by all pods with the same spec and labels, and remains valid across rollbacks.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/kubernetes_version.h"
#include "api/scheduler_config.h"
#include "cluster/cluster.h"

namespace zonal::schedule {

using cluster::NodeId;
using cluster::NodeSet;
using cluster::PodId;

struct Options {
  // The default profile and GKE's optimize-utilization profile are added unless already listed.
  std::vector<api::Profile> profiles;
  bool scores_every_node = false;  // If false, scores only kube-scheduler's sample.
  api::KubernetesVersion version = api::get_default_kubernetes_version();
};

// Returns options from the last KubeSchedulerConfiguration in `objects`.
[[nodiscard]] Options options_from(const api::Objects& objects);

struct Preemption {
  NodeId node = NodeId::kNone;
  std::vector<PodId> victims;  // Most important first.
  int budget_violations = 0;
};

// The volume selected for a WaitForFirstConsumer claim.
struct VolumeChoice {
  cluster::ClaimId claim = cluster::ClaimId::kNone;
  cluster::VolumeId volume = cluster::VolumeId::kNone;  // kNone: provision a new volume for the node.
};

// The priority and resource requests of a pod.
struct Need {
  std::int32_t priority = 0;
  std::vector<cluster::ResourceAmount> demands;

  // If true, a node that cannot fit `other` cannot fit this request, even after preemption.
  [[nodiscard]] bool is_as_hard_as(const Need& other) const;
};

// The state that a failed scheduling cycle depended on. While it is unchanged, the pod and every pod with the same
// Likeness remain unschedulable.
struct Obstacle {
  NodeSet suitable;  // Nodes that are rejected only because of the pods on them.
  Need need;
  std::vector<std::pair<cluster::CounterId, std::uint32_t>> counters;
  std::vector<std::pair<cluster::DomainSetId, std::uint32_t>> scopes;
  std::uint32_t node_epoch = 0;
  std::uint32_t label_epoch = 0;
  std::size_t claims = 0;  // A hash of the state of the pod's claims.
};

// An equivalence key: pods with equal keys get the same scheduling result.
struct Likeness {
  cluster::PodSpecId shape;
  cluster::LabelSetId labels;
  cluster::ClaimListId claims;
  NodeId pin;
  NodeId nominated;
  std::size_t controller_selector;

  bool operator==(const Likeness&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Likeness& key) {
    return Hash::combine(std::move(hash), key.shape, key.labels, key.claims, key.pin, key.nominated,
                         key.controller_selector);
  }
};
[[nodiscard]] Likeness likeness_of(const cluster::Cluster& cluster, PodId pod);

class Engine;

class Scheduler {
 public:
  Scheduler(cluster::Cluster& cluster, const Options& options, std::uint64_t seed = 1);
  // `copy` must be a copy of the cluster of `other`. Copies the compiled profiles and pods of `other`.
  Scheduler(cluster::Cluster& copy, const Scheduler& other);
  Scheduler(Scheduler&&) noexcept;
  ~Scheduler();

  // Resets the sampling cursor and the random state, so that later decisions depend only on the cluster and `seed`.
  void restart(std::uint64_t seed);
  // Among pods with the same priority and start time, kube-scheduler first reprieves the pod that it observed first. By
  // default that is the input order; after this call, and until the next restart(), the order is random.
  void shuffle_equal_victims();

  // Returns null if no profile matches the pod's schedulerName. The other methods use the default profile for such a
  // pod.
  [[nodiscard]] const api::Profile* profile_of(PodId pod) const;

  // Compiles the rules of `pod` now instead of on first use.
  void prepare(PodId pod);

  // The methods below require an unbound pod. The caller must check scheduling gates.

  // Returns kNone if no node is feasible.
  [[nodiscard]] NodeId decide(PodId pod);
  [[nodiscard]] NodeSet feasible(PodId pod);
  [[nodiscard]] std::vector<VolumeChoice> volumes_for(PodId pod, NodeId feasible_node);

  // The methods below require a pod that has no feasible node.

  // Returns nullopt if no eviction would help, or if the pod is not eligible to preempt. With `recorded_budgets`, uses
  // the disruptionsAllowed in a budget's status, if present, instead of computing it from the pods.
  [[nodiscard]] std::optional<Preemption> preempt(PodId pod, bool recorded_budgets = false);
  [[nodiscard]] std::string message(PodId pod);  // kube-scheduler's message.
  [[nodiscard]] Obstacle obstacle(PodId pod);
  // Returns true if `pod` should be retried. `freed` contains the nodes that gained capacity, or lost a pod or a
  // nomination, since the failed cycle or the last call.
  [[nodiscard]] bool may_have_cleared(PodId pod, Obstacle& obstacle, const NodeSet& freed);

  // Returns true if any of `nodes` has enough resources for `pod`, now or after preemption. Much faster than a full
  // cycle.
  [[nodiscard]] bool has_room_on(PodId pod, const NodeSet& nodes);

  [[nodiscard]] Engine& engine() { return *engine_; }  // For schedule/explain.h.

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace zonal::schedule
