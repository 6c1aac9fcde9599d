#include "support/random_cluster.h"

#include <fmt/core.h>

#include "input/yaml/yaml.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

using std::to_string;

const std::vector<std::string> kApps = {"web", "api", "db", "cache"};
const std::vector<std::string> kTopologyKeys = {kZoneKey, kZoneKey, "kubernetes.io/hostname", "rack"};
constexpr int kBoundClaims = 4;
constexpr int kWaitingClaims = 3;

std::string make_object_header(const std::string& api_version, const std::string& kind, const std::string& name,
                               const std::string& extra_fields = "") {
  return fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: {}, {}}}, ", api_version, kind, name, extra_fields);
}

std::string make_zone_affinity(const std::string& zones) {
  return "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + kZoneKey +
         ", operator: In, values: [" + zones + "]}]}]}}";
}

}  // namespace

std::vector<std::string> RandomCluster::make_fixtures() {
  return parse_yaml_documents(R"(
{apiVersion: v1, kind: Namespace, metadata: {name: red, labels: {env: prod}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: blue}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -5}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: mid}, value: 100}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 2000, preemptionPolicy: Never}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm,
 overhead: {podFixed: {cpu: 130m, memory: 120Mi}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: anywhere}, provisioner: disk.test,
 volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: two-zones}, provisioner: disk.test,
 volumeBindingMode: WaitForFirstConsumer,
 allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [z0, z2]}]}]}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner,
 volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: at-once}, provisioner: disk.test}
)");
}

RandomCluster::RandomCluster(std::uint64_t seed) : random_(seed) {
  for (int zone = random_.next_int(2, 4); zone-- > 0;) zones_.push_back("z" + to_string(zone));
  const int node_count = random_.next_int(3, 14);
  for (int node = 0; node < node_count; ++node) add_node("n" + to_string(node));
  add_storage();
  add_selector_objects();
  for (int index = random_.next_int(0, node_count * 3); index-- > 0;) {
    add_object(make_pod("bound-" + to_string(index), random_.pick_one(nodes_), false));
  }
  scheduler_config_ = input::convert_yaml_to_json(
      "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{" + make_profile() +
          "}]}",
      "generated");
}

void RandomCluster::add_object(const std::string& yaml) { objects_.push_back(input::convert_yaml_to_json(yaml, yaml)); }

std::string RandomCluster::make_pending_pod(const std::string& name, bool with_waiting_claim) {
  const std::string yaml = make_pod(name, "", with_waiting_claim);
  return input::convert_yaml_to_json(yaml, yaml);
}

std::string RandomCluster::make_running_status() {
  const int minute = ++started_count_ * 37 % 1439;
  return fmt::format(R"({{"phase":"Running","startTime":"2020-01-01T{:02}:{:02}:00Z"}})", minute / 60, minute % 60);
}

void RandomCluster::add_node(const std::string& name) {
  nodes_.push_back(name);
  std::string labels = "kubernetes.io/hostname: " + name + ", ";
  labels += random_.make_optional_field(92, kZoneKey + ": " + random_.pick_one(zones_));
  labels += random_.make_optional_field(70, "rack: r" + to_string(random_.next_int(0, 3)));
  labels += random_.make_optional_field(60, "disk: " + random_.pick_one({"ssd", "hdd"}));
  labels += random_.make_optional_field(60, fmt::format("cores: '{}'", random_.next_int(1, 16)));
  std::string taints =
      random_.make_optional_field(15, "{key: team, value: " + random_.pick_one({"a", "b"}) + ", effect: NoSchedule}");
  taints += random_.make_optional_field(5, "{key: draining, effect: NoExecute}");
  taints += random_.make_optional_field(20, "{key: spot, effect: PreferNoSchedule}");
  taints += random_.make_optional_field(10, "{key: old, effect: PreferNoSchedule}");
  std::string size = "cpu: " + random_.pick_one({"'2'", "3920m", "'4'", "'8'"});
  size += ", memory: " + random_.pick_one({"4Gi", "7500Mi", "16Gi", "15G"});
  size += ", pods: " + random_.pick_one({"'110'", "'110'", "'8'", "'4'"}) + ", ephemeral-storage: 20Gi, ";
  size += random_.make_optional_field(30, "example.com/gpu: '2'");
  std::string images = random_.make_optional_field(40, "{names: ['web:1'], sizeBytes: 400000000}");
  images += random_.make_optional_field(30, "{names: ['big:latest'], sizeBytes: 1900000000}");
  const std::string cordon = random_.make_optional_field(6, "unschedulable: true");
  add_object(make_object_header("v1", "Node", name, "labels: {" + labels + "}") + "spec: {" + cordon + "taints: [" +
             taints + "]}, status: {capacity: {" + size + "}, images: [" + images + "]}}");
  if (random_.next_bool(50)) {
    add_object(make_object_header("storage.k8s.io/v1", "CSINode", name) +
               "spec: {drivers: [{name: disk.test, nodeID: " + name +
               ", allocatable: {count: " + to_string(random_.next_int(1, 2)) + "}}]}}");
  }
}

