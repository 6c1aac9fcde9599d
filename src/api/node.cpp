#include "api/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace zonal::api {

std::string_view get_name(Effect effect) {
  constexpr std::array kNames{"", "NoSchedule", "PreferNoSchedule", "NoExecute"};
  return kNames[static_cast<std::size_t>(effect)];
}

std::string to_string(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value, get_name(taint.effect));
}

bool Toleration::tolerates(const Taint& taint) const {
  return (effect == Effect::kAny || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (any_value || value == taint.value);
}

const Toleration* find_toleration(std::span<const Toleration> tolerations, const Taint& taint) {
  const auto found = std::ranges::find_if(tolerations, [&](const Toleration& each) { return each.tolerates(taint); });
  return found == tolerations.end() ? nullptr : &*found;
}

std::uint64_t hash_image_name(std::string_view name) { return std::hash<std::string_view>()(name); }

std::string_view Node::get_zone() const {
  return meta.labels->get(meta.labels->has(kBetaZoneLabel) ? kBetaZoneLabel : kZoneLabel);
}

std::string_view Node::get_region() const {
  return meta.labels->get(meta.labels->has(kBetaRegionLabel) ? kBetaRegionLabel : kRegionLabel);
}

}  // namespace zonal::api
