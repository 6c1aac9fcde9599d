// The evidence of a check, and what could not be checked. report/messages/check.cpp shows the arguments of each code.
#pragma once

#include "model/failure_reason.h"

namespace zonal {

enum class CheckReason : std::uint8_t {
  // Text from another layer.
  kSpecRejected,
  kRoutingIssue,
  kFilterRejects,

  // Specs.
  kCreationRejected,
  kScheduleHasTimeZone,
  kTimeZoneUnknown,

  // Scheduler messages.
  kPendingPodFits,
  kMessageDiffers,

  // Node labels.
  kZoneLabelMissing,
  kZoneIsFaultDomain,
  kBetaLabelDiffers,
  kRelabelHasNoEffect,
  kRelabelClears,
  kRelabelRaises,
  kRelabelRaisesAndClears,

  // Topology keys.
  kSpreadKeyMissing,
  kAffinityKeyMissing,
  kKeyNotStandard,
  kKeyDeprecated,
  kSchedulingBlocked,
  kSoftSpreadsIgnored,
  kTermIgnored,

  // Label selectors.
  kSpreadCountsNoPod,
  kSpreadCountsOtherPods,
  kAntiAffinityIneffective,
  kSelectorMissing,
  kSelectorEmpty,
  kSelectorMissesOwnPods,
  kSelectorMatchesNoPod,

  // Spread constraints.
  kSkewExceeded,
  kSpreadLimitsPods,
  kMinDomainsUnmet,
  kDomainsUnusable,
  kNodesInfeasible,

  // Storage.
  kVolumesSplit,
  kMorePodsAffected,
  kImmediateBinding,
  kVolumesZonal,
  kDriverZonal,

  // Pods.
  kPodsPending,
  kPodNotReschedulable,
  kPodsNotReschedulable,
  kMaxReplicasUnreachable,

  // Disruption budgets.
  kBudgetsOverlap,
  kBudgetNeedsScale,
  kBudgetNeedsAllPods,
  kBudgetExhausted,
  kMaxUnavailable,
  kMinAvailable,

  // What could not be checked.
  kPlacementUnknown,
  kKindsUnlisted,
  kPodsUnreconciled,
  kNodesSynthetic,
  kTimeZoneDatabaseMissing,
};

}  // namespace zonal
