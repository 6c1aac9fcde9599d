#include "advise/routing/traffic_fix.h"

#include <gtest/gtest.h>

#include "base/rapidcheck_test.h"
#include "traffic/checks.h"
#include "traffic/outage.h"
#include "traffic/testing.h"

namespace zonal::traffic::testing {
namespace {

advise::TrafficFix compute_traffic_fix(TrafficFixture& fixture, double max_load) {
  return advise::fix_traffic(fixture.context, fixture.analyzer, fixture.get_target(), fixture.get_front_clients(),
                             max_load);
}

TEST(TrafficFix, PrefersSameZoneWithinMaxLoad) {
  TrafficFixture fixture(make_three_zones_yaml() + make_cart_service() + make_cart_pods("a b c") +
                         make_pods_yaml("front", 2, "a a b c", {.ns = "web"}));
  const auto fix = compute_traffic_fix(fixture, 1.5);
  EXPECT_EQ(fix.best->patch.patch, R"({"spec":{"trafficDistribution":"PreferClose"}})");
  EXPECT_EQ(fix.best->cross_zone, 0);
  EXPECT_FALSE(compute_traffic_fix(fixture, 1.4).best);
}

TEST(TrafficFix, WeightsRouteOnlyExcessLoadToOtherZones) {
  TrafficFixture fixture(make_three_zones_yaml() + make_cart_service() + make_cart_pods("a b c") +
                         make_front_pods("a a a a a a a a b c") +
                         make_destination_rule("outlierDetection: {}, connectionPool: {tcp: {maxConnections: 7}}"));
  const auto fix = compute_traffic_fix(fixture, 1.5);
  EXPECT_FALSE(fix.current.is_acceptable);
  // Zone a can serve 50% of all requests and sends 80%. Integer percentages and failover add slightly more cross-zone
  // traffic.
  EXPECT_NEAR(fix.best->cross_zone, 0.30, 0.01);
  EXPECT_NE(fix.best->patch.patched_object.find(R"("maxConnections":7)"), std::string::npos);
}

TEST(TrafficFix, ProposedFixIsValidAndMatchesPredictedMetrics) {
  EXPECT_TRUE(rc::check([] {
    const auto generate_pod_nodes = [] {
      std::string text = "a";
      for (int remaining = *rc::gen::inRange(1, 9); remaining > 0; --remaining)
        text += *rc::gen::element<std::string>(" a", " b", " c");
      return text;
    };
    const std::string outlier_detection = "outlierDetection: {}, ";
    const std::string yaml =
        make_three_zones_yaml() +
        *rc::gen::element(make_cart_service(), make_auto_hints_service(),
                          make_cart_service("trafficDistribution: PreferClose")) +
        make_cart_pods(generate_pod_nodes()) +
        make_pods_yaml("front", 2, generate_pod_nodes(), {.ns = "web", .sidecar = *rc::gen::arbitrary<bool>()}) +
        *rc::gen::element(
            std::string(), make_destination_rule(outlier_detection),
            make_destination_rule(outlier_detection, "istio-system"), make_destination_rule(outlier_detection, "web"),
            make_destination_rule(outlier_detection + make_locality_lb_setting("failover: [{from: r, to: s}]")),
            make_destination_rule(make_locality_lb_setting("distribute: [{from: '*', to: {r/a: 100}}]")));
    const double max_load = *rc::gen::inRange(100, 200) / 100.0;
    TrafficFixture fixture(yaml);
    const auto fix = compute_traffic_fix(fixture, max_load);
    if (!fix.best) return;
    TrafficFixture fixed(yaml + "---\n" + fix.best->patch.patched_object + "\n");
    const ServiceAnalysis analysis = fixed.analyzer.analyze_service(fixed.get_target(), fixed.get_front_clients());
    RC_ASSERT(fixed.registry.mesh().validation_messages.empty());
    RC_ASSERT(std::abs(analysis.flow.cross_zone - fix.best->cross_zone) < 1e-9);
    RC_ASSERT(analysis.flow.max_load_ratio <= max_load + 1e-9);
    RC_ASSERT(find_zones_without_failover(fixed.context, analysis.backends, fixed.get_front_clients()).empty());
  }));
}

}  // namespace
}  // namespace zonal::traffic::testing
