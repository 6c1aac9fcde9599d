#include "api/admission.h"

#include <algorithm>

namespace zonal::api {
namespace {

constexpr std::int64_t kDefaultTolerationSeconds = 300;

Shared<PriorityClass> make_built_in_priority_class(std::string name, std::int32_t value) {
  return std::make_shared<const PriorityClass>(PriorityClass{.meta = {.name = std::move(name)}, .value = value});
}

void add_default_toleration(PodSpec& spec, std::string_view key) {
  // The admission plugin compares the key and the effect, and ignores the value and the operator.
  const auto matches_taint = [key](const Toleration& each) {
    return (each.key == key || each.key.empty()) && (each.effect == Effect::kNoExecute || each.effect == Effect::kAny);
  };
  if (std::ranges::any_of(spec.tolerations, matches_taint)) return;
  spec.tolerations.push_back(
      {.key = std::string(key), .any_value = true, .effect = Effect::kNoExecute, .seconds = kDefaultTolerationSeconds});
}

}  // namespace

void merge_label_keys(std::optional<Selector>& selector, const std::vector<std::string>& keys, Operator op,
                      const Labels& labels) {
  if (!selector) return;
  for (const std::string& key : keys) {
    if (const std::string* value = labels.find(key)) selector->add({{{key, op, {*value}}}});
  }
}

Admission::Admission(const Objects& objects)
    : priority_classes_(objects.all<PriorityClass>()),
      runtime_classes_(objects.all<RuntimeClass>()),
      limit_ranges_(objects.all<LimitRange>()) {
  priority_classes_.push_back(make_built_in_priority_class("system-cluster-critical", 2'000'000'000));
  priority_classes_.push_back(make_built_in_priority_class("system-node-critical", 2'000'001'000));
  // Among several default classes, selects the newest; ties are broken by name.
  for (const auto& each : objects.all<StorageClass>()) {
    const auto& best = default_storage_class_;
    if (each->is_default &&
        (!best || std::tie(each->meta.created, best->meta.name) > std::tie(best->meta.created, each->meta.name))) {
      default_storage_class_ = each;
    }
  }
}

PodSpec Admission::admit(PodSpec spec, std::string_view ns, const Labels& labels) const {
  apply_limit_ranges(spec, ns);
  if (!spec.priority) {
    const PriorityClass* found = find_priority_class(spec.priority_class);
    spec.priority = found != nullptr ? found->value : 0;
    spec.never_preempts = spec.never_preempts || (found != nullptr && found->never_preempts);
  }
  add_default_toleration(spec, kNotReadyTaint);
  add_default_toleration(spec, kUnreachableTaint);
  apply_runtime_class(spec);

  for (SpreadConstraint& each : spec.spread)
    merge_label_keys(each.selector, each.match_label_keys, Operator::kIn, labels);
  for (auto* terms : {&spec.affinity.required, &spec.affinity.preferred, &spec.anti_affinity.required,
                      &spec.anti_affinity.preferred}) {
    for (AffinityTerm& term : *terms) {
      merge_label_keys(term.selector, term.match_label_keys, Operator::kIn, labels);
      merge_label_keys(term.selector, term.mismatch_label_keys, Operator::kNotIn, labels);
    }
  }
  return spec;
}

ClaimSpec Admission::admit(ClaimSpec spec) const {
  if (!spec.storage_class && default_storage_class_) spec.storage_class = default_storage_class_->meta.name;
  return spec;
}

// If `name` is empty, returns the global default class, or the one with the lowest value if there are several.
const PriorityClass* Admission::find_priority_class(std::string_view name) const {
  const PriorityClass* found = nullptr;
  for (const auto& each : priority_classes_) {
    if (name.empty() ? !each->is_default : each->meta.name != name) continue;
    if (found == nullptr || each->value < found->value) found = each.get();
  }
  return found;
}

void Admission::apply_limit_ranges(PodSpec& spec, std::string_view ns) const {
  for (const auto& range : limit_ranges_) {
    if (range->meta.ns != ns) continue;
    for (auto* containers : {&spec.containers, &spec.init_containers}) {
      for (Container& container : *containers) {
        container.limits.apply_defaults(range->default_limits);
        container.requests.apply_defaults(range->default_requests);
      }
    }
  }
}

void Admission::apply_runtime_class(PodSpec& spec) const {
  for (const auto& runtime : runtime_classes_) {
    if (runtime->meta.name != spec.runtime_class) continue;
    spec.overhead = runtime->overhead;
    for (const auto& [key, value] : runtime->node_selector) spec.node_selector.set(key, value);
    for (const Toleration& each : runtime->tolerations) {
      if (std::ranges::find(spec.tolerations, each) == spec.tolerations.end()) spec.tolerations.push_back(each);
    }
  }
}

}  // namespace zonal::api
