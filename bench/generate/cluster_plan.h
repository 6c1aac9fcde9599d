// A synthetic cluster before serialization: its nodes, its applications, and the node of each replica.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/random.h"
#include "generate/generate.h"

namespace zonal::generate {

struct ResourceAmounts {
  std::int64_t millicores = 0;
  std::int64_t mebibytes = 0;
};

inline constexpr int kPodsPerNode = 110;

struct NodePool {
  std::string name;
  std::string instance_type;
  ResourceAmounts allocatable;
  bool dedicated = false;  // Tainted, so that only applications that select the pool run there.
};

struct Node {
  int pool = 0;
  int zone = 0;
};

enum class AppKind : std::uint8_t { kBarePods, kDeployment, kStatefulSet, kDaemonSet, kJob };
enum class RuleStrength : std::uint8_t { kNone, kSoft, kHard };

struct PriorityClass {
  std::string name;
  std::int32_t value = 0;
};

struct App {
  AppKind kind = AppKind::kBarePods;
  std::string ns;
  std::string name;
  std::string label;  // The value of the label that selectors use. Bare pods of two namespaces may share one.
  std::string image;
  ResourceAmounts request;
  PriorityClass priority;
  int grace_seconds = 30;

  std::optional<int> pool;
  RuleStrength pool_strength = RuleStrength::kHard;
  bool uses_node_selector = false;  // Selects `pool` with a nodeSelector instead of node affinity.
  RuleStrength zone_spread = RuleStrength::kNone;
  int max_skew = 1;
  bool host_spread = false;  // Always soft.
  RuleStrength host_anti_affinity = RuleStrength::kNone;
  RuleStrength zone_anti_affinity = RuleStrength::kNone;
  RuleStrength affinity = RuleStrength::kNone;  // kHard uses the zone key, and kSoft the hostname key.
  std::string affinity_target;                  // The app label that the pod affinity selects.
  std::vector<std::string> term_namespaces;

  bool has_service = false;
  bool has_budget = false;
  bool has_sidecar = false;
  bool is_zone_balanced = true;  // Whether replicas are assigned to zones round-robin.

  int bound = 0;
  int pending = 0;
  std::vector<int> nodes;  // The node of each bound replica; filled by place_pods().

  [[nodiscard]] int count_replicas() const { return bound + pending; }
};

struct ClusterPlan {
  std::vector<std::string> zones;  // Empty for nodes with no zone label.
  std::vector<NodePool> pools;
  std::vector<Node> nodes;
  std::vector<App> apps;
  // Adds a cloud provider's labels, disks and images; otherwise objects are as minimal as scheduler_perf's.
  bool is_cloud = true;
};

struct ClusterSize {
  int nodes = 0;
  int bound = 0;
  int pending = 0;
};

struct Scenario {
  std::string_view name;
  std::string_view summary;
  double bound_per_node = 0;
  double pending_per_node = 0;
  ClusterPlan (*make_plan)(ClusterSize size, Random& random) = nullptr;
};

[[nodiscard]] const std::vector<Scenario>& get_scenarios();
[[nodiscard]] ClusterPlan make_mix_plan(ClusterSize size, Random& random);

// Assigns each bound replica a node that has capacity and satisfies its required rules. Throws if no node does.
void place_pods(ClusterPlan& plan, Random& random);

void write_objects(const ClusterPlan& plan, DetailLevel detail, Random& random, const ObjectSink& sink);

}  // namespace zonal::generate
