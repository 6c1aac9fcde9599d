// Tests `zonal scheduler` with each kind of pod, and the reports of shadow mode.
#include <fmt/core.h>

#include "live/lab/bulk.h"
#include "live/lab/provisioner.h"
#include "live/scheduler/loop/api_requests.h"
#include "support/scheduler_fixture.h"

namespace zonal::test {
namespace {

using namespace std::chrono_literals;

class SchedulerTest : public SchedulerFixture {
 protected:
  static void wait_for_event(std::string_view note) {
    wait_until(note, [&] { return contains(read_object("Event"), note); });
  }
  static void bind_manually(const std::string& name, std::string_view node) {
    get_client().send_or_throw(
        live::scheduler::make_bind_request({"default/" + name, get_pod(name).meta.uid}, 0, node));
  }
};

std::string make_claim_yaml(std::string_view name, std::string_view storage_class) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {}, namespace: default}}, spec: "
      "{{storageClassName: {}, accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}\n",
      name, storage_class);
}

std::string make_storage_class_yaml(std::string_view name, std::string_view provisioner) {
  return fmt::format(
      "---\n{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: {}}}, provisioner: {}, "
      "volumeBindingMode: WaitForFirstConsumer}}\n",
      name, provisioner);
}

std::string make_claim_volume(std::string_view claim) {
  return fmt::format("volumes: [{{name: data, persistentVolumeClaim: {{claimName: {}}}}}]", claim);
}

TEST_F(SchedulerTest, BindsOnlyItsOwnPodsAndReleasesLeaseOnSigterm) {
  create_objects(make_node_yaml("small", "a", 2) + make_node_yaml("large", "b", 16) +
                 make_pod_yaml("theirs", "1", "", "plain", "default-scheduler") + make_pod_yaml("early", "1"));
  const auto scheduler = start_scheduler({"--leader-elect"});
  EXPECT_EQ(wait_for_node("early"), "large");
  create_objects(make_pod_yaml("late", "1", "nodeSelector: {topology.kubernetes.io/zone: a}"));
  EXPECT_EQ(wait_for_node("late"), "small");
  wait_for_event("Successfully assigned default/late to small");
  EXPECT_EQ(get_pod("theirs").node, "");
  EXPECT_EQ(scheduler->get_bind_count(), 2);
  EXPECT_EQ(scheduler->get_metric("scheduler_scheduling_algorithm_duration_seconds_count"), 2);
  EXPECT_TRUE(scheduler->is_leader());

  EXPECT_EQ(scheduler->stop(), 0);
  EXPECT_TRUE(contains(read_object("Lease", "zonal"), R"("holderIdentity":"")"));
  EXPECT_FALSE(contains(scheduler->read_log(), "warning"));
}

TEST_F(SchedulerTest, ReportsUnschedulableReasonAndBindsAfterClusterChange) {
  const auto scheduler = start_scheduler();
  create_objects(make_node_yaml("full", "a", 2) +
                 make_node_yaml("tainted", "b", 2, "taints: [{key: gpu, effect: NoSchedule}]"));
  wait_until("both nodes", [&] { return scheduler->get_metric(R"(scheduler_cache_size{type="nodes"})") == 2; });
  create_objects(make_pod_yaml("holder", "2", "nodeName: full") + make_pod_yaml("first", "2"));
  const std::string message =
      "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s). no new claims to deallocate, "
      "preemption: 0/2 nodes are available: 1 No preemption victims found for incoming pod, 1 Preemption is not "
      "helpful for scheduling.";
  EXPECT_EQ(wait_for_message("first"), message);
  EXPECT_TRUE(contains(read_object("Pod", "first"), R"("reason":"Unschedulable")"));
  wait_for_event(message);

  create_objects(make_pod_yaml("second", "2") + make_pod_yaml("third", "2") + make_pod_yaml("fourth", "2"));
  EXPECT_EQ(wait_for_message("fourth"), message);
  delete_object("Pod", "holder");
  EXPECT_EQ(wait_for_node("first"), "full");
  patch_object("Node", "tainted", R"({"spec":{"taints":null}})");
  EXPECT_EQ(wait_for_node("second"), "tainted");
  patch_object("Pod", "first/status", R"({"status":{"phase":"Succeeded"}})");
  EXPECT_EQ(wait_for_node("third"), "full");
  create_objects(make_node_yaml("new", "c", 2));
  EXPECT_EQ(wait_for_node("fourth"), "new");
}

