#include "generate/json_templates.h"

#include <fmt/core.h>

#include "base/abseil.h"

namespace zonal::generate {
namespace {

using absl::Substitute;
using absl::SubstituteAndAppend;

constexpr const char* kZoneKey = "topology.kubernetes.io/zone";
constexpr const char* kHostKey = "kubernetes.io/hostname";
constexpr ResourceAmounts kSidecarRequest{10, 16};

Random make_seeded_random(const std::string& name) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001b3;
  return Random(hash);
}

std::string join_with_commas(const std::vector<std::string>& parts) { return absl::StrJoin(parts, ","); }

// The terms of one member of `affinity`. The member is omitted if it has no terms.
class AffinityTerms {
 public:
  void add(RuleStrength strength, const std::string& term, const char* preferred_key, int weight) {
    if (strength == RuleStrength::kHard) required_.push_back(term);
    if (strength == RuleStrength::kSoft)
      preferred_.push_back(Substitute(R"({"$0":$1,"weight":$2})", preferred_key, term, weight));
  }

  void append_to(std::vector<std::string>& members, const char* name, const char* required_form) const {
    std::vector<std::string> parts;
    if (!preferred_.empty()) {
      parts.push_back(
          Substitute(R"("preferredDuringSchedulingIgnoredDuringExecution":[$0])", join_with_commas(preferred_)));
    }
    if (!required_.empty()) {
      parts.push_back(R"("requiredDuringSchedulingIgnoredDuringExecution":)" +
                      Substitute(absl::string_view(required_form), join_with_commas(required_)));
    }
    if (!parts.empty()) members.push_back(Substitute(R"("$0":{$1})", name, join_with_commas(parts)));
  }

 private:
  std::vector<std::string> required_;
  std::vector<std::string> preferred_;
};

std::string format_resources(ResourceAmounts request) {
  return Substitute(R"({"limits":{"memory":"$1Mi"},"requests":{"cpu":"$0m","memory":"$1Mi"}})", request.millicores,
                    request.mebibytes);
}

ResourceAmounts get_main_request(const App& app) {
  if (!app.has_sidecar) return app.request;
  return {app.request.millicores - kSidecarRequest.millicores, app.request.mebibytes - kSidecarRequest.mebibytes};
}

constexpr const char* kSidecarImage = "registry.example.com/platform/proxy:v1.31.4";

constexpr const char* kEnvironmentAndProbes =
    R"("env":[{"name":"LOG_LEVEL","value":"info"},{"name":"SERVICE_NAME","value":"$0"},)"
    R"({"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}],)"
    R"("imagePullPolicy":"IfNotPresent","livenessProbe":{"failureThreshold":3,"httpGet":{"path":"/healthz",)"
    R"("port":8080,"scheme":"HTTP"},"periodSeconds":10,"successThreshold":1,"timeoutSeconds":1},)"
    R"("readinessProbe":{"failureThreshold":3,"httpGet":{"path":"/ready","port":8080,"scheme":"HTTP"},)"
    R"("periodSeconds":5,"successThreshold":1,"timeoutSeconds":1},"terminationMessagePath":"/dev/termination-log",)"
    R"("terminationMessagePolicy":"File","securityContext":{"allowPrivilegeEscalation":false,"capabilities":)"
    R"({"drop":["ALL"]},"readOnlyRootFilesystem":true,"runAsNonRoot":true,"runAsUser":1000},)";

// Each pod's token volume has a unique name, as in a real cluster, so that no two specs have identical text.
constexpr const char* kTokenVolume =
    R"({"name":"kube-api-access-$0","projected":{"defaultMode":420,"sources":[{"serviceAccountToken":)"
    R"({"expirationSeconds":3607,"path":"token"}},{"configMap":{"items":[{"key":"ca.crt","path":"ca.crt"}],)"
    R"("name":"kube-root-ca.crt"}},{"downwardAPI":{"items":[{"fieldRef":{"apiVersion":"v1",)"
    R"("fieldPath":"metadata.namespace"},"path":"namespace"}]}}]}})";
constexpr const char* kTokenMount =
    R"({"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount","name":"kube-api-access-$0","readOnly":true})";

