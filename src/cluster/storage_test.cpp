#include "cluster/storage.h"

#include <gtest/gtest.h>

#include "cluster/testing/fixture_test.h"

namespace zonal::cluster {
namespace {

using namespace fixture;

TEST(Storage, CountsSharedVolumeOncePerNode) {
  const std::string csi_node =
      make_object("storage.k8s.io/v1", "CSINode", "name: a",
                  "spec: {drivers: [{name: ebs.csi.aws.com, nodeID: a, allocatable: {count: 5}}]}");
  const PodOptions options{.spec = {.fields = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"}};
  struct TestCase {
    std::string_view node_names;
    std::size_t expected_users;
    double expected_free_on_a;
  };
  const std::vector<TestCase> test_cases = {{"-", 0, 5}, {"a", 1, 4}, {"a a", 2, 4}, {"a2", 1, 5}};
  for (const auto& [node_names, expected_users, expected_free_on_a] : test_cases) {
    SCOPED_TRACE(node_names);
    LoadedCluster loaded(make_nodes("a a2") + csi_node + make_bound_claim("data", "a") +
                         make_pods(node_names, options));
    Cluster& cluster = loaded.cluster;
    const Claim& claim = cluster.storage()[cluster.storage().intern_claim("shop", "data")];
    EXPECT_EQ(claim.users.size(), expected_users);
    EXPECT_EQ(cluster.storage().get_attached_nodes(claim.attachment).size(), expected_users);
    EXPECT_EQ(cluster.nodes().capacity().get_free(claim.attachment.driver)[to_index(cluster.nodes().find("a"))],
              expected_free_on_a);
  }
}

TEST(Storage, CompilesVolumeAffinityToNodeSet) {
  LoadedCluster loaded(make_nodes("a a2 b") + make_bound_claim("data", "b"));
  Cluster& cluster = loaded.cluster;
  const Volume& volume = cluster.storage()[cluster.storage().intern_volume("data")];
  const NodeSet& nodes = cluster.nodes().get_selected_nodes(volume.affinity);
  EXPECT_EQ(nodes.count(), 1);
  EXPECT_EQ(nodes.first(), cluster.nodes().find("b"));
}

}  // namespace
}  // namespace zonal::cluster