TEST_F(SchedulerTest, SkipsGatedPodsAndRejectsUnsupportedFeatures) {
  const auto scheduler = start_scheduler();
  create_objects(make_node_yaml("n1", "a", 4) +
                 make_pod_yaml("gated", "1", "schedulingGates: [{name: example.com/quota}]") +
                 make_pod_yaml("device", "1", "resourceClaims: [{name: gpu, resourceClaimName: gpu}]") +
                 make_pod_yaml("plain", "1"));
  EXPECT_EQ(wait_for_node("plain"), "n1");
  EXPECT_TRUE(contains(wait_for_message("device"), "zonal cannot honour spec.resourceClaims"));
  EXPECT_EQ(get_pod("gated").node, "");
  patch_object("Pod", "gated", R"({"spec":{"schedulingGates":null}})");
  EXPECT_EQ(wait_for_node("gated"), "n1");
  EXPECT_EQ(get_pod("device").node, "");
}

TEST_F(SchedulerTest, PreemptionRespectsBudgetAndReservesNominatedNode) {
  create_objects(make_node_yaml("n1", "a", 4) + make_node_yaml("n2", "b", 4) +
                 make_pod_yaml("guarded", "3", "nodeName: n1", "guarded") +
                 make_pod_yaml("victim", "3", "nodeName: n2") + R"(---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guarded, namespace: default},
 spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}
)");
  const auto scheduler = start_scheduler();
  create_objects(make_pod_yaml("urgent", "4", "priorityClassName: high"));
  wait_until("the eviction",
             [] { return get_pod("victim").meta.deleting && get_pod("urgent").nominated_node == "n2"; });
  EXPECT_TRUE(get_pod("victim").preempted);
  wait_for_event("Preempted by pod " + get_pod("urgent").meta.uid + " on node n2");

  create_objects(make_pod_yaml("rival", "1", "nodeSelector: {kubernetes.io/hostname: n2}"));
  EXPECT_TRUE(contains(wait_for_message("rival"), "1 Insufficient cpu"));
  delete_object("Pod", "victim");
  EXPECT_EQ(wait_for_node("urgent"), "n2");
  EXPECT_FALSE(get_pod("guarded").meta.deleting);
  EXPECT_EQ(get_pod("rival").node, "");
  EXPECT_EQ(scheduler->get_metric("scheduler_preemption_victims_sum"), 1);
}

TEST_F(SchedulerTest, BindsVolumesThatWaitForTheirFirstConsumer) {
  const auto scheduler = start_scheduler();
  create_objects(make_node_yaml("n1", "a", 4) + make_node_yaml("n2", "b", 16) +
                 make_storage_class_yaml("zonal-disk", "disk.example.com") +
                 make_storage_class_yaml("local", "kubernetes.io/no-provisioner") + R"(---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: on-n1}, status: {phase: Available}, spec: {
 storageClassName: local, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
 nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}}}
)" + make_claim_yaml("new", "zonal-disk") +
                 make_claim_yaml("one", "local") + make_claim_yaml("two", "local"));
  create_objects(make_pod_yaml("dynamic", "1", make_claim_volume("new")) +
                 make_pod_yaml("static", "1", make_claim_volume("one")));
  const auto selects_n2 = [] {
    return contains(read_object("PersistentVolumeClaim", "new"), R"(selected-node":"n2")");
  };
  wait_until("a node to be selected", selects_n2);
  wait_until("a reservation", [] { return contains(read_object("PersistentVolume", "on-n1"), R"("name":"one")"); });
  create_objects(make_pod_yaml("loser", "1", make_claim_volume("two")));
  EXPECT_TRUE(contains(wait_for_message("loser"), "didn't find available persistent volumes to bind"));
  EXPECT_EQ(get_pod("dynamic").node + get_pod("static").node, "");

  // A provisioner signals failure by removing the annotation.
  patch_object("PersistentVolumeClaim", "new",
               R"({"metadata":{"annotations":{"volume.kubernetes.io/selected-node":null}}})");
  wait_for_event("provisioning failed for PVC");
  wait_until("another try", selects_n2);

  const live::lab::FakeProvisioner provisioner(get_client());
  get_control_plane().start(live::lab::Component::kControllerManager, {"--pvclaimbinder-sync-period=1s"});
  EXPECT_EQ(wait_for_node("dynamic"), "n2");
  EXPECT_EQ(wait_for_node("static"), "n1");
  EXPECT_EQ(get_pod("loser").node, "");
}

