#include <gtest/gtest.h>

#include <vector>

#include "base/random.h"
#include "cluster/budget.h"
#include "cluster/cluster.h"
#include "cluster/testing/fixture_test.h"

namespace zonal::cluster {
namespace {

using namespace fixture;

class RollBack : public ::testing::Test {
 protected:
  // Returns every count that the cluster derives from its rows.
  std::vector<double> collect_counts() {
    std::vector<double> counts;
    const auto append = [&counts](auto... values) { (counts.push_back(static_cast<double>(values)), ...); };
    const Nodes& nodes = cluster_.nodes();
    for (const NodeId node : nodes_) {
      append(nodes.present().contains(node), nodes.alive().contains(node), nodes.cordoned().contains(node),
             cluster_.get_bound_pods(node).size(), cluster_.get_nominated_pods(node).size(),
             cluster_.terminating().get_count(node), cluster_[counter_].get_count(node),
             cluster_.get_domain_counts(counter_, zones_).get_count(node),
             nodes.capacity().get_free(ResourceId::kCpu)[to_index(node)],
             nodes.capacity().get_free(ResourceId::kPods)[to_index(node)]);
    }
    for (const WorkloadId id : cluster_.workloads().get_ids()) {
      const auto [active, ready, serving, pending, terminating] = cluster_.get_replica_counts(id);
      append(active, ready, serving, pending, terminating, cluster_[id].desired, cluster_.get_workload_pods(id).size());
    }
    const auto [expected, healthy, serving, required] = compute_budget_status(cluster_, BudgetId{0});
    const Claim& claim = cluster_.storage()[claim_];
    append(expected, healthy, serving, required, nodes.count(), cluster_.find_matching_pods(matcher_).size(),
           claim.users.size(), valid(claim.volume), cluster_.storage().get_attached_nodes(claim.attachment).size());
    return counts;
  }

  void apply_random_change(Random& random) {
    const NodeId node = nodes_[random.next_below(nodes_.size())];
    const auto id = static_cast<PodId>(random.next_below(cluster_.pod_ids().size()));
    Pod pod = cluster_[id];
    if (!pod.exists()) return;
    switch (random.next_below(10)) {
      case 0: return cluster_.remove_pod(id);
      case 1: cluster_.add_pod(pod); return;
      case 2: return cluster_.update_node(node, [](Node& row) { row.present = row.alive = !row.present; });
      case 3: return cluster_.update_node(node, [](Node& row) { row.cordoned = !row.cordoned; });
      case 4: return cluster_.set_claim(claim_, nullptr);
      case 5: {
        Workload workload = cluster_[cluster_.get_workload_id(id)];
        ++workload.desired;
        return cluster_.set_workload(cluster_.get_workload_id(id), std::move(workload));
      }
      case 6: pod.terminating = true; break;
      case 7: pod.ready = !pod.ready; break;
      case 8: pod.lost = !pod.lost; break;
      default:
        pod.node = random.next_bool(70) ? node : NodeId::kNone;
        pod.nominated = pod.is_bound() ? NodeId::kNone : node;
    }
    cluster_.set_pod(id, pod);
  }

  LoadedCluster loaded_{make_nodes("a a2 b c") + make_workload({.replicas = 5}) + make_pods("a a2 !b c -") +
                        make_pods("a", {.owner_kind = "StatefulSet", .app = "db", .mounts_claim = true}) +
                        make_bound_claim("data-db-0", "a") + make_budget("maxUnavailable: 1")};
  Cluster& cluster_ = loaded_.cluster;
  std::vector<NodeId> nodes_ = find_nodes(cluster_, "a a2 b c");
  MatcherId matcher_ = cluster_.budgets()[BudgetId{0}].matcher;
  CounterId counter_ = cluster_.intern_counter(matcher_, /*with_terminating=*/false);
  DomainSetId zones_ = cluster_.intern_topology_domain_set(api::kZoneLabel);
  ClaimId claim_ = cluster_.storage().intern_claim("shop", "data-db-0");
};

TEST_F(RollBack, RestoresEveryCountAtNestedAndReusedMarks) {
  const std::vector<double> outer_counts = collect_counts();
  const Cluster::Mark outer = cluster_.mark();
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    for (int i = 0; i < 20; ++i) apply_random_change(random);
    const std::vector<double> inner_counts = collect_counts();
    ASSERT_NE(inner_counts, outer_counts);
    const Cluster::Mark inner = cluster_.mark();
    for (int round = 0; round < 2; ++round) {
      for (int i = 0; i < 20; ++i) apply_random_change(random);
      cluster_.roll_back(inner);
      ASSERT_EQ(collect_counts(), inner_counts);
    }
    cluster_.roll_back(outer);
    ASSERT_EQ(collect_counts(), outer_counts);
  }
}

}  // namespace
}  // namespace zonal::cluster
