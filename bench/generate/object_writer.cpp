
#include <algorithm>
#include <map>
#include <set>

#include "base/abseil.h"
#include "generate/json_templates.h"

namespace zonal::generate {
namespace {

using absl::Substitute;
using absl::SubstituteAndAppend;

class ObjectWriter {
 public:
  ObjectWriter(const ClusterPlan& plan, DetailLevel detail, const ObjectSink& sink) : plan_(plan), sink_(sink) {
    formatters_.reserve(plan.apps.size());
    for (const App& app : plan.apps) formatters_.emplace_back(plan, app, detail);
  }

  void write_all(Random& random) {
    write_classes();
    write_nodes();
    for (std::size_t i = 0; i < plan_.apps.size(); ++i) write_app(plan_.apps[i], formatters_[i]);
    write_pods(random);
  }

 private:
  void flush_object() {
    sink_(out_);
    out_.clear();
  }

  // `metadata` contains additional JSON members, each followed by a comma.
  void write_object(const char* api_version, const std::string& kind, const std::string& ns, const std::string& name,
                    const std::string& metadata, const std::string& body) {
    SubstituteAndAppend(
        &out_, R"({"apiVersion":"$0","kind":"$1","metadata":{$2"creationTimestamp":"$3","name":"$4",$5"uid":"$6"},$7})",
        api_version, kind, metadata, format_timestamp(0), name,
        ns.empty() ? "" : Substitute(R"("namespace":"$0",)", ns), make_uid(kind + name), body);
    flush_object();
  }

  void write_classes() {
    std::set<std::string> namespaces;
    std::map<std::string, std::int32_t> priorities;
    for (const App& app : plan_.apps) {
      namespaces.insert(app.ns);
      if (!app.priority.name.empty()) priorities[app.priority.name] = app.priority.value;
    }
    for (const std::string& name : namespaces) {
      write_object("v1", "Namespace", "", name, Substitute(R"("labels":{"kubernetes.io/metadata.name":"$0"},)", name),
                   R"("status":{"phase":"Active"})");
    }
    for (const auto& [name, value] : priorities) {
      write_object("scheduling.k8s.io/v1", "PriorityClass", "", name, "",
                   Substitute(R"("preemptionPolicy":"PreemptLowerPriority","value":$0)", value));
    }
    if (!plan_.is_cloud) return;
    write_object("storage.k8s.io/v1", "CSIDriver", "", kDiskDriver, "", R"("spec":{"attachRequired":true})");
    write_object("storage.k8s.io/v1", "StorageClass", "", "gp3",
                 R"("annotations":{"storageclass.kubernetes.io/is-default-class":"true"},)",
                 Substitute(R"("provisioner":"$0","reclaimPolicy":"Delete","volumeBindingMode":"WaitForFirstConsumer")",
                            kDiskDriver));
  }

  void write_nodes() {
    constexpr std::size_t kMaxListedImages = 50;  // The kubelet's limit.
    std::vector<std::vector<const App*>> node_apps(plan_.nodes.size());
    for (const App& app : plan_.apps) {
      for (const int node : app.nodes) {
        std::vector<const App*>& apps = node_apps[node];
        if (apps.size() < kMaxListedImages && (apps.empty() || apps.back() != &app)) apps.push_back(&app);
      }
    }
    for (int node = 0; node < static_cast<int>(plan_.nodes.size()); ++node) write_node(node, node_apps[node]);
  }

