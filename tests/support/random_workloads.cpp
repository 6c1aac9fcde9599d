#include "support/random_workloads.h"

#include <fmt/core.h>

#include "input/yaml/yaml.h"

namespace zonal::test {
namespace {

using std::to_string;

const std::string kHostnameKey = "kubernetes.io/hostname";
constexpr int kWorkloadCount = 14;

std::string make_app_selector(const std::string& app) { return "{matchLabels: {app: " + app + "}}"; }

}  // namespace

RandomWorkloads::RandomWorkloads(std::uint64_t seed)
    : random_(seed), has_tight_capacity_(random_.next_bool(25)), uses_default_toleration_(random_.next_bool(20)) {
  const int zone_count = random_.next_bool(70) ? 3 : random_.next_int(2, 4);
  for (int zone = 0; zone < zone_count; ++zone) {
    zones_.push_back("z" + to_string(zone));
    for (int node = random_.next_int(1, 3); node > 0; --node) {
      nodes_.push_back(fmt::format("z{}-n{}", zone, node));
      add_object(
          fmt::format("{{apiVersion: v1, kind: Node, metadata: {{name: {0}, labels: {{{1}: {0}, {2}: {3}}}}}, "
                      "status: {{capacity: {{cpu: '4', memory: 16Gi, pods: '110'}}}}}}",
                      nodes_.back(), kHostnameKey, kZoneKey, zones_.back()));
    }
  }
  add_object("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}");
  add_object(
      "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.test, "
      "volumeBindingMode: WaitForFirstConsumer}");
  for (int index = 0; index < kWorkloadCount; ++index) add_workload("w" + to_string(index));
}

void RandomWorkloads::add_object(const std::string& yaml) {
  objects_.push_back(input::convert_yaml_to_json(yaml, yaml));
}

void RandomWorkloads::add_workload(const std::string& name) {
  const std::string kind =
      random_.pick_one({"Deployment", "Deployment", "Deployment", "Deployment", "Deployment", "Deployment",
                        "StatefulSet", "StatefulSet", "StatefulSet", "DaemonSet", "Job"});
  std::string pod = kind == "DaemonSet" ? "containers: [{name: c, image: 'app:1'}], " : make_pod_spec(name);
  std::string spec = kind == "Job" ? "" : "selector: " + make_app_selector(name) + ", ";
  if (kind == "Deployment") {
    spec += fmt::format("replicas: {}, ", random_.next_int(1, 7));
    spec += random_.make_optional_field(
        50, "strategy: " + random_.pick_one({"{type: Recreate}", "{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}",
                                             "{rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}",
                                             "{rollingUpdate: {maxSurge: 100%, maxUnavailable: 1}}"}));
  } else if (kind == "StatefulSet") {
    spec += fmt::format("replicas: {}, ", random_.next_int(1, 5));
    spec += random_.make_optional_field(50, "podManagementPolicy: Parallel");
    spec +=
        random_.make_optional_field(50,
                                    "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, "
                                    "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]");
    pod += random_.make_optional_field(40, "terminationGracePeriodSeconds: 0");
  } else if (kind == "Job") {
    // One pod only, because the backoff after several failures would last longer than the outage.
    spec += random_.make_optional_field(30, "podReplacementPolicy: Failed");
    spec += random_.make_optional_field(30, "backoffLimit: 0");
    pod += "restartPolicy: Never";
  }
  add_object(fmt::format(
      "{{apiVersion: {}/v1, kind: {}, metadata: {{name: {}, namespace: default}}, spec: {{{}template: {{metadata: "
      "{{labels: {{app: {}}}}}, spec: {{{}}}}}}}}}",
      kind == "Job" ? "batch" : "apps", kind, name, spec, name, pod));
  if (kind != "Job" && kind != "DaemonSet" && random_.next_bool(30)) {
    add_object(
        fmt::format("{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {}, namespace: default}}, "
                    "spec: {{selector: {}, {}}}}}",
                    name, make_app_selector(name),
                    random_.pick_one({"maxUnavailable: 1", "maxUnavailable: 50%", "minAvailable: 2"})));
  }
  names_.push_back(name);
}

std::string RandomWorkloads::make_pod_spec(const std::string& name) {
  // About 45 pods share the nodes, which have 4 CPUs each.
  const int millicores = has_tight_capacity_ ? random_.next_int(40, 110) * static_cast<int>(nodes_.size()) : 10;
  std::string spec =
      fmt::format("containers: [{{name: c, image: 'app:1', resources: {{requests: {{cpu: {}m}}}}}}], ", millicores);
  spec += random_.make_optional_field(has_tight_capacity_ ? 25 : 0, "priorityClassName: high");
  spec += "topologySpreadConstraints: [" + random_.make_optional_field(55, make_spread_constraint(name, kZoneKey));
  spec += random_.make_optional_field(20, make_spread_constraint(name, kHostnameKey)) + "], ";
  spec += random_.make_optional_field(40, make_affinity(name));
  return spec + make_tolerations();
}

std::string RandomWorkloads::make_spread_constraint(const std::string& name, const std::string& key) {
  const bool hard = random_.next_bool(80);
  std::string rule =
      fmt::format("{{topologyKey: {}, labelSelector: {}, whenUnsatisfiable: {}, maxSkew: {}, ", key,
                  make_app_selector(name), hard ? "DoNotSchedule" : "ScheduleAnyway", random_.next_bool(75) ? 1 : 2);
  rule += random_.make_optional_field(40, "nodeTaintsPolicy: Honor");
  rule += random_.make_optional_field(30, "matchLabelKeys: [pod-template-hash]");
  return rule + random_.make_optional_field(hard ? 20 : 0, "minDomains: " + to_string(zones_.size())) + "}";
}

std::string RandomWorkloads::make_affinity(const std::string& name) {
  const auto make_required_term = [](const std::string& app, const std::string& key) {
    return fmt::format("{{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, labelSelector: {}}}]}}",
                       key, make_app_selector(app));
  };
  const std::string other = names_.empty() ? name : random_.pick_one(names_);
  return "affinity: {" +
         random_.pick_one({"podAntiAffinity: " + make_required_term(name, kZoneKey),
                           "podAntiAffinity: " + make_required_term(name, kHostnameKey),
                           "podAntiAffinity: " + make_required_term(name, kHostnameKey),
                           "podAffinity: " + make_required_term(name, kZoneKey),
                           "podAffinity: " + make_required_term(other, kZoneKey),
                           "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
                           "[{matchExpressions: [{key: " +
                               kZoneKey + ", operator: In, values: [z0, z1]}]}]}}"}) +
         "}";
}

std::string RandomWorkloads::make_tolerations() {
  if (uses_default_toleration_ && random_.next_bool(50)) return "";
  const std::string unreachable = "{key: node.kubernetes.io/unreachable, operator: Exists, effect: ";
  std::string list = unreachable + "NoExecute, ";
  list += random_.make_optional_field(92, "tolerationSeconds: " + random_.pick_one({"0", "20", "50", "80"})) + "}, ";
  return "tolerations: [" + list + random_.make_optional_field(6, unreachable + "NoSchedule}") + "], ";
}

}  // namespace zonal::test
