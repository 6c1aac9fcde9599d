#include "advise/fix/edit/edit_policy.h"

#include <algorithm>
#include <utility>

#include "advise/fix/edit/datastore.h"
#include "model/reasons/fix.h"

namespace zonal::advise {
namespace {

using simulate::EditField;

// Empty fields match anything. A namespace matches itself, and names that continue it with a hyphen.
struct PlatformMarker {
  std::string_view platform;
  std::string_view ns;
  std::string_view label_key;
  std::string_view label_value;
};

constexpr PlatformMarker kPlatformMarkers[] = {
    {"OpenShift", "openshift"},
    {"GKE", "gke-managed"},
    {"GKE", "gke-gmp-system"},
    {"GKE", "gmp-system", "addonmanager.kubernetes.io/mode"},
    {"AKS", "", "kubernetes.azure.com/managedby", "aks"},
    {"EKS", "kube-system", "eks.amazonaws.com/component"},
    {"EKS", "", "app.kubernetes.io/managed-by", "EKS"},
    {"the cluster's add-on manager", "", "addonmanager.kubernetes.io/mode", "Reconcile"},
    {"Operator Lifecycle Manager", "", "olm.owner"},
};

bool edits_field(const WorkloadEdit& edit, EditField field) {
  switch (field) {
    case EditField::kReplicas: return edit.added_replicas > 0;
    case EditField::kSpread:
      return edit.zone_spread != SpreadEdit::kUnchanged || edit.ignores_dead_nodes || edit.counts_own_revision ||
             edit.softens_other_spread;
    case EditField::kAffinity: return edit.softens_zone_affinity;
    case EditField::kAntiAffinity: return edit.softens_zone_anti_affinity || edit.softens_other_anti_affinity;
    case EditField::kTolerations: return edit.toleration_seconds != 0;
    case EditField::kStrategy: return edit.allows_one_unavailable;
    case EditField::kBudget: return edit.relaxes_budget;
  }
  std::unreachable();
}

std::optional<FailureReason> find_singleton_reason(const FixTarget& fix_target) {
  const api::Workload& workload = *fix_target.object;
  if (fix_target.desired != 1) return std::nullopt;
  if (const auto product = find_datastore(fix_target.get_pod_spec()))
    return FailureReason(FixReason::kSingletonDatastore, *product);
  if (workload.kind == api::WorkloadKind::kStatefulSet &&
      (!workload.claim_templates.empty() || !fix_target.get_pod_spec().disks.empty()))
    return FixReason::kSingletonStatefulSet;
  if (workload.kind == api::WorkloadKind::kDeployment && workload.strategy.type == api::UpdateStrategy::Type::kRecreate)
    return FixReason::kSingletonRecreate;
  return std::nullopt;
}

bool selects_control_plane(const api::PodSpec& spec) {
  return spec.node_selector.has("node-role.kubernetes.io/control-plane") ||
         spec.node_selector.has("node-role.kubernetes.io/master");
}

bool uses_host_ports(const api::PodSpec& spec) {
  return spec.host_network ||
         std::ranges::any_of(spec.containers, [](const api::Container& each) { return !each.host_ports.empty(); });
}

// Rules that define the workload, rather than tune its placement.
std::optional<FailureReason> find_essential_rule(const FixTarget& fix_target, const WorkloadEdit& edit) {
  const api::PodSpec& spec = fix_target.get_pod_spec();
  const bool relaxes_anti_affinity = edits_field(edit, EditField::kAntiAffinity);
  if (selects_control_plane(spec) && !spec.anti_affinity.required.empty() &&
      (relaxes_anti_affinity || edit.relaxes_budget || edit.toleration_seconds != 0))
    return FixReason::kControlPlaneRules;
  if ((relaxes_anti_affinity || edit.relaxes_budget) && (fix_target.rule.quorum || find_datastore(spec)))
    return FailureReason(FixReason::kProtectsReplication, relaxes_anti_affinity);
  if (edit.softens_other_anti_affinity && uses_host_ports(spec)) return FixReason::kUsesHostPorts;
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> find_managing_platform(const api::Meta& meta) {
  for (const auto& [platform, ns, key, value] : kPlatformMarkers) {
    const bool matches_namespace = ns.empty() || meta.ns == ns || meta.ns.starts_with(std::string(ns) + "-");
    const bool matches_label = key.empty() || (value.empty() ? meta.labels->has(key) : meta.labels->get(key) == value);
    if (matches_namespace && matches_label) return platform;
  }
  return std::nullopt;
}

std::optional<FailureReason> find_edit_prohibition(const FixTarget& fix_target, const WorkloadEdit& edit) {
  for (const EditField field : fix_target.rule.forbidden_edits.value_or({})) {
    if (edits_field(edit, field)) {
      return FailureReason(FixReason::kForbiddenByConfig, simulate::kEditFieldNames[std::to_underlying(field)]);
    }
  }
  if (edit.added_replicas > 0) {
    if (auto reason = find_singleton_reason(fix_target)) return reason;
  }
  return find_essential_rule(fix_target, edit);
}

}  // namespace zonal::advise
