#include "model/reasons/outage.h"

#include <utility>

#include "report/messages/messages.h"

namespace zonal::report {

std::string_view get_template(OutageReason code) {
  using enum OutageReason;
  switch (code) {
    case kJobFailed: return "its lost pods count as failures, so the Job fails for good and deletes the rest";
    case kBelowMinimum: return "{0} of {1:pod} stay ready, and its {2:quorum|floor} is {3}";
    case kGroupBelowMinimum: return "{0} of {1:pod} stay ready in {4}, and its {2:quorum|floor} is {3}";
    case kLastPodPreempted: return "its last ready pod is preempted to make room for others";
    case kOnlyPodLost: return "its only {0:ready |}pod is {causes}";
    case kBothPodsLost: return "both its pods are {causes}";
    case kAllPodsLost: return "all {0} of its pods are {causes}";
    case kInFailedZone: return "in the failed zone";
    case kOnFailedNodes: return "on the failed {0:node|nodes}";
    case kBudgetBreached: return "{0} is breached: it needs {1}, and {2} stay ready";
    case kZonalShift: return "a shift withdraws endpoints and replaces no pod";
    case kDaemonSet: return "a DaemonSet has one pod for each node, dead or alive";
    case kUnschedulable: return "{0}";
    case kMultiAttach:
      return "the disk of claim {0} is still attached to {1:a dead node|another pod's node} (Multi-Attach), so the new "
             "pod cannot start";
    case kDiskUnreachable: return "the new pod waits for a disk that only the failed nodes can reach";
    case kNameInUse: return "a dead pod keeps its name, so it is not replaced while its Node exists";
    case kNoController: return "no controller replaces its pods";
    case kWaitsForTermination:
      return "its controller waits for pods that stay Terminating until their Node returns or is deleted";
    case kPodNotReady: return "pod {0} is not Ready";
    case kStartingAtHorizon: return "its new pods are still starting at the horizon";
    case kNeverReady: return "none of its running pods is Ready, so new ones are not either";
    case kNotReplacedAtHorizon: return "its pods are not yet replaced at the horizon";
    case kControllerIdle: return "its controller makes no more pods";
    case kLongToleration: return "it tolerates an unreachable node for {0}";
    case kEvictionRateLimit: return "the node controller evicts one node at a time, and takes {0} to reach all {1}";
    case kLateRecovery: return "its pods are evicted, replaced and ready only after {0}";
    case kInOtherMode: return "{0:with the Nodes deleted|while the Nodes stay}, {causes}";
    case kRecoversIn: return "it is back in {0}";
    case kMajorityLost:
      return "only {0} of {1} pods stay ready, which is down if they need a quorum; set quorum or minReady in "
             ".zonal.yaml";
    case kAdmissionUnlisted: return "it recovers unless a {0} refuses its pods, and listing those was forbidden";
    case kPlacementUnlisted: return "listing {0}s was forbidden, so where its pods run is made up";
    case kResourceClaims: return "dynamic resource allocation (resourceClaims) is not modelled";
    case kSchedulingGates: return "its pod spec has scheduling gates, and zonal cannot tell when they are lifted";
    case kOtherScheduler: return "its pod spec names the scheduler {0}, whose decisions zonal does not predict";
    case kUnsupportedPlugin: return "its scheduler profile uses {0}, which zonal does not model";
    case kUnknownOperator:
      return "zonal does not know how {0} replaces pods; give it a rule under owners in .zonal.yaml";
    case kStorageMissing: return "its claims or their volumes are not in the input, so its disks could be anywhere";
    case kUnreconciled:
      return "an operator makes the pods, and they are not in the input; drill the live cluster or a snapshot";
    case kNoEndpoint: return "no endpoint is left";
    case kNoSelectedEndpoint:
      return "no endpoint is left of those that it selects, which are only some of their workload's";
    case kNoRoute: return "calls{0} in {1} have no route, although {2:endpoint} {2:is|are} ready ({3})";
    case kSubsetUseUnknown: return "whether a route uses that subset is not known";
    case kMeshRulesUnlisted:
      return "reading the mesh's routing rules was forbidden, and they may leave its clients with no route";
    case kDeadEndpointsRemain:
      return "{0}% of requests still go to dead endpoints, {1:because it sets publishNotReadyAddresses|which nothing "
             "withdraws}";
    case kHintsLackZones: return "Auto hints switch off: fewer than two zones have Ready nodes";
    case kHintsDisabled: return "Auto hints switch off: {0}";
    case kHintsOffAtEnd: return "Auto hints are off at the end, with {0:endpoint}";
    case kPaused: return "it is paused";
    case kOnDelete: return "its updateStrategy is OnDelete, so no pod changes until something deletes it";
    case kJobEvicted: return "its evicted pods count as failures, so the Job fails for good";
    case kMaxUnavailableZero: return "and maxUnavailable is 0, so no old pod goes first";
    case kMaxUnavailableRoundsDown: return "and maxUnavailable {0}% of {1} rounds down to 0, so no old pod goes first";
    case kReplacementPending: return "its replacement is Pending: {causes}";
    case kSkewed: return "it leaves {0} by {1}, a skew of {2} where maxSkew is {3}";
    case kSkewedByScaleDown: return "{causes}: scaling down ignores spread constraints";
    case kFillLimitReached: return "nothing yet, and zonal stops counting there";
    case kSkewedByOldPods:
      return "{causes}: the constraint counts old pods too, unless matchLabelKeys has pod-template-hash";
  }
  std::unreachable();
}

}  // namespace zonal::report
