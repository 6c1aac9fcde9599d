// Applies the API server's default admission plugins to a new pod or claim.
#pragma once

#include <string_view>
#include <vector>

#include "api/objects.h"

namespace zonal::api {

class Admission {
 public:
  Admission() = default;
  explicit Admission(const Objects& objects);

  // Adds LimitRange defaults, priority, RuntimeClass settings and the two 300 s tolerations, and merges matchLabelKeys
  // into selectors. Idempotent.
  [[nodiscard]] PodSpec admit(PodSpec spec, std::string_view ns, const Labels& labels) const;
  [[nodiscard]] ClaimSpec admit(ClaimSpec spec) const;

  [[nodiscard]] bool has_priority_class(std::string_view name) const { return find_priority_class(name) != nullptr; }

 private:
  [[nodiscard]] const PriorityClass* find_priority_class(std::string_view name) const;
  void apply_limit_ranges(PodSpec& spec, std::string_view ns) const;
  void apply_runtime_class(PodSpec& spec) const;

  std::vector<Shared<PriorityClass>> priority_classes_;
  std::vector<Shared<RuntimeClass>> runtime_classes_;
  std::vector<Shared<LimitRange>> limit_ranges_;
  Shared<StorageClass> default_storage_class_;
};

// For each of `keys` present in `labels`, adds a requirement to `selector` that pods have (`op` is kIn) or lack
// (kNotIn) the same value.
void merge_label_keys(std::optional<Selector>& selector, const std::vector<std::string>& keys, Operator op,
                      const Labels& labels);

}  // namespace zonal::api
