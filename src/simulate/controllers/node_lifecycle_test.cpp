#include "simulate/controllers/node_lifecycle.h"

#include <gtest/gtest.h>

#include "simulate/testing/context_fixture_test.h"

namespace zonal::simulate {
namespace {

using namespace fixture;
using namespace std::chrono_literals;

TEST(NodeLifecycle, TaintsNodesAtRateOfZoneState) {
  using enum ZoneState;
  struct TestCase {
    std::string_view failed_nodes;
    int large_zone_size;
    ZoneState expected_state;
    std::vector<Time> expected_taints;
  };
  const std::vector<TestCase> test_cases = {
      {"a a2", 50, kNormal, {55s, 65s}},
      {"a a2 a3", 50, kPartialDisruption, {55s}},
      {"a a2 a3", 3, kPartialDisruption, {55s, 155s, 255s}},
      {"a a2 a3 a4", 50, kFullDisruption, {55s, 65s, 75s, 85s}},
      {"a a2 a3 a4 b", 50, kFullDisruption, {55s, 55s}},
  };
  for (const auto& [failed_nodes, large_zone_size, expected_state, expected_taints] : test_cases) {
    SCOPED_TRACE(::testing::Message() << failed_nodes << ", large_zone_size=" << large_zone_size);
    ContextFixture test(make_nodes("a a2 a3 a4 b"), {.timers = {.large_zone_size = large_zone_size}});
    NodeLifecycle lifecycle(test.context);
    lifecycle.fail_nodes(find_nodes(test.cluster, failed_nodes), FailureMode::kUnreachable);
    test.run();
    EXPECT_EQ(lifecycle.get_zone_states().at("a"), expected_state);
    EXPECT_EQ(lifecycle.tainted_at(), expected_taints);
  }
}

TEST(NodeLifecycle, EvictsAfterTolerationAndCollectsPodsOfDeletedNodes) {
  using enum FailureMode;
  const std::string toleration =
      "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute";
  struct TestCase {
    std::string_view name;
    FailureMode mode;
    std::string pod_spec;
    std::optional<Time> expected_terminating_at;
    std::optional<Time> expected_deleted_at;
  };
  const std::vector<TestCase> test_cases = {
      {"default toleration", kUnreachable, "", 355s, std::nullopt},
      {"tolerationSeconds", kUnreachable, toleration + ", tolerationSeconds: 10}]", 65s, std::nullopt},
      {"unlimited toleration", kUnreachable, toleration + "}]", std::nullopt, std::nullopt},
      {"deleted node", kDeleted, "", std::nullopt, 120s},
      {"shift", kShift, "", std::nullopt, std::nullopt},
  };
  for (const auto& [name, mode, pod_spec, expected_terminating_at, expected_deleted_at] : test_cases) {
    SCOPED_TRACE(name);
    ContextFixture test(make_nodes("a b") + make_pods("a", {.spec = {.fields = pod_spec}}));
    NodeLifecycle lifecycle(test.context);
    RecordingWatcher watcher(test.context.clock);
    test.api_server.set_watchers({&lifecycle, &watcher});
    const std::vector<NodeId> nodes = find_nodes(test.cluster, "a");
    lifecycle.fail_nodes(nodes, mode);
    EXPECT_EQ(test.cluster.get_replica_counts(kFirstWorkload).serving, 0);
    test.run();
    EXPECT_EQ(watcher.terminating_at, expected_terminating_at);
    EXPECT_EQ(watcher.deleted_at, expected_deleted_at);

    lifecycle.restore_nodes(nodes);
    const cluster::Node& node = test.cluster.nodes()[nodes.front()];
    EXPECT_TRUE(node.present && node.alive && node.ready && !node.cordoned && node.taints.empty());
    EXPECT_TRUE(test.api_server.state().lost_nodes.empty());
  }
}

}  // namespace
}  // namespace zonal::simulate
