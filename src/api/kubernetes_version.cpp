#include "api/kubernetes_version.h"

namespace zonal::api {

std::span<const KubernetesVersion> get_kubernetes_versions() {
  static constexpr KubernetesVersion kVersions[] = {
      {.name = "1.34",
       .has_dynamic_resource_allocation = true,
       .tests_namespace_selector_on_empty_labels = true,
       .empty_spread_selector_counts_nothing = true,
       .fit_score_ignores_pod_level_requests = true,
       .spread_subtracts_uncounted_victims = true,
       .matches_victim_claims_by_name_only = true},
  };
  return kVersions;
}

}  // namespace zonal::api
