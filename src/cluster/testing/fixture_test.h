// Builds small clusters for the tests of every layer. Each make_* function returns YAML, which tests concatenate:
//
//   LoadedCluster loaded(make_nodes("a b c") + make_workload({.replicas = 2}) + make_pods("a !b"));
//
// Fields such as `spec` and `labels` are the entries of a YAML flow mapping, without the braces. By default, objects
// belong to the app "web" in the namespace "shop". The test program must link zonal_input.
#pragma once

#include <fmt/core.h>

#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/load.h"
#include "input/read.h"

namespace zonal::fixture {

inline std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

// Returns `entries` with a trailing comma, unless it is empty.
inline std::string format_entries(std::string_view entries) {
  return entries.empty() ? std::string() : std::string(entries) + ", ";
}

// For any kind, such as Istio's or Karpenter's. `fields` are the top-level fields after `metadata`.
inline std::string make_object(std::string_view api_version, std::string_view kind, std::string_view metadata,
                               std::string_view fields) {
  return fmt::format("---\n{{apiVersion: {}, kind: {}, metadata: {{{}}}, {}}}\n", api_version, kind, metadata, fields);
}

struct NodeOptions {
  std::string labels;
  std::string spec;
  int cpu = 4;
  int max_pods = 110;
  bool has_topology_labels = true;
};

// `names` is space-separated. The first letter of a name is the zone: "a" and "a2" are in zone a of region r.
inline std::string make_nodes(std::string_view names, const NodeOptions& options = {}) {
  std::string text;
  for (const std::string& name : split_words(names)) {
    const std::string topology = fmt::format("{}: r, {}: '{}', ", api::kRegionLabel, api::kZoneLabel, name[0]);
    text += make_object("v1", "Node",
                        fmt::format("name: {0}, labels: {{{1}: {0}, {2}{3}}}", name, api::kHostnameLabel,
                                    options.has_topology_labels ? topology : "", options.labels),
                        fmt::format("spec: {{{}}}, status: {{allocatable: {{cpu: {}, pods: {}}}}}", options.spec,
                                    options.cpu, options.max_pods));
  }
  return text;
}

// The spec of a pod with one container.
struct PodSpecOptions {
  std::string fields;
  int cpu = 1;
  std::string container = "app";  // "istio-proxy" puts the pod in the mesh.
};

inline std::string format_pod_spec(const PodSpecOptions& options) {
  return fmt::format("containers: [{{name: {}, image: x, resources: {{requests: {{cpu: {}}}}}}}], {}",
                     options.container, options.cpu, options.fields);
}

// These two return PodSpecOptions::fields.
inline std::string format_spread(std::string_view topology_key = api::kZoneLabel, std::string_view fields = "",
                                 std::string_view when_unsatisfiable = "DoNotSchedule",
                                 std::string_view selector = "matchLabels: {app: web}") {
  return fmt::format(
      "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {}, whenUnsatisfiable: {}, labelSelector: {{{}}}, {}}}]",
      topology_key, when_unsatisfiable, selector, fields);
}
inline std::string format_anti_affinity(std::string_view topology_key, std::string_view app = "web") {
  return fmt::format(
      "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
      "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
      topology_key, app);
}

struct WorkloadOptions {
  std::string kind = "Deployment";
  std::string app = "web";
  std::string ns = "shop";
  int replicas = 1;  // The parallelism of a Job. Ignored for a DaemonSet.
  std::string spec;  // For a CronJob, the spec that contains jobTemplate.
  PodSpecOptions pod;
};

inline std::string make_workload(const WorkloadOptions& options = {}) {
  const bool is_batch = options.kind.ends_with("Job");
  std::string spec = fmt::format("template: {{metadata: {{labels: {{app: {}}}}}, spec: {{{}}}}}", options.app,
                                 format_pod_spec(options.pod));
  if (!is_batch) spec += fmt::format(", selector: {{matchLabels: {{app: {}}}}}", options.app);
  if (options.kind != "DaemonSet")
    spec += fmt::format(", {}: {}", is_batch ? "parallelism" : "replicas", options.replicas);
  if (options.kind == "CronJob") spec = fmt::format("jobTemplate: {{spec: {{{}}}}}", spec);
  return make_object(is_batch ? "batch/v1" : "apps/v1", options.kind,
                     fmt::format("name: {}, namespace: {}", options.app, options.ns),
                     fmt::format("spec: {{{}, {}}}", spec, options.spec));
}

struct PodOptions {
  std::string owner_kind = "Deployment";  // The owner is named `app`. Empty for bare pods.
  std::string app = "web";
  std::string ns = "shop";
  std::string labels;
  std::string metadata;
  PodSpecOptions spec;
  bool mounts_claim = false;  // Pod APP-N mounts the claim data-APP-N.
  int subnet = 1;             // Pod APP-N has the address 10.0.SUBNET.N.
};

// Makes the pods APP-0, APP-1 and so on, one for each of the space-separated `node_names`. A leading "!" makes the pod
// not Ready, and the name "-" makes it Pending.
inline std::string make_pods(std::string_view node_names, const PodOptions& options = {}) {
  const bool has_replica_set = options.owner_kind == "Deployment";
  std::string metadata =
      fmt::format("namespace: {}, labels: {{app: {}, {}{}}}, {}", options.ns, options.app,
                  has_replica_set ? "pod-template-hash: h, " : "", options.labels, format_entries(options.metadata));
  if (!options.owner_kind.empty()) {
    metadata +=
        fmt::format("ownerReferences: [{{apiVersion: {}/v1, kind: {}, name: {}{}, controller: true}}]",
                    options.owner_kind == "Job" ? "batch" : "apps", has_replica_set ? "ReplicaSet" : options.owner_kind,
                    options.app, has_replica_set ? "-h" : "");
  }
  std::string text;
  for (int index = 0; const std::string& word : split_words(node_names)) {
    const std::string name = fmt::format("{}-{}", options.app, index);
    const bool is_ready = !word.starts_with('!');
    std::string spec, status = "phase: Pending";
    if (options.mounts_claim)
      spec = fmt::format("volumes: [{{name: data, persistentVolumeClaim: {{claimName: data-{}}}}}], ", name);
    if (word != "-") {
      spec += fmt::format("nodeName: {}, ", word.substr(is_ready ? 0 : 1));
      status = fmt::format("phase: Running, podIP: 10.0.{}.{}, conditions: [{{type: Ready, status: '{}'}}]",
                           options.subnet, index, is_ready ? "True" : "False");
    }
    text += make_object("v1", "Pod", fmt::format("name: {}, {}", name, metadata),
                        fmt::format("spec: {{{}{}}}, status: {{{}}}", spec, format_pod_spec(options.spec), status));
    ++index;
  }
  return text;
}

inline std::string make_service(std::string_view app = "web", std::string_view spec = "",
                                std::string_view annotations = "") {
  return make_object(
      "v1", "Service", fmt::format("name: {}, namespace: shop, annotations: {{{}}}", app, annotations),
      fmt::format("spec: {{selector: {{app: {}}}, ports: [{{name: http, port: 80}}, {{name: tls, port: 443}}], {}}}",
                  app, spec));
}

inline std::string make_budget(std::string_view spec, std::string_view name = "web") {
  return make_object("policy/v1", "PodDisruptionBudget", fmt::format("name: {}, namespace: shop", name),
                     fmt::format("spec: {{selector: {{matchLabels: {{app: web}}}}, {}}}", spec));
}

inline std::string make_pod_autoscaler(int min_replicas, int max_replicas) {
  return make_object(
      "autoscaling/v2", "HorizontalPodAutoscaler", "name: web, namespace: shop",
      fmt::format("spec: {{minReplicas: {}, maxReplicas: {}, scaleTargetRef: {{kind: Deployment, name: web}}}}",
                  min_replicas, max_replicas));
}

inline std::string make_priority_class(std::string_view name, int value) {
  return make_object("scheduling.k8s.io/v1", "PriorityClass", fmt::format("name: {}", name),
                     fmt::format("value: {}", value));
}

// The class is named "fast".
inline std::string make_storage_class(std::string_view provisioner, std::string_view fields = "") {
  return make_object("storage.k8s.io/v1", "StorageClass", "name: fast",
                     fmt::format("provisioner: {}, {}", provisioner, fields));
}

// A claim, and the EBS volume of the same name in `zone` to which it is bound.
inline std::string make_bound_claim(std::string_view name, std::string_view zone) {
  return make_object("v1", "PersistentVolumeClaim", fmt::format("name: {}, namespace: shop", name),
                     fmt::format("spec: {{volumeName: {}}}, status: {{phase: Bound}}", name)) +
         make_object("v1", "PersistentVolume", fmt::format("name: {}", name),
                     fmt::format("spec: {{storageClassName: fast, claimRef: {{namespace: shop, name: {0}}}, "
                                 "csi: {{driver: ebs.csi.aws.com, volumeHandle: {0}}}, nodeAffinity: {{required: "
                                 "{{nodeSelectorTerms: [{{matchExpressions: [{{key: {1}, operator: In, "
                                 "values: [{2}]}}]}}]}}}}}}",
                                 name, api::kZoneLabel, zone));
}

inline api::Objects read_objects(std::string_view yaml) {
  api::Objects objects;
  api::Pool pool;
  input::read_text(yaml, "test.yaml", {}, pool, objects);
  objects.finish();
  return objects;
}

// Returns kNone if `state` has no pod named `name`.
inline cluster::PodId find_pod(const cluster::Cluster& state, std::string_view name) {
  for (const cluster::PodId id : state.pod_ids()) {
    if (state[id].exists() && state.name(id) == name) return id;
  }
  return cluster::PodId::kNone;
}

inline std::vector<cluster::NodeId> find_nodes(const cluster::Cluster& state, std::string_view names) {
  std::vector<cluster::NodeId> nodes;
  for (const std::string& name : split_words(names)) nodes.push_back(state.nodes().find(name));
  return nodes;
}

// A cluster, and the objects that must outlive it.
struct LoadedCluster {
  explicit LoadedCluster(std::string_view yaml) : objects(read_objects(yaml)), cluster(cluster::load(objects)) {}

  api::Objects objects;
  cluster::Cluster cluster;
};

}  // namespace zonal::fixture
