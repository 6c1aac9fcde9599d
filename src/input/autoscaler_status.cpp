#include "input/autoscaler_status.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <ranges>

#include "input/yaml/yaml.h"

namespace zonal::input {
namespace {

using GroupStatuses = std::vector<AutoscalerGroupStatus>;

void set_group_id(AutoscalerGroupStatus& group, std::string_view id) {
  group.id = id;
  group.name = id.substr(id.find_last_of("/:") + 1);
}

// Returns nullopt unless `text` is a YAML document with a nodeGroups list.
std::optional<GroupStatuses> parse_yaml_status(std::string_view text) try {
  JsonParser parser;
  const Json node_groups = parser.parse(convert_yaml_to_json(text, "status"))["nodeGroups"];
  if (!node_groups) return std::nullopt;
  GroupStatuses groups;
  for (const Json group : node_groups.get_items()) {
    const Json max_size = group["health"]["maxSize"] ? group["health"]["maxSize"] : group["maxSize"];
    if (!max_size) continue;
    set_group_id(groups.emplace_back(AutoscalerGroupStatus{.max_size = max_size.get_int32()}),
                 group["name"].get_view());
  }
  return groups;
} catch (const api::InputError&) {
  return std::nullopt;
}

// A maxSize belongs to the preceding name. If the first maxSize has no preceding name, as in an older snapshot of a
// status with sorted keys, each belongs to the next name.
GroupStatuses parse_status_lines(std::string_view text) {
  GroupStatuses groups;
  std::string_view id;
  bool size_precedes_name = false;
  for (const auto range : std::views::split(text, '\n')) {
    std::string_view line(range.begin(), range.end());
    line.remove_prefix(std::min(line.find_first_not_of(" -"), line.size()));
    if (line.starts_with("name:") || line.starts_with("Name:")) {
      id = line.substr(std::max(line.rfind(' ') + 1, line.find(':') + 1));
      if (size_precedes_name && groups.back().id.empty()) set_group_id(groups.back(), id);
    }
    const std::size_t digit = line.find_first_of("0123456789", line.find("maxSize"));
    if (digit == std::string_view::npos) continue;
    if (groups.empty()) size_precedes_name = id.empty();
    std::from_chars(&line[digit], line.end(), groups.emplace_back().max_size);
    if (!size_precedes_name) set_group_id(groups.back(), id);
  }
  return groups;
}

}  // namespace

std::vector<AutoscalerGroupStatus> parse_autoscaler_status(std::string_view text) {
  std::optional<GroupStatuses> groups = parse_yaml_status(text);
  return groups ? *std::move(groups) : parse_status_lines(text);
}

}  // namespace zonal::input
