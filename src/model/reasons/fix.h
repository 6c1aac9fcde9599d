// What a fix changes and costs, why a candidate is rejected, or why no fix is offered. report/messages/fix.cpp shows
// the arguments of each code.
#pragma once

#include "model/failure_reason.h"

namespace zonal {

enum class FixReason : std::uint8_t {
  // The workload cannot be edited.
  kBarePod,
  kOperatorOwned,
  kDaemonSet,
  kJob,
  kManifestMissing,
  kUnpredictable,

  // No edit helps.
  kSharedClaim,
  kNoZone,
  kSingleZone,
  kTooFewZones,
  kDisksPinned,
  kNoOwnRule,
  kNoEditPasses,
  kCapacityHint,

  // A candidate is rejected.
  kApplyStalls,
  kUndeployable,
  kRolloutStalls,
  kDrainLeavesPending,
  kDrainBlocked,
  kFailsScenario,
  kReplacementUnschedulable,
  kRegression,
  kRegressionInBatch,
  kSearchLimit,
  kAffectedByFixes,

  // Rebalancing.
  kPodGone,
  kPreemptsOther,
  kNotRescheduled,
  kReturnsToDisk,
  kNoImprovement,
  kNoPodToEvict,
  kNotReplaceable,
  kEphemeralVolumes,
  kOnlyReadyPod,

  // A step of a candidate's summary.
  kRaiseReplicas,
  kRelaxBudget,
  kAllowOneUnavailable,
  kSoftenAffinity,
  kSoftenAntiAffinity,
  kAddHardSpread,
  kAddSoftSpread,
  kHardenSpread,
  kSoftenSpread,
  kLowerMaxSkew,
  kSelectOwnPods,
  kHonorTaints,
  kLowerMinDomains,
  kDropMinDomains,
  kMatchRevision,
  kShortenToleration,
  kNoOwnChange,

  // A guarantee that a candidate loses.
  kLosesEvictionBlock,
  kLosesRolloutCapacity,
  kLosesColocation,
  kLosesSeparation,
  kLosesHardSpread,
  kLosesMinDomains,
  kLosesWildcardToleration,
  kLosesPartitionTolerance,

  // A note on a candidate: a condition that a simulation cannot verify.
  kManualRollout,
  kNewDiskEmpty,
  kNeedsConcurrentReplicas,
  kAutoscalerMayScaleDown,
  kDisablesDefaultSpread,
  kSpreadMovesNoDisk,

  // An edit is prohibited.
  kManagedByPlatform,
  kForbiddenByConfig,
  kSingletonDatastore,
  kSingletonStatefulSet,
  kSingletonRecreate,
  kControlPlaneRules,
  kProtectsReplication,
  kUsesHostPorts,

  // No routing fix is offered.
  kNoReadyEndpoint,
  kInternalTrafficLocal,
  kNotProxied,
  kPortLevelSettings,
  kNoAcceptableRouting,

  // A caveat of a routing fix.
  kHintGaps,
  kLoadUnbounded,
  kStaticWeights,
};

}  // namespace zonal