void RandomCluster::add_storage() {
  for (const std::string& ns : kRandomNamespaces) {
    for (int index = 0; index < kBoundClaims; ++index) {
      const std::string claim = "bound-" + to_string(index);
      const std::string volume = fmt::format("{}-{}", ns, claim);
      const std::string access =
          "accessModes: [" + random_.pick_one({"ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"});
      const std::string labels =
          random_.make_optional_field(20, kZoneKey + ": " + random_.pick_one({"z0", "z1", "z0__z1"}));
      const std::string affinity =
          random_.make_optional_field(70, make_zone_affinity(random_.pick_one({"z0", "z1", "z1, z2"})));
      add_object(
          fmt::format("{}spec: {{{}{}], capacity: {{storage: 1Gi}}, csi: {{driver: disk.test, volumeHandle: {}}}, "
                      "claimRef: {{namespace: {}, name: {}}}}}, status: {{phase: Bound}}}}",
                      make_object_header("v1", "PersistentVolume", volume, "labels: {" + labels + "}"), affinity,
                      access, volume, ns, claim));
      add_object(fmt::format(
          "{}spec: {{{}], resources: {{requests: {{storage: 1Gi}}}}, volumeName: {}}}, status: {{phase: Bound}}}}",
          make_object_header("v1", "PersistentVolumeClaim", claim,
                             "namespace: " + ns + ", annotations: {pv.kubernetes.io/bind-completed: 'yes'}"),
          access, volume));
    }
    for (int index = 0; index < kWaitingClaims; ++index) {
      const std::string storage_class = random_.pick_one({"anywhere", "two-zones", "local", "local", "at-once"});
      add_object(
          make_object_header("v1", "PersistentVolumeClaim", "waiting-" + to_string(index), "namespace: " + ns) +
          fmt::format("spec: {{accessModes: [ReadWriteOnce], storageClassName: {}, resources: {{requests: {{storage: "
                      "{}Gi}}}}}}}}",
                      storage_class, random_.next_int(1, 4)));
    }
  }
  for (int index = random_.next_int(0, 4); index-- > 0;) {
    const std::string affinity = make_zone_affinity(random_.pick_one(zones_));
    add_object(
        make_object_header("v1", "PersistentVolume", "free-" + to_string(index)) +
        fmt::format("spec: {{{}, accessModes: [ReadWriteOnce], storageClassName: local, capacity: {{storage: {}Gi}}, "
                    "local: {{path: /disk}}}}, status: {{phase: Available}}}}",
                    affinity, random_.next_int(1, 5)));
  }
}

