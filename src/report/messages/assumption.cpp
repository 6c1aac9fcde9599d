#include "model/reasons/assumption.h"

#include <utility>

#include "report/messages/messages.h"

namespace zonal::report {

std::string_view get_template(Assumption code) {
  using enum Assumption;
  switch (code) {
    case kInstantStartUp: return "A new pod is Ready at once (see --pod-start-up).";
    case kStartUpDelay: return "A new pod is Ready after {0}.";
    case kSidecarInjected: return "Istio adds its proxy, with default requests, to new pods in {0}.";
    case kPlaceholderPods: return "Placeholder pods are meant to be preempted, so there is no finding for {0}.";
    case kPriorityClassExists: return "A PriorityClass that is not in the input exists and has priority 0: {0}.";
    case kZonalDisks: return "A StorageClass that is not in the input makes zonal disks, where the pod first lands.";
    case kPodAutoscalersIdle: return "Pod autoscalers stay at their present size, or at their minimum in a manifest.";
    case kEmptyNodes: return "The nodes start empty. On busy ones, pods with only soft rules bunch up more.";
    case kScaleUp:
      return "An autoscaler adds nodes like the largest in a pool ({0}) {1} after a pod needs one, and the cloud has "
             "them.";
    case kNoKarpenterRepair:
      return "Karpenter replaces no dead node: its repair stands down when over 20% are unhealthy.";
    case kPoolLimitsUnknown:
      return "A pool whose limits are unknown does not grow: {0}. Declare it under nodePools in .zonal.yaml.";
    case kWebhookStaysUp: return "A webhook whose pods are not in the input stays up: {0}.";
    case kMatchConditionsHold: return "A webhook's matchConditions hold for every pod: {0}.";
    case kControllersInferred:
      return "Controllers that are not in the input are rebuilt from their pods, with default strategies.";
    case kRouting: return "{0}";
    case kNoNodes: return "The input has no Nodes, so a pod has a zone only if its own labels or a slice give one.";
    case kSyntheticNodes: return "No Nodes were given, so these are made up: {0}.";
    case kSingleClient: return "The only client is {0}, in {1:no zone|}{2}, {3:with|without} a sidecar.";
    case kSelectedClients: return "The clients are the {0} selected pods, each sending as much as any other.";
    case kClientRates: return "Clients and their rates come from {0}{1:|, for the Services that it names}.";
    case kCrossZonePrice: return "Cross-zone bytes cost {0} a GB, for 30 days a month; set it with --price-per-gb.";
    case kInvalidMeshObject:
      return "{0} {1} is {2:left out, as Istio would refuse it|used, though it is invalid}: {3}.";
    case kUnmatchedRules: return "Configured rules that match no workload: {0}.";
    case kZonelessNodes: return "Nodes with no zone never fail with one: {0}.";
    case kSingleNamespace: return "Pods outside {0}: the input has none, so free room may be overstated.";
    case kForbiddenKinds: return "Kinds that could not be listed: {0}.";
    case kGeneralLimits:
      return "The control plane's own health, whether the pods that are left can bear the load, and who calls whom.";
  }
  std::unreachable();
}

}  // namespace zonal::report
