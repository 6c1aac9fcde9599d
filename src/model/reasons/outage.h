// The reasons for the outcome of a failure or an operation. report/messages/outage.cpp shows the arguments of each
// code.
#pragma once

#include "model/failure_reason.h"

namespace zonal {

enum class OutageReason : std::uint8_t {
  // Below the minimum ready count.
  kJobFailed,
  kBelowMinimum,
  kGroupBelowMinimum,
  kLastPodPreempted,
  kOnlyPodLost,
  kBothPodsLost,
  kAllPodsLost,
  kInFailedZone,
  kOnFailedNodes,
  kBudgetBreached,

  // Not replaced, or replaced late.
  kZonalShift,
  kDaemonSet,
  kUnschedulable,
  kMultiAttach,
  kDiskUnreachable,
  kNameInUse,
  kNoController,
  kWaitsForTermination,
  kPodNotReady,
  kStartingAtHorizon,
  kNeverReady,
  kNotReplacedAtHorizon,
  kControllerIdle,
  kLongToleration,
  kEvictionRateLimit,
  kLateRecovery,
  kInOtherMode,
  kRecoversIn,

  // Unknown.
  kMajorityLost,
  kAdmissionUnlisted,
  kPlacementUnlisted,
  kResourceClaims,
  kSchedulingGates,
  kOtherScheduler,
  kUnsupportedPlugin,
  kUnknownOperator,
  kStorageMissing,
  kUnreconciled,

  // Services.
  kNoEndpoint,
  kNoSelectedEndpoint,
  kNoRoute,
  kSubsetUseUnknown,
  kMeshRulesUnlisted,
  kDeadEndpointsRemain,
  kHintsLackZones,
  kHintsDisabled,
  kHintsOffAtEnd,

  // Rollouts, scaling, drains and placement.
  kPaused,
  kOnDelete,
  kJobEvicted,
  kMaxUnavailableZero,
  kMaxUnavailableRoundsDown,
  kReplacementPending,
  kSkewed,
  kSkewedByScaleDown,
  kSkewedByOldPods,
  kFillLimitReached,
};

}  // namespace zonal