// Services and ReplicaSets determine default spreading, and PodDisruptionBudgets affect preemption.
void RandomCluster::add_selector_objects() {
  for (const std::string& ns : kRandomNamespaces) {
    for (const std::string& app : kApps) {
      const std::string labels = "{app: " + app + "}";
      if (random_.next_bool(30)) {
        add_object(fmt::format("{}spec: {{clusterIP: None, selector: {}}}}}",
                               make_object_header("v1", "Service", app, "namespace: " + ns), labels));
      }
      if (random_.next_bool(40)) {
        add_object(
            fmt::format("{0}spec: {{selector: {{matchLabels: {1}}}, template: {{metadata: {{labels: {1}}}, "
                        "spec: {{containers: [{{name: c, image: i}}]}}}}}}}}",
                        make_object_header("apps/v1", "ReplicaSet", app, "namespace: " + ns), labels));
      }
      if (random_.next_bool(25)) {
        add_object(fmt::format(
            "{}spec: {{minAvailable: 1, selector: {{matchLabels: {}}}}}, status: {{disruptionsAllowed: {}}}}}",
            make_object_header("policy/v1", "PodDisruptionBudget", app, "namespace: " + ns), labels,
            random_.next_int(0, 2)));
      }
    }
  }
}

std::string RandomCluster::make_pod(const std::string& name, const std::string& node, bool with_waiting_claim) {
  const bool bound = !node.empty();
  const std::string app = random_.pick_one(kApps);
  std::string meta = "namespace: " + random_.pick_one({"red", "red", "blue"});
  meta += ", labels: {app: " + app + ", " +
          random_.make_optional_field(60, "version: " + random_.pick_one({"v1", "v2"})) + "}, ";
  meta += random_.make_optional_field(
      40, "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: " + app + ", uid: any, controller: true}]");

  // Two bound pods must not use the same host port on a node, so only pending pods get ports.
  const std::string port = random_.make_optional_field(
      bound ? 0 : 12, "ports: [{containerPort: 80, hostPort: 80, " +
                          random_.pick_one({"", "", "protocol: UDP", "hostIP: 127.0.0.1", "hostIP: 127.0.0.2"}) + "}]");
  const bool pod_level = random_.next_bool(4);
  std::string spec = "containers: [" + make_container("main", pod_level, port);
  spec += ", " + random_.make_optional_field(20, make_container("side", true)) + "], initContainers: [";
  spec += random_.make_optional_field(10, make_container("proxy", true, "restartPolicy: Always"));
  spec += random_.make_optional_field(10, make_container("init", pod_level)) + "], ";
  if (pod_level) spec += "resources: {requests: {cpu: 900m, memory: 1Gi}}, ";
  if (bound) spec += "nodeName: " + node + ", ";
  spec += random_.make_optional_field(
      bound ? 45 : 55, "priorityClassName: " + random_.pick_one({"low", "mid", "mid", "high", "high", "polite"}));
  spec += random_.make_optional_field(5, "runtimeClassName: vm");
  spec += random_.make_optional_field(8, "nodeSelector: {disk: ssd}");
  spec += random_.make_optional_field(40, make_tolerations());
  spec += random_.make_optional_field(bound ? 0 : 50, make_spread_constraints());
  spec += random_.make_optional_field(with_waiting_claim ? 100 : 12, make_volumes(with_waiting_claim));
  spec += "affinity: {" + random_.make_optional_field(25, make_node_affinity());
  spec += random_.make_optional_field(20, "podAffinity: " + make_pod_affinity(35));
  spec += random_.make_optional_field(25, "podAntiAffinity: " + make_pod_affinity(bound ? 15 : 45)) + "}";
  return make_object_header("v1", "Pod", name, meta) + "spec: {" + spec + "}, " +
         (bound ? "status: " + make_running_status() : "") + "}";
}

std::string RandomCluster::make_container(const std::string& name, bool small, const std::string& extra_fields) {
  std::string requests = random_.make_optional_field(
      80, "cpu: " + (small ? random_.pick_one({"'0'", "50m"})
                           : random_.pick_one({"10m", "100m", "333m", "'1'", "1500m", "'3'"})));
  requests += random_.make_optional_field(
      75, "memory: " + (small ? random_.pick_one({"'0'", "64Mi"})
                              : random_.pick_one({"64Mi", "500M", "1.1Gi", "3Gi", "129e6"})));
  requests += random_.make_optional_field(small ? 0 : 6, "ephemeral-storage: 9Gi");
  const std::string limits = random_.make_optional_field(small ? 0 : 5, "example.com/gpu: '1'");
  return fmt::format("{{name: {}, image: '{}', resources: {{requests: {{{}}}, limits: {{{}}}}}, {}}}", name,
                     random_.pick_one({"web:1", "big", "other:2"}), requests, limits, extra_fields);
}

