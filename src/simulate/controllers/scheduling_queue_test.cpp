#include "simulate/controllers/scheduling_queue.h"

#include <gtest/gtest.h>

#include "simulate/control_plane/kubelet.h"
#include "simulate/testing/context_fixture_test.h"

namespace zonal::simulate {
namespace {

using namespace fixture;

// Has one node, which fits one pod. Schedules the pending pods of `yaml`.
struct QueueFixture : ContextFixture {
  explicit QueueFixture(const std::string& yaml)
      : ContextFixture(make_nodes("a", {.cpu = 1}) + make_priority_class("high", 100) + yaml) {
    api_server.set_watchers({&queue, &kubelet});
    for (const PodId pod : api_server.state().unprocessed_pods) queue.handle_pod_pending(pod);
  }

  // Returns the name of the bound pod once the queue is idle; empty if there is none.
  std::string run_queue() {
    run([this] { return queue.run(); });
    const auto bound_pods = cluster.get_bound_pods(NodeId{0});
    return bound_pods.empty() ? std::string() : cluster.name(bound_pods.front().pod);
  }

  SchedulingQueue queue{context, simulated_cluster.scheduler()};
  Kubelet kubelet{context};
};

TEST(SchedulingQueue, BindsPodsByPriorityThenAge) {
  const auto make_cart_pod = [](const std::string& fields) {
    return make_pods("-", {.app = "cart", .spec = {.fields = fields}});
  };
  struct TestCase {
    std::string_view name;
    std::string yaml;
    std::string_view expected_bound;
  };
  const std::vector<TestCase> test_cases = {
      {"older pod", make_pods("- -"), "web-0"},
      {"higher priority", make_pods("-") + make_cart_pod("priorityClassName: high"), "cart-0"},
      {"preemption", make_pods("a") + make_cart_pod("priorityClassName: high"), "cart-0"},
      {"no preemption at equal priority", make_pods("a") + make_cart_pod(""), "web-0"},
      {"scheduling gate", make_cart_pod("schedulingGates: [{name: hold}]"), ""},
      {"other scheduler", make_cart_pod("schedulerName: other"), ""},
  };
  for (const auto& [name, yaml, expected_bound] : test_cases) {
    SCOPED_TRACE(name);
    EXPECT_EQ(QueueFixture(yaml).run_queue(), expected_bound);
  }
}

TEST(SchedulingQueue, GroupsEquivalentPodsAndRequeuesThemAfterDeletion) {
  QueueFixture test(make_pods("a - -") + make_pods("-", {.app = "cart", .spec = {.cpu = 2}}));
  EXPECT_EQ(test.run_queue(), "web-0");
  const std::vector<UnschedulablePodGroup>& groups = test.api_server.state().unschedulable_groups;
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups.front().pods.size(), 2U);

  test.api_server.evict_pod(test.find_pod("web-0"));
  EXPECT_EQ(test.run_queue(), "web-1");
  EXPECT_EQ(test.context.clock.get_elapsed_time(), Time{});
}

}  // namespace
}  // namespace zonal::simulate
