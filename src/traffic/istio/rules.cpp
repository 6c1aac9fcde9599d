#include "traffic/istio/rules.h"

#include <algorithm>

namespace zonal::traffic::istio {
namespace {

bool is_exported_to(const DestinationRule& rule, std::string_view to) {
  return std::ranges::find(rule.export_to, to) != rule.export_to.end();
}

bool is_visible_in(const DestinationRule& rule, std::string_view ns) {
  return rule.export_to.empty() || is_exported_to(rule, "*") || is_exported_to(rule, ns);
}

}  // namespace

DestinationRuleIndex::DestinationRuleIndex(std::vector<DestinationRule> rules, std::string root_namespace,
                                           bool private_by_default)
    : original_rules_(std::move(rules)), root_namespace_(std::move(root_namespace)) {
  std::ranges::sort(original_rules_, {}, [](const DestinationRule& rule) {
    // A rule without a creationTimestamp will be the newest once it is applied.
    const api::UnixSeconds created = rule.get_meta().created == 0 ? INT64_MAX : rule.get_meta().created;
    return std::tuple(!rule.workload_selector, created, std::string_view(rule.get_meta().name),
                      std::string_view(rule.get_meta().ns));
  });
  for (const DestinationRule& rule : original_rules_) {
    indexes_by_host_.emplace(rule.host.starts_with('*') ? "*" : rule.host, &rule - original_rules_.data());
    const std::string& ns = rule.get_meta().ns;
    const bool is_private = rule.export_to.empty()
                                ? private_by_default
                                : rule.export_to.size() == 1 && (is_exported_to(rule, ".") || is_exported_to(rule, ns));
    if (!is_private) merge_rule(exported_[ns][rule.host], rule);
    // A mesh-wide rule must not shadow a service's own rule for clients in the root namespace.
    const bool is_local = ns == root_namespace_ ? is_private : is_visible_in(rule, ns) || is_exported_to(rule, ".");
    if (is_local) merge_rule(local_[ns][rule.host], rule);
  }
}

void DestinationRuleIndex::merge_rule(Rules& into, const DestinationRule& rule) {
  bool needs_own_entry = true;
  for (DestinationRule& older : into) {
    const bool same_export_to = rule.export_to == older.export_to;
    const bool wider = !older.export_to.empty() && std::ranges::includes(rule.export_to, older.export_to);
    const bool same_selector = rule.workload_selector == older.workload_selector;
    const bool selects_others = rule.workload_selector && older.workload_selector && !same_selector;
    if ((!same_export_to && !wider) || selects_others) {
      needs_own_entry = true;
      continue;
    }
    needs_own_entry = !same_export_to && !same_selector;
    if (!older.policy) older.policy = rule.policy;
    for (const Subset& subset : rule.subsets) {
      if (older.find_subset(subset.name) == nullptr) older.subsets.push_back(subset);
    }
  }
  if (needs_own_entry) into.push_back(rule);
}

const DestinationRuleIndex::Rules* DestinationRuleIndex::find_most_specific(const RulesByNamespace& index,
                                                                            std::string_view ns,
                                                                            std::string_view host) {
  const auto hosts = index.find(ns);
  if (hosts == index.end()) return nullptr;
  if (const auto exact = hosts->second.find(host); exact != hosts->second.end()) return &exact->second;
  const RulesByHost::value_type* longest = nullptr;
  for (auto each = hosts->second.lower_bound("*"); each != hosts->second.end() && each->first.starts_with('*');
       ++each) {
    if (matches_host(each->first, host) && (longest == nullptr || each->first.size() > longest->first.size()))
      longest = &*each;
  }
  return longest == nullptr ? nullptr : &longest->second;
}

const DestinationRule* DestinationRuleIndex::find(std::string_view host, std::string_view service_namespace,
                                                  const WorkloadInstance& client) const {
  const DestinationRule* found = nullptr;
  if (const Rules* rules = find_most_specific(local_, client.ns, host)) {
    for (const DestinationRule& rule : *rules) {
      if (!rule.workload_selector) {
        found = &rule;
      } else if (client.has_labels(*rule.workload_selector)) {
        return &rule;
      }
    }
    return found;
  }
  for (const std::string_view ns : {service_namespace, std::string_view(root_namespace_)}) {
    const Rules* rules = find_most_specific(exported_, ns, host);
    if (rules == nullptr) continue;
    for (const DestinationRule& rule : *rules) {
      if (is_visible_in(rule, client.ns)) found = &rule;
    }
    if (found != nullptr) break;
  }
  return found;
}

std::vector<const DestinationRule*> DestinationRuleIndex::find_matching(std::string_view host) const {
  std::vector<const DestinationRule*> found;
  for (const std::string_view key : {host, std::string_view("*")}) {
    for (auto [each, end] = indexes_by_host_.equal_range(key); each != end; ++each) {
      if (matches_host(original_rules_[each->second].host, host)) found.push_back(&original_rules_[each->second]);
    }
  }
  return found;
}

}  // namespace zonal::traffic::istio
