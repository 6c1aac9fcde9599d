#include "api/meta.h"

#include <algorithm>

namespace zonal::api {

bool is_known_annotation(std::string_view key) {
  static constexpr std::string_view kKnown[] = {
      "controller.kubernetes.io/pod-deletion-cost",
      "deployment.kubernetes.io/revision",
      "helm.sh/hook",
      "argocd.argoproj.io/hook",
      "meta.helm.sh/release-name",
      "meta.helm.sh/release-namespace",
      "networking.istio.io/traffic-distribution",
      "networking.istio.io/exportTo",
      "proxy.istio.io/health-checks-enabled",
      "sidecar.istio.io/inject",
      "sidecar.istio.io/proxyCPU",
      "sidecar.istio.io/proxyMemory",
      "pv.kubernetes.io/bind-completed",
      "service.kubernetes.io/topology-aware-hints",
      "service.kubernetes.io/topology-mode",
      "storageclass.beta.kubernetes.io/is-default-class",
      "storageclass.kubernetes.io/is-default-class",
      "volume.beta.kubernetes.io/storage-class",
      "volume.kubernetes.io/selected-node",
  };
  return std::ranges::find(kKnown, key) != std::end(kKnown);
}

}  // namespace zonal::api
