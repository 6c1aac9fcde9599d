// The rules of `zonal check`, and the collector for their findings.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "advise/checks/check.h"

namespace zonal::advise {

[[nodiscard]] ObjectRef make_object_ref(std::string_view kind, const api::Meta& meta);

class FindingCollector {
 public:
  explicit FindingCollector(std::string_view ns) : ns_(ns) {}

  [[nodiscard]] bool is_in_scope(std::string_view ns) const { return ns_.empty() || ns.empty() || ns == ns_; }

  // The `evidence` of a second finding for the same rule and object is appended to the first, unless it is equal.
  void add(std::string_view rule_id, Severity severity, const ObjectRef& subject, FailureReason evidence);
  [[nodiscard]] bool contains(std::string_view rule_id, Severity min_severity, const ObjectRef& subject) const;

  [[nodiscard]] std::vector<Finding> get_sorted_findings() const;

 private:
  std::string ns_;
  std::map<std::pair<const Rule*, std::string>, Finding> findings_;
};

}  // namespace zonal::advise
