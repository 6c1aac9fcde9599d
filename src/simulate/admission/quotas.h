// ResourceQuota and LimitRange admission: the limits on the resources of a namespace's new pods.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/failure_reason.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

class QuotaAdmission {
 public:
  // A pod that stays terminating past its deadline no longer counts against resource quotas, but still counts as an
  // object.
  enum class UsageScope : std::uint8_t { kAll, kResources, kObject };

  QuotaAdmission() = default;
  QuotaAdmission(const api::Objects& objects, Cluster& cluster);

  [[nodiscard]] bool applies_to(const cluster::CompiledPodSpec& compiled_spec) const {
    return namespaces_.contains(compiled_spec.ns);
  }
  // Returns the rejection reason; empty if the pod is admitted.
  [[nodiscard]] std::optional<FailureReason> check_pod(const cluster::CompiledPodSpec& compiled_spec,
                                                       const ControllerState& state) const;
  void update_usage(const cluster::CompiledPodSpec& compiled_spec, UsageScope usage_scope, int sign,
                    ControllerState& state) const;

 private:
  struct Quota {
    std::string name;
    api::Resources hard;
    api::Resources used;   // The usage when the input was loaded.
    api::Selector scopes;  // Matches a pod's quota scopes, which are encoded as labels.
  };
  struct NamespaceLimits {
    std::vector<std::uint32_t> quotas;
    std::vector<api::Shared<api::LimitRange>> ranges;
  };

  std::vector<Quota> quotas_;
  std::map<cluster::NamespaceId, NamespaceLimits> namespaces_;
};

}  // namespace zonal::simulate
