#include "simulate/control_plane/kubelet.h"

#include <gtest/gtest.h>

#include "simulate/testing/context_fixture_test.h"

namespace zonal::simulate {
namespace {

using namespace fixture;
using namespace std::chrono_literals;

TEST(Kubelet, StartsPodAfterItsDiskIsDetached) {
  const PodOptions options{.spec = {.fields = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"}};
  struct TestCase {
    std::string_view name;
    bool is_holder_alive;
    Time expected_ready_at;
  };
  const std::vector<TestCase> test_cases = {{"clean detach", true, 20s}, {"forced detach", false, 6min + 20s}};
  for (const auto& [name, is_holder_alive, expected_ready_at] : test_cases) {
    SCOPED_TRACE(name);
    ContextFixture test(make_nodes("a a2") + make_bound_claim("data", "a") + make_pods("a -", options),
                        {.timers = {.start_up = 20s}});
    Kubelet kubelet(test.context);
    test.api_server.set_watchers({&kubelet});
    const PodId holder = test.find_pod("web-0"), replacement = test.find_pod("web-1");
    test.cluster.update_node(test.cluster[holder].node, [&](cluster::Node& row) { row.alive = is_holder_alive; });
    test.cluster.update_pod(holder, [&](cluster::Pod& row) { row.lost = !is_holder_alive; });
    test.api_server.bind_pod(replacement, test.cluster.nodes().find("a2"));
    test.api_server.evict_pod(holder);
    test.run();
    EXPECT_EQ(test.cluster[holder].exists(), !is_holder_alive);
    EXPECT_EQ(test.cluster[replacement].ready, is_holder_alive);

    test.api_server.remove_pod(holder);
    test.run();
    EXPECT_TRUE(test.cluster[replacement].ready);
    EXPECT_EQ(test.context.clock.get_elapsed_time(), expected_ready_at);
  }
}

}  // namespace
}  // namespace zonal::simulate
