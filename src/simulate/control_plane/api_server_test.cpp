#include "simulate/control_plane/api_server.h"

#include <gtest/gtest.h>

#include "simulate/testing/context_fixture_test.h"

namespace zonal::simulate {
namespace {

using namespace fixture;
using namespace std::chrono_literals;

TEST(ApiServer, DeletesImmediatelyUnlessKubeletMustStopPod) {
  struct TestCase {
    std::string_view name;
    std::string yaml;
    bool expected_deleted;
  };
  const std::vector<TestCase> test_cases = {
      {"bound", make_pods("a"), false},
      {"pending", make_pods("-"), true},
      {"no grace period", make_pods("a", {.spec = {.fields = "terminationGracePeriodSeconds: 0"}}), true},
  };
  for (const auto& [name, yaml, expected_deleted] : test_cases) {
    SCOPED_TRACE(name);
    ContextFixture test(make_nodes("a") + yaml);
    RecordingWatcher watcher(test.context.clock);
    test.api_server.set_watchers({&watcher});
    test.api_server.evict_pod(test.find_pod("web-0"));
    EXPECT_EQ(watcher.deleted_at.has_value(), expected_deleted);
    EXPECT_EQ(watcher.terminating_at.has_value(), !expected_deleted);
  }
}

TEST(ApiServer, RetriesRejectedWorkloadWhenQuotaIsReleased) {
  ContextFixture test(make_nodes("a") + make_workload() + make_pods("a") +
                      make_object("v1", "ResourceQuota", "name: limit, namespace: shop", "spec: {hard: {pods: 1}}"));
  RecordingWatcher watcher(test.context.clock);
  test.api_server.set_watchers({&watcher});
  const cluster::Pod replica = test.api_server.make_pod(test.cluster[kFirstWorkload].get_current_set());
  EXPECT_EQ(test.api_server.create_pod(replica), PodId::kNone);
  EXPECT_TRUE(test.api_server.state().admission_failures.contains(kFirstWorkload));

  test.api_server.remove_pod(test.find_pod("web-0"));
  test.run();
  EXPECT_EQ(watcher.retried_at, 5ms);
  EXPECT_NE(test.api_server.create_pod(replica), PodId::kNone);
  EXPECT_TRUE(test.api_server.state().admission_failures.empty());
}

}  // namespace
}  // namespace zonal::simulate