  void write_node(int index, const std::vector<const App*>& node_apps) {
    const NodePool& pool = plan_.pools[plan_.nodes[index].pool];
    const std::string name = format_node_name(plan_, index);
    std::string labels = Substitute(R"("kubernetes.io/hostname":"$0")", name);
    if (!plan_.zones.empty()) SubstituteAndAppend(&labels, R"(,"topology.kubernetes.io/zone":"$0")", get_zone(index));
    std::string spec;
    std::string status =
        Substitute(R"("allocatable":{"cpu":"$0m","memory":"$1Mi","pods":"$2"},"capacity":{"cpu":"$0m","memory":"$1Mi",)"
                   R"("pods":"$2"},"conditions":[{"lastHeartbeatTime":"$3","lastTransitionTime":"$3",)"
                   R"("reason":"KubeletReady","status":"True","type":"Ready"}])",
                   pool.allocatable.millicores, pool.allocatable.mebibytes, kPodsPerNode, format_timestamp(0));
    if (plan_.is_cloud) {
      SubstituteAndAppend(&labels,
                          R"(,"example.com/pool":"$0","kubernetes.io/arch":"amd64","kubernetes.io/os":"linux",)"
                          R"("node.kubernetes.io/instance-type":"$1","topology.ebs.csi.aws.com/zone":"$2",)"
                          R"("topology.kubernetes.io/region":"eu-west-1")",
                          pool.name, pool.instance_type, get_zone(index));
      spec = Substitute(R"("providerID":"aws:///$0/i-$1")", get_zone(index), hash_to_hex(name, 17));
      if (pool.dedicated) {
        SubstituteAndAppend(&spec, R"(,"taints":[{"effect":"NoSchedule","key":"example.com/dedicated","value":"$0"}])",
                            pool.name);
      }
      const auto append_image = [](std::string* out, const App* app) {
        SubstituteAndAppend(out, R"({"names":["$0@sha256:$1","$2"],"sizeBytes":$3})",
                            app->image.substr(0, app->image.rfind(':')), hash_to_hex(app->image, 64), app->image,
                            20'000'000 + std::stol(hash_to_hex(app->image, 7), nullptr, 16) * 2);
      };
      SubstituteAndAppend(&status, R"(,"addresses":[{"address":"$0","type":"InternalIP"}],"images":[$1])",
                          format_node_address(index), absl::StrJoin(node_apps, ",", append_image));
    }
    write_object("v1", "Node", "", name, Substitute(R"("labels":{$0},)", labels),
                 Substitute(R"("spec":{$0},"status":{$1})", spec, status));
    if (!plan_.is_cloud) return;
    write_object("storage.k8s.io/v1", "CSINode", "", name, "",
                 Substitute(R"("spec":{"drivers":[{"allocatable":{"count":$2},"name":"$0","nodeID":"i-$1",)"
                            R"("topologyKeys":["topology.ebs.csi.aws.com/zone"]}]})",
                            kDiskDriver, hash_to_hex(name, 17), std::max(kDisksPerNode, count_disks(index))));
  }

  void write_app(const App& app, const AppFormatter& formatter) {
    const std::string common =
        Substitute(R"("selector":$0,"template":$1)", formatter.format_selector(), formatter.format_pod_template());
    switch (app.kind) {
      case AppKind::kBarePods: break;
      case AppKind::kDeployment: write_deployment(app, formatter, common); break;
      case AppKind::kStatefulSet: write_stateful_set(app, formatter, common); break;
      case AppKind::kDaemonSet:
        write_object("apps/v1", "DaemonSet", app.ns, app.name, "",
                     Substitute(R"("spec":{$0},"status":{"currentNumberScheduled":$1,"desiredNumberScheduled":$1,)"
                                R"("numberMisscheduled":0,"numberReady":$1})",
                                common, app.bound));
        break;
      case AppKind::kJob:
        write_object(
            "batch/v1", "Job", app.ns, app.name, "",
            Substitute(R"("spec":{"backoffLimit":$2,"completions":$1,"manualSelector":true,"parallelism":$1,$0},)"
                       R"("status":{"active":$1,"startTime":"$3"})",
                       common, app.count_replicas(), std::max(6, app.count_replicas()), format_timestamp(0)));
        break;
    }
    if (app.has_service) {
      write_object("v1", "Service", app.ns, app.name, "",
                   Substitute(R"("spec":{$1"ports":[{"name":"http","port":80,"protocol":"TCP","targetPort":8080}],)"
                              R"("selector":{"app":"$0"},"type":"ClusterIP"})",
                              app.label, app.kind == AppKind::kStatefulSet ? R"("clusterIP":"None",)" : ""));
    }
    if (app.has_budget) {
      const int allowed = std::max(1, app.count_replicas() / 4);
      write_object("policy/v1", "PodDisruptionBudget", app.ns, app.name, "",
                   Substitute(R"("spec":{"maxUnavailable":$1,"selector":$0},"status":{"currentHealthy":$2,)"
                              R"("desiredHealthy":$3,"disruptionsAllowed":$4,"expectedPods":$5})",
                              formatter.format_selector(), allowed, app.bound, app.count_replicas() - allowed,
                              std::max(0, allowed - app.pending), app.count_replicas()));
    }
  }

  void write_deployment(const App& app, const AppFormatter& formatter, const std::string& common) {
    const auto format_status = [](int replicas, int ready) {
      return Substitute(R"("status":{"availableReplicas":$1,"readyReplicas":$1,"replicas":$0})", replicas, ready);
    };
    const auto format_revision = [](int number) {
      return Substitute(R"("annotations":{"deployment.kubernetes.io/revision":"$0"},)", number);
    };
    write_object("apps/v1", "Deployment", app.ns, app.name, format_revision(2),
                 Substitute(R"("spec":{"replicas":$0,$1},$2)", app.count_replicas(), common,
                            format_status(app.count_replicas(), app.bound)));
    const auto write_replica_set = [&](const App& version, const AppFormatter& version_formatter,
                                       const std::string& hash, int number) {
      write_object(
          "apps/v1", "ReplicaSet", app.ns, app.name + "-" + hash,
          format_revision(number) +
              Substitute(R"("labels":{"app":"$0","pod-template-hash":"$1"},"ownerReferences":[{"apiVersion":)"
                         R"("apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"Deployment","name":"$2",)"
                         R"("uid":"$3"}],)",
                         app.label, hash, app.name, make_uid("Deployment" + app.name)),
          Substitute(R"("spec":{"replicas":$0,"selector":$1,"template":$2},$3)", version.count_replicas(),
                     version_formatter.format_selector(hash), version_formatter.format_pod_template(hash),
                     format_status(version.count_replicas(), version.bound)));
    };
    write_replica_set(app, formatter, formatter.revision(), 2);
    if (!plan_.is_cloud) return;
    // The previous revision, scaled to zero.
    App previous = app;
    previous.bound = previous.pending = 0;
    previous.image += "-rc1";
    write_replica_set(previous, AppFormatter(plan_, previous, DetailLevel::kLean), hash_to_hex(previous.image, 10), 1);
  }

