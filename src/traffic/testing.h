// The routing fixture of the traffic tests, and its objects: the Service "cart", its client "front" and Istio's
// configuration.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "cluster/load.h"
#include "cluster/testing/fixture_test.h"
#include "traffic/service_analysis.h"

namespace zonal::traffic::testing {

// A non-empty `labels` replaces the region and zone labels.
inline std::string make_node_yaml(std::string_view name, std::string_view labels = "", int cpu = 4) {
  return fixture::make_nodes(
      name, {.labels = std::string(labels), .cpu = cpu, .max_pods = 250, .has_topology_labels = labels.empty()});
}
inline std::string make_three_zones_yaml() { return make_node_yaml("a") + make_node_yaml("b") + make_node_yaml("c"); }

struct PodOptions {
  std::string ns = "shop";
  std::string labels;
  std::string metadata;
  bool sidecar = false;
};

// Makes bare pods that request no CPU. See fixture::make_pods() for `subnet` and `node_names`.
inline std::string make_pods_yaml(std::string_view app, int subnet, std::string_view node_names,
                                  const PodOptions& options = {}) {
  return fixture::make_pods(node_names, {.owner_kind = "",
                                         .app = std::string(app),
                                         .ns = options.ns,
                                         .labels = options.labels,
                                         .metadata = options.metadata,
                                         .spec = {.cpu = 0, .container = options.sidecar ? "istio-proxy" : "app"},
                                         .subnet = subnet});
}
inline std::string make_cart_pods(std::string_view node_names) { return make_pods_yaml("cart", 1, node_names); }
inline std::string make_meshed_cart_pods(std::string_view node_names) {
  return make_pods_yaml("cart", 1, node_names, {.sidecar = true});
}
inline std::string make_front_pods(std::string_view node_names, std::string labels = "") {
  return make_pods_yaml("front", 2, node_names, {.ns = "web", .labels = std::move(labels), .sidecar = true});
}

inline std::string make_cart_service(std::string_view spec = "", std::string_view annotations = "") {
  return fixture::make_service("cart", spec, annotations);
}
inline std::string make_auto_hints_service() {
  return make_cart_service("", "service.kubernetes.io/topology-mode: Auto");
}

inline std::string make_istio_object(std::string_view kind, std::string_view ns, std::string_view name,
                                     std::string_view spec) {
  return fixture::make_object(kind == "PeerAuthentication" ? "security.istio.io/v1" : "networking.istio.io/v1", kind,
                              fmt::format("name: {}, namespace: {}", name, ns), fmt::format("spec: {{{}}}", spec));
}
inline std::string make_destination_rule(std::string_view policy, std::string_view ns = "shop",
                                         std::string_view extra_fields = "") {
  return make_istio_object(
      "DestinationRule", ns, "cart",
      fmt::format("host: cart.shop.svc.cluster.local, trafficPolicy: {{{}}}, {}", policy, extra_fields));
}
inline std::string make_locality_lb_setting(std::string_view setting) {
  return fmt::format("loadBalancer: {{localityLbSetting: {{{}}}}}", setting);
}
inline std::string make_mesh_config(std::string_view mesh, std::string_view networks = "") {
  return fixture::make_object(
      "v1", "ConfigMap", "name: istio, namespace: istio-system",
      fmt::format(R"(data: {{mesh: "{{{}}}", meshNetworks: "{{networks: {{{}}}}}"}})", mesh, networks));
}

struct TrafficFixture {
  explicit TrafficFixture(std::string_view yaml, RegistryOptions options = {})
      : TrafficFixture(fixture::read_objects(yaml), std::move(options)) {}
  explicit TrafficFixture(api::Objects finished, RegistryOptions options = {})
      : objects(std::move(finished)),
        cluster(cluster::load(objects)),
        registry(objects, std::move(options)),
        context(registry, cluster),
        analyzer(context) {}

  [[nodiscard]] const ServiceTarget& get_target() const { return *registry.find("shop/cart"); }
  Clients get_front_clients() { return Clients::from_pods(context, find_running_pods(cluster, "web", {})); }
  ServiceAnalysis analyze_service() { return analyzer.analyze_service(get_target(), Clients::make_assumed(context)); }
  ServiceAnalysis analyze_from_front(const RequestOptions& request = {}) {
    return analyzer.analyze_from_client(get_target(), find_running_pods(cluster, "web", {}).front(), request);
  }

  // Formats the first front pod's percentages in address order, keyed by the last octet: "0:50 2:50".
  std::string format_shares(const RequestOptions& request = {}) {
    const ServiceAnalysis analysis = analyze_from_front(request);
    std::string text;
    for (const auto& [address, share] : *analysis.shares) {
      text += fmt::format("{}{}:{:.4g}", text.empty() ? "" : " ", address.substr(address.rfind('.') + 1), 100 * share);
    }
    return text;
  }

  api::Objects objects;
  cluster::Cluster cluster;
  ServiceRegistry registry;
  RoutingContext context;
  ServiceAnalyzer analyzer;
};

}  // namespace zonal::traffic::testing