TEST_F(SchedulerTest, RetriesAfterNamespaceLabelChange) {
  const auto scheduler = start_scheduler();
  create_objects(
      make_node_yaml("n1", "a", 4) + make_pod_yaml("cache", "1", "nodeName: n1", "cache") +
      make_pod_yaml("web", "1", R"(affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{
  topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}},
  namespaceSelector: {matchLabels: {shared: "yes"}}}]}})"));
  wait_until("the reason", [] { return contains(wait_for_message("web"), "didn't match pod affinity rules"); });
  patch_object("Namespace", "default", R"({"metadata":{"labels":{"shared":"yes"}}})");
  EXPECT_EQ(wait_for_node("web"), "n1");
}

TEST_F(SchedulerTest, SpreadsAControllersPodsByDefault) {
  std::string yaml = make_node_yaml("n1", "a", 64) + make_node_yaml("n2", "b", 8) + R"(---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: default}, spec: {replicas: 0,
 selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}
)";
  for (const char* name : {"web-1", "web-2"}) {
    std::string owned = make_pod_yaml(name, "500m", "", "web");
    yaml += owned.insert(
        owned.find("labels:"),
        "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}], ");
  }
  create_objects(yaml);
  const auto scheduler = start_scheduler();
  EXPECT_EQ(wait_for_node("web-1"), "n1");
  EXPECT_EQ(wait_for_node("web-2"), "n2");
}