  void write_stateful_set(const App& app, const AppFormatter& formatter, const std::string& common) {
    constexpr const char* kClaim =
        R"("accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"100Gi"}},"storageClassName":"gp3")";
    write_object("apps/v1", "StatefulSet", app.ns, app.name, "",
                 Substitute(R"("spec":{"podManagementPolicy":"$5","replicas":$0,$1,"serviceName":"$2",)"
                            R"("volumeClaimTemplates":[{"metadata":{"name":"data"},"spec":{$3}}]},"status":)"
                            R"({"availableReplicas":$0,"currentRevision":"$4","readyReplicas":$0,"replicas":$0,)"
                            R"("updateRevision":"$4"})",
                            app.bound, common, app.name, kClaim, formatter.revision(),
                            app.bound > 5 ? "Parallel" : "OrderedReady"));
    for (int replica = 0; replica < app.bound; ++replica) {
      const std::string claim = "data-" + formatter.format_pod_name(replica);
      const std::string volume = "pvc-" + make_uid("PersistentVolumeClaim" + claim);
      // The claimRef has no uid, so that it stays valid when an API server assigns the claim a new uid.
      write_object(
          "v1", "PersistentVolume", "", volume, "",
          Substitute(R"("spec":{"accessModes":["ReadWriteOnce"],"capacity":{"storage":"100Gi"},"claimRef":)"
                     R"({"apiVersion":"v1","kind":"PersistentVolumeClaim","name":"$0","namespace":"$1"},)"
                     R"("csi":{"driver":"$2","fsType":"ext4","volumeHandle":"vol-$3"},"nodeAffinity":{"required":)"
                     R"({"nodeSelectorTerms":[{"matchExpressions":[{"key":"topology.ebs.csi.aws.com/zone",)"
                     R"("operator":"In","values":["$4"]}]}]}},"persistentVolumeReclaimPolicy":"Delete",)"
                     R"("storageClassName":"gp3"},"status":{"phase":"Bound"})",
                     claim, app.ns, kDiskDriver, hash_to_hex(claim, 17), get_zone(app.nodes[replica])));
      write_object(
          "v1", "PersistentVolumeClaim", app.ns, claim,
          Substitute(R"("annotations":{"pv.kubernetes.io/bind-completed":"yes"},"labels":{"app":"$0"},)", app.label),
          Substitute(R"("spec":{$0,"volumeName":"$1"},"status":{"phase":"Bound"})", kClaim, volume));
    }
  }

  // Bound pods are grouped by workload, as a server lists them. Pending pods are shuffled, with increasing creation
  // times.
  void write_pods(Random& random) {
    int serial = 0;
    std::vector<std::pair<const AppFormatter*, int>> queue;
    for (std::size_t i = 0; i < plan_.apps.size(); ++i) {
      for (int replica = 0; replica < plan_.apps[i].count_replicas(); ++replica) {
        if (replica >= plan_.apps[i].bound) {
          queue.emplace_back(&formatters_[i], replica);
          continue;
        }
        formatters_[i].append_pod(out_, replica, serial++);
        flush_object();
      }
    }
    random.shuffle(queue);
    for (const auto& [formatter, replica] : queue) {
      formatter->append_pod(out_, replica, serial++);
      flush_object();
    }
  }

  int count_disks(int node) {
    if (disks_.empty()) {
      disks_.resize(plan_.nodes.size());
      for (const App& app : plan_.apps) {
        for (const int each : app.nodes) disks_[each] += app.kind == AppKind::kStatefulSet ? 1 : 0;
      }
    }
    return disks_[node];
  }

  [[nodiscard]] const std::string& get_zone(int node) const { return plan_.zones[plan_.nodes[node].zone]; }

  static constexpr int kDisksPerNode = 39;

  const ClusterPlan& plan_;
  const ObjectSink& sink_;
  std::vector<AppFormatter> formatters_;
  std::vector<int> disks_;
  std::string out_;
};

}  // namespace

void write_objects(const ClusterPlan& plan, DetailLevel detail, Random& random, const ObjectSink& sink) {
  ObjectWriter(plan, detail, sink).write_all(random);
}

}  // namespace zonal::generate
