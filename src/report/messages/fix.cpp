#include "model/reasons/fix.h"

#include <utility>

#include "report/messages/messages.h"

namespace zonal::report {

std::string_view get_template(FixReason code) {
  using enum FixReason;
  switch (code) {
    case kBarePod: return "it is a bare pod, which nothing replaces; run it under a Deployment or a StatefulSet";
    case kOperatorOwned: return "an operator makes its pods, so the change belongs in its {0}";
    case kDaemonSet: return "a DaemonSet runs on the nodes that it selects, so it needs such nodes in other zones";
    case kJob:
      return "a Job cannot be edited; give the next one a podFailurePolicy that ignores DisruptionTarget, and room to "
             "move";
    case kManifestMissing: return "its manifest is not in the input";
    case kUnpredictable: return "no fix can be tried, because {causes}";
    case kSharedClaim:
      return "all its pods mount claim {0}, which ties them to one place; it needs a disk for each replica, or storage "
             "that spans zones";
    case kNoZone:
      return "the nodes that it may use are in no zone; it needs some in another zone, or a wider node selection";
    case kSingleZone:
      return "the nodes that it may use are all in zone {0}; it needs some in another zone, or a wider node selection";
    case kTooFewZones: return "no number of replicas in {0:zone} keeps its floor or its majority when one is lost";
    case kDisksPinned:
      return "its pods cannot leave their disks' zones; have the application copy its data to replicas in other zones";
    case kNoOwnRule: return "no rule of its own is the cause";
    case kNoEditPasses: return "no edit passes. With the nearest ({0}), {causes}";
    case kCapacityHint: return "zonal fix --capacity tells whether nodes would help";
    case kApplyStalls: return "the rollout that applies it stalls{after_colon}";
    case kUndeployable: return "it is short of pods with nothing failed{after_colon}";
    case kRolloutStalls: return "its next rollout stalls{after_colon}";
    case kDrainLeavesPending: return "a drain leaves a pod pending{after_colon}";
    case kDrainBlocked: return "it holds up a drain: {causes}";
    case kFailsScenario: return "it is {0} when {1} is {2}{after_colon}";
    case kReplacementUnschedulable: return "a replacement fits nowhere";
    case kRegression:
      return "it makes {0} worse{1:, by shifting where its unspread pods land; --include-affected fixes that too|}";
    case kRegressionInBatch: return "other workloads got worse among the fixes that it was tried with";
    case kSearchLimit: return "the search reached its limit; name the workload to search on";
    case kAffectedByFixes:
      return "only with the other fixes, which shift where its pods land: in some runs too many share a zone";
    case kPodGone: return "the pod has gone";
    case kPreemptsOther: return "its replacement would preempt a pod of {0}";
    case kNotRescheduled: return "an evicted pod would not come back: {causes}";
    case kReturnsToDisk: return "its pods would return to their disks' zones";
    case kNoImprovement: return "with all its rules and the room that there is, a replacement may land no better";
    case kNoPodToEvict: return "it has no ready pod left to evict";
    case kNotReplaceable: return "an evicted pod would not simply be replaced";
    case kEphemeralVolumes: return "an eviction would delete the pod's ephemeral volumes";
    case kOnlyReadyPod: return "evicting its only ready pod would take it down";

    case kRaiseReplicas: return "raise {0:its autoscaler's minimum, and so replicas,|replicas} from {1} to {2}";
    case kRelaxBudget: return "let PodDisruptionBudget {0} allow one eviction";
    case kAllowOneUnavailable: return "let a rollout stop an old pod first (maxUnavailable 1)";
    case kSoftenAffinity: return "change its pod affinity on {0} from required to preferred";
    case kSoftenAntiAffinity: return "change its pod anti-affinity on {0} from required to preferred";
    case kAddHardSpread: return "spread over zones (DoNotSchedule)";
    case kAddSoftSpread: return "prefer a spread over zones (ScheduleAnyway)";
    case kHardenSpread: return "make its zone spread DoNotSchedule";
    case kSoftenSpread: return "make its {0} spread ScheduleAnyway";
    case kLowerMaxSkew: return "lower maxSkew to 1";
    case kSelectOwnPods: return "make its zone spread select its own pods";
    case kHonorTaints: return "stop counting dead nodes (nodeTaintsPolicy Honor)";
    case kLowerMinDomains: return "lower minDomains to {0}";
    case kDropMinDomains: return "drop minDomains";
    case kMatchRevision: return "count each revision apart (matchLabelKeys)";
    case kShortenToleration: return "leave an unreachable node after {0}";
    case kNoOwnChange: return "no change of its own: it passes with the other fixes";

    case kLosesEvictionBlock: return "that no drain ever evicts one of its pods";
    case kLosesRolloutCapacity: return "full strength during a rollout";
    case kLosesColocation: return "that its pods always share a zone";
    case kLosesSeparation: return "that its pods never share a {0}";
    case kLosesHardSpread: return "a guaranteed spread by {0}";
    case kLosesMinDomains: return "that pods wait unless there are {0} zones";
    case kLosesWildcardToleration: return "tolerating taints that no node has today";
    case kLosesPartitionTolerance: return "riding out a network partition of over {0}";

    case kManualRollout:
      return "its rollouts are paused, partitioned or OnDelete, so running pods keep their old rules";
    case kNewDiskEmpty:
      return "a new replica's disk starts empty, so it helps only if the application replicates its data";
    case kNeedsConcurrentReplicas: return "the application must be able to run as several copies";
    case kAutoscalerMayScaleDown: return "it was tried with {0} replicas, and its autoscaler may go down to {1}";
    case kDisablesDefaultSpread:
      return "a constraint of its own turns off the scheduler's default spreading over nodes";
    case kSpreadMovesNoDisk:
      return "where it is already installed, the spread moves no pod, because existing disks stay in their zones; it "
             "places only members with new disks. To move a member, delete its claim and its pod, one member at a "
             "time, and only if the application can rebuild the data";

    case kManagedByPlatform:
      return "{0} manages it and would undo an edit; change it through the platform's own settings, or give it nodes "
             "in more zones";
    case kForbiddenByConfig: return "forbidEdits in the configuration forbids a change to its {0}";
    case kSingletonDatastore:
      return "it is a lone {0}, and a second replica would be a separate instance without its data behind the same "
             "Service; set up {0}'s own replication across zones, through its chart or an operator, or use a managed "
             "service";
    case kSingletonStatefulSet:
      return "it is a lone StatefulSet with its own disk, and a second replica would start without its data; have the "
             "application replicate to a member in another zone, or use storage that spans zones to shorten the outage";
    case kSingletonRecreate:
      return "it is a lone Deployment with the Recreate strategy, which says that two copies must not run at once; "
             "give it leader election before adding a replica, or accept the outage with a waiver";
    case kControlPlaneRules:
      return "its rules keep one pod on each control-plane node, which is their purpose; spread the control-plane "
             "nodes over three zones instead";
    case kProtectsReplication:
      return "its {0:anti-affinity|PodDisruptionBudget} keeps the members of a replicated system from failing "
             "together, which is its purpose; add {0:a node or a zone for the replacement|a member} instead";
    case kUsesHostPorts:
      return "its pods use the node's ports, so its anti-affinity must stay required; add nodes instead";

    case kNoReadyEndpoint: return "it has no ready endpoint";
    case kInternalTrafficLocal: return "internalTrafficPolicy is Local, which its clients may rely on";
    case kNotProxied: return "no proxy balances it";
    case kPortLevelSettings: return "DestinationRule {0} has portLevelSettings for port {1}, which zonal does not edit";
    case kNoAcceptableRouting: return "no routing keeps every endpoint within {0} times the mean and fails over";

    case kHintGaps: return "{0}";
    case kLoadUnbounded: return "nothing limits the load if clients or endpoints move between zones";
    case kStaticWeights: return "the weights fit today's spread of clients and endpoints, and do not follow it";
  }
  std::unreachable();
}

}  // namespace zonal::report
