// Tests decoding of manifests into typed objects, including the API server's defaults and admission.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "input/read.h"

namespace zonal::api {
namespace {

Objects read_objects(const std::string& yaml) {
  Pool pool;
  Objects objects;
  input::read_text(yaml, "in.yaml", {}, pool, objects);
  objects.finish();
  objects.require_valid();
  return objects;
}

std::string make_manifest(std::string_view type, std::string_view metadata, std::string_view rest) {
  const std::size_t slash = type.rfind('/');
  return fmt::format("---\n{{apiVersion: {}, kind: {}, metadata: {{{}}}, {}}}\n", type.substr(0, slash),
                     type.substr(slash + 1), metadata, rest);
}

std::string make_pod_manifest(std::string_view spec, std::string_view metadata = "name: p",
                              std::string_view status = "") {
  return make_manifest("v1/Pod", metadata, fmt::format("spec: {{{}}}, status: {{{}}}", spec, status));
}

std::string make_deployment_manifest(std::string_view spec, std::string_view pod_spec = "",
                                     std::string_view metadata = "name: web") {
  return make_manifest("apps/v1/Deployment", metadata,
                       fmt::format("spec: {{template: {{metadata: {{labels: {{app: web}}}}, "
                                   "spec: {{containers: [{{name: c}}], {}}}}}, {}}}",
                                   pod_spec, spec));
}

PodSpec read_pod_spec(const std::string& yaml) { return *read_objects(yaml).all<Pod>().at(0)->spec; }

TEST(Defaults, RequestsDefaultToLimits) {
  const Resources total = compute_total_requests(read_pod_spec(
      make_pod_manifest("containers: [{resources: {limits: {cpu: 2, memory: 1Ki}, requests: {cpu: 0.5}}}]")));
  EXPECT_EQ(total.get(kCpu).milli, 500);
  EXPECT_EQ(total.get(kMemory).to_units(), 1024);
}

TEST(Defaults, InitContainerRequestsIncludeEarlierSidecars) {
  const std::string sidecar = "{restartPolicy: Always, resources: {requests: {cpu: 1}}}";
  const auto compute_total_cpu = [](const std::string& init) {
    const std::string containers = "containers: [{resources: {requests: {cpu: 2}}}], initContainers: [" + init + "]";
    return compute_total_requests(read_pod_spec(make_pod_manifest(containers))).get(kCpu).milli;
  };
  EXPECT_EQ(compute_total_cpu(sidecar), 3000);
  EXPECT_EQ(compute_total_cpu(sidecar + ", {resources: {requests: {cpu: 4}}}"), 5000);
  EXPECT_EQ(compute_total_cpu("{resources: {requests: {cpu: 4}}}, " + sidecar), 4000);
}

TEST(Defaults, HostNetworkMapsContainerPortsToHostPorts) {
  const std::string containers = "containers: [{ports: [{containerPort: 53, protocol: UDP}]}]";
  EXPECT_TRUE(read_pod_spec(make_pod_manifest(containers)).containers[0].host_ports.empty());
  EXPECT_EQ(read_pod_spec(make_pod_manifest(containers + ", hostNetwork: true")).containers[0].host_ports,
            (std::vector<HostPort>{{53, "UDP", ""}}));
}

TEST(Admission, AddsDefaultTolerationsUnlessAlreadyTolerated) {
  const auto get_toleration_seconds = [](const PodSpec& spec, std::string_view key) -> std::optional<std::int64_t> {
    const Toleration* found = find_toleration(spec.tolerations, {std::string(key), "", Effect::kNoExecute});
    return found != nullptr ? found->seconds : -1;
  };
  const PodSpec explicit_spec = read_pod_spec(make_pod_manifest(
      "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 20}]"));
  EXPECT_EQ(get_toleration_seconds(explicit_spec, kUnreachableTaint), 20);
  EXPECT_EQ(get_toleration_seconds(explicit_spec, kNotReadyTaint), 300);
  EXPECT_EQ(
      get_toleration_seconds(read_pod_spec(make_pod_manifest("tolerations: [{operator: Exists}]")), kUnreachableTaint),
      std::nullopt);
  EXPECT_EQ(get_toleration_seconds(read_pod_spec(make_pod_manifest("", "name: stored, uid: u")), kUnreachableTaint),
            -1);
}

TEST(Admission, ResolvesPriority) {
  const std::string classes =
      make_manifest("scheduling.k8s.io/v1/PriorityClass", "name: calm", "value: 50, preemptionPolicy: Never") +
      make_manifest("scheduling.k8s.io/v1/PriorityClass", "name: usual", "value: 7, globalDefault: true");
  EXPECT_EQ(read_pod_spec(make_pod_manifest("")).priority, 0);
  EXPECT_EQ(read_pod_spec(make_pod_manifest("") + classes).priority, 7);
  EXPECT_EQ(read_pod_spec(make_pod_manifest("priorityClassName: system-node-critical")).priority, 2'000'001'000);
  const PodSpec non_preempting = read_pod_spec(make_pod_manifest("priorityClassName: calm") + classes);
  EXPECT_EQ(non_preempting.priority, 50);
  EXPECT_TRUE(non_preempting.never_preempts);
}

TEST(Admission, AppliesARuntimeClassAndALimitRange) {
  const PodSpec spec = read_pod_spec(
      make_pod_manifest("runtimeClassName: kata, containers: [{name: c}]") +
      make_manifest("node.k8s.io/v1/RuntimeClass", "name: kata",
                    "overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {vm: 'yes'}}") +
      make_manifest("v1/LimitRange", "name: l", "spec: {limits: [{type: Container, default: {cpu: 1}}]}") +
      make_manifest("v1/LimitRange", "name: l, namespace: other",
                    "spec: {limits: [{type: Container, max: {memory: 1}}]}"));
  EXPECT_EQ(compute_total_requests(spec).get(kCpu).milli, 1250);
  EXPECT_EQ(compute_total_requests(spec).find(kMemory), nullptr);
  EXPECT_EQ(spec.node_selector.get("vm"), "yes");
}

TEST(Admission, MergesMatchLabelKeys) {
  const PodSpec spec = read_pod_spec(
      make_pod_manifest("topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, "
                        "labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [rev, absent]}], "
                        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                        "[{topologyKey: z, labelSelector: {}, mismatchLabelKeys: [rev]}]}}",
                        "name: p, labels: {app: web, rev: b}"));
  EXPECT_EQ(to_string(*spec.spread[0].selector), "app=web,rev=b");
  EXPECT_EQ(to_string(*spec.anti_affinity.required[0].selector), "rev!=b");
}

TEST(Admission, LabelsNamespacesAndSetsDefaultStorageClass) {
  const Objects objects = read_objects(
      make_manifest("v1/Namespace", "name: shop", "") +
      make_manifest("v1/PersistentVolumeClaim", "name: a", "spec: {}") +
      make_manifest("v1/PersistentVolumeClaim", "name: b", "spec: {storageClassName: ''}") +
      make_manifest("storage.k8s.io/v1/StorageClass",
                    "name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}", "provisioner: x"));
  EXPECT_EQ(objects.all<Namespace>().at(0)->meta.labels->get(kNamespaceNameLabel), "shop");
  EXPECT_EQ(objects.all<Claim>().at(0)->spec.storage_class, "gp3");
  EXPECT_EQ(objects.all<Claim>().at(1)->spec.storage_class, "");
}

TEST(Decode, SkipsUnknownKindsAndGroups) {
  EXPECT_TRUE(read_objects(make_manifest("v1/Secret", "name: s", "data: {a: b}") +
                           make_manifest("longhorn.io/v1/Node", "name: n1", "") +
                           make_manifest("serving.knative.dev/v1/Service", "name: s", "spec: {template: {}}"))
                  .empty());
  EXPECT_EQ(read_objects(make_manifest("kafka.strimzi.io/v1/Kafka", "name: k", "spec: {replicas: 3}"))
                .all<Custom>()
                .at(0)
                ->replicas,
            3);
}

TEST(Decode, ParsesTimestamps) {
  const auto decode_creation_time = [](const std::string& time) {
    return read_objects(make_pod_manifest("", "name: p, creationTimestamp: " + time)).all<Pod>().at(0)->meta.created;
  };
  EXPECT_EQ(decode_creation_time("null"), 0);
  for (const char* time : {"2024-02-29T12:00:01Z", "2024-02-29T13:00:01+01:00", "2024-02-29 12:00:01+00:00"}) {
    EXPECT_EQ(decode_creation_time(time), 1'709'208'001) << time;
  }
}

TEST(Overlay, MergePreservesUidReplicasAndReplacedTemplate) {
  const std::string stored = make_deployment_manifest("replicas: 6", "", "name: web, uid: u1");
  const Objects same = read_objects(stored + make_deployment_manifest(""));
  ASSERT_EQ(same.all<Workload>().size(), 1);
  EXPECT_EQ(same.all<Workload>()[0]->meta.uid, "u1");
  EXPECT_EQ(same.all<Workload>()[0]->replicas, 6);
  EXPECT_FALSE(same.all<Workload>()[0]->replaced_template);

  const Objects changed = read_objects(stored + make_deployment_manifest("replicas: 2", "nodeSelector: {a: b}"));
  EXPECT_EQ(changed.all<Workload>()[0]->replicas, 2);
  EXPECT_TRUE(changed.all<Workload>()[0]->replaced_template);
  EXPECT_EQ(
      read_objects(stored + make_deployment_manifest("", "", "name: web, namespace: other")).all<Workload>().size(), 2);
}

std::string make_node_name_affinity(std::string_view node) {
  return fmt::format(
      "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: "
      "[{{matchFields: [{{key: metadata.name, operator: In, values: [{}]}}]}}]}}}}}}",
      node);
}

TEST(Pool, ReplicasShareSpecAndRetainPerPodFields) {
  const auto make_replica = [](const std::string& name) {
    return make_pod_manifest(make_node_name_affinity(name) +
                                 fmt::format(", nodeName: {0}, containers: [{{volumeMounts: [{{name: {0}}}]}}], "
                                             "volumes: [{{name: {0}, persistentVolumeClaim: {{claimName: data-{0}}}}}]",
                                             name),
                             "uid: u, name: " + name);
  };
  const auto pods = read_objects(make_replica("a") + make_replica("b")).all<Pod>();
  EXPECT_EQ(pods[0]->spec, pods[1]->spec);
  EXPECT_FALSE(pods[1]->spec->node_affinity.required);
  EXPECT_EQ(pods[1]->pinned_node, "b");
  EXPECT_EQ(pods[1]->node, "b");
  EXPECT_EQ(pods[1]->claims, std::vector<std::string>{"data-b"});
}

TEST(Pool, DecodedSpecIsIndependentOfCacheContents) {
  const std::string one_cpu = "containers: [{name: c, resources: {requests: {cpu: 1}}}]";
  const std::string lower_allocation = "containerStatuses: [{name: c, resources: {requests: {cpu: 0.5}}}]";
  const std::vector<std::pair<std::string, std::string>> variants = {
      {"", ""},
      {one_cpu, ""},
      {"initC" + one_cpu.substr(1), ""},
      {one_cpu, "containerStatuses: [{name: c, resources: {}, allocatedResources: {cpu: 2}}]"},
      {one_cpu, lower_allocation + ", conditions: [{type: PodResizePending, reason: Infeasible}]"},
      {"priority: 1", ""},
      {"priority: 2", ""},
      {make_node_name_affinity("a, b"), ""},
      {make_node_name_affinity("a, c"), ""},
      {"volumes: [{name: a, ephemeral: {}}]", ""},
      {"volumes: [{name: b, ephemeral: {}}]", ""},
      {"volumes: [{name: a, gcePersistentDisk: {pdName: a}}]", ""},
      {"volumes: [{name: a, gcePersistentDisk: {pdName: b}}]", ""},
  };
  std::string all = make_pod_manifest(one_cpu, "uid: u, name: first", lower_allocation) +
                    make_pod_manifest(make_node_name_affinity("a"), "uid: u, name: second");
  for (std::size_t i = 0; i < variants.size(); ++i) {
    all += make_pod_manifest(variants[i].first, fmt::format("uid: u, name: p{}", i), variants[i].second);
  }
  const auto pods = read_objects(all).all<Pod>();
  for (std::size_t i = 0; i < variants.size(); ++i) {
    EXPECT_TRUE(*pods[i + 2]->spec ==
                read_pod_spec(make_pod_manifest(variants[i].first, "uid: u, name: p", variants[i].second)))
        << i;
    for (std::size_t j = 0; j < i; ++j) EXPECT_NE(pods[i + 2]->spec, pods[j + 2]->spec) << i << " " << j;
  }
}

TEST(Pool, PruneFreesUnreferencedEntries) {
  Pool pool;
  Objects objects;
  input::read_text(make_pod_manifest("priority: 1"), "in.yaml", {}, pool, objects);
  const std::weak_ptr<const PodSpec> spec = objects.all<Pod>().at(0)->spec;
  pool.prune();
  EXPECT_FALSE(spec.expired());
  objects = {};
  pool.prune();
  EXPECT_TRUE(spec.expired());
}

TEST(BadInput, NamesTheFileLineObjectAndField) {
  const std::string spread = "topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: DoNotSchedule, ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {make_pod_manifest("containers: [{}, {resources: {requests: {memory: 1GB}}}]", "name: p, namespace: shop"),
       R"(Pod shop/p: spec.containers[1].resources.requests.memory: "1GB" is not a quantity such as 250m, 2 or 512Mi)"},
      {make_pod_manifest("overhead: {cpu: -1}"), "Pod p: spec.overhead.cpu: a quantity here cannot be negative"},
      {make_pod_manifest("nodeSelector: {spot: true}"),
       "Pod p: spec.nodeSelector.spot: expected a string, found a boolean (put it in quotes)"},
      {make_pod_manifest("", "name: p, creationTimestamp: 2024-13-45T00:00:00Z"),
       R"(Pod p: metadata.creationTimestamp: "2024-13-45T00:00:00Z" is not a time such as 2027-01-02T15:04:05Z)"},
      {make_pod_manifest("", "labels: {}"), "Pod: metadata.name: missing"},
      {make_deployment_manifest("replicas: '3'"), "Deployment web: spec.replicas: expected an integer, found a string"},
      {make_deployment_manifest("replicas: 1000001"), "Deployment web: spec.replicas: must be from 0 to 1000000"},
      {make_deployment_manifest("selector: {app: web}"),
       "Deployment web: spec.selector.app: a selector has only matchLabels and matchExpressions"},
      {make_deployment_manifest("selector: {matchLabels: {app: db}}"),
       "Deployment web: spec.selector: does not match the labels of spec.template"},
      {make_deployment_manifest("selector: {matchExpressions: [{key: app, operator: In}]}"),
       "Deployment web: spec.selector.matchExpressions[0]: In needs at least one value"},
      {make_deployment_manifest("selector: {matchExpressions: [{key: app, operator: Equals}]}"),
       R"(Deployment web: spec.selector.matchExpressions[0].operator: "Equals" is not one of In, NotIn, Exists, )"
       "DoesNotExist"},
      {make_deployment_manifest("", spread + "maxSkew: 0}]"),
       "Deployment default/web: spec.template.spec.topologySpreadConstraints[0].maxSkew: must be 1 or more"},
      {make_deployment_manifest("", spread + "maxSkew: 1, minDomain: 3}]"),
       "Deployment default/web: spec.template.spec.topologySpreadConstraints[0].minDomain: unknown field"},
      {make_manifest("v1/Deployment", "name: a", ""),
       "Deployment a: did you mean apiVersion: apps/v1 and kind: Deployment?"},
      {make_manifest("apps/v1/Statefulset", "name: a", ""),
       "Statefulset a: did you mean apiVersion: apps/v1 and kind: StatefulSet?"},
      {"---\nmetadata: {name: p}", "p: kind: missing, so this is not a Kubernetes object"},
  };
  for (const auto& [yaml, message] : cases) {
    try {
      read_objects(yaml);
      ADD_FAILURE() << "accepted " << yaml;
    } catch (const InputError& error) {
      EXPECT_EQ(error.what(), "in.yaml:2: " + message);
    }
  }
}

}  // namespace
}  // namespace zonal::api
