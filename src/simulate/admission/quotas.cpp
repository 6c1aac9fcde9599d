#include "simulate/admission/quotas.h"

#include "api/decode/internal.h"
#include "model/reasons/control_plane.h"
#include "simulate/controllers/controller_state.h"
#include "simulate/custom_resource.h"

namespace zonal::simulate {
namespace {

using api::Resources;

constexpr std::string_view kPodObjects = "count/pods";

Resources compute_total_limits(api::PodSpec spec) {
  spec.pod_requests = {};
  for (auto* containers : {&spec.containers, &spec.init_containers}) {
    for (api::Container& container : *containers) container.requests = container.limits;
  }
  return compute_total_requests(spec, {.resized = false});
}

// The result is keyed by ResourceQuota resource names, such as "requests.cpu".
Resources compute_quota_usage(const api::PodSpec& spec, QuotaAdmission::UsageScope usage_scope) {
  Resources usage;
  if (usage_scope != QuotaAdmission::UsageScope::kResources) usage[kPodObjects] = api::Quantity::from_units(1);
  if (usage_scope == QuotaAdmission::UsageScope::kObject) return usage;
  usage[api::kPods] = api::Quantity::from_units(1);
  for (const auto& [name, amount] : compute_total_requests(spec)) {
    usage[name] = amount;
    usage["requests." + name] = amount;
  }
  for (const auto& [name, amount] : compute_total_limits(spec)) usage["limits." + name] = amount;
  return usage;
}

api::Labels get_quota_scopes(const api::PodSpec& spec) {
  const bool best_effort = std::ranges::all_of(
      spec.containers, [](const api::Container& each) { return each.requests.empty() && each.limits.empty(); });
  api::Labels scopes{{"NotTerminating", ""}, {best_effort ? "BestEffort" : "NotBestEffort", ""}};
  if (!spec.priority_class.empty()) scopes.set("PriorityClass", spec.priority_class);
  return scopes;
}

api::Selector decode_scopes(Json spec) {
  using api::Operator;
  api::Selector scopes;
  for (const std::string& name : spec["scopes"].get_strings()) scopes.requirements.push_back({name, Operator::kExists});
  for (const Json each : spec["scopeSelector"]["matchExpressions"].get_items()) {
    const auto op =
        static_cast<Operator>(api::decode_choice(each["operator"], {"In", "NotIn", "Exists", "DoesNotExist"}));
    scopes.requirements.push_back({each["scopeName"].get_string(), op, each["values"].get_strings()});
  }
  return scopes;
}

std::string_view get_resource_name(std::string_view quota_name) {
  return quota_name.substr(
      quota_name.starts_with("requests.") || quota_name.starts_with("limits.") ? quota_name.find('.') + 1 : 0);
}

std::string format_quota_amount(std::string_view quota_name, api::Quantity amount) {
  return api::format_amount(get_resource_name(quota_name),
                            api::to_scheduler_amount(get_resource_name(quota_name), amount));
}

// If a quota limits cpu or memory, every container must specify that resource.
bool is_missing_resource(const api::PodSpec& spec, std::string_view quota_name) {
  const std::string_view resource = get_resource_name(quota_name);
  return (resource == api::kCpu || resource == api::kMemory) && spec.pod_requests.empty() &&
         std::ranges::any_of(spec.containers, [&](const api::Container& each) {
           return (quota_name.starts_with("limits.") ? each.limits : each.requests).find(resource) == nullptr;
         });
}

std::optional<FailureReason> check_limit_range(const api::LimitRange& range, const api::Container& container) {
  const auto make_violation = [&](ControlPlaneReason code, const Resources::Entry& entry) {
    return FailureReason(code, range.meta.name, container.name, entry.first,
                         format_quota_amount(entry.first, entry.second));
  };
  for (const auto& minimum : range.min) {
    if (container.requests.get(minimum.first) < minimum.second)
      return make_violation(ControlPlaneReason::kBelowLimitRange, minimum);
  }
  for (const auto& maximum : range.max) {
    if (std::max(container.requests.get(maximum.first), container.limits.get(maximum.first)) > maximum.second) {
      return make_violation(ControlPlaneReason::kAboveLimitRange, maximum);
    }
  }
  for (const auto& limit : range.default_limits) {
    if (container.requests.get(limit.first) > container.limits.get(limit.first))
      return make_violation(ControlPlaneReason::kAboveDefaultLimit, limit);
  }
  return {};
}

}  // namespace

QuotaAdmission::QuotaAdmission(const api::Objects& objects, Cluster& cluster) {
  for (const auto& range : objects.all<api::LimitRange>()) {
    namespaces_[cluster.labels().intern_namespace(range->meta.ns)].ranges.push_back(range);
  }
  for_each_custom_resource(objects, "ResourceQuota", [&](const api::Custom& object, Json json) {
    namespaces_[cluster.labels().intern_namespace(object.meta.ns)].quotas.push_back(quotas_.size());
    quotas_.push_back({.name = object.meta.name,
                       .hard = api::decode_resources(json["spec"]["hard"]),
                       .scopes = decode_scopes(json["spec"])});
  });
  if (quotas_.empty()) return;

  std::vector<int> pod_counts_by_spec(cluster.get_pod_spec_count());
  for (const PodId id : cluster.pod_ids()) {
    if (cluster[id].exists()) ++pod_counts_by_spec[to_index(cluster[id].spec_id)];
  }
  ControllerState loaded;
  for (std::uint32_t spec_index = 0; spec_index < pod_counts_by_spec.size(); ++spec_index) {
    update_usage(cluster[cluster::PodSpecId{spec_index}], UsageScope::kAll, pod_counts_by_spec[spec_index], loaded);
  }
  for (auto& [quota, used] : loaded.quota_usage) quotas_[quota].used = std::move(used);
}

void QuotaAdmission::update_usage(const cluster::CompiledPodSpec& compiled_spec, UsageScope usage_scope, int sign,
                                  ControllerState& state) const {
  const auto ns = namespaces_.find(compiled_spec.ns);
  if (ns == namespaces_.end()) return;
  for (const std::uint32_t id : ns->second.quotas) {
    if (!quotas_[id].scopes.matches(get_quota_scopes(*compiled_spec.spec))) continue;
    Resources& used = state.quota_usage.try_emplace(id, quotas_[id].used).first->second;
    for (const auto& [name, amount] : compute_quota_usage(*compiled_spec.spec, usage_scope))
      used[name].milli += sign * amount.milli;
  }
}

std::optional<FailureReason> QuotaAdmission::check_pod(const cluster::CompiledPodSpec& compiled_spec,
                                                       const ControllerState& state) const {
  const auto ns = namespaces_.find(compiled_spec.ns);
  if (ns == namespaces_.end()) return {};
  const api::PodSpec& spec = *compiled_spec.spec;
  for (const auto& range : ns->second.ranges) {
    for (const api::Container& container : spec.containers) {
      if (auto reason = check_limit_range(*range, container)) return reason;
    }
  }
  for (const std::uint32_t id : ns->second.quotas) {
    const Quota& quota = quotas_[id];
    if (!quota.scopes.matches(get_quota_scopes(spec))) continue;
    const auto changed = state.quota_usage.find(id);
    const Resources& used = changed == state.quota_usage.end() ? quota.used : changed->second;
    const Resources requested = compute_quota_usage(spec, UsageScope::kAll);
    for (const auto& [name, maximum] : quota.hard) {
      if (is_missing_resource(spec, name))
        return FailureReason(ControlPlaneReason::kQuotaNeedsResource, quota.name, name);
      if (requested.get(name).milli > 0 && used.get(name).milli + requested.get(name).milli > maximum.milli) {
        return FailureReason(ControlPlaneReason::kQuotaExceeded, quota.name, format_quota_amount(name, used.get(name)),
                             format_quota_amount(name, maximum), name, format_quota_amount(name, requested.get(name)));
      }
    }
  }
  return {};
}

}  // namespace zonal::simulate
