#include "app/config.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>

#include "advise/checks/check.h"
#include "api/decode/internal.h"
#include "app/gate/gate.h"
#include "assess/drill.h"
#include "base/abseil.h"
#include "base/string_format.h"
#include "input/atomic_file.h"
#include "input/yaml/yaml.h"

namespace zonal::app {
namespace {

constexpr const char* kDefaultConfigPath = ".zonal.yaml";

// Case-insensitive Levenshtein distance.
std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t substitution = diagonal + (std::tolower(letter) == std::tolower(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({substitution, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

void validate_keys(Json object, std::initializer_list<std::string_view> keys) {
  for (const auto [key, value] : object.get_fields()) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    const std::string_view unknown_key = key.substr(0, 64);
    const std::string_view nearest =
        std::ranges::min(keys, {}, [&](std::string_view each) { return compute_edit_distance(unknown_key, each); });
    const std::vector<std::string> all(keys.begin(), keys.end());
    value.throw_error(compute_edit_distance(unknown_key, nearest) <= nearest.size() / 2 + 1
                          ? fmt::format("unknown key; did you mean {}?", nearest)
                          : fmt::format("unknown key; the keys here are {}", format_list(all, all.size())));
  }
}

std::optional<Time> decode_duration(Json value) {
  if (!value) return std::nullopt;
  absl::Duration duration;
  if (!absl::ParseDuration(value.is_string() ? value.get_string() : value.dump(), &duration) ||
      duration < absl::ZeroDuration() || duration > absl::Hours(24 * 365)) {
    value.throw_error("must be a duration such as 90s, 5m or 1h30m");
  }
  return absl::ToChronoMilliseconds(duration);
}

Json get_required_field(Json object, std::string_view key) {
  if (!object[key]) object.throw_error(fmt::format("needs {}", key));
  return object[key];
}

std::optional<std::vector<simulate::EditField>> decode_forbidden_edits(Json list) {
  if (!list) return std::nullopt;
  const auto& names = simulate::kEditFieldNames;
  std::vector<simulate::EditField> fields;
  for (const Json item : list.get_items()) {
    const std::size_t previous_count = fields.size();
    for (const auto [index, name] : names | std::views::enumerate) {
      if (item.get_view() == name || item.get_view() == "all")
        fields.push_back(static_cast<simulate::EditField>(index));
    }
    if (fields.size() == previous_count)
      item.throw_error(fmt::format("must be all, or one of {}", fmt::join(names, ", ")));
  }
  return fields;
}

simulate::WorkloadRule decode_workload_rule(Json rule) {
  validate_keys(rule, {"match", "minReady", "quorum", "group", "startUp", "forbidEdits"});
  simulate::WorkloadRule decoded{.match = get_required_field(rule, "match").get_string(),
                                 .min_ready = api::decode_count_or_percent(rule["minReady"]),
                                 .quorum = rule["quorum"].get_bool(),
                                 .group = rule["group"].get_string(),
                                 .start_up = decode_duration(rule["startUp"]),
                                 .forbidden_edits = decode_forbidden_edits(rule["forbidEdits"])};
  if (decoded.min_ready && decoded.quorum) rule.throw_error("has both minReady and quorum");
  if (decoded.min_ready &&
      (decoded.min_ready->value < 0 || (decoded.min_ready->percent && decoded.min_ready->value > 100))) {
    rule["minReady"].throw_error("must be a count, or from 0% to 100%");
  }
  return decoded;
}

simulate::OwnerRule decode_owner_rule(Json rule) {
  validate_keys(rule, {"kind", "replaces"});
  return {get_required_field(rule, "kind").get_string(),
          static_cast<simulate::OwnerRule::ReplacementPolicy>(
              api::decode_choice(get_required_field(rule, "replaces"), {"atEviction", "byName", "never"}))};
}

simulate::NodeGroupRule decode_node_group_rule(Json rule) {
  validate_keys(rule, {"name", "maxNodes", "labels", "taints", "zones", "nodeSize"});
  const auto decode_taint = [](Json taint) {
    validate_keys(taint, {"key", "value", "effect"});
    return api::decode_taint(taint);
  };
  if (get_required_field(rule, "maxNodes").get_int32() < 0) rule["maxNodes"].throw_error("must not be negative");
  return {.name = get_required_field(rule, "name").get_string(),
          .labels = api::decode_labels(rule["labels"]),
          .taints = rule["taints"].decode_list(decode_taint),
          .zones = rule["zones"].get_strings(),
          .node_size = api::decode_resources(rule["nodeSize"]),
          .max_nodes = rule["maxNodes"].get_int32()};
}

void decode_simulation_options(Json config, simulate::SimulationOptions& settings) {
  validate_keys(config, {"workloads", "owners", "nodePools", "podStartUp", "scaleUpDelay", "recoverWithin",
                         "admissionPlugins", "waivers"});
  settings.workloads = config["workloads"].decode_list(decode_workload_rule);
  settings.owners = config["owners"].decode_list(decode_owner_rule);
  settings.node_groups = config["nodePools"].decode_list(decode_node_group_rule);
  settings.timers.start_up = decode_duration(config["podStartUp"]).value_or(settings.timers.start_up);
  settings.timers.scale_up = decode_duration(config["scaleUpDelay"]).value_or(settings.timers.scale_up);
  settings.recover_within = decode_duration(config["recoverWithin"]).value_or(settings.recover_within);
  for (const Json plugin : config["admissionPlugins"].get_items()) {
    settings.limits_anti_affinity = api::decode_choice(plugin, {"LimitPodHardAntiAffinityTopology"}) == 0;
  }
}

void visit_config(const std::optional<std::string>& config_path, const std::function<void(Json)>& visit) {
  if (!config_path && access(kDefaultConfigPath, F_OK) != 0) return;
  const std::string path = config_path.value_or(kDefaultConfigPath);
  const std::string json = input::convert_yaml_to_json(input::read_file(path), path);
  try {
    visit(JsonParser().parse(json));
  } catch (const api::InputError& error) {
    throw api::InputError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace

simulate::SimulationOptions read_config(const std::optional<std::string>& path) {
  simulate::SimulationOptions options;
  visit_config(path, [&](Json config) { decode_simulation_options(config, options); });
  return options;
}

std::vector<Waiver> read_waivers(const std::optional<std::string>& path) {
  std::vector<std::string_view> rule_ids{kUncheckedRule.id, assess::kUndeployableRule.id, assess::kBelowMaximumRule.id};
  for (const VerdictProperties& each : kVerdicts) rule_ids.push_back(each.rule.id);
  for (const Rule& rule : advise::get_check_rules()) rule_ids.push_back(rule.id);
  std::vector<Waiver> waivers;
  visit_config(path, [&](Json config) { waivers = decode_waivers(config["waivers"], rule_ids); });
  return waivers;
}

}  // namespace zonal::app