TEST_F(SchedulerTest, ServesTheProfilesOfAConfigurationButNotKubeSchedulers) {
  const auto scheduler = start_scheduler({"--config", create_temp_file(R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler
- schedulerName: packer
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
)")});
  create_objects(make_node_yaml("busy", "a", 8) + make_node_yaml("empty", "a", 8));
  wait_until("both nodes", [&] { return scheduler->get_metric(R"(scheduler_cache_size{type="nodes"})") == 2; });
  create_objects(make_pod_yaml("holder", "3", "nodeName: busy") +
                 make_pod_yaml("theirs", "1", "", "plain", "default-scheduler") + make_pod_yaml("spread", "1") +
                 make_pod_yaml("packed", "1", "", "plain", "packer"));
  EXPECT_EQ(wait_for_node("spread"), "empty");
  EXPECT_EQ(wait_for_node("packed"), "busy");
  EXPECT_EQ(get_pod("theirs").node, "");
}

TEST_F(SchedulerTest, RejectedBindBacksOffAndReleasesResources) {
  create_objects(make_node_yaml("n1", "a", 2) + R"(---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: barred}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]}
  validations: [{expression: "object.metadata.name != 'barred'", message: not today}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: barred}
spec: {policyName: barred, validationActions: [Deny]}
)" + make_pod_yaml("barred", "2"));
  wait_until("the policy", [] {
    kube::Request dry_run = live::scheduler::make_bind_request({"default/barred", ""}, 0, "n1");
    dry_run.path += "?dryRun=All";
    return !get_client().send_and_wait(dry_run).is_ok();
  });
  const auto scheduler = start_scheduler();
  EXPECT_TRUE(contains(wait_for_message("barred"), "not today"));
  create_objects(make_pod_yaml("other", "2"));
  EXPECT_EQ(wait_for_node("other"), "n1");
  EXPECT_LT(scheduler->get_metric(R"(scheduler_schedule_attempts_total{profile="zonal",result="error"})"), 10);
}

TEST_F(SchedulerTest, ShadowReportsInvalidBindsButNotReorderedBinds) {
  const std::string spread = R"(topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1,
    whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [app], labelSelector: {}}])";
  const auto make_default_scheduler_pod = [](auto name, auto cpu, std::string_view extra_fields = "",
                                             std::string_view app = "plain") {
    return make_pod_yaml(name, cpu, extra_fields, app, "default-scheduler");
  };
  create_objects(make_node_yaml("n1", "a", 4) + make_node_yaml("n2", "b", 4) +
                 make_node_yaml("n3", "b", 4, "taints: [{key: gpu, effect: NoSchedule}]") +
                 make_default_scheduler_pod("huge", "5") + make_default_scheduler_pod("intolerant", "1") +
                 make_default_scheduler_pod("web-1", "0", spread, "web") +
                 make_default_scheduler_pod("web-2", "0", spread, "web") +
                 make_default_scheduler_pod("web-3", "0", spread, "web") +
                 make_default_scheduler_pod("api-1", "0", spread, "api") +
                 make_default_scheduler_pod("api-2", "0", spread, "api") + make_pod_yaml("ours", "1"));
  const auto shadow = start_shadow();
  for (const auto& [name, node] : KeyValueList{{"web-1", "n1"},
                                               {"web-3", "n1"},
                                               {"web-2", "n2"},
                                               {"api-1", "n1"},
                                               {"api-2", "n1"},
                                               {"huge", "n2"},
                                               {"intolerant", "n3"}}) {
    bind_manually(name, node);
  }
  delete_object("Pod", "huge");  // Its kubelet would reject the pod.
  wait_until("three reports",
             [&] { return shadow->get_metric(R"(zonal_shadow_decisions_total{result="disagreed"})") == 3; });
  EXPECT_EQ(shadow->stop(), 1);
  for (const char* expected :
       {R"("pod":"default/api-2","node":"n1","plugin":"PodTopologySpread")",
        R"("pod":"default/huge","node":"n2","plugin":"NodeResourcesFit","reason":"Insufficient cpu")",
        R"("pod":"default/intolerant","node":"n3","plugin":"TaintToleration")",
        R"("decisions":7,"agreed":4,"raced":0,"unjudged":0,"disagreed":3)"}) {
    EXPECT_TRUE(contains(shadow->read_stdout(), expected)) << expected;
  }
  EXPECT_EQ(get_pod("ours").node, "");
  EXPECT_FALSE(contains(shadow->read_log(), "warning"));
}

TEST(SchedulerUsage, RejectsInvalidOptionsBeforeConnecting) {
  const auto write_config = [](const std::string& extra_fields) {
    return create_temp_file(
        "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" + extra_fields, "config.yaml");
  };
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--config", write_config("profiles: [{plugins: {filter: {enabled: [{name: Coscheduling}]}}}]")},
       "needs Coscheduling, which zonal cannot run"},
      {{"--config", write_config("leaderElection: {leaseDuration: soon}")},
       "config.yaml: leaderElection.leaseDuration"},
      {{"--config", write_config("profiles: [{schedulerName: a}]"), "--scheduler-name=b"}, "no profile named \"b\""},
      {{"--config", create_temp_file(make_node_yaml("n1", "a", 1))}, "not a KubeSchedulerConfiguration"},
      {{"--leader-elect-renew-deadline=20s"}, "lease duration > renew deadline"},
      {{"--scheduler-name=a b"}, "cannot be a scheduler's name"},
      {{"--kube-api-qps=fast"}, "--kube-api-qps"},
  };
  for (auto [arguments, expected] : cases) {
    arguments.insert(arguments.begin(), "scheduler");
    const CommandResult result = run_zonal(arguments);
    EXPECT_EQ(result.status, 2) << expected;
    EXPECT_TRUE(contains(result.err, expected)) << result.err;
  }
}

}  // namespace
}  // namespace zonal::test
