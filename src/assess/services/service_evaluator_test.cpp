#include "assess/services/service_evaluator.h"

#include <gtest/gtest.h>

#include "model/reasons/outage.h"
#include "traffic/testing.h"

namespace zonal::traffic::testing {
namespace {

// Marks the pods on the nodes in `names` as the node controller would. No pod is replaced.
std::vector<Outcome> evaluate_node_failure(TrafficFixture& fixture, assess::ServiceEvaluator& evaluator,
                                           const std::vector<std::string>& names, bool is_shift = false) {
  std::vector<NodeId> nodes;
  nodes.reserve(names.size());
  for (const std::string& name : names) nodes.push_back(fixture.cluster.nodes().find(name));
  evaluator.begin_scenario(nodes, is_shift);
  const auto mark = fixture.cluster.mark();
  for (const NodeId node : nodes) {
    fixture.cluster.update_node(node, [&](cluster::Node& row) { row.alive = row.ready = is_shift; });
    for (const PodId pod : fixture.cluster.get_pod_ids_on_node(node)) {
      fixture.cluster.update_pod(pod, [&](cluster::Pod& row) {
        row.lost = true;
        row.ready = row.ready && is_shift;
      });
    }
  }
  auto outcomes = evaluator.evaluate_final_state({});
  fixture.cluster.roll_back(mark);
  return outcomes;
}

Outcome evaluate_single_service(const std::string& yaml, const std::vector<std::string>& nodes, bool is_shift = false) {
  TrafficFixture fixture(make_three_zones_yaml() + yaml);
  assess::ServiceEvaluator evaluator(fixture.registry, fixture.cluster);
  return evaluate_node_failure(fixture, evaluator, nodes, is_shift).at(0);
}

TEST(Services, DeadEndpointsReceiveTrafficUntilWithdrawn) {
  const Outcome outcome = evaluate_single_service(make_cart_service() + make_cart_pods("a a b c"), {"a"});
  EXPECT_EQ(outcome.verdict, Verdict::kDegraded);
  EXPECT_DOUBLE_EQ(outcome.traffic.lost_share, 0.5);
  EXPECT_DOUBLE_EQ(outcome.traffic.peak_load, 2);
  EXPECT_EQ(evaluate_single_service(make_cart_service() + make_cart_pods("a a b c"), {"a"}, /*is_shift=*/true)
                .traffic.lost_share,
            0);
  EXPECT_EQ(evaluate_single_service(make_cart_service() + make_cart_pods("a a !b"), {"a"}).verdict, Verdict::kDown);
}

TEST(Services, ZoneLocalClientsAreUnaffectedByFailureOfAnotherZone) {
  const Outcome outcome =
      evaluate_single_service(make_cart_service("trafficDistribution: PreferClose") + make_cart_pods("a b c c"), {"a"});
  EXPECT_EQ(outcome.traffic.lost_share, 0);
  EXPECT_DOUBLE_EQ(outcome.traffic.peak_load, 2);
  EXPECT_FALSE(outcome.traffic.fails_over);
  EXPECT_TRUE(evaluate_single_service(make_node_yaml("a2") + make_cart_service() +
                                          make_destination_rule("outlierDetection: {}") + make_cart_pods("a b c"),
                                      {"a"})
                  .traffic.fails_over);
}

TEST(Services, FailureDisablesAutoHints) {
  EXPECT_FALSE(
      evaluate_single_service(make_auto_hints_service() + make_cart_pods("a a b b c c"), {"a"}).traffic.hints_drop);
  EXPECT_EQ(evaluate_single_service(make_auto_hints_service() + make_cart_pods("a a a b b c"), {"a"}).reasons.at(0),
            FailureReason(OutageReason::kHintsDisabled,
                          "there are 3 ready endpoints, but by CPU the zones need 2 in b and 2 in c; 4 would do"));
  // Losing nodes can disable hints even if no endpoint is lost.
  EXPECT_TRUE(evaluate_single_service(make_auto_hints_service() + make_cart_pods("b b c"), {"a"}).traffic.hints_drop);
  // A shift leaves the zone's nodes Ready, so the zone is still allocated a third of the endpoints.
  EXPECT_TRUE(
      evaluate_single_service(make_auto_hints_service() + make_cart_pods("a a b b c c"), {"a"}, /*is_shift=*/true)
          .traffic.hints_drop);
}

// istio#48197
TEST(Services, DistributingAllTrafficToFailedZoneLeavesNoRoute) {
  const std::string pinned =
      "outlierDetection: {}, " + make_locality_lb_setting("distribute: [{from: '*', to: {r/a: 100}}]");
  const Outcome outcome =
      evaluate_single_service(make_cart_service() + make_cart_pods("a b c") + make_destination_rule(pinned), {"a"});
  EXPECT_EQ(outcome.verdict, Verdict::kDown);
  EXPECT_EQ(outcome.reasons.at(0), FailureReason(OutageReason::kNoRoute, "", std::vector<std::string>{"b", "c"}, 2,
                                                 "Istio: distribute in DestinationRule shop/cart"));
  EXPECT_EQ(
      evaluate_single_service(make_cart_service() + make_cart_pods("a b c") + make_destination_rule(pinned), {"b"})
          .verdict,
      Verdict::kDegraded);
  EXPECT_EQ(evaluate_single_service(
                make_cart_service() + make_cart_pods("a b c") + make_destination_rule(pinned, "web"), {"a"})
                .verdict,
            Verdict::kDown);
  EXPECT_EQ(
      evaluate_single_service(make_cart_service() + make_cart_pods("a b c") +
                                  make_destination_rule("portLevelSettings: [{port: {number: 443}, " + pinned + "}]"),
                              {"a"})
          .verdict,
      Verdict::kDown);
  EXPECT_EQ(evaluate_single_service(
                make_cart_service() + make_cart_pods("a b c") +
                    make_destination_rule("", "shop", "subsets: [{name: x, trafficPolicy: {" + pinned + "}}]"),
                {"a"})
                .verdict,
            Verdict::kUnknown);
}

TEST(Services, ForbiddenMeshRulesMakeVerdictUnknown) {
  const std::string meshed = make_cart_service() + make_meshed_cart_pods("a b c");
  const auto make_forbidden_marker = [](const std::string& kind) {
    return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: zonal-snapshot}, data: {forbidden: " + kind +
           "}}\n";
  };
  EXPECT_EQ(evaluate_single_service(meshed + make_forbidden_marker("ConfigMap"), {"a"}).verdict, Verdict::kUnknown);
  EXPECT_EQ(evaluate_single_service(meshed + make_forbidden_marker("DestinationRule"), {"a"}).verdict,
            Verdict::kUnknown);
  EXPECT_EQ(evaluate_single_service(meshed + make_forbidden_marker("LimitRange"), {"a"}).verdict, Verdict::kDegraded);
  EXPECT_EQ(
      evaluate_single_service(make_cart_service() + make_cart_pods("a b c") + make_forbidden_marker("ConfigMap"), {"a"})
          .verdict,
      Verdict::kDegraded);
}

TEST(Services, SomeDeadEndpointsAreNeverWithdrawn) {
  EXPECT_EQ(evaluate_single_service(make_cart_service("publishNotReadyAddresses: true") + make_cart_pods("a b"), {"a"})
                .reasons.at(0),
            FailureReason(OutageReason::kDeadEndpointsRemain, 50, true));
  EXPECT_DOUBLE_EQ(
      evaluate_single_service(make_cart_service("publishNotReadyAddresses: true") + make_cart_pods("a b"), {"a"})
          .traffic.lost_after,
      0.5);
  const std::string vm =
      make_istio_object("WorkloadEntry", "shop", "vm", "address: 1.1.1.1, locality: r/a, labels: {app: cart}");
  EXPECT_DOUBLE_EQ(evaluate_single_service(make_cart_service() + make_cart_pods("b") + vm, {"a"}).traffic.lost_after,
                   0.5);
}

TEST(Services, CachedImpactOfEquivalentNodesMatchesUncachedResult) {
  std::string yaml = make_cart_service("trafficDistribution: PreferClose");
  std::string pod_nodes;
  std::vector<std::string> names;
  for (int i = 0; i < 50; ++i) {
    names.push_back(fmt::format("{}{}", "abc"[i % 3], i));
    yaml += make_node_yaml(names.back(), "", 4 + i % 2);
    for (int pod = 0; pod <= i % 5 / 3; ++pod) pod_nodes += (pod_nodes.empty() ? "" : " ") + names.back();
  }
  TrafficFixture fixture(yaml + make_cart_pods(pod_nodes));
  assess::ServiceEvaluator caching(fixture.registry, fixture.cluster);
  for (const std::string& name : names) {
    assess::ServiceEvaluator fresh(fixture.registry, fixture.cluster);
    const Outcome expected = evaluate_node_failure(fixture, fresh, {name}).at(0);
    const Outcome actual = evaluate_node_failure(fixture, caching, {name}).at(0);
    EXPECT_NEAR(actual.traffic.lost_share, expected.traffic.lost_share, 1e-12);
    EXPECT_NEAR(actual.traffic.peak_load, expected.traffic.peak_load, 1e-12);
    EXPECT_EQ(actual.ready_after, expected.ready_after);
  }
}

}  // namespace
}  // namespace zonal::traffic::testing
