// Tests of hints, kube-proxy, clients and traffic rates.
#include <gtest/gtest.h>
#include "base/rapidcheck_test.h"

#include "input/yaml/yaml.h"
#include "traffic/checks.h"
#include "traffic/testing.h"

namespace zonal::traffic::testing {
namespace {

using ZoneCounts = std::map<std::string_view, int>;

std::string make_unmeshed_front_pods(std::string_view node_names) {
  return make_pods_yaml("front", 2, node_names, {.ns = "web"});
}

std::string make_autoscaled_cart(int min, int max) {
  return make_pods_yaml(
             "cart", 1, "a a b b c c",
             {.metadata =
                  "ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cart, controller: true}]"}) +
         fmt::format(
             "---\n{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: cart, namespace: "
             "shop}},"
             " spec: {{scaleTargetRef: {{kind: StatefulSet, name: cart}}, minReplicas: {}, maxReplicas: {}}}}}\n",
             min, max);
}

std::string make_endpoint_slice(std::string_view endpoints) {
  return fmt::format(
      "---\n{{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{}],"
      " metadata: {{name: cart-x, namespace: shop, labels: {{kubernetes.io/service-name: cart}}}}}}\n",
      endpoints);
}

std::string format_hint_issues(const std::string& yaml) {
  TrafficFixture fixture(yaml);
  std::string text;
  for (const RoutingIssue& each : check_hints(fixture.context)) text += fmt::format("{}: {}\n", each.id, each.message);
  return text;
}

// kubernetes#122437
TEST(Hints, DisabledWithElevenEndpointsInThreeEqualZones) {
  TrafficFixture fixture(make_three_zones_yaml() + make_auto_hints_service() + make_cart_pods("a a a a b b b b c c c"));
  const ServiceAnalysis analysis = fixture.analyze_service();
  EXPECT_FALSE(is_hinted(analysis.backends));
  EXPECT_EQ(format_event_message(*analysis.hints_disabled),
            "Unable to allocate minimum required endpoints to each zone without exceeding overload threshold (11 "
            "endpoints, 3 zones), addressType: IPv4");
  EXPECT_EQ(analysis.hints_disabled_explanation,
            "there are 11 ready endpoints, but by CPU the zones need 4 in a, 4 in b and 4 in c; 12 would do");
  EXPECT_EQ(analysis.gaps.replicas, (std::vector{1, 2, 4, 5, 8, 11}));
  EXPECT_NEAR(analysis.flow.cross_zone, 2.0 / 3, 1e-9);
}

// kubernetes#119990
TEST(Hints, DisabledByNodeWithoutZoneOrCpu) {
  const std::string healthy = make_three_zones_yaml() + make_auto_hints_service() + make_cart_pods("a b c");
  EXPECT_TRUE(is_hinted(TrafficFixture(healthy).analyze_service().backends));
  for (const std::string& incomplete_node :
       {make_node_yaml("odd", "pool: x"), make_node_yaml("odd", "failure-domain.beta.kubernetes.io/zone: a"),
        make_node_yaml("odd", "", 0)}) {
    EXPECT_EQ(TrafficFixture(healthy + incomplete_node).analyze_service().hints_disabled_explanation,
              "odd has no topology.kubernetes.io/zone label or no allocatable CPU");
  }
  EXPECT_FALSE(TrafficFixture(healthy + make_node_yaml("odd", "node-role.kubernetes.io/control-plane: ''"))
                   .analyze_service()
                   .hints_disabled);
}

TEST(Hints, AutoReassignsEndpointsToZonesWithMoreCpu) {
  TrafficFixture fixture(make_node_yaml("a", "", 8) + make_node_yaml("b") + make_auto_hints_service() +
                         make_cart_pods("b b b b b a !a"));
  const ServiceAnalysis analysis = fixture.analyze_service();
  EXPECT_EQ(count_endpoints_by_hinted_zone(analysis.backends), (ZoneCounts{{"a", 4}, {"b", 2}}));
  EXPECT_NEAR(analysis.flow.cross_zone, 0.5, 1e-9);
  EXPECT_NEAR(analysis.flow.max_load_ratio, 1, 1e-9);
}

TEST(Hints, GapsAreLimitedToAutoscalerRange) {
  EXPECT_EQ(format_hint_issues(make_three_zones_yaml() + make_auto_hints_service() + make_autoscaled_cart(6, 12)),
            "hints-off-at-scale: Auto hints are off at 8 and 11 replicas, and autoscaler cart ranges from 6 to 12\n");
  EXPECT_EQ(format_hint_issues(make_three_zones_yaml() + make_auto_hints_service() + make_autoscaled_cart(6, 7)), "");
}

TEST(Hints, NoGapAboveSixEndpointsPerZone) {
  EXPECT_TRUE(rc::check([] {
    std::string yaml;
    const int zones = *rc::gen::inRange(2, 6);
    for (int zone = 0; zone < zones; ++zone)
      yaml += make_node_yaml(std::string(1, static_cast<char>('a' + zone)), "", *rc::gen::inRange(1, 200));
    TrafficFixture fixture(yaml);
    RC_ASSERT(fixture.analyzer.cpu().can_allocate(6 * zones + *rc::gen::inRange(1, 50)));
  }));
}

TEST(KubeProxy, ChoosesEndpoints) {
  const std::string close = "trafficDistribution: PreferClose";
  const std::string terminating_pods =
      make_pods_yaml("cart", 1, "a b", {.metadata = "deletionTimestamp: '2027-01-01T00:00:00Z'"});
  const struct {
    std::string_view name;
    std::string yaml;
    std::string_view shares;
  } cases[] = {
      {"all that are ready", make_cart_service() + make_cart_pods("a b !c"), "0:50 1:50"},
      {"its own zone", make_cart_service(close) + make_cart_pods("a2 b a"), "0:50 2:50"},
      {"all, if none is hinted for its zone", make_cart_service(close) + make_cart_pods("!a b c"), "1:50 2:50"},
      {"all, if one has no hint",
       make_cart_service(close) + make_cart_pods("a bare") + make_node_yaml("bare", "pool: x"), "0:50 1:50"},
      {"its own node", make_cart_service("trafficDistribution: PreferSameNode") + make_cart_pods("a2 b a"), "2:100"},
      {"or else its own zone", make_cart_service("trafficDistribution: PreferSameNode") + make_cart_pods("a2 b"),
       "0:100"},
      {"Auto overrides a preference though it is off",
       make_cart_service(close, "service.kubernetes.io/topology-mode: Auto") + make_cart_pods("a b"), "0:50 1:50"},
      {"Local keeps to the node", make_cart_service("internalTrafficPolicy: Local") + make_cart_pods("a2 a"), "1:100"},
      {"Local drops the rest", make_cart_service("internalTrafficPolicy: Local") + make_cart_pods("a2 b"), ""},
      {"terminating ones as a last resort", make_cart_service(close) + terminating_pods, "0:50 1:50"},
      {"headless ignores hints", make_cart_service(close + ", clusterIP: None") + make_cart_pods("a b"), "0:50 1:50"},
      {"recorded hints",
       make_cart_service() +
           make_endpoint_slice(
               "{addresses: [1.1.1.7], nodeName: b, hints: {forZones: [{name: a}]}}, {addresses: [1.1.1.8], "
               "nodeName: a, hints: {forZones: [{name: b}]}}"),
       "7:100"},
      {"a changed Service outdates its slices",
       make_cart_service() + make_cart_pods("a b") + make_endpoint_slice("{addresses: [1.1.1.7]}") +
           make_cart_service(close),
       "0:100"},
  };
  for (const auto& [name, yaml, shares] : cases) {
    EXPECT_EQ(TrafficFixture(make_three_zones_yaml() + make_node_yaml("a2") + make_unmeshed_front_pods("a") + yaml)
                  .format_shares(),
              shares)
        << name;
  }
}

TEST(KubeProxy, ExternalLoadBalancerDistributesByNode) {
  EXPECT_DOUBLE_EQ(*TrafficFixture(make_three_zones_yaml() + make_cart_service("externalTrafficPolicy: Local") +
                                   make_cart_pods("a a a b"))
                        .analyze_service()
                        .external_max_load_ratio,
                   2);
}

TEST(Checks, ReportWhyHintsAreDisabled) {
  const std::string nodes = make_three_zones_yaml();
  EXPECT_EQ(format_hint_issues(nodes + make_auto_hints_service() + make_cart_pods("a b c")), "");
  EXPECT_EQ(format_hint_issues(nodes + make_auto_hints_service() + make_cart_pods("a b")),
            "hints-off: topology-mode Auto gives no hints: 2 ready endpoints cannot cover 3 zones; 3 would\n");
  EXPECT_EQ(format_hint_issues(nodes + make_cart_service("", "service.kubernetes.io/topology-mode: AUTO") +
                               make_cart_pods("a b c")),
            "hints-off: service.kubernetes.io/topology-mode is \"AUTO\", but only Auto or auto gives hints\n");
  EXPECT_EQ(format_hint_issues(nodes + make_auto_hints_service() + make_meshed_cart_pods("a b c")),
            "hints-off: the pods are in an Istio mesh, and sidecars ignore topology-mode Auto\n");
  EXPECT_TRUE(format_hint_issues(nodes + make_cart_service("trafficDistribution: PreferClose") +
                                 make_endpoint_slice("{addresses: [1.1.1.7], nodeName: b}"))
                  .starts_with("hints-differ: the EndpointSlices have no zone hints, where zonal expects 1 for b"));
}

TEST(Clients, ParsesKubectlSelectorSyntax) {
  const api::Selector selector = parse_selector("app=web, tier in (a, b),!canary,x.io/y!=z,live");
  EXPECT_TRUE(selector.matches({{"app", "web"}, {"tier", "b"}, {"live", ""}}));
  EXPECT_FALSE(selector.matches({{"app", "web"}, {"tier", "b"}, {"live", ""}, {"x.io/y", "z"}}));
  EXPECT_FALSE(selector.matches({{"app", "web"}, {"tier", "b"}, {"live", ""}, {"canary", ""}}));
  for (const std::string_view bad : {"app=a b", "=x", "a in b", "a,,b", "a in (b"})
    EXPECT_THROW((void)parse_selector(bad), api::InputError) << bad;
}

TEST(Clients, RatesWeightClientsAndAttributeBytesPerEntry) {
  TrafficFixture fixture(make_three_zones_yaml() + make_cart_service("trafficDistribution: PreferClose") +
                         make_cart_pods("a b") + make_unmeshed_front_pods("a"));
  const auto compute_flow = [&](std::string_view rates) {
    JsonParser parser;
    const auto clients = make_clients_from_rates(
        fixture.context, decode_rates(parser.parse(input::convert_yaml_to_json(rates, "rates"))));
    return fixture.analyzer.analyze_service(fixture.get_target(), clients.at(&fixture.get_target())).flow;
  };
  const TrafficFlow flow = compute_flow(
      "rates: [{service: shop/cart, selector: app=front, requestsPerSecond: 30, bytesPerSecond: 7},"
      " {service: shop/cart, zone: c, requestsPerSecond: 10, bytesPerSecond: 500}]");
  EXPECT_NEAR(flow.cross_zone, 0.25, 1e-9);
  EXPECT_NEAR(flow.max_load_ratio, 1.75, 1e-9);
  EXPECT_NEAR(flow.cross_zone_bytes_per_second, 500, 1e-9);
  for (const std::string_view bad :
       {"[]", "rates: [{service: shop/cart}]", "rates: [{service: shop/x, bytesPerSecond: 1}]",
        "rates: [{service: shop/cart, zone: q, bytesPerSecond: 1}]", "rates: [{service: shop/cart, bytes: 1}]"}) {
    EXPECT_THROW(compute_flow(bad), api::InputError) << bad;
  }
}

// Routing client groups, with the per-node optimizations, must equal the sum of routing each client separately.
TEST(Flow, IsTheSumOfItsClients) {
  EXPECT_TRUE(rc::check([] {
    const auto generate_node_names = [](std::vector<std::string> choices) {
      std::string text = *rc::gen::elementOf(choices);
      for (int more = *rc::gen::inRange(0, 7); more > 0; --more) text += " " + *rc::gen::elementOf(choices);
      return text;
    };
    const std::string spec = *rc::gen::element<std::string>(
        "", "trafficDistribution: PreferClose", "trafficDistribution: PreferSameNode", "internalTrafficPolicy: Local");
    const std::string policy = *rc::gen::element<std::string>(
        "", "outlierDetection: {}",
        "outlierDetection: {}, " + make_locality_lb_setting("failoverPriority: [kubernetes.io/hostname]"));
    TrafficFixture fixture(make_three_zones_yaml() + make_node_yaml("a2") + make_cart_service(spec) +
                           make_destination_rule(policy) +
                           make_cart_pods(generate_node_names({"a", "a2", "b", "c", "!a", "!b"})) +
                           make_pods_yaml("front", 2, generate_node_names({"a", "a2", "b", "c"}),
                                          {.ns = "web", .sidecar = *rc::gen::arbitrary<bool>()}));
    const ServiceAnalysis all = fixture.analyzer.analyze_service(fixture.get_target(), fixture.get_front_clients());
    const std::vector<PodId> clients = find_running_pods(fixture.cluster, "web", {});
    std::map<std::string, double> sums;
    for (const PodId client : clients) {
      const ServiceAnalysis one = fixture.analyzer.analyze_from_client(fixture.get_target(), client);
      for (const auto& [address, share] : *one.shares) sums[address] += share / static_cast<double>(clients.size());
    }
    double total = all.flow.unrouted;
    for (std::size_t i = 0; i < all.flow.loads.size(); ++i) {
      RC_ASSERT(std::abs(all.flow.loads[i] - sums[std::string(all.backends.endpoints[i].address)]) < 1e-9);
      total += all.flow.loads[i];
    }
    RC_ASSERT(std::abs(total - 1) < 1e-9);
  }));
}

}  // namespace
}  // namespace zonal::traffic::testing
