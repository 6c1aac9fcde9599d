#include "traffic/istio/locality.h"

#include <fmt/core.h>

#include <algorithm>

namespace zonal::traffic::istio {

Locality Locality::parse(std::string_view text) {
  Locality locality{.text = text};
  for (std::string_view* part : {&locality.region, &locality.zone, &locality.subzone}) {
    *part = text.substr(0, text.find('/'));
    text.remove_prefix(std::min(text.size(), part->size() + 1));
  }
  return locality;
}

bool Locality::matches(std::string_view pattern) const {
  const Locality expected = parse(pattern);
  const auto matches_part = [](std::string_view expected_part, std::string_view actual_part) {
    return expected_part.empty() || expected_part == "*" || expected_part == actual_part;
  };
  return (expected.region == "*" || expected.region == region) && matches_part(expected.zone, zone) &&
         matches_part(expected.subzone, subzone);
}

std::string Locality::format_path() const {
  return has_same_parts({}) ? "" : fmt::format("{}/{}/{}", region, zone, subzone);
}

const Locality* LocalityPool::intern(std::string_view text) {
  auto found = interned_.find(text);
  if (found == interned_.end()) {
    found = interned_.emplace(text, Locality()).first;
    found->second = Locality::parse(found->first);
  }
  return &found->second;
}

const Locality* LocalityPool::intern_node_locality(const api::Labels& labels) {
  const auto get_stable_or_beta = [&labels](std::string_view stable, std::string_view beta) {
    return labels.get(stable).empty() ? labels.get(beta) : labels.get(stable);
  };
  const Locality parts{.region = get_stable_or_beta(api::kRegionLabel, api::kBetaRegionLabel),
                       .zone = get_stable_or_beta(api::kZoneLabel, api::kBetaZoneLabel),
                       .subzone = labels.get(kSubzoneLabel)};
  return intern(parts.format_path());
}

const Locality* LocalityPool::find_override(const api::Labels& labels) {
  const std::string* value = labels.find("topology.istio.io/locality");
  if (value == nullptr) value = labels.find("istio-locality");
  if (value == nullptr || value->empty()) return nullptr;
  std::string text = *value;
  // A Kubernetes label value cannot contain a slash, so dots are used as separators.
  if (!text.contains('/')) std::ranges::replace(text, '.', '/');
  return intern(text);
}

std::string_view WorkloadInstance::get_label(std::string_view key) const {
  const std::string_view derived = key == api::kZoneLabel       ? locality->zone
                                   : key == api::kRegionLabel   ? locality->region
                                   : key == kSubzoneLabel       ? locality->subzone
                                   : key == api::kHostnameLabel ? node
                                   : key == kClusterLabel       ? cluster
                                                                : std::string_view();
  if (!derived.empty()) return derived;
  const std::string_view own = labels->get(key);
  return own.empty() && key == kNetworkLabel ? network : own;
}

bool WorkloadInstance::has_labels(const api::Labels& expected) const {
  return std::ranges::all_of(expected, [this](const auto& entry) {
    return get_label(entry.first) == entry.second && (!entry.second.empty() || labels->has(entry.first));
  });
}

Locality WorkloadInstance::get_client_locality() const {
  return {
      .region = get_label(api::kRegionLabel), .zone = get_label(api::kZoneLabel), .subzone = get_label(kSubzoneLabel)};
}

}  // namespace zonal::traffic::istio
