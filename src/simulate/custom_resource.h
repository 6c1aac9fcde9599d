// Parses the objects that api/ stores as JSON text.
#pragma once

#include <fmt/core.h>

#include <string_view>

#include "api/objects.h"
#include "base/json.h"

namespace zonal::simulate {

// Calls visit(object, json) for each object of `kind`. Prefixes an InputError with the object's origin and name.
template <typename Visitor>
void for_each_custom_resource(const api::Objects& objects, std::string_view kind, const Visitor& visit) {
  for (const auto& object : objects.all<api::Custom>()) {
    if (object->kind != kind || object->text.empty()) continue;
    try {
      visit(*object, JsonParser().parse(object->text));
    } catch (const api::InputError& error) {
      throw api::InputError(
          fmt::format("{}: {} {}: {}", to_string(object->meta.origin), kind, object->meta.get_key(), error.what()));
    }
  }
}

}  // namespace zonal::simulate
