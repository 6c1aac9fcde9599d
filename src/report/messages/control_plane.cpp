#include "model/reasons/control_plane.h"

#include <utility>

#include "report/messages/messages.h"

namespace zonal::report {

std::string_view get_template(ControlPlaneReason code) {
  using enum ControlPlaneReason;
  switch (code) {
    case kWebhookDown:
      return "webhook {0} refuses new pods: its failurePolicy is Fail, and Service {1} has no ready pod";
    case kAntiAffinityLimited: return "LimitPodHardAntiAffinityTopology refuses required anti-affinity by {0}";
    case kBelowLimitRange: return "LimitRange {0} refuses container {1}: its minimum {2} is {3}";
    case kAboveLimitRange: return "LimitRange {0} refuses container {1}: its maximum {2} is {3}";
    case kAboveDefaultLimit: return "LimitRange {0} refuses container {1}: its default limit of {2} is {3}";
    case kQuotaNeedsResource: return "ResourceQuota {0} refuses pods that do not set {1}";
    case kQuotaExceeded: return "ResourceQuota {0} refuses new pods: {1} of {2} {3} is used, and one needs {4}";
    case kCannotCreatePod: return "{0} cannot make a pod{after_colon}";
    case kRebindsToDeadNodes:
      return "it tolerates the unreachable taint, so its replacements are bound to dead nodes again";
    case kToleratesForever: return "it tolerates unreachable nodes for ever, so its dead pods are never evicted";
    case kAllZonesDown: return "with every zone down, the node controller stops evicting pods";
    case kPartialDisruption:
      return "most of a small zone is down (PartialDisruption), so the node controller stops evicting its pods";
    case kEvictionRateZero: return "the node eviction rate is 0, so its dead pods are never evicted";
    case kNotEvictedAtHorizon: return "its dead pods are not yet evicted at the horizon";
    case kNodesAlreadyDead: return "it has pods on nodes that were dead already";
    case kAutoscalerHalted: return "cluster-autoscaler halts while over {0}% of nodes are unready";
    case kPoolsAtLimit: return "{0:pool|pools} {0} {0:is at its limit|are at their limits}";
    case kTwoBudgets:
      return "PodDisruptionBudgets {0} and {1} both select it, and the Eviction API refuses a pod that has two";
    case kBudgetWithoutScale:
      return "PodDisruptionBudget {0} allows no eviction: its pods have no controller with a scale to measure against";
    case kBudgetExhausted: return "PodDisruptionBudget {0} allows no eviction: it needs {1} ready, and has {2}";
  }
  std::unreachable();
}

}  // namespace zonal::report
