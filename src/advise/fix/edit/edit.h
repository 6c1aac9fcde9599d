// The edits that a fix can apply to a workload: a set of flags, each of which is one small change to the manifest.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "advise/fix/fix.h"

namespace zonal::advise {

// A failing workload, and the data that its edits depend on.
struct FixTarget {
  api::Shared<api::Workload> object;
  api::Shared<api::PodAutoscaler> autoscaler;  // May be null.
  api::Shared<api::Budget> budget;             // Null unless exactly one budget selects the workload's pods.
  int desired = 0;
  std::vector<std::string> zones;  // The zones that have a node which the workload can use.
  std::string zone_key;
  // The minimum replica count that stays available after the loss of any one zone; 0 if none does.
  int min_safe_replicas = 0;
  std::vector<api::Taint> taints;  // The taints of the usable nodes, excluding node condition taints.
  cluster::CpuAndMemory requests{};
  simulate::WorkloadRule rule;

  [[nodiscard]] const api::PodSpec& get_pod_spec() const { return *object->pod.spec; }
  // Empty unless the workload's rollouts create a new ReplicaSet.
  [[nodiscard]] std::string_view get_revision_label() const;
  [[nodiscard]] bool selects_own_pods(const api::AffinityTerm& term) const;
  [[nodiscard]] bool is_zone_self_affinity(const api::AffinityTerm& term) const;
};

[[nodiscard]] FixTarget build_fix_target(simulate::SimulatedCluster& simulated_cluster, simulate::WorkloadId id);

enum class SpreadEdit : std::uint8_t { kUnchanged, kHard, kSoft };

struct WorkloadEdit {
  int added_replicas = 0;
  SpreadEdit zone_spread = SpreadEdit::kUnchanged;  // Sets maxSkew to 1, and adds a zone constraint if there is none.
  bool ignores_dead_nodes = false;  // Sets nodeTaintsPolicy to Honor, and lowers a minDomains that requires every zone.
  bool counts_own_revision = false;  // Adds the revision label to matchLabelKeys.
  bool softens_other_spread = false;
  // The affinity and anti-affinity flags apply only to terms that select the workload's own pods.
  bool softens_zone_affinity = false;
  bool softens_zone_anti_affinity = false;
  bool softens_other_anti_affinity = false;
  bool allows_one_unavailable = false;  // Sets maxUnavailable to 1.
  int toleration_seconds = 0;           // 0 leaves the tolerations unchanged.
  bool relaxes_budget = false;

  auto operator<=>(const WorkloadEdit&) const = default;
};

// An edit applied to one workload. `patches` is empty if the workload already satisfies the edit.
struct FixCandidate {
  FailureReasons summary;
  std::vector<ObjectPatch> patches;
  FixCost cost;
  FailureReasons notes;
};

[[nodiscard]] FixCandidate build_fix_candidate(const FixTarget& fix_target, const WorkloadEdit& edit);

[[nodiscard]] bool is_zone_key(std::string_view topology_key);
[[nodiscard]] bool tolerates_dead_nodes(const api::Toleration& toleration);

}  // namespace zonal::advise
