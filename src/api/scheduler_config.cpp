#include "api/scheduler_config.h"

#include <algorithm>

#include "api/decode/internal.h"

namespace zonal::api {
namespace {

constexpr std::array<std::string_view, kPluginCount> kPluginNames{"NodeUnschedulable",
                                                                  "TaintToleration",
                                                                  "NodeAffinity",
                                                                  "NodePorts",
                                                                  "NodeResourcesFit",
                                                                  "VolumeRestrictions",
                                                                  "NodeVolumeLimits",
                                                                  "VolumeBinding",
                                                                  "VolumeZone",
                                                                  "PodTopologySpread",
                                                                  "InterPodAffinity",
                                                                  "DefaultPreemption",
                                                                  "NodeResourcesBalancedAllocation",
                                                                  "ImageLocality"};

// Default plugins that have no setting that could change a decision.
constexpr std::array<std::string_view, 5> kOtherDefaultPlugins{"PrioritySort", "SchedulingGates", "NodeName",
                                                               "DefaultBinder", "DynamicResources"};

std::size_t find_plugin_index(std::string_view name) {
  return std::ranges::find(kPluginNames, name) - kPluginNames.begin();
}

// Applies the enabled and disabled lists of one extension point. `filters` and `scores` select which settings of
// `profile` the extension point controls.
void apply_plugin_set(Json set, bool filters, bool scores, Profile& profile) {
  static const Profile defaults;
  for (const Json entry : set["disabled"].get_items()) {
    const std::string_view name = entry["name"].get_view();
    for (std::size_t i = 0; i < kPluginCount; ++i) {
      const bool is_post_filter = i == static_cast<std::size_t>(Plugin::kDefaultPreemption);
      if (name != kPluginNames[i] && (name != "*" || (is_post_filter && !scores))) continue;
      if (filters) profile.disabled[i] = true;
      if (scores) profile.weights[i] = 0;
    }
  }
  for (const Json entry : set["enabled"].get_items()) {
    const std::string_view name = entry["name"].get_view();
    if (const std::size_t i = find_plugin_index(name); i < kPluginCount) {
      if (filters) profile.disabled[i] = false;
      if (scores && defaults.weights[i] != 0)
        profile.weights[i] = std::clamp(entry["weight"].get_int32(), 1, 1'000'000);
    } else if (std::ranges::find(kOtherDefaultPlugins, name) == kOtherDefaultPlugins.end()) {
      profile.foreign_plugins.emplace_back(name);
    }
  }
}

void decode_plugins(Json plugins, Profile& profile) {
  apply_plugin_set(plugins["multiPoint"], /*filters=*/true, /*scores=*/true, profile);
  apply_plugin_set(plugins["filter"], /*filters=*/true, /*scores=*/false, profile);
  apply_plugin_set(plugins["score"], /*filters=*/false, /*scores=*/true, profile);
  Profile post_filter = profile;
  apply_plugin_set(plugins["postFilter"], /*filters=*/true, /*scores=*/true, post_filter);
  profile.disabled[static_cast<std::size_t>(Plugin::kDefaultPreemption)] =
      !post_filter.is_filter_enabled(Plugin::kDefaultPreemption);
  profile.foreign_plugins = post_filter.foreign_plugins;
}

void decode_weights(Json list, std::vector<ResourceWeight>& weights) {
  if (list.get_items().empty()) return;
  weights = list.decode_list([](Json each) {
    const std::int32_t weight = each["weight"].get_int32();
    if (weight < 0 || weight > 100) each["weight"].throw_error("must be from 1 to 100");
    return ResourceWeight{each["name"].get_string(), std::max(1, weight)};
  });
}

void decode_fit_args(Json args, Profile& profile) {
  const Json scoring = args["scoringStrategy"];
  profile.strategy = static_cast<ScoringStrategy>(
      decode_choice(scoring["type"], {"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"}));
  decode_weights(scoring["resources"], profile.fit_resources);
  std::int32_t previous = -1;
  profile.ratio_shape = scoring["requestedToCapacityRatio"]["shape"].decode_list([&previous](Json each) {
    const ShapePoint point{each["utilization"].get_int32(), each["score"].get_int32()};
    if (point.utilization <= previous || point.utilization > 100)
      each.throw_error("utilization must be increasing and from 0 to 100");
    if (point.score < 0 || point.score > 10) each.throw_error("score must be from 0 to 10");
    previous = point.utilization;
    return point;
  });
  if (profile.strategy == ScoringStrategy::kRequestedToCapacityRatio && profile.ratio_shape.empty()) {
    scoring.throw_error("RequestedToCapacityRatio needs a shape");
  }
  profile.ignored_resources = args["ignoredResources"].get_strings();
  profile.ignored_resource_groups = args["ignoredResourceGroups"].get_strings();
}

void decode_default_spread(Json args, Profile& profile) {
  std::vector<std::string> rejected;
  profile.default_spread =
      args["defaultConstraints"].decode_list([&](Json each) { return decode_spread(each, rejected); });
  if (!rejected.empty()) throw InputError(rejected.front());
  profile.system_default_spread = decode_choice(args["defaultingType"], {"System", "List"}) == 0;
  if (profile.system_default_spread && !profile.default_spread.empty()) {
    args.throw_error("defaultConstraints needs defaultingType: List");
  }
}

void decode_plugin_args(std::string_view plugin, Json args, Profile& profile) {
  switch (static_cast<Plugin>(find_plugin_index(plugin))) {
    case Plugin::kNodeResourcesFit: decode_fit_args(args, profile); break;
    case Plugin::kPodTopologySpread: decode_default_spread(args, profile); break;
    case Plugin::kBalancedAllocation: decode_weights(args["resources"], profile.balanced_resources); break;
    case Plugin::kNodeAffinity: profile.added_affinity = decode_node_affinity(args["addedAffinity"]); break;
    case Plugin::kInterPodAffinity:
      profile.hard_affinity_weight = args["hardPodAffinityWeight"].get_int32(1);
      profile.ignores_existing_preferences = args["ignorePreferredTermsOfExistingPods"].get_bool();
      break;
    case Plugin::kDefaultPreemption:
      profile.min_candidate_percentage =
          args["minCandidateNodesPercentage"].get_int32(profile.min_candidate_percentage);
      profile.min_candidates = args["minCandidateNodesAbsolute"].get_int32(profile.min_candidates);
      break;
    default: break;
  }
}

}  // namespace

std::string_view get_name(Plugin plugin) { return kPluginNames[static_cast<std::size_t>(plugin)]; }

Object decode_scheduler_config(Json object, Meta meta, const DecodeContext& /*context*/) {
  Profile base{.percentage_of_nodes = object["percentageOfNodesToScore"].get_int32()};
  if (!object["extenders"].get_items().empty()) base.foreign_plugins.emplace_back("a scheduler extender");
  SchedulerConfig config{.meta = std::move(meta)};
  config.profiles = object["profiles"].decode_list([&base](Json json) {
    Profile profile = base;
    if (!json["schedulerName"].get_view().empty()) profile.scheduler_name = json["schedulerName"].get_view();
    profile.percentage_of_nodes = json["percentageOfNodesToScore"].get_int32(base.percentage_of_nodes);
    decode_plugins(json["plugins"], profile);
    for (const Json each : json["pluginConfig"].get_items())
      decode_plugin_args(each["name"].get_view(), each["args"], profile);
    return profile;
  });
  if (config.profiles.empty()) config.profiles.push_back(base);
  return make_object(std::move(config));
}

}  // namespace zonal::api
