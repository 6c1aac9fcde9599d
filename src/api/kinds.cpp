#include "api/kinds.h"

#include <algorithm>
#include <stdexcept>

#include "api/decode/internal.h"

namespace zonal::api {
namespace {

template <WorkloadKind kKind>
Object decode_workload_kind(Json object, Meta meta, const DecodeContext& context) {
  return decode_workload(kKind, object, std::move(meta), context);
}

std::vector<Kind> make_kinds() {
  const auto [claim_spec, disks, locality, port_policy] = make_shared_snapshot_fields();
  const std::string container =
      "{name image resources{requests limits} restartPolicy ports{name containerPort hostPort "
      "hostIP protocol}}";
  const std::string container_status = "{name restartCount resources{requests} allocatedResources}";
  const std::string pod_spec =
      "spec{containers" + container + " initContainers" + container +
      " resources{requests limits} overhead volumes:volumes nodeName nodeSelector affinity tolerations "
      "topologySpreadConstraints priority priorityClassName preemptionPolicy schedulerName schedulingGates{name} "
      "serviceAccountName runtimeClassName restartPolicy terminationGracePeriodSeconds hostNetwork "
      "resourceClaims{name resourceClaimName resourceClaimTemplateName}}";
  const std::string pod_template = "template{metadata{labels annotations:annotations} " + pod_spec + "}";
  const std::string replicated = "replicas selector minReadySeconds " + pod_template;
  const std::string job_spec =
      "spec{parallelism completions completionMode backoffLimit backoffLimitPerIndex podFailurePolicy "
      "podReplacementPolicy suspend selector " +
      pod_template + "}";
  const std::string webhooks =
      "webhooks{name failurePolicy matchPolicy namespaceSelector objectSelector rules matchConditions{name} "
      "timeoutSeconds sideEffects admissionReviewVersions clientConfig{service{namespace name port}}}";
  const std::string traffic_policy = "trafficPolicy{" + port_policy + " portLevelSettings{port " + port_policy + "}}";
  const std::string mesh_endpoint = "address ports labels network locality weight serviceAccount";

  std::vector<Kind> kinds;
  const auto add_kind = [&](const char* group, const char* version, const char* name, const char* plural, Kind kind) {
    kind.group = group;
    kind.version = version;
    kind.name = name;
    kind.plural = plural;
    kinds.push_back(std::move(kind));
  };
  add_kind(
      "", "v1", "Pod", "pods",
      {.may_run_pods = true,
       .decode = decode_pod,
       .decoded_type = &typeid(Pod),
       .snapshot_fields = pod_spec +
                          " status{phase conditions:podConditions podIP startTime nominatedNodeName containerStatuses" +
                          container_status + " initContainerStatuses" + container_status + "}"});
  add_kind("", "v1", "Node", "nodes",
           {.namespaced = false,
            .decode = decode_node,
            .decoded_type = &typeid(Node),
            .snapshot_fields = "spec{taints{key value effect} unschedulable} "
                               "status{capacity allocatable conditions{type status} images{names sizeBytes}}"});
  add_kind("", "v1", "Namespace", "namespaces",
           {.namespaced = false, .decode = decode_namespace, .decoded_type = &typeid(Namespace)});
  add_kind(
      "", "v1", "Service", "services",
      {.decode = decode_service,
       .decoded_type = &typeid(Service),
       .snapshot_fields = "spec{type selector clusterIP ipFamilies ports{name port targetPort protocol appProtocol} "
                          "trafficDistribution internalTrafficPolicy externalTrafficPolicy publishNotReadyAddresses "
                          "externalIPs externalName} "
                          "status{loadBalancer{ingress{ip hostname}}}"});
  add_kind("", "v1", "PersistentVolume", "persistentvolumes",
           {.namespaced = false,
            .decode = decode_volume,
            .decoded_type = &typeid(Volume),
            .snapshot_fields = "status{phase} spec{storageClassName capacity accessModes volumeMode nodeAffinity "
                               "claimRef{namespace name} csi{driver volumeHandle} " +
                               disks + "}"});
  add_kind("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims",
           {.decode = decode_claim,
            .decoded_type = &typeid(Claim),
            .snapshot_fields = "spec{" + claim_spec + "} status{phase}"});
  add_kind("", "v1", "ReplicationController", "replicationcontrollers",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kReplicationController>,
            .snapshot_fields = "spec{" + replicated + "}"});
  add_kind("", "v1", "LimitRange", "limitranges",
           {.decode = decode_limit_range, .decoded_type = &typeid(LimitRange), .snapshot_fields = "spec{limits}"});
  add_kind("", "v1", "ResourceQuota", "resourcequotas",
           {.decode = decode_custom, .snapshot_fields = "spec{hard scopes scopeSelector} status{hard used}"});
  add_kind(
      "", "v1", "ConfigMap", "configmaps",
      {.decode = decode_config_map,
       .listing = Kind::Listing::kByName,
       .listed_names = {"cilium-config", "cluster-autoscaler-status", "istio"},
       .snapshot_fields = "data{mesh:mesh meshNetworks:meshNetworks status:autoscalerStatus enable-service-topology "
                          "kube-proxy-replacement serverVersion forbidden trimmed}"});
  add_kind("apps", "v1", "Deployment", "deployments",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kDeployment>,
            .snapshot_fields = "spec{strategy paused progressDeadlineSeconds " + replicated + "}"});
  add_kind("apps", "v1", "ReplicaSet", "replicasets",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kReplicaSet>,
            .snapshot_fields = "spec{" + replicated + "}"});
  add_kind("apps", "v1", "StatefulSet", "statefulsets",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kStatefulSet>,
            .snapshot_fields = "status{updateRevision} spec{serviceName podManagementPolicy ordinals updateStrategy "
                               "volumeClaimTemplates{metadata{name annotations:annotations} spec{" +
                               claim_spec + "}} " + replicated + "}"});
  add_kind("apps", "v1", "DaemonSet", "daemonsets",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kDaemonSet>,
            .snapshot_fields = "spec{updateStrategy " + replicated + "}"});
  add_kind("batch", "v1", "Job", "jobs",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kJob>,
            .snapshot_fields = job_spec + " status{succeeded failed conditions{type status}}"});
  add_kind("batch", "v1", "CronJob", "cronjobs",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kCronJob>,
            .snapshot_fields = "spec{schedule timeZone suspend jobTemplate{" + job_spec + "}}"});
  add_kind("argoproj.io", "v1alpha1", "Rollout", "rollouts",
           {.may_run_pods = true,
            .decode = decode_workload_kind<WorkloadKind::kRollout>,
            .snapshot_fields =
                "spec{paused workloadRef{apiVersion kind name} strategy{canary{maxSurge maxUnavailable} blueGreen{}} " +
                replicated + "}"});
  add_kind("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets",
           {.decode = decode_budget,
            .decoded_type = &typeid(Budget),
            .snapshot_fields =
                "spec{selector minAvailable maxUnavailable unhealthyPodEvictionPolicy} status{disruptionsAllowed "
                "disruptedPods}"});
  add_kind("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers",
           {.decode = decode_pod_autoscaler,
            .decoded_type = &typeid(PodAutoscaler),
            .snapshot_fields = "spec{scaleTargetRef minReplicas maxReplicas}"});
  add_kind(
      "discovery.k8s.io", "v1", "EndpointSlice", "endpointslices",
      {.decode = decode_endpoint_slice,
       .decoded_type = &typeid(EndpointSlice),
       .snapshot_fields =
           "addressType ports{name port protocol} endpoints{addresses conditions nodeName zone hints targetRef{kind "
           "name}}"});
  add_kind("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses",
           {.namespaced = false,
            .decode = decode_priority_class,
            .decoded_type = &typeid(PriorityClass),
            .snapshot_fields = "value globalDefault preemptionPolicy"});
  add_kind("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses",
           {.namespaced = false,
            .decode = decode_runtime_class,
            .decoded_type = &typeid(RuntimeClass),
            .snapshot_fields = "handler overhead scheduling"});
  add_kind("storage.k8s.io", "v1", "StorageClass", "storageclasses",
           {.namespaced = false,
            .decode = decode_storage_class,
            .decoded_type = &typeid(StorageClass),
            .snapshot_fields = "provisioner volumeBindingMode allowedTopologies"});
  add_kind("storage.k8s.io", "v1", "CSINode", "csinodes",
           {.namespaced = false,
            .decode = decode_csi_node,
            .decoded_type = &typeid(CsiNode),
            .snapshot_fields = "spec{drivers{name nodeID allocatable topologyKeys}}"});
  add_kind("storage.k8s.io", "v1", "CSIDriver", "csidrivers",
           {.namespaced = false,
            .decode = decode_csi_driver,
            .decoded_type = &typeid(CsiDriver),
            .snapshot_fields = "spec{storageCapacity attachRequired}"});
  add_kind("storage.k8s.io", "v1", "CSIStorageCapacity", "csistoragecapacities",
           {.decode = decode_storage_capacity,
            .decoded_type = &typeid(StorageCapacity),
            .snapshot_fields = "storageClassName nodeTopology capacity maximumVolumeSize"});
  add_kind(
      "kubescheduler.config.k8s.io", "v1", "KubeSchedulerConfiguration", "",
      {.namespaced = false,
       .decode = decode_scheduler_config,
       .decoded_type = &typeid(SchedulerConfig),
       .listing = Kind::Listing::kNever,
       .snapshot_fields =
           "percentageOfNodesToScore extenders{} profiles{schedulerName percentageOfNodesToScore plugins "
           "pluginConfig{name "
           "args{scoringStrategy ignoredResources ignoredResourceGroups resources defaultingType defaultConstraints "
           "addedAffinity hardPodAffinityWeight ignorePreferredTermsOfExistingPods minCandidateNodesPercentage "
           "minCandidateNodesAbsolute}}}"});
  add_kind("admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations",
           {.namespaced = false, .decode = decode_custom, .snapshot_fields = webhooks});
  add_kind("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations",
           {.namespaced = false, .decode = decode_custom, .snapshot_fields = webhooks});
  add_kind("networking.istio.io", "v1beta1", "DestinationRule", "destinationrules",
           {.decode = decode_custom,
            .snapshot_fields = "spec{host exportTo workloadSelector{matchLabels} " + traffic_policy +
                               " subsets{name labels " + traffic_policy + "}}"});
  add_kind(
      "networking.istio.io", "v1beta1", "ServiceEntry", "serviceentries",
      {.decode = decode_custom,
       .snapshot_fields = "spec{hosts addresses ports{number name protocol targetPort} location resolution exportTo "
                          "workloadSelector{labels} endpoints{" +
                          mesh_endpoint + "}}"});
  add_kind("networking.istio.io", "v1beta1", "WorkloadEntry", "workloadentries",
           {.decode = decode_custom, .snapshot_fields = "spec{" + mesh_endpoint + "} status{conditions{type status}}"});
  add_kind("security.istio.io", "v1beta1", "PeerAuthentication", "peerauthentications",
           {.decode = decode_custom, .snapshot_fields = "spec{selector{matchLabels} mtls{mode} portLevelMtls}"});
  add_kind("karpenter.sh", "v1", "NodePool", "nodepools",
           {.namespaced = false,
            .decode = decode_custom,
            .snapshot_fields =
                "spec{limits weight replicas template{metadata{labels} spec{requirements{key operator values} "
                "taints{key value effect}}}} status{resources}"});
  add_kind("coordination.k8s.io", "v1", "Lease", "leases", {.listing = Kind::Listing::kNever});
  add_kind("events.k8s.io", "v1", "Event", "events", {.listing = Kind::Listing::kNever});
  return kinds;
}

}  // namespace

