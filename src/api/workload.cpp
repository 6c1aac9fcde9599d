#include "api/workload.h"

#include <array>

#include "api/kinds.h"

namespace zonal::api {

std::string_view get_name(WorkloadKind kind) {
  constexpr std::array kNames{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job",
                              "CronJob",    "Rollout"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view get_group(WorkloadKind kind) { return get_kind(get_name(kind)).group; }

bool Workload::is_hook() const {
  return meta.annotations.has("helm.sh/hook") || meta.annotations.has("argocd.argoproj.io/hook");
}

bool is_same_template(const PodTemplate& left, const PodTemplate& right) {
  if ((left.spec != right.spec && *left.spec != *right.spec) || left.claims != right.claims) return false;
  const auto strip_revision_labels = [](const PodTemplate& pod) {
    Labels labels = *pod.labels;
    labels.erase(kTemplateHashLabel);
    labels.erase("rollouts-pod-template-hash");
    return labels;
  };
  return strip_revision_labels(left) == strip_revision_labels(right);
}

}  // namespace zonal::api
