// What a result assumes, and what it does not cover. report/messages/assumption.cpp shows the arguments of each code.
#pragma once

#include "model/failure_reason.h"

namespace zonal {

enum class Assumption : std::uint8_t {
  // Assumed.
  kInstantStartUp,
  kStartUpDelay,
  kSidecarInjected,
  kPlaceholderPods,
  kPriorityClassExists,
  kZonalDisks,
  kPodAutoscalersIdle,
  kEmptyNodes,
  kScaleUp,
  kNoKarpenterRepair,
  kPoolLimitsUnknown,
  kWebhookStaysUp,
  kMatchConditionsHold,
  kControllersInferred,
  kRouting,
  kNoNodes,
  kSyntheticNodes,
  kSingleClient,
  kSelectedClients,
  kClientRates,
  kCrossZonePrice,
  kInvalidMeshObject,

  // Not modelled.
  kUnmatchedRules,
  kZonelessNodes,
  kSingleNamespace,
  kForbiddenKinds,
  kGeneralLimits,
};

}  // namespace zonal
