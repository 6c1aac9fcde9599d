#include "simulate/controllers/operators.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace zonal::simulate {
namespace {

using cluster::Controller;

// An empty field matches every workload.
struct KnownOperator {
  std::string_view owner_kind;
  std::string_view pod_label;
  Controller controller = Controller::kUnknown;
};

constexpr KnownOperator kKnownOperators[] = {
    {.owner_kind = "StrimziPodSet", .controller = Controller::kByName},
    {.pod_label = "cnpg.io/cluster", .controller = Controller::kByName},  // CloudNativePG's kind is just "Cluster".
};

Controller get_policy_controller(OwnerRule::ReplacementPolicy policy) {
  switch (policy) {
    case OwnerRule::ReplacementPolicy::kAtEviction: return Controller::kReplicaSet;
    case OwnerRule::ReplacementPolicy::kByName: return Controller::kByName;
    case OwnerRule::ReplacementPolicy::kNever: return Controller::kNone;
  }
  std::unreachable();
}

}  // namespace

Controller resolve_operator_controller(const cluster::Workload& workload, std::span<const OwnerRule> rules) {
  const std::string& kind = workload.identity->kind;
  if (const auto rule = std::ranges::find(rules, kind, &OwnerRule::kind); rule != rules.end())
    return get_policy_controller(rule->replacement_policy);
  for (const KnownOperator& known : kKnownOperators) {
    if ((known.owner_kind.empty() || known.owner_kind == kind) &&
        (known.pod_label.empty() || workload.object->pod.labels->has(known.pod_label))) {
      return known.controller;
    }
  }
  return Controller::kUnknown;
}

}  // namespace zonal::simulate
