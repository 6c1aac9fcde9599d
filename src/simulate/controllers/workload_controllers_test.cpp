#include "simulate/controllers/workload_controllers.h"

#include <gtest/gtest.h>

#include "simulate/control_plane/kubelet.h"
#include "simulate/testing/context_fixture_test.h"

namespace zonal::simulate {
namespace {

using namespace fixture;
using namespace std::chrono_literals;

// Runs the workload controllers without a scheduler or kubelets.
struct WorkloadFixture : ContextFixture {
  explicit WorkloadFixture(std::string_view yaml, SimulationOptions options = {})
      : ContextFixture(yaml, std::move(options)) {
    api_server.set_watchers({&controllers});
  }

  // Returns the counts of the first workload once the controllers are idle.
  cluster::ReplicaCounts run_controllers() {
    run([this] {
      controllers.sync_workloads();
      return false;
    });
    return cluster.get_replica_counts(kFirstWorkload);
  }

  WorkloadControllers controllers{context};
};

// Binds each pending pod to its pinned node, or to the first node.
struct ImmediateBinder final : Watcher {
  explicit ImmediateBinder(ControllerContext& shared_context) : context(shared_context) {}

  void handle_pod_pending(PodId pod) override {
    context.clock.schedule_event(0s, [this, pod] {
      const cluster::Pod& row = context.api_server.cluster()[pod];
      if (row.exists()) context.api_server.bind_pod(pod, valid(row.pinned_node) ? row.pinned_node : NodeId{0});
    });
  }

