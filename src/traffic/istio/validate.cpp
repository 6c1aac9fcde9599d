// The checks that Istio's admission webhook makes on a locality setting.
#include <fmt/core.h>

#include <algorithm>

#include "traffic/istio/locality.h"
#include "traffic/istio/settings.h"

namespace zonal::traffic::istio {
namespace {

void validate_pattern(std::string_view pattern, Json field, DecodeState& state) {
  const auto stars = std::ranges::count(pattern, '*');
  if (stars > 1 || (stars == 1 && !pattern.ends_with('*'))) {
    state.add_error(field, fmt::format("\"{}\" may have one *, at its end", pattern));
  }
  const Locality parts = Locality::parse(pattern);
  const auto slashes = std::ranges::count(pattern, '/');
  if (parts.region.empty() || (slashes >= 1 && parts.zone.empty()) || (slashes >= 2 && parts.subzone.empty())) {
    state.add_error(field, fmt::format("\"{}\" has an empty region, zone or subzone", pattern));
  }
}

// Istio rejects a pattern that an earlier pattern covers, and a bare "region" or "region/zone" that follows a pattern
// within it.
bool patterns_overlap(std::string_view earlier, std::string_view later) {
  const Locality first = Locality::parse(earlier);
  const Locality second = Locality::parse(later);
  if (first.region == "*") return true;
  if (first.region != second.region) return false;
  if (first.zone.empty() || first.zone == "*" || second.zone.empty()) return true;
  if (first.zone != second.zone) return false;
  return first.subzone.empty() || first.subzone == "*" || second.subzone.empty() || first.subzone == second.subzone;
}

void validate_weights(const LocalityLbSetting::Distribute& entry, Json field, DecodeState& state) {
  std::int64_t total = 0;
  for (auto each = entry.to.begin(); each != entry.to.end(); ++each) {
    const auto& [pattern, percent] = *each;
    validate_pattern(pattern, field, state);
    if (percent < 1 || percent > 100) {
      return state.add_error(field, fmt::format("the weight of \"{}\" must be from 1 to 100", pattern));
    }
    total += percent;
    for (auto other = entry.to.begin(); other != each; ++other) {
      const int overlap_count =
          (patterns_overlap(other->first, pattern) ? 1 : 0) + (patterns_overlap(pattern, other->first) ? 1 : 0);
      if (overlap_count == 0) continue;
      const std::string overlap = fmt::format("\"{}\" and \"{}\" overlap", other->first, pattern);
      overlap_count == 2 ? state.add_error(field, overlap)
                         : state.add_warning(field, overlap + ", which Istio accepts or refuses by chance");
    }
  }
  if (total != 100)
    state.add_error(field, fmt::format("the weights from \"{}\" add up to {}, not 100", entry.from, total));
}

}  // namespace

void validate_setting(const LocalityLbSetting& setting, Json json, DecodeState& state) {
  if (!setting.distribute.empty() && !setting.failover.empty())
    state.add_error(json, "has both distribute and failover");
  for (const std::string& key : setting.failover_priority) {
    const bool is_locality = key == api::kRegionLabel || key == api::kZoneLabel || key == kSubzoneLabel;
    if (is_locality && (setting.zone_aware || !setting.failover.empty())) {
      state.add_error(
          json["failoverPriority"],
          fmt::format("may not name {} {}", key, setting.zone_aware ? "in this setting" : "beside failover"));
    }
  }
  for (auto each = setting.distribute.begin(); each != setting.distribute.end(); ++each) {
    const Json field = json["distribute"];
    validate_pattern(each->from, field, state);
    validate_weights(*each, field, state);
    const auto earlier = std::find_if(
        setting.distribute.begin(), each,
        [&](const LocalityLbSetting::Distribute& other) { return patterns_overlap(other.from, each->from); });
    if (earlier != each) state.add_error(field, fmt::format("from \"{}\" overlaps \"{}\"", each->from, earlier->from));
  }
  for (const auto& [from, to] : setting.failover) {
    if (from == to) state.add_error(json["failover"], fmt::format("fails over from \"{}\" to itself", from));
    if ((from + to).find_first_of("/*") != std::string::npos) {
      state.add_error(json["failover"], fmt::format("\"{}\" and \"{}\" must be plain regions", from, to));
    }
  }
}

}  // namespace zonal::traffic::istio
