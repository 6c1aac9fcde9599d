#include "simulate/autoscalers/node_autoscaler.h"

#include <gtest/gtest.h>

#include <map>

#include "simulate/cluster_model.h"
#include "simulate/controllers/scheduling_queue.h"
#include "simulate/testing/context_fixture_test.h"

namespace zonal::simulate {
namespace {

using namespace fixture;
using namespace std::chrono_literals;

std::string make_autoscaler_status(std::string_view status) {
  return make_object("v1", "ConfigMap", "name: cluster-autoscaler-status, namespace: kube-system",
                     fmt::format("data: {{status: \"{}\"}}", status));
}

std::string make_karpenter_cluster(std::string_view limits = "") {
  return make_nodes("a", {.labels = "karpenter.sh/nodepool: main"}) +
         make_object("karpenter.sh/v1", "NodePool", "name: main", fmt::format("spec: {{limits: {{{}}}}}", limits));
}

std::string make_cluster_autoscaler_cluster(int max_size = 10) {
  return make_nodes("a", {.labels = "eks.amazonaws.com/nodegroup: main"}) +
         make_autoscaler_status(fmt::format("nodeGroups: [{{name: eks-main-1, health: {{maxSize: {}}}}}]", max_size));
}

TEST(NodeAutoscaler, AddsNodesThatPolicyAndLimitsPermit) {
  // Each of the three pending pods needs a new node.
  const std::string pods = make_pods("a - - -", {.spec = {.cpu = 3}});
  const std::string expendable_pods =
      make_priority_class("low", -11) + make_pods("a - - -", {.spec = {.fields = "priorityClassName: low", .cpu = 3}});
  struct TestCase {
    std::string_view name;
    std::string yaml;
    std::string_view dead_nodes;
    int expected_added;
    bool expected_blocked;
  };
  const std::vector<TestCase> test_cases = {
      {"Karpenter", make_karpenter_cluster() + pods, "", 3, false},
      {"Karpenter at its cpu limit", make_karpenter_cluster("cpu: 8") + pods, "", 1, true},
      {"Karpenter with expendable pods", make_karpenter_cluster() + expendable_pods, "", 3, false},
      {"Karpenter with 4 of 5 nodes unready", make_karpenter_cluster() + pods, "b b2 b3 b4", 3, false},
      {"pod larger than a node", make_karpenter_cluster() + make_pods("-", {.spec = {.cpu = 5}}), "", 0, false},
      {"cluster-autoscaler", make_cluster_autoscaler_cluster() + pods, "", 3, false},
      {"cluster-autoscaler at maxSize", make_cluster_autoscaler_cluster(3) + pods, "", 2, true},
      {"cluster-autoscaler with expendable pods", make_cluster_autoscaler_cluster() + expendable_pods, "", 0, false},
      {"cluster-autoscaler with 3 of 5 nodes unready", make_cluster_autoscaler_cluster() + pods, "b b2 b3", 3, false},
      {"cluster-autoscaler with 4 of 5 nodes unready", make_cluster_autoscaler_cluster() + pods, "b b2 b3 b4", 0, true},
  };
  for (const auto& [name, yaml, dead_nodes, expected_added, expected_blocked] : test_cases) {
    SCOPED_TRACE(name);
    ContextFixture test(yaml + make_nodes("b b2 b3 b4", {.cpu = 1}));
    for (const NodeId node : find_nodes(test.cluster, dead_nodes))
      test.cluster.update_node(node, [](cluster::Node& row) { row.alive = false; });
    SchedulingQueue queue(test.context, test.simulated_cluster.scheduler());
    NodeLifecycle lifecycle(test.context);
    NodeAutoscaler autoscaler(test.context, test.simulated_cluster.scheduler(), lifecycle, [&] { queue.run(); });
    test.api_server.set_watchers({&queue, &autoscaler});
    autoscaler.enable_scale_up();
    for (const PodId pod : test.api_server.state().unprocessed_pods) queue.handle_pod_pending(pod);
    test.run([&] { return queue.run(); });
    EXPECT_EQ(autoscaler.nodes_added(), expected_added);
    EXPECT_EQ(autoscaler.get_scale_up_blocker().has_value(), expected_blocked);
    EXPECT_EQ(test.context.clock.get_elapsed_time(), 180s);
  }
}

TEST(FindNodeGroups, AssignsEachMaxSizeToItsOwnGroup) {
  const std::vector<std::string_view> statuses = {
      R"(nodeGroups:\n- name: eks-small-1\n  health:\n    maxSize: 2\n- name: eks-large-1\n  health:\n    maxSize: 9\n)",
      // Sorted keys put each maxSize before its name.
      R"(nodeGroups:\n- health:\n    maxSize: 2\n  name: eks-small-1\n- health:\n    maxSize: 9\n  name: eks-large-1\n)",
      R"(NodeGroups:\n  Name: eks-small-1\n  Health: Healthy (maxSize=2)\n  Name: eks-large-1\n  Health: (maxSize=9)\n)",
  };
  for (const std::string_view status : statuses) {
    SCOPED_TRACE(status);
    const ContextFixture test(make_nodes("a", {.labels = "eks.amazonaws.com/nodegroup: small"}) +
                              make_nodes("b", {.labels = "eks.amazonaws.com/nodegroup: large"}) +
                              make_autoscaler_status(status));
    std::map<std::string, int> max_nodes;
    for (const NodeGroup& group : test.simulated_cluster.model().node_groups) max_nodes[group.name] = group.max_nodes;
    EXPECT_EQ(max_nodes, (std::map<std::string, int>{{"large", 9}, {"small", 2}}));
  }
}

TEST(FindNodeGroups, KeepsAutoscalerOfGroupThatRuleReplaces) {
  for (const bool is_karpenter : {false, true}) {
    SCOPED_TRACE(is_karpenter);
    const ContextFixture test(is_karpenter ? make_karpenter_cluster() : make_cluster_autoscaler_cluster(),
                              {.node_groups = {{.name = "main", .max_nodes = 7}}});
    const std::vector<NodeGroup>& groups = test.simulated_cluster.model().node_groups;
    ASSERT_EQ(groups.size(), 1U);
    EXPECT_EQ(groups.front().is_karpenter(), is_karpenter);
    EXPECT_EQ(groups.front().max_nodes, 7);
  }
}

}  // namespace
}  // namespace zonal::simulate
