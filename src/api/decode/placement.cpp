// Decodes spread constraints and affinity. Values that the API server would reject are recorded in `rejected` instead
// of thrown, so that `zonal check` can list them all.
#include "api/decode/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/decode/internal.h"
#include "base/error.h"

namespace zonal::api {
namespace {

constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

bool is_namespace_name(const std::string& name) {
  return !name.empty() && is_label_value(name) &&
         std::ranges::none_of(name, [](char c) { return c == '.' || c == '_' || (c >= 'A' && c <= 'Z'); });
}

bool has_label_values(const Requirement& requirement) {
  return std::ranges::all_of(requirement.values, is_label_value);
}

class FieldValidator {
 public:
  FieldValidator(Json object, std::vector<std::string>& rejected) : object_(object), rejected_(rejected) {}

  void require(bool condition, std::string_view field, std::string_view problem) {
    if (!condition) rejected_.push_back(fmt::format("{}.{}: {}", object_.compute_path(), field, problem));
  }

  // Without this check, a misspelled field would be silently dropped and the pod evaluated without that rule.
  void reject_unknown_fields(std::initializer_list<std::string_view> known_fields) {
    for (const auto [key, value] : object_.get_fields()) {
      require(std::ranges::find(known_fields, key) != known_fields.end(), key, "unknown field");
    }
  }

  bool decode_inclusion_policy(std::string_view field, bool fallback) {
    const std::string_view policy = object_[field].get_view();
    require(policy.empty() || policy == "Honor" || policy == "Ignore", field, "must be Honor or Ignore");
    return policy.empty() ? fallback : policy == "Honor";
  }

  std::int32_t decode_weight() {
    const std::int32_t weight = object_["weight"].get_int32();
    require(weight >= 1 && weight <= 100, "weight", "must be from 1 to 100");
    return weight;
  }

  std::optional<Selector> decode_selector_field(std::string_view field) {
    const Json json = object_[field];
    try {
      std::optional<Selector> decoded = decode_selector(json);
      require(!decoded || std::ranges::all_of(decoded->requirements, has_label_values), field,
              "has a value that is not a label value");
      return decoded;
    } catch (const InputError& error) {
      rejected_.emplace_back(error.what());
      return Selector{};
    }
  }

  std::vector<std::string> decode_label_keys(std::string_view field) {
    std::vector<std::string> keys = object_[field].get_strings();
    require(keys.empty() || object_["labelSelector"], field, "needs a labelSelector");
    require(std::ranges::all_of(keys, is_label_key), field, "must be label keys");
    return keys;
  }

