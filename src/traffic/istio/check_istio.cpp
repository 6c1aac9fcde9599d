#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/string_format.h"
#include "traffic/checks.h"
#include "traffic/outage.h"
#include "traffic/service_analysis.h"

namespace zonal::traffic {
namespace {

using istio::DestinationRule;
using istio::LocalityLbSetting;
using istio::TrafficPolicy;

const LocalityLbSetting* find_enabled_setting(const TrafficPolicy& policy) {
  const LocalityLbSetting* setting = policy.balancer ? policy.balancer->setting.get() : nullptr;
  return setting != nullptr && setting->enabled ? setting : nullptr;
}

class IstioChecker {
 public:
  IstioChecker(RoutingContext& context, bool real_nodes)
      : context_(context), mesh_(context.get_mesh()), real_nodes_(real_nodes) {}

  std::vector<RoutingIssue> run() && {
    for (const auto& [object, validation, is_excluded] : mesh_.validation_messages) {
      add_issue(validation.is_error ? kIstioInvalid : kIstioIneffective, *object,
                validation.text + (is_excluded ? ". Istio refuses it, so zonal leaves it out" : ""));
    }
    if (real_nodes_) collect_localities();
    if (mesh_.config && mesh_.setting->enabled) check_setting(*mesh_.config, *mesh_.setting);
    ServiceAnalyzer analyzer(context_);
    const Clients clients = Clients::make_assumed(context_);
    for (const ServiceTarget& target : context_.registry().targets()) {
      const std::vector<const DestinationRule*> rules = mesh_.rules.find_matching(target.host);
      used_rules_.insert(rules.begin(), rules.end());
      if (real_nodes_ && (mesh_.config || !rules.empty())) check_routes(analyzer.resolve_backends(target), clients);
    }
    for (const DestinationRule& rule : mesh_.rules.get_all_rules()) check_rule(rule);
    return std::move(issues_);
  }

 private:
  void add_issue(std::string_view id, const api::Custom& object, std::string message) {
    if (reported_.emplace(&object, message).second)
      issues_.push_back({id, object.kind, &object.meta, std::move(message)});
  }

  void collect_localities() {
    context_.cluster().nodes().present().for_each(
        [&](NodeId node) { localities_.insert(context_.get_node_locality(node)->locality); });
    for (const ServiceTarget& target : context_.registry().targets()) {
      for (const MeshEndpoint& each : target.mesh_endpoints) localities_.insert(each.instance.locality);
    }
    if (mesh_.rules.get_all_rules().empty() && !mesh_.config) return;
    const cluster::LabelIndex& labels = context_.cluster().labels();
    for (std::uint32_t set = 0; set < labels.get_label_set_count(); ++set) {
      if (const auto* overridden = context_.localities().find_override(*labels[cluster::LabelSetId{set}].labels))
        localities_.insert(overridden);
    }
  }

  // Requires a locality with the same region or zone, because a pattern for another region may be meant for another
  // cluster of the mesh.
  [[nodiscard]] bool is_misspelled_pattern(std::string_view pattern) const {
    const istio::Locality parsed = istio::Locality::parse(pattern);
    const auto shares_region_or_zone = [&](const istio::Locality* each) {
      return each->region == parsed.region ||
             (!each->zone.empty() && (each->zone == parsed.region || each->zone == parsed.zone));
    };
    return std::ranges::any_of(localities_, shares_region_or_zone) &&
           std::ranges::none_of(localities_, [&](const istio::Locality* each) { return each->matches(pattern); });
  }

  void check_setting(const api::Custom& object, const LocalityLbSetting& setting) {
    const auto report_ineffective = [&](std::string_view problem) {
      add_issue(kIstioIneffective, object, fmt::format("{}: {}", setting.field, problem));
    };
    if (!setting.distribute.empty() && !setting.failover_priority.empty())
      report_ineffective("failoverPriority is ignored beside distribute");
    if (setting.zone_aware && !mesh_.self_discovery && mesh_.config) {
      report_ineffective(
          "prefers only the region, unless proxies have ISTIO_META_ENABLE_SELF_DISCOVERY, which the mesh settings do "
          "not give them");
    }
    for (const LocalityLbSetting::Distribute& entry : setting.distribute) {
      std::vector<std::string_view> patterns{entry.from};
      for (const auto& [pattern, percent] : entry.to) patterns.emplace_back(pattern);
      for (const std::string_view pattern : patterns) {
        if (is_misspelled_pattern(pattern))
          report_ineffective(fmt::format("\"{}\" matches no node's region/zone/subzone", pattern));
      }
    }
  }