std::string RandomCluster::make_volumes(bool with_waiting_claim) {
  const int choices = with_waiting_claim ? kWaitingClaims : kBoundClaims;
  const int first = random_.next_int(0, choices - 1);
  std::string list;
  for (int index = random_.next_int(1, 2); index-- > 0;) {
    list +=
        fmt::format("{{name: v{}, persistentVolumeClaim: {{claimName: {}-{}}}}}, ", index,
                    with_waiting_claim ? "waiting" : "bound", random_.next_bool(3) ? 99 : (first + index) % choices);
  }
  return "volumes: [" + list + "]";
}

std::string RandomCluster::make_selector() {
  const std::string app = random_.pick_one(kApps);
  const std::string expression = "{matchExpressions: [{key: app, operator: ";
  return random_.pick_one({"{matchLabels: {app: " + app + "}}", "{matchLabels: {app: " + app + "}}",
                           "{matchLabels: {app: " + app + "}}", expression + "In, values: [web, " + app + "]}]}",
                           expression + "NotIn, values: [" + app + "]}]}", expression + "Exists}]}", "{}"});
}

std::string RandomCluster::make_node_term() {
  if (random_.next_bool(8)) {
    const std::string op = random_.pick_one({"In", "NotIn"});
    return "{matchFields: [{key: metadata.name, operator: " + op + ", values: [" + random_.pick_one(nodes_) + "]}]}";
  }
  std::string expressions;
  for (int count = random_.next_bool(25) ? 2 : 1; count-- > 0;) {
    expressions +=
        random_.pick_one({"{key: " + kZoneKey + ", operator: In, values: [z0, z1]}",
                          "{key: " + kZoneKey + ", operator: NotIn, values: [z1]}", "{key: rack, operator: Exists}",
                          "{key: disk, operator: DoesNotExist}", "{key: disk, operator: NotIn, values: [hdd]}",
                          "{key: cores, operator: Gt, values: ['4']}", "{key: cores, operator: Lt, values: ['12']}"});
    expressions += ", ";
  }
  return "{matchExpressions: [" + expressions + "]}";
}

std::string RandomCluster::make_node_affinity() {
  std::string terms = make_node_term() + ", ";
  terms += random_.make_optional_field(30, make_node_term());
  std::string preferred;
  for (int count = random_.next_int(0, 3); count-- > 0;) {
    preferred += "{weight: " + to_string(random_.next_int(1, 100));
    preferred += ", preference: " + make_node_term() + "}, ";
  }
  return "nodeAffinity: {" +
         random_.make_optional_field(
             55, "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}") +
         "preferredDuringSchedulingIgnoredDuringExecution: [" + preferred + "]}";
}

std::string RandomCluster::make_pod_term() {
  std::string term = "{topologyKey: " + random_.pick_one(kTopologyKeys);
  term += ", labelSelector: " + make_selector() + ", ";
  term += random_.make_optional_field(15, "namespaces: [" + random_.pick_one({"blue", "red, blue"}) + "]");
  term += random_.make_optional_field(
      15, "namespaceSelector: " + random_.pick_one({"{}", "{matchLabels: {env: prod}}",
                                                    "{matchExpressions: [{key: env, operator: DoesNotExist}]}"}));
  return term +
         random_.make_optional_field(15, random_.pick_one({"matchLabelKeys", "mismatchLabelKeys"}) + ": [version]") +
         "}";
}

