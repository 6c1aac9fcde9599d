// KubeSchedulerConfiguration, resolved against the default profile.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/pod.h"

namespace zonal::api {

// In the order in which kube-scheduler runs them.
enum class Plugin : std::uint8_t {
  kNodeUnschedulable,
  kTaintToleration,
  kNodeAffinity,
  kNodePorts,
  kNodeResourcesFit,
  kVolumeRestrictions,
  kNodeVolumeLimits,
  kVolumeBinding,
  kVolumeZone,
  kPodTopologySpread,
  kInterPodAffinity,
  kDefaultPreemption,
  kBalancedAllocation,
  kImageLocality,
};
inline constexpr std::size_t kPluginCount = 14;
[[nodiscard]] std::string_view get_name(Plugin plugin);

enum class ScoringStrategy : std::uint8_t { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };

struct ResourceWeight {
  std::string name;
  std::int32_t weight = 1;
};

struct ShapePoint {
  std::int32_t utilization = 0;
  std::int32_t score = 0;
};

struct Profile {
  std::string scheduler_name{kDefaultScheduler};
  std::int32_t percentage_of_nodes = 0;       // 0 adapts to the cluster's size.
  std::array<bool, kPluginCount> disabled{};  // Disabled as a filter or, for DefaultPreemption, as a post-filter.
  std::array<std::int32_t, kPluginCount> weights{0, 3, 2, 0, 1, 0, 0, 0, 0, 2, 2, 0, 1, 1};  // 0 disables scoring.

  ScoringStrategy strategy = ScoringStrategy::kLeastAllocated;
  std::vector<ResourceWeight> fit_resources{{"cpu"}, {"memory"}};
  std::vector<ShapePoint> ratio_shape;
  std::vector<ResourceWeight> balanced_resources{{"cpu"}, {"memory"}};
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_resource_groups;

  bool system_default_spread = true;
  std::vector<SpreadConstraint> default_spread;
  NodeAffinity added_affinity;
  std::int32_t hard_affinity_weight = 1;
  bool ignores_existing_preferences = false;
  std::int32_t min_candidate_percentage = 10;
  std::int32_t min_candidates = 100;

  std::vector<std::string> foreign_plugins;  // Plugins and extenders that zonal does not implement and cannot simulate.

  [[nodiscard]] bool is_filter_enabled(Plugin plugin) const { return !disabled[static_cast<std::size_t>(plugin)]; }
  [[nodiscard]] std::int32_t get_weight(Plugin plugin) const { return weights[static_cast<std::size_t>(plugin)]; }
};

struct SchedulerConfig {
  Meta meta;
  std::vector<Profile> profiles;
};

}  // namespace zonal::api