  ControllerContext& context;
};

TEST(WorkloadControllers, CreateMissingPods) {
  struct TestCase {
    std::string_view name;
    WorkloadOptions workload;
    int expected_pending;
  };
  const std::vector<TestCase> test_cases = {
      {"ReplicaSet", {.kind = "ReplicaSet", .replicas = 3}, 3},
      {"Deployment", {.replicas = 3}, 3},
      {"OrderedReady StatefulSet", {.kind = "StatefulSet", .replicas = 3}, 1},
      {"Parallel StatefulSet", {.kind = "StatefulSet", .replicas = 3, .spec = "podManagementPolicy: Parallel"}, 3},
      {"DaemonSet skips the tainted node", {.kind = "DaemonSet"}, 2},
      {"DaemonSet with a toleration", {.kind = "DaemonSet", .pod = {.fields = "tolerations: [{operator: Exists}]"}}, 3},
      {"Job", {.kind = "Job", .replicas = 3}, 3},
      {"Job limited by completions", {.kind = "Job", .replicas = 3, .spec = "completions: 2"}, 2},
  };
  for (const auto& [name, workload, expected_pending] : test_cases) {
    SCOPED_TRACE(name);
    WorkloadFixture test(make_nodes("a b") + make_nodes("c", {.spec = "taints: [{key: gpu, effect: NoSchedule}]"}) +
                         make_workload(workload));
    test.controllers.resync_workload(kFirstWorkload);
    EXPECT_EQ(test.run_controllers().pending, expected_pending);
  }
}

TEST(WorkloadControllers, ReplacePodWhenTerminatingOrWhenDeleted) {
  using enum OwnerRule::ReplacementPolicy;
  struct TestCase {
    PodOptions pods;
    std::vector<OwnerRule> rules;
    int expected_when_terminating;
    int expected_when_deleted;
  };
  const std::vector<TestCase> test_cases = {
      {{.owner_kind = "ReplicaSet"}, {}, 1, 1},
      {{.owner_kind = "Deployment"}, {}, 1, 1},
      {{.owner_kind = "Job"}, {}, 1, 1},
      {{.owner_kind = "StatefulSet"}, {}, 0, 1},
      {{.owner_kind = "DaemonSet"}, {}, 0, 1},
      {{.owner_kind = "StrimziPodSet"}, {}, 0, 1},
      {{.owner_kind = "StrimziPodSet"}, {{"StrimziPodSet", kNever}}, 0, 0},
      {{.owner_kind = "Cluster", .labels = "cnpg.io/cluster: web"}, {}, 0, 1},
      {{.owner_kind = "Database"}, {}, 0, 0},
      {{.owner_kind = "Database"}, {{"Database", kByName}}, 0, 1},
      {{.owner_kind = "Database"}, {{"Database", kAtEviction}}, 1, 1},
      {{.owner_kind = ""}, {}, 0, 0},
  };
  for (const auto& [pods, rules, expected_when_terminating, expected_when_deleted] : test_cases) {
    SCOPED_TRACE(::testing::Message() << pods.owner_kind << " with " << rules.size() << " rules");
    WorkloadFixture test(make_nodes("a") + make_pods("a", pods), {.owners = rules});
    const PodId pod = test.find_pod("web-0");
    test.api_server.evict_pod(pod);
    EXPECT_EQ(test.run_controllers().pending, expected_when_terminating);
    test.api_server.remove_pod(pod);
    EXPECT_EQ(test.run_controllers().pending, expected_when_deleted);
  }
}

TEST(WorkloadControllers, SelectPodsForScaleDown) {
  struct TestCase {
    std::string_view name;
    std::string kind;
    std::string_view node_names;
    int replicas;
    std::vector<int> expected_active;
  };
  const std::vector<TestCase> test_cases = {
      {"pending pod first", "ReplicaSet", "a - !b", 2, {0, 2}},
      {"unready pod first", "ReplicaSet", "!b a a", 2, {1, 2}},
      {"pods that share a node first", "Deployment", "a b a", 1, {1}},
      {"highest ordinal first, one at a time", "StatefulSet", "a a b", 1, {0, 1}},
  };
  for (const auto& [name, kind, node_names, replicas, expected_active] : test_cases) {
    SCOPED_TRACE(name);
    WorkloadFixture test(make_nodes("a b") + make_pods(node_names, {.owner_kind = kind}));
    test.api_server.set_desired_replicas(kFirstWorkload, replicas);
    test.controllers.resync_workload(kFirstWorkload);
    test.run_controllers();
    std::vector<int> active;
    for (const PodId pod : test.cluster.get_workload_pods(kFirstWorkload)) {
      if (!test.cluster[pod].terminating) active.push_back(static_cast<int>(to_index(pod)));
    }
    EXPECT_EQ(active, expected_active);
  }
}

TEST(WorkloadControllers, RollOutWithinStrategyLimits) {
  struct TestCase {
    std::string kind;
    std::string spec;
    int expected_ready_min;
    int expected_updated;
  };
  const std::vector<TestCase> test_cases = {
      {"Deployment", "", 3, 4},
      {"Deployment", "strategy: {rollingUpdate: {maxUnavailable: 0}}", 4, 4},
      {"Deployment", "strategy: {type: Recreate}", 0, 4},
      {"Deployment", "paused: true", 4, 0},
      {"StatefulSet", "", 3, 4},
      {"StatefulSet", "updateStrategy: {rollingUpdate: {partition: 3}}", 3, 1},
      {"StatefulSet", "updateStrategy: {type: OnDelete}", 4, 0},
      {"DaemonSet", "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}", 2, 4},
      {"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", 4, 4},
  };
  for (const auto& [kind, spec, expected_ready_min, expected_updated] : test_cases) {
    SCOPED_TRACE(::testing::Message() << kind << " " << spec);
    WorkloadFixture test(make_nodes("a b c d") + make_workload({.kind = kind, .replicas = 4, .spec = spec}) +
                             make_pods("a b c d", {.owner_kind = kind}),
                         {.timers = {.start_up = 10s}});
    Kubelet kubelet(test.context);
    ImmediateBinder binder(test.context);
    test.api_server.set_watchers({&binder, &kubelet, &test.controllers});
    test.api_server.track_workload(kFirstWorkload);
    test.simulated_cluster.restart_workload(kFirstWorkload);
    test.controllers.resync_workload(kFirstWorkload);
    EXPECT_EQ(test.run_controllers(), (cluster::ReplicaCounts{.active = 4, .ready = 4, .serving = 4}));
    EXPECT_EQ(test.api_server.recorder().find(kFirstWorkload)->ready_min, expected_ready_min);
    EXPECT_EQ(test.cluster.get_replica_counts(test.cluster[kFirstWorkload].get_current_set()).ready, expected_updated);
  }
}

TEST(WorkloadControllers, FailJobAtBackoffLimit) {
  struct TestCase {
    std::string spec;
    bool expected_failed;
  };
  const std::vector<TestCase> test_cases = {
      {"backoffLimit: 1", false},
      {"backoffLimit: 0", true},
      {"backoffLimit: 0, podReplacementPolicy: Failed, "
       "podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}",
       false},
  };
  for (const auto& [spec, expected_failed] : test_cases) {
    SCOPED_TRACE(spec);
    WorkloadFixture test(make_nodes("a") + make_workload({.kind = "Job", .spec = spec}) +
                         make_pods("a", {.owner_kind = "Job"}));
    test.api_server.remove_pod(test.find_pod("web-0"));
    EXPECT_EQ(test.run_controllers().pending, expected_failed ? 0 : 1);
    EXPECT_EQ(test.controllers.has_failed(kFirstWorkload), expected_failed);
    EXPECT_EQ(test.context.clock.get_elapsed_time(), 10s);
  }
}

}  // namespace
}  // namespace zonal::simulate