std::string RandomCluster::make_pod_affinity(int required_percent) {
  std::string required = random_.make_optional_field(required_percent, make_pod_term());
  required += random_.make_optional_field(required_percent / 4, make_pod_term());
  std::string preferred;
  for (int count = random_.next_int(0, 2); count-- > 0;) {
    preferred += "{weight: " + to_string(random_.next_int(1, 100));
    preferred += ", podAffinityTerm: " + make_pod_term() + "}, ";
  }
  return "{requiredDuringSchedulingIgnoredDuringExecution: [" + required +
         "], preferredDuringSchedulingIgnoredDuringExecution: [" + preferred + "]}";
}

std::string RandomCluster::make_spread_constraints() {
  std::string list;
  for (const std::string& key : {kZoneKey, std::string("kubernetes.io/hostname"), std::string("rack")}) {
    for (const bool hard : {true, false}) {
      if (!random_.next_bool(key == kZoneKey ? 45 : 20)) continue;
      list += fmt::format("{{topologyKey: {}, whenUnsatisfiable: {}, maxSkew: {}, ", key,
                          hard ? "DoNotSchedule" : "ScheduleAnyway", random_.next_bool(70) ? 1 : 3);
      if (random_.next_bool(95)) {
        list += "labelSelector: " + make_selector() + ", ";
        list += random_.make_optional_field(20, "matchLabelKeys: [version]");
      }
      list += random_.make_optional_field(hard ? 20 : 0, "minDomains: " + to_string(random_.next_int(2, 5)));
      list += random_.make_optional_field(20, "nodeAffinityPolicy: Ignore");
      list += random_.make_optional_field(30, "nodeTaintsPolicy: Honor") + "}, ";
    }
  }
  return "topologySpreadConstraints: [" + list + "]";
}

std::string RandomCluster::make_tolerations() {
  std::string list;
  for (int count = random_.next_int(1, 2); count-- > 0;) {
    list += random_.pick_one({"{key: team, value: a}", "{key: team, operator: Exists, effect: NoSchedule}",
                              "{key: spot, operator: Exists}", "{operator: Exists, effect: PreferNoSchedule}",
                              "{operator: Exists}", "{key: draining, effect: NoExecute, tolerationSeconds: 60}",
                              "{key: node.kubernetes.io/unschedulable, operator: Exists}"});
    list += ", ";
  }
  return "tolerations: [" + list + "]";
}

std::string RandomCluster::make_profile() {
  if (random_.next_bool(55)) return "schedulerName: default-scheduler";
  std::string config = random_.make_optional_field(
      60,
      "{name: NodeResourcesFit, args: {scoringStrategy: {resources: [{name: cpu, weight: 3}, {name: memory, weight: "
      "1}, {name: example.com/gpu, weight: 2}], type: " +
          random_.pick_one({"LeastAllocated", "MostAllocated",
                            "RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 10, score: 0}, "
                            "{utilization: 70, score: 10}, {utilization: 100, score: 3}]}"}) +
          "}}}");
  config +=
      random_.make_optional_field(30,
                                  "{name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu, weight: 1}, "
                                  "{name: memory, weight: 1}, {name: ephemeral-storage, weight: 1}]}}");
  config += random_.make_optional_field(
      30,
      "{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, "
      "topologyKey: " +
          kZoneKey + ", whenUnsatisfiable: " + random_.pick_one({"DoNotSchedule", "ScheduleAnyway"}) + "}]}}");
  config += random_.make_optional_field(30,
                                        "{name: InterPodAffinity, args: {hardPodAffinityWeight: 20, "
                                        "ignorePreferredTermsOfExistingPods: " +
                                            random_.pick_one({"true", "false"}) + "}}");
  config += random_.make_optional_field(
      20,
      "{name: NodeAffinity, args: {addedAffinity: {"
      "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: "
      "[{key: rack, operator: NotIn, values: [r0]}]}]}}}}");
  return "pluginConfig: [" + config + "], " +
         random_.make_optional_field(40,
                                     "plugins: {score: {disabled: [{name: ImageLocality}], "
                                     "enabled: [{name: PodTopologySpread, weight: 7}]}}");
}

}  // namespace zonal::test
