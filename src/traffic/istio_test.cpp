// The expected shares are derived by hand from Istio's and Envoy's algorithms. Neither program is run.
#include <gtest/gtest.h>

#include "cluster/testing/fixture_test.h"
#include "traffic/checks.h"
#include "traffic/testing.h"

namespace zonal::traffic::testing {
namespace {

struct TestCase {
  std::string_view name;
  std::string yaml;
  std::string_view expected;
};

const std::string kOutlierDetection = "outlierDetection: {}";

std::string make_region_node(std::string_view name) {
  return make_node_yaml(name,
                        fmt::format("topology.kubernetes.io/region: {0}, topology.kubernetes.io/zone: {0}-1", name));
}
std::string make_distribute_to(std::string_view zone) {
  return make_locality_lb_setting(fmt::format("distribute: [{{from: '*', to: {{r/{}: 100}}}}]", zone));
}
std::string make_workload_entry(std::string_view name, std::string_view spec) {
  return make_istio_object("WorkloadEntry", "shop", name, fmt::format("labels: {{app: cart}}, {}", spec));
}

// The client is in zone a, unless the test case defines its own client.
void expect_shares(std::initializer_list<TestCase> cases) {
  for (const auto& [name, yaml, expected] : cases) {
    EXPECT_EQ(TrafficFixture(make_three_zones_yaml() + make_region_node("east") + make_region_node("west") +
                             make_cart_service() + make_front_pods("a") + yaml)
                  .format_shares(),
              expected)
        << name;
  }
}

// istio#39477
TEST(Istio, OutlierDetectionAloneEnablesZonePreference) {
  expect_shares({{"without", make_cart_pods("a b"), "0:50 1:50"},
                 {"with", make_cart_pods("a b") + make_destination_rule(kOutlierDetection), "0:100"}});
}

// istio#50727
TEST(Istio, ZoneLocalRoutingOverloadsTheZoneWithMostClients) {
  TrafficFixture fixture(make_three_zones_yaml() + make_cart_service() + make_destination_rule(kOutlierDetection) +
                         make_cart_pods("a b c") + make_front_pods("a a a a a a a a b c"));
  const TrafficFlow flow = fixture.analyzer.analyze_service(fixture.get_target(), fixture.get_front_clients()).flow;
  EXPECT_NEAR(flow.max_load_ratio, 2.4, 1e-9);
  EXPECT_EQ(flow.max_load_endpoint, 0);
  EXPECT_EQ(flow.cross_zone, 0);
}

TEST(Istio, ResolvesLocalities) {
  const std::string detection_rule = make_destination_rule(kOutlierDetection);
  expect_shares({
      {"an override on the client",
       detection_rule + make_cart_pods("a b") + make_front_pods("a", "istio-locality: r.b"), "1:100"},
      {"an empty override hides the older label",
       detection_rule + make_cart_pods("a b") +
           make_front_pods("a", "istio-locality: r.b, topology.istio.io/locality: ''"),
       "0:100"},
      {"the client's own label fills a gap",
       detection_rule + make_cart_pods("a b") +
           make_front_pods("a", "istio-locality: r, topology.kubernetes.io/zone: b"),
       "1:100"},
      {"zones without regions share one",
       detection_rule + make_node_yaml("p", "topology.kubernetes.io/zone: p") +
           make_node_yaml("q", "topology.kubernetes.io/zone: q") + make_front_pods("p") + make_cart_pods("a q"),
       "1:100"},
      {"an unknown node gives none", detection_rule + make_front_pods("gone") + make_cart_pods("a lost"), "1:100"},
      {"entries have weights",
       detection_rule + make_cart_pods("a b") + make_workload_entry("x", "address: 1.1.1.9, locality: r/a, weight: 3"),
       "9:75 0:25"},
      {"a repeated address counts once",
       make_cart_pods("a") + make_workload_entry("x", "address: 1.1.1.9") +
           make_workload_entry("z", "address: 1.1.1.9"),
       "9:50 0:50"},
      {"RANDOM ignores weights",
       make_destination_rule("loadBalancer: {simple: RANDOM}") + make_cart_pods("a") +
           make_workload_entry("x", "address: 1.1.1.9, weight: 3"),
       "9:50 0:50"},
      {"a draining pod is left out", make_pods_yaml("cart", 1, "a", {.labels = "istio.io/draining: 'true'"}), ""},
  });
}

TEST(Istio, HealthAndPanic) {
  expect_shares({
      {"two of three keep 93", make_destination_rule(kOutlierDetection) + make_cart_pods("a a !a b"),
       "0:46.5 1:46.5 3:7"},
      {"one of three keeps 46", make_destination_rule(kOutlierDetection) + make_cart_pods("a !a !a b"), "0:46 3:54"},
      {"minHealthPercent hides the unhealthy",
       make_destination_rule("outlierDetection: {minHealthPercent: 50}") + make_cart_pods("a !a !a b"), "0:100"},
      {"nothing healthy", make_destination_rule(kOutlierDetection) + make_cart_pods("!a !b"), ""},
      {"panic",
       make_mesh_config("defaultTrafficPolicy: {outlierDetection: {minHealthPercent: 60}}") + make_cart_pods("a !b"),
       "0:50 1:50"},
      {"a preference never panics",
       make_mesh_config("defaultTrafficPolicy: {outlierDetection: {minHealthPercent: 60}}") +
           make_cart_service("trafficDistribution: PreferClose") + make_cart_pods("!a b !b"),
       "1:100"},
  });
}

TEST(Istio, Before131UnhealthyEndpointsAreNotSent) {
  const std::string yaml = make_three_zones_yaml() + make_cart_service() + make_front_pods("a") +
                           make_destination_rule(kOutlierDetection) + make_cart_pods("a !a b");
  const std::string istiod =
      "---\n{apiVersion: v1, kind: Pod, metadata: {name: istiod}, spec: {containers: [{name: discovery, image: "
      "'host:5000/istio/pilot:1.24.2-distroless'}]}}\n";
  EXPECT_EQ(TrafficFixture(yaml).format_shares(), "0:70 2:30");
  EXPECT_EQ(TrafficFixture(yaml + istiod).format_shares(), "0:100");
  EXPECT_EQ(TrafficFixture(yaml + istiod, {.istio_version = istio::Version::parse("1.31", "flag")}).format_shares(),
            "0:70 2:30");
}

TEST(Istio, WeightsAndPriorities) {
  const auto make_rule_with = [](std::string_view setting) {
    return make_destination_rule(kOutlierDetection + ", " + make_locality_lb_setting(setting));
  };
  expect_shares({
      {"distribute rounds each group up",
       make_rule_with("distribute: [{from: r/a, to: {'r/*': 100}}]") + make_cart_pods("a b c east"),
       "0:33.33 1:33.33 2:33.33"},
      {"and scales by health",
       make_rule_with("distribute: [{from: '*', to: {r/a: 50, r/b: 50}}]") + make_cart_pods("a !a b"),
       "0:41.18 2:58.82"},
      {"no from matches", make_rule_with("distribute: [{from: west, to: {r/b: 100}}]") + make_cart_pods("a b"),
       "0:50 1:50"},
      {"failover", make_rule_with("failover: [{from: r, to: west}]") + make_cart_pods("!a east west"), "2:100"},
      {"other regions are a last resort",
       make_rule_with("failover: [{from: r, to: west}]") + make_cart_pods("!a east !west"), "1:100"},
      {"a fixed value", make_rule_with("failoverPriority: [topology.kubernetes.io/zone=b]") + make_cart_pods("a b"),
       "1:100"},
      {"switched off", make_rule_with("enabled: false") + make_cart_pods("a b"), "0:50 1:50"},
      {"the same node first",
       make_cart_service("trafficDistribution: PreferSameNode") + make_node_yaml("a2") + make_cart_pods("a2 a"),
       "1:100"},
      {"a namespace's annotation",
       "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: "
       "{networking.istio.io/traffic-distribution: preferclose}}}\n" +
           make_cart_pods("a b"),
       "0:100"},
      {"zone-aware keeps to the region",
       make_destination_rule("loadBalancer: {zoneAwareLbSetting: {}}") + make_cart_pods("a b east"), "0:50 1:50"},
  });
}

TEST(Istio, SelfDiscoveryLimitsLocalTrafficToZoneCapacity) {
  const std::string owned =
      "ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: front, controller: true}]";
  const std::string peers =
      make_pods_yaml("front", 2, "b b", {.ns = "web", .metadata = owned, .sidecar = true}) +
      "---\n{apiVersion: v1, kind: Service, metadata: {name: front, namespace: web}, spec: "
      "{selector: {app: front}}}\n" +
      make_mesh_config("defaultConfig: {proxyMetadata: {ISTIO_META_ENABLE_SELF_DISCOVERY: 'true'}}") +
      make_destination_rule("loadBalancer: {zoneAwareLbSetting: {minClusterSize: 4}}");
  const auto make_client = [&](std::string labels) {
    return make_pods_yaml("front", 2, "a", {"web", std::move(labels), owned, true});
  };
  expect_shares({
      {"half of the peers, a quarter of the endpoints",
       peers + make_client("istio-locality: r.a") + make_cart_pods("a b b c"), "0:50 3:50"},
      {"too few endpoints", peers + make_client("istio-locality: r.a") + make_cart_pods("a b"), "0:50 1:50"},
      {"Envoy does not know where it is", peers + make_client("") + make_cart_pods("a b b c"), "0:25 1:25 2:25 3:25"},
  });
}

TEST(Istio, SelectsDestinationRuleByPrecedence) {
  const std::string all = make_cart_pods("a b c");
  const auto make_named_rule = [](std::string_view ns, std::string_view name, std::string_view host,
                                  std::string_view more) {
    return make_istio_object("DestinationRule", ns, name, fmt::format("host: '{}', {}", host, more));
  };
  const std::string to_c = "trafficPolicy: {" + make_distribute_to("c") + "}";
  expect_shares({
      {"the client's namespace first",
       all + make_destination_rule(make_distribute_to("b")) + make_named_rule("web", "wide", "*.local", to_c), "2:100"},
      {"then the service's",
       all + make_destination_rule(make_distribute_to("b")) +
           make_destination_rule(make_distribute_to("c"), "istio-system"),
       "1:100"},
      {"the longest wildcard",
       all + make_named_rule("shop", "x", "*", "trafficPolicy: {}") +
           make_named_rule("shop", "z", "*.shop.svc.cluster.local", to_c),
       "2:100"},
      {"not exported: the next namespace",
       all + make_destination_rule(make_distribute_to("b"), "shop", "exportTo: [batch]") +
           make_destination_rule(make_distribute_to("c"), "istio-system"),
       "2:100"},
      {"private by default",
       all + make_mesh_config("defaultDestinationRuleExportTo: ['.']") + make_destination_rule(make_distribute_to("b")),
       "0:33.33 1:33.33 2:33.33"},
      {"a matching selector",
       all + make_destination_rule(make_distribute_to("b"), "web", "workloadSelector: {matchLabels: {app: front}}") +
           make_named_rule("web", "any", "cart.shop.svc.cluster.local", to_c),
       "1:100"},
      {"another's selector ends the search",
       all + make_destination_rule(make_distribute_to("b"), "web", "workloadSelector: {matchLabels: {app: x}}") +
           make_destination_rule(make_distribute_to("c")),
       "0:33.33 1:33.33 2:33.33"},
      {"a merge takes the first policy",
       all + make_named_rule("shop", "aa", "cart", "subsets: []") + make_destination_rule(make_distribute_to("b")) +
           make_named_rule("shop", "zz", "cart", to_c),
       "1:100"},
      {"an invalid rule is refused",
       all + make_destination_rule(make_locality_lb_setting("distribute: [{from: '*', to: {r/b: 90}}]")),
       "0:33.33 1:33.33 2:33.33"},
  });
  TrafficFixture fixture(make_three_zones_yaml() + make_cart_service() + make_front_pods("a") + make_cart_pods("a b") +
                         make_workload_entry("x", "address: 1.1.1.9, labels: {app: cart, v: new}") +
                         make_destination_rule(kOutlierDetection + ", portLevelSettings: [{port: {number: 443}}]",
                                               "shop",
                                               "subsets: [{name: new, labels: {v: new}}, {name: far, trafficPolicy: {" +
                                                   make_distribute_to("b") + "}}]"));
  EXPECT_EQ(fixture.format_shares(), "0:100");
  EXPECT_EQ(fixture.format_shares({.port = 443}), "9:33.33 0:33.33 1:33.33");
  EXPECT_EQ(fixture.format_shares({.subset = "new"}), "9:100");
  EXPECT_EQ(fixture.format_shares({.subset = "far"}), "1:100");
}

TEST(Istio, OtherNetworksAreReachedThroughGateways) {
  const std::string base =
      make_cart_pods("a") +
      make_mesh_config("", "far: {gateways: [{address: 9.9.9.7, port: 15443}, {address: 9.9.9.8, port: 15443}]}");
  const std::string secure = make_workload_entry("x", "address: 1.1.1.9, network: far, serviceAccount: cart");
  expect_shares({
      {"with mTLS", base + secure, "0:50 7:25 8:25"},
      {"without, they are lost", base + make_workload_entry("x", "address: 1.1.1.9, network: far"), "0:100"},
      {"a PeerAuthentication disables it",
       base + secure + make_istio_object("PeerAuthentication", "istio-system", "plain", "mtls: {mode: DISABLE}"),
       "0:100"},
      {"a rule insists on it",
       base + make_workload_entry("x", "network: far") + make_destination_rule("tls: {mode: ISTIO_MUTUAL}"),
       "0:50 7:25 8:25"},
      {"the client is on that network", base + secure + make_front_pods("a", "topology.istio.io/network: far"),
       "9:50 0:50"},
  });
}

TEST(Istio, FailsOverToRemoteClusterThroughGateway) {
  const std::string remote =
      make_region_node("west") + make_cart_service() +
      make_pods_yaml("cart", 7, "west west", {.labels = "security.istio.io/tlsMode: istio"}) +
      "---\n{apiVersion: v1, kind: Namespace, metadata: {name: istio-system, labels: {topology.istio.io/network: "
      "far}}}\n"
      "---\n{apiVersion: v1, kind: Service, metadata: {name: gate, labels: {topology.istio.io/network: far}}, spec: "
      "{ports: [{port: 15443}], externalIPs: [9.9.9.7]}}\n";
  const std::string local = make_three_zones_yaml() + make_cart_service() + make_front_pods("a") +
                            make_destination_rule(kOutlierDetection) + make_cart_pods("a !a");
  TrafficFixture fixture(local, {.remotes = {{"west", zonal::fixture::read_objects(remote)}}});
  EXPECT_EQ(fixture.format_shares(), "0:70 7:30");
  EXPECT_NEAR(fixture.analyze_from_front().flow.cross_zone, 0.3, 1e-9);
  const std::string keep_local =
      make_mesh_config("serviceSettings: [{settings: {clusterLocal: true}, hosts: ['*.shop.svc.cluster.local']}]");
  EXPECT_EQ(
      TrafficFixture(local + keep_local, {.remotes = {{"west", zonal::fixture::read_objects(remote)}}}).format_shares(),
      "0:100");
}

TEST(Istio, ChecksReportInvalidAndIneffectiveSettings) {
  const auto make_distribute_rule = [](std::string_view entries) {
    return make_destination_rule(make_locality_lb_setting(fmt::format("distribute: [{}]", entries)));
  };
  const TestCase cases[] = {
      {"", make_distribute_rule("{from: r/a, to: {r/a: 80, r/b: 20}}, {from: '*', to: {'r/*': 100}}"), ""},
      {"",
       make_destination_rule(kOutlierDetection + ", " +
                             make_locality_lb_setting("failover: [{from: r, to: elsewhere}]")),
       ""},
      {kIstioInvalid, make_distribute_rule("{from: '*', to: {r/a: 80, r/b: 30}}"), "add up to 110"},
      {kIstioInvalid, make_distribute_rule("{from: /a/, to: {r: 100}}"), "empty region"},
      {kIstioInvalid, make_distribute_rule("{from: '*/a', to: {r: 100}}"), "one *"},
      {kIstioInvalid, make_distribute_rule("{from: r/a, to: {r: 100}}, {from: r, to: {r: 100}}"), "overlaps"},
      {kIstioInvalid,
       make_destination_rule(kOutlierDetection + ", " + make_locality_lb_setting("failover: [{from: r/a, to: r/b}]")),
       "plain regions"},
      {kIstioInvalid, make_mesh_config("zoneAwareLbSetting: {failoverPriority: [topology.kubernetes.io/zone]}"),
       "may not name"},
      {kIstioIneffective, make_distribute_rule("{from: '*', to: {r/a: 50, 'r/*': 50}}"), "by chance"},
      {kIstioIneffective, make_distribute_rule("{from: r/typo, to: {r: 100}}"), "matches no node"},
      {kIstioIneffective, make_destination_rule(make_locality_lb_setting("enabled: true")), "without outlierDetection"},
      {kIstioIneffective,
       make_destination_rule(kOutlierDetection + ", " + make_locality_lb_setting("") +
                             ", portLevelSettings: [{port: {number: 80}}]"),
       "does not apply to port 80"},
      {kIstioIneffective,
       make_istio_object("DestinationRule", "shop", "x", "host: cart.shop, trafficPolicy: {outlierDetection: {}}"),
       "matches no Service"},
      {kIstioNoFailover, make_destination_rule(make_distribute_to("b"), "web"),
       "from namespace web have no route if its endpoints in b fail"},
  };
  for (const auto& [id, yaml, expected_text] : cases) {
    SCOPED_TRACE(yaml);
    TrafficFixture fixture(make_three_zones_yaml() + make_cart_service() + make_cart_pods("a b c") + yaml);
    const std::vector<RoutingIssue> issues = check_istio(fixture.context);
    ASSERT_EQ(issues.size(), id.empty() ? 0 : 1);
    if (id.empty()) continue;
    EXPECT_EQ(issues[0].id, id);
    EXPECT_NE(issues[0].message.find(expected_text), std::string::npos) << issues[0].message;
  }
}

TEST(Istio, TypeErrorReportsFileObjectAndField) {
  try {
    const TrafficFixture fixture(make_destination_rule(make_locality_lb_setting("distribute: {from: a}")));
    FAIL();
  } catch (const api::InputError& error) {
    EXPECT_TRUE(std::string_view(error.what())
                    .starts_with("test.yaml:2: DestinationRule shop/cart: "
                                 "spec.trafficPolicy.loadBalancer.localityLbSetting.distribute: "))
        << error.what();
  }
}

}  // namespace
}  // namespace zonal::traffic::testing
