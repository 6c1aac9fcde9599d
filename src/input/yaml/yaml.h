// Converts single documents between YAML and JSON, by kubectl's rules.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace zonal::input {

// Returns the single document in `yaml` as JSON, or "null" if there is none. Throws an InputError with `name` and the
// line number.
[[nodiscard]] std::string convert_yaml_to_json(std::string_view yaml, std::string_view name);

// Returns block-style YAML that ends in a newline and has no "---". A string that would parse as another type is
// quoted.
[[nodiscard]] std::string convert_json_to_yaml(Json json);

}  // namespace zonal::input