  void check_policy(const DestinationRule& rule, const TrafficPolicy& policy) {
    const LocalityLbSetting* setting = find_enabled_setting(policy);
    if (setting == nullptr) return;
    check_setting(*rule.object, *setting);
    if (setting->distribute.empty() && !setting->zone_aware && !policy.outlier) {
      add_issue(kIstioIneffective, *rule.object,
                setting->field + ": has no effect without outlierDetection in the same policy");
    }
  }

  void check_policies(const DestinationRule& rule, const istio::PortPolicies& policies, const istio::Subset* subset) {
    constexpr std::int32_t kAnyOtherPort = -1;
    const TrafficPolicy general = rule.resolve_policy(kAnyOtherPort, subset);
    check_policy(rule, general);
    for (const auto& [port, port_policy] : policies.ports) {
      check_policy(rule, port_policy);
      const bool drops_setting = find_enabled_setting(general) != nullptr &&
                                 !(port_policy.balancer && port_policy.balancer->setting) && !port_policy.outlier;
      if (!drops_setting) continue;
      add_issue(kIstioIneffective, *rule.object,
                fmt::format("{}: does not apply to port {}, whose portLevelSettings entry replaces the whole policy",
                            find_enabled_setting(general)->field, port));
    }
  }

  void check_rule(const DestinationRule& rule) {
    if (rule.policy) check_policies(rule, *rule.policy, nullptr);
    for (const istio::Subset& subset : rule.subsets) {
      if (subset.policy) check_policies(rule, *subset.policy, &subset);
    }
    if (!rule.policy ||
        (find_enabled_setting(rule.policy->default_policy) == nullptr && !rule.policy->default_policy.outlier))
      return;
    if (!used_rules_.contains(&rule)) {
      for (const std::string_view suffix : {".svc.cluster.local", ".cluster.local"}) {
        if (context_.registry().find(rule.host + std::string(suffix)) == nullptr) continue;
        add_issue(kIstioIneffective, *rule.object,
                  fmt::format("spec.host: \"{0}\" matches no Service; write {0}{1}", rule.host, suffix));
      }
    }
    for (const DestinationRule* older : mesh_.rules.find_matching(rule.host)) {
      const bool shadows = older < &rule && older->policy && older->host == rule.host &&
                           older->get_meta().ns == rule.get_meta().ns && older->export_to == rule.export_to &&
                           older->workload_selector == rule.workload_selector;
      if (!shadows) continue;
      add_issue(
          kIstioIneffective, *rule.object,
          fmt::format("spec.trafficPolicy: ignored, because DestinationRule {} is older and has one for the same host",
                      older->get_meta().name));
      break;
    }
  }

  void check_routes(const Backends& backends, const Clients& clients) {
    if (!is_called_through_mesh(context_, backends)) return;
    for (const RequestOptions& request : list_request_variants(context_, backends)) {
      const istio::LoadBalancerConfig lb_config = resolve_default_lb_config(context_, backends, request);
      const api::Custom* source = lb_config.source == istio::LoadBalancerConfig::Source::kRule
                                      ? lb_config.rule->object.get()
                                      : mesh_.config.get();
      if (!lb_config.has_distribute() || source == nullptr) continue;
      const std::vector<std::string> zones = find_zones_without_failover(context_, backends, clients, request);
      if (zones.empty() || !request.subset.empty()) continue;
      add_issue(
          kIstioNoFailover, *source,
          fmt::format("{}: some clients of {}{} have no route if its endpoints in {} fail, because distribute lists no "
                      "other zone that has any",
                      lb_config.setting->field, backends.target->key, describe_request(request), format_list(zones)));
    }
  }

  RoutingContext& context_;
  const istio::Mesh& mesh_;
  bool real_nodes_;
  std::set<const istio::Locality*> localities_;
  std::set<const DestinationRule*> used_rules_;
  std::set<std::pair<const api::Custom*, std::string>> reported_;
  std::vector<RoutingIssue> issues_;
};

}  // namespace

std::vector<RoutingIssue> check_istio(RoutingContext& context, bool real_nodes) {
  return IstioChecker(context, real_nodes).run();
}

}  // namespace zonal::traffic
