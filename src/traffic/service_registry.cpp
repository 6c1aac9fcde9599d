#include "traffic/service_registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "api/decode/internal.h"
#include "base/string_format.h"

namespace zonal::traffic {
namespace {

using istio::Health;
using istio::TrafficDistribution;

constexpr std::string_view kPreferenceAnnotation = "networking.istio.io/traffic-distribution";

TrafficDistribution parse_traffic_distribution(std::string_view name) {
  const auto equals_ignoring_case = [name](std::string_view known) {
    return std::ranges::equal(
        name, known, [](unsigned char left, unsigned char right) { return std::tolower(left) == std::tolower(right); });
  };
  if (equals_ignoring_case("PreferSameNode")) return TrafficDistribution::kSameNode;
  return equals_ignoring_case("PreferClose") || equals_ignoring_case("PreferSameZone") ? TrafficDistribution::kSameZone
                                                                                       : TrafficDistribution::kNone;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  for (std::size_t at = 0; (at = text.find_first_not_of(", ", at)) != std::string_view::npos;
       at += items.back().size()) {
    items.emplace_back(text.substr(at, text.find_first_of(", ", at) - at));
  }
  return items;
}

bool passes_health_check(Json entry) {
  for (const Json condition : entry["status"]["conditions"].get_items()) {
    if (condition["type"].get_view() == "Healthy") return condition["status"].get_view() == "True";
  }
  return false;
}

// A host name requires DNS resolution. An entry without an address is still reachable through its network's gateway.
bool can_serve(const istio::WorkloadInstance& instance, const ServiceTarget& target) {
  return target.resolution == istio::Resolution::kDns || instance.address.empty() ||
         istio::IpAddress::parse(instance.address);
}

}  // namespace

bool ServiceTarget::is_exported_to(std::string_view ns) const {
  return export_to.empty() || std::ranges::any_of(export_to, [&](const std::string& each) {
           return each == "*" || each == ns || (each == "." && ns == service->meta.ns);
         });
}

bool is_draining(const api::Labels& labels) { return !labels.get("istio.io/draining").empty(); }

istio::WorkloadInstance resolve_pod_instance(const istio::Mesh& mesh, istio::WorkloadInstance pod,
                                             const istio::Locality* node_locality, istio::LocalityPool& localities) {
  const istio::Locality* overridden = localities.find_override(*pod.labels);
  pod.locality = overridden != nullptr ? overridden : node_locality;
  pod.network = mesh.networks.find_network(*pod.labels, pod.address, pod.cluster);
  pod.accepts_mtls = mesh.networks.has_gateways() && pod.labels->get(istio::kTlsModeLabel) == "istio";
  return pod;
}

ServiceRegistry::ServiceRegistry(const api::Objects& objects, RegistryOptions options)
    : options_(std::move(options)), mesh_(istio::Mesh::from_objects(objects, options_.istio_version)) {
  mesh_.networks.add_cluster(get_cluster_name(), objects, mesh_.get_system_namespace());
  for (const auto& service : objects.all<api::Service>()) add_service(service, ServiceTarget::Kind::kService);
  for (const RemoteCluster& remote : options_.remotes) {
    mesh_.networks.add_cluster(remote.name, remote.objects, mesh_.get_system_namespace());
    for (const auto& service : remote.objects.all<api::Service>())
      add_service(service, ServiceTarget::Kind::kRemoteService);
  }
  istio::for_each_object(objects, "ServiceEntry",
                         [this](const auto& object, Json json) { add_service_entry(object, json); });
  sort_targets();
  add_slices(objects);
  add_workload_entries(objects, get_cluster_name());
  for (const RemoteCluster& remote : options_.remotes) {
    add_remote_pods(remote);
    add_workload_entries(remote.objects, remote.name);
  }
  find_ambiguous_zones(objects);

  bool ambient = false;
  for (const auto& ns : objects.all<api::Namespace>()) {
    namespace_preferences_[ns->meta.name] = ns->meta.annotations.get(kPreferenceAnnotation);
    ambient |= ns->meta.labels->get("istio.io/dataplane-mode") == "ambient";
  }
  if (ambient) unmodelled_.emplace_back("Istio's ambient mode is not modelled: its pods are routed as by kube-proxy.");
  if (std::ranges::any_of(objects.all<api::Custom>(),
                          [](const auto& each) { return each->meta.name == "cilium-config"; })) {
    unmodelled_.emplace_back(
        "Cilium is taken to route as kube-proxy does. It heeds hints only with enable-service-topology.");
  }
  for (const auto& each : objects.all<api::Provenance>()) {
    if (each->forbidden_kinds.empty()) continue;
    for (const std::string& kind : each->forbidden_kinds)
      lacks_mesh_rules_ |= kind == "DestinationRule" || kind == "ConfigMap";
    unmodelled_.push_back(fmt::format("Kinds that could not be listed, and so play no part: {}.",
                                      format_list(each->forbidden_kinds, each->forbidden_kinds.size())));
  }
  for (const auto& each : objects.all<api::PodAutoscaler>()) {
    autoscalers_[fmt::format("{}/{}/{}", each->target_kind, each->meta.ns, each->target_name)] = each;
  }
}

void ServiceRegistry::add_service(const api::Shared<api::Service>& service, ServiceTarget::Kind kind) {
  if (service->type == "ExternalName") return;
  const std::string* export_to = service->meta.annotations.find("networking.istio.io/exportTo");
  targets_.push_back({.key = service->meta.get_key(),
                      .kind = kind,
                      .service = service,
                      .host = istio::format_service_host(service->meta),
                      .resolution = service->headless ? istio::Resolution::kNone : istio::Resolution::kStatic,
                      .export_to = export_to != nullptr ? split_list(*export_to) : mesh_.default_service_export_to});
}

void ServiceRegistry::add_service_entry(const api::Shared<api::Custom>& object, Json json) {
  const Json spec = json["spec"];
  const std::vector<std::string> hosts = spec["hosts"].get_strings();
  if (hosts.empty()) throw api::InputError("spec.hosts: missing");
  const auto decode_port = [](Json port) {
    return api::Service::Port{port["name"].get_string(), port["number"].get_int32(), port["targetPort"].get_int32()};
  };
  const std::string_view resolution = spec["resolution"].get_view();
  ServiceTarget target{
      .key = object->meta.get_key(),
      .kind = ServiceTarget::Kind::kServiceEntry,
      .service = std::make_shared<const api::Service>(
          api::Service{.meta = object->meta,
                       .selector = api::decode_labels(spec["workloadSelector"]["labels"]),
                       .ports = spec["ports"].decode_list(decode_port)}),
      .host = hosts.front(),
      .resolution = resolution == "STATIC"          ? istio::Resolution::kStatic
                    : resolution.starts_with("DNS") ? istio::Resolution::kDns
                                                    : istio::Resolution::kNone,
      .export_to = spec["exportTo"] ? spec["exportTo"].get_strings() : mesh_.default_service_export_to};
  const std::string_view ns = store_string(object->meta.ns);
  if (!spec["workloadSelector"]) {
    for (const Json each : spec["endpoints"].get_items()) {
      const MeshEndpoint endpoint = decode_entry(each, ns, {}, get_cluster_name());
      if (can_serve(endpoint.instance, target)) target.mesh_endpoints.push_back(endpoint);
    }
    if (target.mesh_endpoints.empty() && target.resolution == istio::Resolution::kDns) {
      target.mesh_endpoints.push_back(decode_entry({}, ns, {}, get_cluster_name()));
      target.mesh_endpoints.back().instance.address = store_string(target.host);
    }
  }
  targets_.push_back(std::move(target));
}

void ServiceRegistry::sort_targets() {
  std::ranges::stable_sort(targets_, {}, &ServiceTarget::key);
  // A remote Service with the same key is the same Service. A ServiceEntry with the same key is a separate target.
  const auto is_duplicate = [](const ServiceTarget& left, const ServiceTarget& right) {
    return left.key == right.key && right.kind == ServiceTarget::Kind::kRemoteService;
  };
  targets_.erase(std::unique(targets_.begin(), targets_.end(), is_duplicate), targets_.end());
  for (std::size_t i = 1; i < targets_.size(); ++i) {
    if (targets_[i].key == targets_[i - 1].key) targets_[i].key += ".serviceentry";
  }
  std::ranges::sort(targets_, {}, &ServiceTarget::key);
}

void ServiceRegistry::add_slices(const api::Objects& objects) {
  for (const auto& slice : objects.all<api::EndpointSlice>()) {
    const std::string key = slice->meta.ns + "/" + slice->service;
    const auto target = std::ranges::lower_bound(targets_, key, {}, &ServiceTarget::key);
    if (target == targets_.end() || target->key != key || slice->address_type == "FQDN") continue;
    if (target->kind == ServiceTarget::Kind::kService && !target->service->outdates_slices)
      target->slices.push_back(slice);
  }
  for (ServiceTarget& target : targets_) {
    // A dual-stack Service lists each endpoint once per address family.
    const auto is_secondary_family = [&](const auto& slice) {
      return (slice->address_type == "IPv6") != target.service->ipv6;
    };
    if (!std::ranges::all_of(target.slices, is_secondary_family)) std::erase_if(target.slices, is_secondary_family);
  }
}

MeshEndpoint ServiceRegistry::decode_entry(Json spec, std::string_view ns, const api::Labels& overlay,
                                           std::string_view cluster) {
  api::Labels& labels = labels_.emplace_back(api::decode_labels(spec["labels"]));
  for (const auto& [key, value] : overlay) labels.set(key, value);
  auto& ports = ports_.emplace_back();
  for (const auto [name, port] : spec["ports"].get_fields()) ports.emplace(name, port.get_int32());
  const std::string_view declared_locality = spec["locality"].get_view();
  const istio::Locality* overridden = declared_locality.empty() ? localities_.find_override(labels) : nullptr;
  const std::string* tls_mode = labels.find(istio::kTlsModeLabel);
  istio::WorkloadInstance instance{
      .address = store_string(spec["address"].get_string()),
      .ns = ns,
      .cluster = cluster,
      .network = store_string(spec["network"].get_string()),
      .locality = overridden != nullptr ? overridden : localities_.intern(declared_locality),
      .labels = &labels,
      .ports = &ports,
      .weight = static_cast<std::uint32_t>(std::clamp<std::int64_t>(spec["weight"].get_int64(), 1, UINT32_MAX)),
      .health = is_draining(labels) ? Health::kTerminating : Health::kHealthy,
      .accepts_mtls = tls_mode != nullptr ? *tls_mode == "istio" : !spec["serviceAccount"].get_view().empty()};
  return {.instance = instance, .zone = instance.locality->zone};
}

void ServiceRegistry::add_to_matching_targets(const MeshEndpoint& endpoint, bool to_entries) {
  const std::string prefix = fmt::format("{}/", endpoint.instance.ns);
  for (auto target = std::ranges::lower_bound(targets_, prefix, {}, &ServiceTarget::key);
       target != targets_.end() && target->key.starts_with(prefix); ++target) {
    const api::Labels& selector = target->service->selector;
    if (selector.empty() || (!to_entries && target->kind == ServiceTarget::Kind::kServiceEntry)) continue;
    if (endpoint.instance.has_labels(selector) && can_serve(endpoint.instance, *target))
      target->mesh_endpoints.push_back(endpoint);
  }
}

void ServiceRegistry::add_workload_entries(const api::Objects& objects, std::string_view cluster) {
  istio::for_each_object(objects, "WorkloadEntry", [&](const auto& object, Json json) {
    MeshEndpoint entry = decode_entry(json["spec"], store_string(object->meta.ns), *object->meta.labels, cluster);
    entry.health_checked = object->meta.annotations.get("proxy.istio.io/health-checks-enabled") == "true";
    if (!entry.health_checked || passes_health_check(json)) add_to_matching_targets(entry, /*to_entries=*/true);
  });
}

void ServiceRegistry::add_remote_pods(const RemoteCluster& remote) {
  std::map<std::string_view, const api::Node*> nodes;
  for (const auto& node : remote.objects.all<api::Node>()) nodes[node->meta.name] = node.get();
  std::multimap<std::string_view, const api::Service*> services;
  for (const auto& service : remote.objects.all<api::Service>()) {
    if (!service->selector.empty() && service->type != "ExternalName")
      services.emplace(service->meta.ns, service.get());
  }
  for (const auto& pod : remote.objects.all<api::Pod>()) {
    if (pod->is_finished() || (pod->ip.empty() && !pod->ready)) continue;
    const auto node = nodes.find(pod->node);
    const istio::Locality* node_locality =
        localities_.intern_node_locality(node == nodes.end() ? *api::get_empty_labels() : *node->second->meta.labels);
    MeshEndpoint endpoint{
        .instance = resolve_pod_instance(
            mesh_,
            {.address = pod->ip.empty() ? store_string(remote.name + ":" + pod->meta.get_key()) : pod->ip,
             .ns = pod->meta.ns,
             .node = pod->node,
             .cluster = remote.name,
             .labels = pod->meta.labels.get()},
            node_locality, localities_),
        .health_checked = true};
    endpoint.instance.accepts_mtls = pod->meta.labels->get(istio::kTlsModeLabel) == "istio";
    endpoint.zone = node_locality->zone.empty() ? endpoint.instance.locality->zone : node_locality->zone;
    // Each cluster's own copy of a Service selects its pods.
    for (auto [each, end] = services.equal_range(pod->meta.ns); each != end; ++each) {
      const api::Service& service = *each->second;
      if (!pod->meta.labels->contains(service.selector)) continue;
      const bool ready = service.publishes_not_ready || (pod->ready && !pod->meta.deleting);
      const bool is_terminating = is_draining(*pod->meta.labels) || (!ready && pod->meta.deleting);
      endpoint.instance.health = is_terminating ? Health::kTerminating : ready ? Health::kHealthy : Health::kUnhealthy;
      std::ranges::lower_bound(targets_, service.meta.get_key(), {}, &ServiceTarget::key)
          ->mesh_endpoints.push_back(endpoint);
    }
  }
}

void ServiceRegistry::find_ambiguous_zones(const api::Objects& objects) {
  std::map<std::string_view, std::string_view> regions;
  const auto record_zone = [&](std::string_view region, std::string_view zone) {
    if (region.empty() || zone.empty()) return;
    if (regions.try_emplace(zone, region).first->second != region) ambiguous_zones_.emplace(zone);
  };
  for (const auto& node : objects.all<api::Node>()) record_zone(node->get_region(), node->get_zone());
  for (const ServiceTarget& target : targets_) {
    for (const MeshEndpoint& each : target.mesh_endpoints) record_zone(each.instance.locality->region, each.zone);
  }
}

std::string ServiceRegistry::format_zone_name(std::string_view region, std::string_view zone) const {
  return ambiguous_zones_.contains(zone) ? fmt::format("{}/{}", region, zone) : std::string(zone);
}

const ServiceTarget* ServiceRegistry::find(std::string_view name) const {
  auto found = std::ranges::lower_bound(targets_, name, {}, &ServiceTarget::key);
  if (found == targets_.end() || found->key != name) found = std::ranges::find(targets_, name, &ServiceTarget::host);
  return found == targets_.end() ? nullptr : &*found;
}

TrafficDistribution ServiceRegistry::get_traffic_distribution(const api::Service& service) const {
  if (const TrafficDistribution field = parse_traffic_distribution(service.traffic_distribution);
      field != TrafficDistribution::kNone)
    return field;
  if (const auto own = service.meta.annotations.get(kPreferenceAnnotation); !own.empty())
    return parse_traffic_distribution(own);
  const auto ns = namespace_preferences_.find(service.meta.ns);
  return ns == namespace_preferences_.end() ? TrafficDistribution::kNone : parse_traffic_distribution(ns->second);
}

const api::PodAutoscaler* ServiceRegistry::find_autoscaler(const std::string& workload_key) const {
  const auto found = autoscalers_.find(workload_key);
  return found == autoscalers_.end() ? nullptr : found->second.get();
}

}  // namespace zonal::traffic
