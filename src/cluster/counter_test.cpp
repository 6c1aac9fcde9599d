#include "cluster/counter.h"

#include <gtest/gtest.h>

#include "cluster/testing/fixture_test.h"

namespace zonal::cluster {
namespace {

using namespace fixture;

TEST(PodCounter, UpdatesZoneTotalsWhenPodChanges) {
  struct TestCase {
    std::string_view name;
    bool with_terminating;
    void (*mutate)(Pod&);
    int expected_in_zone_a;
    int expected_total;
    int expected_min;
  };
  const std::vector<TestCase> test_cases = {
      {"not Ready", false, [](Pod& pod) { pod.ready = false; }, 2, 4, 2},
      {"terminating, excluded", false, [](Pod& pod) { pod.terminating = true; }, 1, 3, 1},
      {"terminating, included", true, [](Pod& pod) { pod.terminating = true; }, 2, 4, 2},
      {"unbound", true, [](Pod& pod) { pod.node = NodeId::kNone; }, 1, 3, 1},
      {"deleted", true, [](Pod& pod) { pod = {}; }, 1, 3, 1},
  };
  for (const auto& [name, with_terminating, mutate, expected_in_zone_a, expected_total, expected_min] : test_cases) {
    SCOPED_TRACE(name);
    LoadedCluster loaded(make_nodes("a a2 b") + make_pods("a a2 b b -") + make_pods("a", {.app = "cart"}));
    Cluster& cluster = loaded.cluster;
    const MatcherId matcher =
        cluster.labels().intern(cluster.labels().find_namespace("shop"), api::Selector::from_labels({{"app", "web"}}));
    const CounterId counter = cluster.intern_counter(matcher, with_terminating);
    const DomainSetId zones = cluster.intern_topology_domain_set(api::kZoneLabel);
    ASSERT_EQ(cluster.get_domain_counts(counter, zones).compute_total(), 4);

    cluster.update_pod(find_pod(cluster, "web-0"), mutate);
    const DomainCounts counts = cluster.get_domain_counts(counter, zones);
    EXPECT_EQ(counts.get_count(cluster.nodes().find("a")), expected_in_zone_a);
    EXPECT_EQ(counts.compute_min_count(), expected_min);
    EXPECT_EQ(cluster[counter].total(), expected_total);
  }
}

TEST(PodCounter, KeepsCountsWhenConvertedToDenseColumn) {
  constexpr std::uint32_t kNodeCount = 300;
  Cluster cluster;
  for (std::uint32_t i = 0; i < kNodeCount; ++i) cluster.intern_node(std::to_string(i));
  PodCounter counter;
  for (std::uint32_t i = kNodeCount; i-- > 0;) counter.add(NodeId{i}, static_cast<int>(i % 3) + 1, cluster.nodes());
  for (std::uint32_t i = 0; i < kNodeCount; ++i) counter.add(NodeId{i}, -1, cluster.nodes());
  for (std::uint32_t i = 0; i < kNodeCount; ++i) EXPECT_EQ(counter.get_count(NodeId{i}), static_cast<int>(i % 3));
  NodeSet occupied(cluster.nodes().words());
  counter.add_occupied_nodes(occupied);
  EXPECT_EQ(occupied.count(), 200);
  EXPECT_EQ(counter.total(), 300);
}

}  // namespace
}  // namespace zonal::cluster
