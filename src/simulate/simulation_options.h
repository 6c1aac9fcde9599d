// The simulation parameters that the input objects do not specify. They come from flags and .zonal.yaml.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/workload.h"
#include "base/time.h"

namespace zonal::simulate {

// kube-controller-manager's defaults, followed by durations that depend on the workloads and the cloud provider.
struct Timers {
  Time node_monitor_period{5'000};
  Time node_monitor_grace{50'000};
  double eviction_rate = 0.1;  // Nodes per second, in each zone.
  double secondary_eviction_rate = 0.01;
  int large_zone_size = 50;
  double unhealthy_zone_share = 0.55;
  Time pod_gc_period{20'000};
  Time pod_gc_quarantine{40'000};
  Time quota_sync_period{300'000};
  Time forced_detach{360'000};
  Time queue_flush{330'000};  // Every 30 s, kube-scheduler requeues the pods that it has not attempted for 5 minutes.
  Time start_up{};            // The time from binding until the pod is Ready.
  Time scale_up{180'000};     // The time from an unschedulable pod until a new node is Ready.
};

// For input with no Nodes. Empty fields are derived from the manifests.
struct SyntheticClusterSpec {
  std::vector<std::string> zones;
  std::optional<int> nodes_per_zone;
  api::Resources node_size;
};

// The parts of a workload that `zonal fix` can edit.
enum class EditField : std::uint8_t { kReplicas, kSpread, kAffinity, kAntiAffinity, kTolerations, kStrategy, kBudget };
inline constexpr std::array<std::string_view, 7> kEditFieldNames{"replicas",    "spread",   "affinity", "antiAffinity",
                                                                 "tolerations", "strategy", "budget"};

struct WorkloadRule {
  std::string match;  // "Kind/namespace/name", "namespace/name" or "name", with * for any text.
  std::optional<api::CountOrPercent> min_ready;
  bool quorum = false;  // The minimum ready count is a majority of the replicas.
  std::string group;    // Workloads of one namespace and group are counted together.
  std::optional<Time> start_up;
  std::optional<std::vector<EditField>> forbidden_edits;
};

// How an operator replaces the pods that it owns.
struct OwnerRule {
  enum class ReplacementPolicy : std::uint8_t { kAtEviction, kByName, kNever };
  std::string kind;
  ReplacementPolicy replacement_policy = ReplacementPolicy::kByName;
};

// A node group that an autoscaler can scale up. Empty fields are copied from the group's nodes.
struct NodeGroupRule {
  std::string name;
  // Selects the group's nodes. If empty, the nodes of the cloud provider's group named `name` are selected.
  api::Labels labels;
  std::vector<api::Taint> taints;
  std::vector<std::string> zones;
  api::Resources node_size;
  int max_nodes = 0;
};

struct SimulationOptions {
  std::uint64_t seed = 1;
  Timers timers;
  SyntheticClusterSpec synthetic_cluster;
  Time recover_within{900'000};
  std::vector<WorkloadRule> workloads;
  std::vector<OwnerRule> owners;
  std::vector<NodeGroupRule> node_groups;
  bool limits_anti_affinity = false;  // Whether the admission plugin LimitPodHardAntiAffinityTopology is enabled.
};

// Whether `pattern`, in the format of WorkloadRule::match, matches the workload with this `kind`, `ns` and `name`.
[[nodiscard]] bool matches_workload_pattern(std::string_view pattern, std::string_view kind, std::string_view ns,
                                            std::string_view name);

}  // namespace zonal::simulate
