// Resolves the type of an unquoted YAML scalar as kubectl does, by YAML 1.1: `on` is true and 0644 is octal.
#pragma once

#include <string>
#include <string_view>

namespace zonal::input {

// If `plain` is a null, a boolean or a number, appends it to `out` as JSON. For a string, appends nothing and returns
// false.
bool append_if_not_string(std::string& out, std::string_view plain);

}  // namespace zonal::input
