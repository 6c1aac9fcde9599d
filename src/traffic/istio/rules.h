// Finds the DestinationRule that one client uses for one host.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "traffic/istio/locality.h"
#include "traffic/istio/settings.h"

namespace zonal::traffic::istio {

class DestinationRuleIndex {
 public:
  DestinationRuleIndex() = default;
  DestinationRuleIndex(std::vector<DestinationRule> rules, std::string root_namespace, bool private_by_default);

  // Returns the applicable rule, merged with the other rules of its namespace for the same host, or null if none
  // applies.
  [[nodiscard]] const DestinationRule* find(std::string_view host, std::string_view service_namespace,
                                            const WorkloadInstance& client) const;
  // Returns the unmerged rules, oldest first.
  [[nodiscard]] const std::vector<DestinationRule>& get_all_rules() const { return original_rules_; }
  [[nodiscard]] std::vector<const DestinationRule*> find_matching(std::string_view host) const;
  [[nodiscard]] bool has_exact_host(std::string_view host) const {
    return indexes_by_host_.contains(host);
  }  // Ignores wildcard hosts.

 private:
  using Rules = std::vector<DestinationRule>;
  using RulesByHost = std::map<std::string, Rules, std::less<>>;
  using RulesByNamespace = std::map<std::string, RulesByHost, std::less<>>;

  static void merge_rule(Rules& into, const DestinationRule& rule);
  static const Rules* find_most_specific(const RulesByNamespace& index, std::string_view ns, std::string_view host);

  Rules original_rules_;
  std::multimap<std::string, std::size_t, std::less<>> indexes_by_host_;  // All wildcard hosts use the key "*".
  std::string root_namespace_;
  RulesByNamespace local_;
  RulesByNamespace exported_;
};

}  // namespace zonal::traffic::istio
