// End-to-end tests of `zonal traffic` and of Services in a drill, and a comparison of hints with the real EndpointSlice
// controller.
#include <random>
#include <thread>

#include "kube/read_cluster.h"
#include "kube/request.h"
#include "live/lab/lab.h"
#include "support/harness.h"
#include "traffic/checks.h"
#include "traffic/outage.h"
#include "traffic/testing.h"

namespace zonal::test {
namespace {

using namespace std::chrono_literals;
namespace lab = live::lab;

// Each zone has a different CPU total, because the controller breaks ties at random.
std::string make_random_services(std::uint64_t seed, int count) {
  using traffic::testing::make_node_yaml;
  std::string yaml = make_node_yaml("a", "", 7) + make_node_yaml("a2", "", 4) + make_node_yaml("b", "", 10) +
                     make_node_yaml("c", "", 13);
  std::mt19937_64 random(seed);
  for (int i = 0; i < count; ++i) {
    const bool is_auto = i % 6 != 0;
    yaml += fmt::format(
        "---\n{{apiVersion: v1, kind: Service, metadata: {{name: s{0}, namespace: shop, annotations: {{{1}}}}},"
        " spec: {{selector: {{app: s{0}}}, ports: [{{port: 80}}], {2}}}}}\n",
        i, is_auto ? "service.kubernetes.io/topology-mode: Auto" : "",
        is_auto ? "" : "trafficDistribution: PreferClose");
    for (int pod = 2 + static_cast<int>(random() % 9); pod > 0; --pod) {
      yaml += fmt::format(
          "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: s{0}-{1}, namespace: shop, labels: {{app: s{0}}}}},"
          " spec: {{nodeName: {2}, containers: [{{name: app, image: x}}]}}}}\n",
          i, pod, std::array{"a", "a2", "b", "b", "c", "c"}[random() % 6]);
    }
  }
  return yaml;
}

api::Objects read_cluster_objects(kube::Client& client) {
  api::Objects objects;
  api::Pool pool;
  kube::read_cluster(client, pool, objects);
  objects.finish();
  return objects;
}

using HintsByService = std::map<std::string, std::string>;

// Applies `transform` to each Service's recorded endpoints, and summarizes the resulting hints.
template <typename Transform>
HintsByService collect_hints(kube::Client& client, const Transform& transform) {
  traffic::testing::TrafficFixture fixture(read_cluster_objects(client));
  HintsByService hints;
  for (const traffic::ServiceTarget& target : fixture.registry.targets()) {
    if (target.service->meta.ns != "shop") continue;
    const traffic::Backends backends = transform(fixture, traffic::find_backends(fixture.context, target));
    std::string& text = hints[target.key] = fmt::format("{} ready", backends.recorded ? backends.count_ready() : -1);
    for (const auto& [zone, count] : traffic::count_endpoints_by_hinted_zone(backends))
      text += fmt::format(", {} for {}", count, zone);
  }
  return hints;
}

// The controller is asynchronous, so this polls until the hints equal `expected` or 30 s pass.
void expect_recorded(kube::Client& client, const HintsByService& expected) {
  const auto read_recorded_hints = [&] {
    return collect_hints(client, [](auto&, const traffic::Backends& backends) { return backends; });
  };
  for (int tries = 0; tries < 60 && read_recorded_hints() != expected; ++tries) std::this_thread::sleep_for(500ms);
  std::this_thread::sleep_for(2s);  // The hints must also remain unchanged.
  HintsByService actual = read_recorded_hints();
  for (const auto& [key, hints] : expected) EXPECT_EQ(actual[key], hints) << key;
}

// At startup the controller can sync a Service before it has counted the Nodes. That Service then has no hints until
// its next sync, which an update triggers.
void resync_services(kube::Client& client, int service_count) {
  std::vector<kube::Request> requests;
  requests.reserve(service_count);
  for (int i = 0; i < service_count; ++i) {
    requests.push_back(kube::Request::make_patch(kube::get_resource("Service").get_path("shop", fmt::format("s{}", i)),
                                                 R"({"metadata": {"annotations": {"resync": "true"}}})"));
  }
  for (const kube::Response& response : client.send_all_and_wait(std::move(requests))) EXPECT_TRUE(response.is_ok());
}

std::string make_deployment(std::string_view extra_labels = "") {
  return fmt::format(
      "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: cart, namespace: shop}}, spec: {{replicas: 3,"
      " selector: {{matchLabels: {{app: cart}}}}, template: {{metadata: {{labels: {{app: cart, {}}}}}, spec: {{"
      "containers: [{{name: app, image: x}}], topologySpreadConstraints: [{{maxSkew: 1, nodeTaintsPolicy: Honor,"
      " topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule,"
      " labelSelector: {{matchLabels: {{app: cart}}}}}}]}}}}}}}}\n",
      extra_labels);
}

// istio#48197
TEST(Traffic, ADrillFailsForAServiceWithNoRouteThoughItsPodsRecover) {
  using namespace traffic::testing;
  const std::string healthy = make_three_zones_yaml() + make_deployment() + make_cart_service();
  EXPECT_EQ(run_zonal({"drill", "-f", create_temp_file(healthy)}).status, 0);
  const std::string pinned = create_temp_file(
      healthy + make_destination_rule(make_locality_lb_setting("distribute: [{from: '*', to: {r/a: 100}}]")));
  const CommandResult result = run_zonal({"drill", "-f", pinned, "--zone", "a", "--mode", "unreachable", "-o", "json"});
  EXPECT_EQ(result.status, 1);
  JsonParser parser;
  const Json scenario = *parser.parse(result.out)["scenarios"].get_items();
  EXPECT_EQ(scenario["workloads"]["Deployment/shop/cart"]["verdict"].get_view(), "recovers");
  EXPECT_EQ(scenario["services"]["shop/cart"]["verdict"].get_view(), "down");
  EXPECT_EQ(scenario["services"]["shop/cart"]["lostAfter"].get_double(), 1);
}

TEST(Traffic, ManifestsAreDeployedAndASidecarsAssignmentIsPrinted) {
  using namespace traffic::testing;
  const std::string file = create_temp_file(make_deployment("sidecar.istio.io/inject: 'true'") + make_cart_service() +
                                            make_destination_rule("outlierDetection: {}"));
  const CommandResult result = run_zonal({"traffic", "shop/cart", "--from", "shop/cart", "-f", file, "-o", "envoy"});
  JsonParser parser;
  const Json assignment = parser.parse(result.out);
  EXPECT_EQ(assignment["clusterName"].get_view(), "outbound|80||cart.shop.svc.cluster.local");
  std::vector<int> priorities =
      assignment["endpoints"].decode_list([](Json group) { return group["priority"].get_int32(); });
  std::ranges::sort(priorities);
  EXPECT_EQ(priorities, (std::vector{0, 1, 1}));
}

TEST(Traffic, RunningPodsAreUnchangedWithoutNodes) {
  using namespace traffic::testing;
  const std::string file = create_temp_file(make_cart_service() + make_front_pods("x") + make_cart_pods("z"));
  EXPECT_TRUE(contains(run_zonal({"traffic", "--from", "web/front-0", "-f", file, "-o", "json"}).out,
                       R"("shares": {"10.0.1.0": 1})"));
}

TEST(Traffic, BadUsageNamesTheCause) {
  using namespace traffic::testing;
  const std::string file = create_temp_file(make_three_zones_yaml() + make_cart_service() + make_cart_pods("a"));
  const std::pair<std::vector<std::string>, std::string_view> cases[] = {
      {{"cart"}, "did you mean shop/cart?"},
      {{"shop/cart", "--port", "81"}, "has no port 81"},
      {{"shop/cart", "--from", "shop/cart-0", "-o", "envoy"}, "no istio-proxy container"},
      {{"--clients", "app=none"}, "no running pod matches"},
      {{"--istio-version", "new"}, "is not like 1.30"},
      {{"--rates", create_temp_file("rates: [{service: shop/cart, bytes: 1}]")}, "rates[0].bytes: unknown key"},
  };
  for (auto [arguments, expected_text] : cases) {
    arguments.insert(arguments.begin(), {"traffic", "-f", file});
    const CommandResult result = run_zonal(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_TRUE(contains(result.err, expected_text)) << result.err;
  }
}

TEST(Traffic, HintsDuringOutageMatchRealController) {
  ZONAL_NEEDS_KUBE();
  lab::Manifests manifests;
  const int count = static_cast<int>(get_env_number("ZONAL_CASES", 24));
  for (std::string& each : parse_yaml_documents(make_random_services(get_env_number("ZONAL_SEED", 1), count)))
    manifests.add(std::move(each));
  lab::Lab cluster(manifests, {.speed = 5, .runs_scheduler = false});
  cluster.wait_until_stable();
  resync_services(cluster.get_client(), count);
  expect_recorded(cluster.get_client(),
                  collect_hints(cluster.get_client(), [](auto& fixture, const traffic::Backends& backends) {
                    traffic::Backends fresh =
                        traffic::find_backends(fixture.context, *backends.target, traffic::EndpointSource::kPods);
                    traffic::assign_hints(fresh, fixture.analyzer.cpu());
                    fresh.recorded = true;
                    return fresh;
                  }));

  const std::vector<std::string> nodes{"a", "a2"};
  const HintsByService predicted = collect_hints(cluster.get_client(), [&](auto& fixture, traffic::Backends backends) {
    traffic::ZoneCpu cpu = fixture.analyzer.cpu();
    for (const std::string& name : nodes) cpu.count_node(fixture.context, fixture.cluster.nodes().find(name), -1);
    return traffic::withdraw_dead_endpoints(
        traffic::mark_endpoints_dead(std::move(backends),
                                     [](const auto& each) { return each.node_locality->zone == "a"; }),
        cpu);
  });
  ASSERT_EQ(predicted.size(), count);
  lab::set_nodes_failed(cluster.get_client(), nodes, true);
  expect_recorded(cluster.get_client(), predicted);
}

}  // namespace
}  // namespace zonal::test