SharedSnapshotFields make_shared_snapshot_fields() {
  const std::string locality =
      "localityLbSetting{enabled distribute{from to} failover{from to} failoverPriority} "
      "zoneAwareLbSetting{enabled failover{from to} failoverPriority minClusterSize}";
  return {
      .claim_spec = "accessModes resources selector storageClassName volumeMode volumeName",
      .disks =
          "awsElasticBlockStore{volumeID readOnly} gcePersistentDisk{pdName readOnly} azureDisk{diskName diskURI kind} "
          "cinder{volumeID readOnly} iscsi{iqn targetPortal lun readOnly} rbd{image pool monitors readOnly}",
      .locality = locality,
      .port_policy = "loadBalancer{simple consistentHash{} " + locality +
                     "} tls{mode} outlierDetection{consecutiveErrors consecutive5xxErrors "
                     "consecutiveGatewayErrors consecutiveLocalOriginFailures interval baseEjectionTime "
                     "maxEjectionPercent minHealthPercent splitExternalLocalOriginErrors}"};
}

std::span<const Kind> get_kinds() {
  static const std::vector<Kind> kinds = make_kinds();
  return kinds;
}

const Kind* find_decoded_kind(std::string_view api_version, std::string_view name) {
  const std::string_view group = get_api_group(api_version);
  for (const Kind& kind : get_kinds()) {
    if (kind.name != name || kind.decode == nullptr) continue;
    // The group must match too: Knative defines a Service kind and Longhorn a Node kind.
    if (kind.group == group || api_version.empty() || group == "extensions") return &kind;
  }
  return nullptr;
}

const Kind& get_kind(std::string_view name) {
  for (const Kind& kind : get_kinds()) {
    if (kind.name == name) return kind;
  }
  throw std::logic_error("the table of kinds has no row for " + std::string(name));
}

bool is_known_config_map(std::string_view name) {
  // A revisioned Istio names its mesh configuration istio-REVISION; the two excluded prefixes are Istio's other
  // ConfigMaps.
  if (name.starts_with("istio-")) return !name.starts_with("istio-ca-") && !name.starts_with("istio-sidecar-injector");
  return std::ranges::contains(get_kind("ConfigMap").listed_names, name);
}

}  // namespace zonal::api
