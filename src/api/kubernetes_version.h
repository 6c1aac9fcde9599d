// The behavior that depends on the Kubernetes version. Code tests a behavior, never the version number, so supporting
// another version means adding a row to the table in kubernetes_version.cpp.
#pragma once

#include <span>
#include <string_view>

namespace zonal::api {

struct KubernetesVersion {
  std::string_view name;  // Such as "1.34". For display only.

  // The feature gate DynamicResourceAllocation. Its plugin runs before preemption and extends every message.
  bool has_dynamic_resource_allocation = false;

  // The incoming pod's namespaceSelector is also evaluated against an empty label set; if that matches, every namespace
  // matches.
  bool tests_namespace_selector_on_empty_labels = false;
  // A spread constraint with an empty selector counts no pod, although the selector matches them all.
  bool empty_spread_selector_counts_nothing = false;
  // NodeResourcesFit scores the incoming pod by its containers' non-zero requests, and ignores pod-level requests.
  bool fit_score_ignores_pod_level_requests = false;
  // During the preemption dry run, PodTopologySpread also subtracts terminating pods, which it never counted.
  bool spread_subtracts_uncounted_victims = false;
  // During the preemption dry run, a victim's claim matches the pod's ReadWriteOncePod claim by name, in any namespace.
  bool matches_victim_claims_by_name_only = false;
};

[[nodiscard]] std::span<const KubernetesVersion> get_kubernetes_versions();  // Oldest first.
[[nodiscard]] inline const KubernetesVersion& get_default_kubernetes_version() {
  return get_kubernetes_versions().back();
}

}  // namespace zonal::api
