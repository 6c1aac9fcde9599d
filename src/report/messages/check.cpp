#include "model/reasons/check.h"

#include <utility>

#include "report/messages/messages.h"

namespace zonal::report {

std::string_view get_template(CheckReason code) {
  using enum CheckReason;
  switch (code) {
    case kSpecRejected:
    case kRoutingIssue:
    case kFilterRejects: return "{0}";

    case kCreationRejected: return "{causes}, so no pod can be created or replaced";
    case kScheduleHasTimeZone: return "spec.schedule may not hold TZ or CRON_TZ";
    case kTimeZoneUnknown:
      return "spec.timeZone \"{0}\" is not a zone of the IANA database, so {1:the controller starts no Job|the API "
             "server rejects the CronJob}";

    case kPendingPodFits: return "for pod {0} the cluster recorded \"{1}\", but zonal finds {2:feasible node}";
    case kMessageDiffers: return "for pod {0} the cluster recorded \"{1}\", but zonal says \"{2}\"";

    case kZoneLabelMissing:
      return "{0:node|nodes} {0}, with {1:pod}, {0:has|have} {2:only the beta|no} zone label: a hard zone spread puts "
             "no pod there, and zone anti-affinity does not see the pods that are";
    case kZoneIsFaultDomain:
      return "{0:node|nodes} {0}, with {1:pod}, {0:has|have} a fault domain's number for a zone: a spread counts it as "
             "one, although the node may be in any zone";
    case kBetaLabelDiffers:
      return "on {0:node|nodes} {0} the beta label differs ({1} has beta \"{2}\" and GA \"{3}\"). Eviction goes by the "
             "beta label, and hints by the GA one. Copying beta over GA, as the cloud controller does, would {causes}";
    case kRelabelHasNoEffect: return "break no spread and strand no pod";
    case kRelabelClears: return "clear {0}";
    case kRelabelRaises: return "raise {0}";
    case kRelabelRaisesAndClears: return "raise {0}, and clear {1}";

    case kSpreadKeyMissing:
      return "no node has the label {0}, which the {1:hard|soft} spread by {2} names, so {causes}";
    case kAffinityKeyMissing:
      return "no node has the label {0}, which the {1:required|preferred} {2:anti-affinity|affinity} names, so "
             "{causes}";
    case kKeyNotStandard: return "{0} is not a standard label; if no node has it, {causes}";
    case kKeyDeprecated: return "{0} is deprecated in favour of {1}; if no node has it, {causes}";
    case kSchedulingBlocked: return "no new pod can be scheduled";
    case kSoftSpreadsIgnored: return "the scheduler ignores all the pod's soft spreads";
    case kTermIgnored: return "the term does nothing";

    case kSpreadCountsNoPod:
      return "the {0:hard|soft} spread by {1} {causes}: it counts no pod, so its own may all land in one {1}";
    case kSpreadCountsOtherPods:
      return "the {0:hard|soft} spread by {1} {causes}: it counts {2:other pod}, so its own may all land in one {1}";
    case kAntiAffinityIneffective: return "the anti-affinity by {0} {causes}, so its {1:pod} may share a {0}";
    case kSelectorMissing: return "has no labelSelector";
    case kSelectorEmpty: return "has an empty labelSelector";
    case kSelectorMissesOwnPods: return "selects {0}, which its own pods do not match";
    case kSelectorMatchesNoPod: return "selects {0}, which matches no pod in the input";

    case kSkewExceeded:
      return "the {0:hard|soft} spread by {1} has maxSkew {2}, but {1} {3} has {4:all |}{5:pod} and {1} {6} has {7}";
    case kSpreadLimitsPods: return "{causes}: at most {0:pod} can be scheduled, and it wants {1}";
    case kMinDomainsUnmet:
      return "minDomains is {0} but the pods have {1} {2}{1:|s}, so maxSkew {3} allows {3} in each";
    case kDomainsUnusable:
      return "{0}{1:|s} {1} count{1:s|} with {2:pod}, although {causes}, so maxSkew {3} allows {4} in each other {0}";
    case kNodesInfeasible: return "the pod cannot run there";

    case kVolumesSplit: return "pod {0} mounts {1}";
    case kMorePodsAffected: return "{causes}; so it is with {0:more pod}";
    case kImmediateBinding:
      return "{causes}, and with Immediate binding each lands in any of {0:zone}, whatever the pod's rules and other "
             "disks{1:|. Nothing uses the class yet}";
    case kVolumesZonal: return "{0} of its {1:volume} can be reached from one zone only";
    case kDriverZonal: return "{0} makes zonal disks by default";

    case kPodsPending: return "it wants {0:pod}, has {1} placed and {2} Pending: {3}";
    case kPodNotReschedulable: return "{0} would stay Pending after a restart: {1}";
    case kPodsNotReschedulable: return "{0} would stay Pending after a restart. For {1}: {2}";
    case kMaxReplicasUnreachable: return "maxReplicas is {0}, but {1} stops at {2:pod}: {3}";

    case kBudgetsOverlap:
      return "budgets {0} select pod {1}, and the Eviction API refuses a pod that has more than one";
    case kBudgetNeedsScale:
      return "{causes} needs a controller with a scale to measure against, and pod {0} has none, so no eviction is "
             "allowed";
    case kBudgetNeedsAllPods:
      return "{causes} needs {0} ready of {1:pod}, so no eviction is allowed even when all are healthy";
    case kBudgetExhausted: return "{causes} needs {0} ready of {1:pod}, and has {2}, so a drain waits until more are";
    case kMaxUnavailable: return "maxUnavailable {0}{1:%|}";
    case kMinAvailable: return "minAvailable {0}{1:%|}";

    case kPlacementUnknown: return "The placement of {0}: {causes}.";
    case kKindsUnlisted: return "Kinds that could not be listed: {0:all}.";
    case kPodsUnreconciled: return "The pods that an operator will make for {0}.";
    case kNodesSynthetic:
      return "Node labels, taints and free room: for those, lay the files over a snapshot or add --live.";
    case kTimeZoneDatabaseMissing:
      return "The time zone {0} of {1}: this machine's time zone database (tzdata) is missing or partial.";
  }
  std::unreachable();
}

}  // namespace zonal::report