 private:
  Json object_;
  std::vector<std::string>& rejected_;
};

AffinityTerm decode_term(Json json, std::vector<std::string>& rejected) {
  FieldValidator validator(json, rejected);
  validator.reject_unknown_fields(
      {"labelSelector", "topologyKey", "namespaces", "namespaceSelector", "matchLabelKeys", "mismatchLabelKeys"});
  AffinityTerm term{.selector = validator.decode_selector_field("labelSelector"),
                    .topology_key = json["topologyKey"].get_string(),
                    .namespaces = json["namespaces"].get_strings(),
                    .namespace_selector = validator.decode_selector_field("namespaceSelector"),
                    .match_label_keys = validator.decode_label_keys("matchLabelKeys"),
                    .mismatch_label_keys = validator.decode_label_keys("mismatchLabelKeys")};
  validator.require(is_label_key(term.topology_key), "topologyKey", "must be a label key");
  validator.require(std::ranges::all_of(term.namespaces, is_namespace_name), "namespaces", "must be namespace names");
  validator.require(
      std::ranges::find_first_of(term.match_label_keys, term.mismatch_label_keys) == term.match_label_keys.end(),
      "matchLabelKeys", "shares a key with mismatchLabelKeys");
  return term;
}

void validate_node_term(Json json, bool is_required, std::vector<std::string>& rejected) {
  FieldValidator validator(json, rejected);
  validator.reject_unknown_fields({"matchExpressions", "matchFields"});
  const NodeTerm term = decode_node_term(json);
  validator.require(!is_required || std::ranges::all_of(term.labels, has_label_values), "matchExpressions",
                    "has a value that is not a label value");
  validator.require(std::ranges::all_of(term.fields, [](const Requirement& each) { return each.values.size() == 1; }),
                    "matchFields", "each needs exactly one value");
}

}  // namespace

SpreadConstraint decode_spread(Json constraint, std::vector<std::string>& rejected) {
  FieldValidator validator(constraint, rejected);
  validator.reject_unknown_fields({"maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "matchLabelKeys",
                                   "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"});
  const std::string_view when = constraint["whenUnsatisfiable"].get_view();
  SpreadConstraint spread{.topology_key = constraint["topologyKey"].get_string(),
                          .max_skew = constraint["maxSkew"].get_int32(),
                          .hard = when != "ScheduleAnyway",
                          .selector = validator.decode_selector_field("labelSelector"),
                          .match_label_keys = validator.decode_label_keys("matchLabelKeys"),
                          .min_domains = constraint["minDomains"].get_int32(1),
                          .honor_affinity = validator.decode_inclusion_policy("nodeAffinityPolicy", true),
                          .honor_taints = validator.decode_inclusion_policy("nodeTaintsPolicy", false)};
  validator.require(!spread.topology_key.empty(), "topologyKey", "missing");
  validator.require(spread.max_skew > 0, "maxSkew", "must be 1 or more");
  validator.require(!spread.hard || when == "DoNotSchedule", "whenUnsatisfiable",
                    "must be DoNotSchedule or ScheduleAnyway");
  validator.require(spread.min_domains > 0, "minDomains", "must be 1 or more");
  validator.require(spread.hard || !constraint["minDomains"], "minDomains", "is allowed only with DoNotSchedule");
  return spread;
}

PodAffinity decode_pod_affinity(Json affinity, std::vector<std::string>& rejected) {
  FieldValidator(affinity, rejected).reject_unknown_fields({kRequired, kPreferred});
  const auto decode_preference = [&](Json each) {
    FieldValidator validator(each, rejected);
    validator.reject_unknown_fields({"weight", "podAffinityTerm"});
    const Json inner = each["podAffinityTerm"];
    validator.require(static_cast<bool>(inner), "podAffinityTerm", "missing");
    AffinityTerm term = inner ? decode_term(inner, rejected) : AffinityTerm{};
    term.weight = validator.decode_weight();
    return term;
  };
  return {.required = affinity[kRequired].decode_list([&](Json each) { return decode_term(each, rejected); }),
          .preferred = affinity[kPreferred].decode_list(decode_preference)};
}

NodeAffinity decode_node_affinity(Json affinity, std::vector<std::string>& rejected) try {
  FieldValidator(affinity, rejected).reject_unknown_fields({kRequired, kPreferred});
  if (const Json required = affinity[kRequired]) {
    FieldValidator validator(required, rejected);
    validator.reject_unknown_fields({"nodeSelectorTerms"});
    validator.require(!required["nodeSelectorTerms"].get_items().empty(), "nodeSelectorTerms",
                      "needs at least one term");
    for (const Json term : required["nodeSelectorTerms"].get_items()) validate_node_term(term, true, rejected);
  }
  for (const Json each : affinity[kPreferred].get_items()) {
    FieldValidator validator(each, rejected);
    validator.reject_unknown_fields({"weight", "preference"});
    validator.decode_weight();
    validate_node_term(each["preference"], false, rejected);
  }
  return decode_node_affinity(affinity);
} catch (const InputError& error) {
  rejected.emplace_back(error.what());
  return {};
}

void validate_label_keys(Json json, const Labels& labels, PodSpec& spec) {
  const auto validate = [&](std::string_view field, const auto& rule) {
    for (const std::string& key : rule.match_label_keys) {
      if (!rule.selector || std::ranges::count(rule.selector->requirements, key, &Requirement::key) == 0) continue;
      if (!labels.has(key) && key != kTemplateHashLabel) continue;
      spec.rejected.push_back(
          fmt::format("{}: a key is in both matchLabelKeys and labelSelector", json[field].compute_path()));
    }
  };
  for (const SpreadConstraint& each : spec.spread) validate("topologySpreadConstraints", each);
  for (const PodAffinity* affinity : {&spec.affinity, &spec.anti_affinity}) {
    for (const auto* terms : {&affinity->required, &affinity->preferred}) {
      for (const AffinityTerm& term : *terms) validate("affinity", term);
    }
  }
}

}  // namespace zonal::api
