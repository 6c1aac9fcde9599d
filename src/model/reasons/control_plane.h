// Why admission, the node controller, an autoscaler or the Eviction API does not act. report/messages/control_plane.cpp
// shows the arguments of each code.
#pragma once

#include "model/failure_reason.h"

namespace zonal {

enum class ControlPlaneReason : std::uint8_t {
  // Admission.
  kWebhookDown,
  kAntiAffinityLimited,
  kBelowLimitRange,
  kAboveLimitRange,
  kAboveDefaultLimit,
  kQuotaNeedsResource,
  kQuotaExceeded,
  kCannotCreatePod,

  // Eviction from dead nodes.
  kRebindsToDeadNodes,
  kToleratesForever,
  kAllZonesDown,
  kPartialDisruption,
  kEvictionRateZero,
  kNotEvictedAtHorizon,
  kNodesAlreadyDead,

  // Node autoscalers.
  kAutoscalerHalted,
  kPoolsAtLimit,

  // The Eviction API.
  kTwoBudgets,
  kBudgetWithoutScale,
  kBudgetExhausted,
};

}  // namespace zonal