constexpr const char* kControllerFields =
    R"({"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:generateName":{},"f:labels":{".":{},)"
    R"("f:app":{},"f:team":{}},"f:ownerReferences":{".":{},"k:{\"uid\":\"$1\"}":{}}},"f:spec":{"f:containers":)"
    R"({"k:{\"name\":\"main\"}":{".":{},"f:env":{".":{},"k:{\"name\":\"LOG_LEVEL\"}":{".":{},"f:name":{},)"
    R"("f:value":{}}},"f:image":{},"f:imagePullPolicy":{},"f:livenessProbe":{".":{},"f:failureThreshold":{},)"
    R"("f:httpGet":{".":{},"f:path":{},"f:port":{}},"f:periodSeconds":{}},"f:name":{},"f:ports":{".":{},)"
    R"("k:{\"containerPort\":8080,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{},"f:protocol":{}}},)"
    R"("f:resources":{".":{},"f:limits":{".":{},"f:memory":{}},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}}}},)"
    R"("f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:terminationGracePeriodSeconds":{}}},)"
    R"("manager":"kube-controller-manager","operation":"Update","time":"$0"})";
constexpr const char* kKubeletFields =
    R"(,{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":)"
    R"({"k:{\"type\":\"ContainersReady\"}":{".":{},"f:lastProbeTime":{},"f:lastTransitionTime":{},"f:status":{},)"
    R"("f:type":{}},"k:{\"type\":\"Ready\"}":{".":{},"f:lastProbeTime":{},"f:lastTransitionTime":{},"f:status":{},)"
    R"("f:type":{}}},"f:containerStatuses":{},"f:hostIP":{},"f:phase":{},"f:podIP":{},"f:startTime":{}}},)"
    R"("manager":"kubelet","operation":"Update","subresource":"status","time":"$0"})";

constexpr const char* kContainerStatus =
    R"({"allocatedResources":{"cpu":"$5m","memory":"$6Mi"},"containerID":"containerd://$0","image":"$1",)"
    R"("imageID":"sha256:$2","lastState":{},"name":"$3","ready":true,"resources":$7,"restartCount":0,"started":true,)"
    R"("state":{"running":{"startedAt":"$4"}},"user":{"linux":{"gid":1000,"supplementalGroups":[1000],"uid":1000}},)"
    R"("volumeMounts":[{"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount","name":"kube-api-access-$8",)"
    R"("readOnly":true,"recursiveReadOnly":"Disabled"}]})";

}  // namespace

std::string hash_to_hex(const std::string& name, std::size_t digits) {
  Random random = make_seeded_random(name);
  std::string hex;
  while (hex.size() < digits) hex += fmt::format("{:016x}", random.next());
  hex.resize(digits);
  return hex;
}

std::string make_uid(const std::string& name) {
  std::string uid = hash_to_hex(name, 36);
  for (const int dash : {8, 13, 18, 23}) uid[dash] = '-';
  return uid;
}

std::string format_timestamp(int seconds) {
  return fmt::format("2026-03-{:02}T{:02}:{:02}:{:02}Z", 1 + seconds / 86400 % 28, seconds / 3600 % 24,
                     seconds / 60 % 60, seconds % 60);
}

std::string format_node_address(int node) {
  return fmt::format("10.{}.{}.{}", node / 51200, node / 200 % 256, 10 + node % 200);
}

std::string format_node_name(const ClusterPlan& plan, int node) {
  if (!plan.is_cloud) return fmt::format("node-{:05}", node);
  return fmt::format("ip-10-{}-{}-{}.eu-west-1.compute.internal", node / 51200, node / 200 % 256, 10 + node % 200);
}

AppFormatter::AppFormatter(const ClusterPlan& plan, const App& app, DetailLevel detail)
    : plan_(plan), app_(app), full_(detail == DetailLevel::kFull), revision_(hash_to_hex(app.name, 10)) {
  if (app.kind == AppKind::kStatefulSet) revision_ = app.name + "-" + revision_;
  owner_ = format_owner();
  pod_labels_ = format_labels(revision_);
  affinity_ = format_affinity("");
  pod_spec_ =
      format_placement() + format_tolerations(/*admitted=*/true) + Substitute(R"("priority":$0,)", app.priority.value);
  if (full_)
    pod_spec_ +=
        R"("enableServiceLinks":true,"imagePullSecrets":[{"name":"registry"}],"preemptionPolicy":"PreemptLowerPriority",)";
}

std::string AppFormatter::format_labels(const std::string& revision) const {
  std::string text = Substitute(R"("app":"$0")", app_.label);
  if (plan_.is_cloud) SubstituteAndAppend(&text, R"(,"team":"$0")", app_.ns);
  if (revision.empty() || app_.kind == AppKind::kBarePods || app_.kind == AppKind::kJob) return text;
  const char* key = app_.kind == AppKind::kDeployment ? "pod-template-hash" : "controller-revision-hash";
  return text + Substitute(R"(,"$0":"$1")", key, revision);
}

std::string AppFormatter::format_selector(const std::string& revision) const {
  return Substitute(R"({"matchLabels":{"app":"$0"$1}})", app_.label,
                    revision.empty() ? "" : Substitute(R"(,"pod-template-hash":"$0")", revision));
}

std::string AppFormatter::format_owner() const {
  if (app_.kind == AppKind::kBarePods) return "";
  const char* kind = app_.kind == AppKind::kDeployment    ? "ReplicaSet"
                     : app_.kind == AppKind::kStatefulSet ? "StatefulSet"
                     : app_.kind == AppKind::kDaemonSet   ? "DaemonSet"
                                                          : "Job";
  const std::string name = app_.kind == AppKind::kDeployment ? app_.name + "-" + revision_ : app_.name;
  return Substitute(R"("generateName":"$2-","ownerReferences":[{"apiVersion":"$0/v1","blockOwnerDeletion":true,)"
                    R"("controller":true,"kind":"$1","name":"$2","uid":"$3"}],)",
                    app_.kind == AppKind::kJob ? "batch" : "apps", kind, name, make_uid(kind + name));
}

std::string AppFormatter::format_affinity(const std::string& pinned_node) const {
  const auto format_pod_term = [this](const std::string& label, const char* key) {
    const std::string namespaces =
        app_.term_namespaces.empty()
            ? ""
            : Substitute(R"("namespaces":["$0"],)", absl::StrJoin(app_.term_namespaces, "\",\""));
    return Substitute(R"({"labelSelector":{"matchLabels":{"app":"$0"}},$1"topologyKey":"$2"})", label, namespaces, key);
  };
  AffinityTerms node;
  if (!pinned_node.empty()) {
    node.add(RuleStrength::kHard,
             Substitute(R"({"matchFields":[{"key":"metadata.name","operator":"In","values":["$0"]}]})", pinned_node),
             "", 0);
  } else if (app_.pool && !app_.uses_node_selector) {
    node.add(app_.pool_strength,
             Substitute(R"({"matchExpressions":[{"key":"example.com/pool","operator":"In","values":["$0"]}]})",
                        plan_.pools[*app_.pool].name),
             "preference", 50);
  }
  const int weight = plan_.is_cloud ? 100 : 1;
  AffinityTerms affinity_terms;
  affinity_terms.add(app_.affinity,
                     format_pod_term(app_.affinity_target, app_.affinity == RuleStrength::kHard ? kZoneKey : kHostKey),
                     "podAffinityTerm", weight);
  AffinityTerms anti_affinity_terms;
  anti_affinity_terms.add(app_.host_anti_affinity, format_pod_term(app_.label, kHostKey), "podAffinityTerm", weight);
  anti_affinity_terms.add(app_.zone_anti_affinity, format_pod_term(app_.label, kZoneKey), "podAffinityTerm", weight);

  std::vector<std::string> members;
  node.append_to(members, "nodeAffinity", R"({"nodeSelectorTerms":[$0]})");
  affinity_terms.append_to(members, "podAffinity", "[$0]");
  anti_affinity_terms.append_to(members, "podAntiAffinity", "[$0]");
  return members.empty() ? "" : Substitute(R"("affinity":{$0},)", join_with_commas(members));
}

std::string AppFormatter::format_placement() const {
  std::vector<std::string> spread;
  const auto add_constraint = [&](const char* key, int max_skew, RuleStrength strength) {
    spread.push_back(Substitute(R"({"labelSelector":$0,"maxSkew":$1,"topologyKey":"$2","whenUnsatisfiable":"$3"})",
                                format_selector(), max_skew, key,
                                strength == RuleStrength::kHard ? "DoNotSchedule" : "ScheduleAnyway"));
  };
  if (app_.zone_spread != RuleStrength::kNone) add_constraint(kZoneKey, app_.max_skew, app_.zone_spread);
  if (app_.host_spread) add_constraint(kHostKey, 1, RuleStrength::kSoft);

  std::string text = Substitute(R"("restartPolicy":"$0","terminationGracePeriodSeconds":$1,)",
                                app_.kind == AppKind::kJob ? "Never" : "Always", app_.grace_seconds);
  if (full_) text += R"("serviceAccountName":"default",)";
  if (full_) text += R"("dnsPolicy":"ClusterFirst","schedulerName":"default-scheduler","securityContext":{},)";
  if (!spread.empty()) SubstituteAndAppend(&text, R"("topologySpreadConstraints":[$0],)", join_with_commas(spread));
  if (!app_.priority.name.empty()) SubstituteAndAppend(&text, R"("priorityClassName":"$0",)", app_.priority.name);
  if (app_.uses_node_selector) {
    SubstituteAndAppend(&text, R"("nodeSelector":{"example.com/pool":"$0"},)", plan_.pools[*app_.pool].name);
  }
  return text;
}

std::string AppFormatter::format_tolerations(bool admitted) const {
  if (app_.kind == AppKind::kDaemonSet) return R"("tolerations":[{"operator":"Exists"}],)";
  std::vector<std::string> all;
  if (app_.pool && plan_.pools[*app_.pool].dedicated) {
    all.push_back(Substitute(R"({"effect":"NoSchedule","key":"example.com/dedicated","operator":"Equal","value":"$0"})",
                             plan_.pools[*app_.pool].name));
  }
  for (const char* state : {"not-ready", "unreachable"}) {
    if (!admitted) break;
    all.push_back(Substitute(
        R"({"effect":"NoExecute","key":"node.kubernetes.io/$0","operator":"Exists","tolerationSeconds":300})", state));
  }
  return all.empty() ? "" : Substitute(R"("tolerations":[$0],)", join_with_commas(all));
}

std::string AppFormatter::format_containers(const std::string& mounts) const {
  const char* data = app_.kind == AppKind::kStatefulSet ? R"({"mountPath":"/data","name":"data"})" : "";
  const std::string all_mounts = mounts + (!mounts.empty() && *data != '\0' ? "," : "") + data;
  std::string text = R"("containers":[{)";
  if (full_) SubstituteAndAppend(&text, absl::string_view(kEnvironmentAndProbes), app_.name);
  if (!all_mounts.empty()) SubstituteAndAppend(&text, R"("volumeMounts":[$0],)", all_mounts);
  SubstituteAndAppend(&text,
                      R"("image":"$0","name":"main","ports":[{"containerPort":8080,"protocol":"TCP"}],"resources":$1})",
                      app_.image, format_resources(get_main_request(app_)));
  if (app_.has_sidecar) {
    SubstituteAndAppend(&text, R"(,{"image":"$0","name":"proxy","resources":$1})", kSidecarImage,
                        format_resources(kSidecarRequest));
  }
  return text + "]";
}

std::string AppFormatter::format_pod_template(const std::string& revision) const {
  return Substitute(R"({"metadata":{"labels":{$0}},"spec":{$1$2$3$4}})", format_labels(revision), affinity_,
                    format_placement(), format_tolerations(/*admitted=*/false), format_containers(""));
}

std::string AppFormatter::format_pod_name(int replica) const {
  if (app_.kind == AppKind::kStatefulSet || app_.kind == AppKind::kBarePods)
    return fmt::format("{}-{}", app_.name, replica);
  // Multiplying by a number coprime to 27^5 gives pseudo-random suffixes without repeats.
  std::uint64_t code = make_seeded_random(app_.name).next_below(1'000'000) + replica * std::uint64_t{7'654'321};
  std::string name = app_.kind == AppKind::kDeployment ? app_.name + "-" + revision_ + "-" : app_.name + "-";
  for (int i = 0; i < 5; ++i, code /= 27) name += "bcdfghjklmnpqrstvwxz2456789"[code % 27];
  return name;
}

void AppFormatter::append_pod(std::string& out, int replica, int serial) const {
  const std::string name = format_pod_name(replica);
  const std::string created = format_timestamp(serial);
  const int node = replica < app_.bound ? app_.nodes[replica] : -1;
  const std::string host = node < 0 ? "" : format_node_name(plan_, node);
  const bool stateful = app_.kind == AppKind::kStatefulSet;

  out += R"({"apiVersion":"v1","kind":"Pod","metadata":{)";
  if (full_) out += R"("annotations":{"prometheus.io/port":"8080","prometheus.io/scrape":"true"},)";
  SubstituteAndAppend(&out, R"("creationTimestamp":"$0","labels":{$1)", created, pod_labels_);
  if (stateful) {
    SubstituteAndAppend(&out, R"(,"apps.kubernetes.io/pod-index":"$0","statefulset.kubernetes.io/pod-name":"$1")",
                        replica, name);
  }
  out += "},";
  if (full_) {
    out += R"("managedFields":[)";
    SubstituteAndAppend(&out, absl::string_view(kControllerFields), created, make_uid(app_.name));
    if (node >= 0) SubstituteAndAppend(&out, absl::string_view(kKubeletFields), created);
    out += "],";
  }
  SubstituteAndAppend(&out, R"("name":"$0","namespace":"$1",$2"uid":"$3"},"spec":{)", name, app_.ns, owner_,
                      make_uid("Pod" + name));

  out += app_.kind == AppKind::kDaemonSet ? format_affinity(host) : affinity_;
  out += pod_spec_;
  if (node >= 0) SubstituteAndAppend(&out, R"("nodeName":"$0",)", host);
  std::vector<std::string> volumes;
  if (stateful) {
    SubstituteAndAppend(&out, R"("hostname":"$0","subdomain":"$1",)", name, app_.name);
    volumes.push_back(Substitute(R"({"name":"data","persistentVolumeClaim":{"claimName":"data-$0"}})", name));
  }
  const std::string token = hash_to_hex(name, 5);
  if (full_) volumes.push_back(Substitute(absl::string_view(kTokenVolume), token));
  if (!volumes.empty()) SubstituteAndAppend(&out, R"("volumes":[$0],)", join_with_commas(volumes));
  out += format_containers(full_ ? Substitute(absl::string_view(kTokenMount), token) : "");
  out += R"(},"status":)";
  append_status(out, name, node, serial);
  out += '}';
}

void AppFormatter::append_status(std::string& out, const std::string& name, int node, int serial) const {
  if (node < 0) {
    out += R"({"phase":"Pending","qosClass":"Burstable"})";
    return;
  }
  const std::string started = format_timestamp(serial + 2);
  out += R"({"conditions":[)";
  for (const char* type : {"PodReadyToStartContainers", "Initialized", "ContainersReady", "PodScheduled"}) {
    if (!full_) break;
    SubstituteAndAppend(&out, R"({"lastProbeTime":null,"lastTransitionTime":"$0","status":"True","type":"$1"},)",
                        started, type);
  }
  SubstituteAndAppend(&out, R"({"lastTransitionTime":"$0","status":"True","type":"Ready"}],)", started);
  const std::string address = fmt::format("100.{}.{}.{}", 64 + serial / 64000, serial / 250 % 256, 2 + serial % 250);
  if (full_) {
    const auto append_container_status = [&](const std::string& container, const std::string& image,
                                             ResourceAmounts request) {
      SubstituteAndAppend(&out, absl::string_view(kContainerStatus), hash_to_hex(name + container, 64), image,
                          hash_to_hex(image, 64), container, started, request.millicores, request.mebibytes,
                          format_resources(request), hash_to_hex(name, 5));
    };
    out += R"("containerStatuses":[)";
    append_container_status("main", app_.image, get_main_request(app_));
    if (app_.has_sidecar) {
      out += ',';
      append_container_status("proxy", kSidecarImage, kSidecarRequest);
    }
    SubstituteAndAppend(&out, R"(],"hostIP":"$0","hostIPs":[{"ip":"$0"}],"podIPs":[{"ip":"$1"}],)",
                        format_node_address(node), address);
  }
  SubstituteAndAppend(&out, R"("phase":"Running","podIP":"$0","qosClass":"Burstable","startTime":"$1"})", address,
                      started);
}

}  // namespace zonal::generate
