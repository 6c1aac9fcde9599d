// The Services, ServiceEntries and routing rules: all the input that routing needs besides the cluster state. The
// registry is immutable after construction, so threads can share it.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "traffic/istio/assignment.h"

namespace zonal::traffic {

// Another cluster of the same mesh.
struct RemoteCluster {
  std::string name;
  api::Objects objects;
};

struct RegistryOptions {
  std::optional<istio::Version> istio_version;
  std::string cluster_name = "Kubernetes";  // Istio's default.
  std::vector<RemoteCluster> remotes;
};

// An endpoint that only the mesh knows: a WorkloadEntry, part of a ServiceEntry, or a pod of another cluster.
struct MeshEndpoint {
  istio::WorkloadInstance instance;
  std::string_view zone;
  bool health_checked = false;  // Whether the endpoint is removed when it fails.
};

// A Service or a ServiceEntry.
struct ServiceTarget {
  enum class Kind : std::uint8_t { kService, kServiceEntry, kRemoteService };
  std::string key;  // "namespace/name"
  Kind kind = Kind::kService;
  api::Shared<api::Service> service;  // For a ServiceEntry, a Service built from its metadata, ports and selector.
  std::string host;
  istio::Resolution resolution = istio::Resolution::kStatic;
  std::vector<std::string> export_to;
  std::vector<api::Shared<api::EndpointSlice>> slices;
  std::vector<MeshEndpoint> mesh_endpoints;

  [[nodiscard]] bool is_exported_to(std::string_view ns) const;
};

class ServiceRegistry {
 public:
  // Throws an InputError for an Istio object that cannot be read.
  explicit ServiceRegistry(const api::Objects& objects, RegistryOptions options = {});
  ServiceRegistry(const ServiceRegistry&) = delete;
  ServiceRegistry& operator=(const ServiceRegistry&) = delete;

  // Sorted by key. Excludes ExternalName Services.
  [[nodiscard]] const std::vector<ServiceTarget>& targets() const { return targets_; }
  // Looks up `name` as a key, then as a host name. A Service takes precedence over a ServiceEntry of the same name.
  [[nodiscard]] const ServiceTarget* find(std::string_view name) const;
  [[nodiscard]] const istio::Mesh& mesh() const { return mesh_; }
  [[nodiscard]] const std::string& get_cluster_name() const { return options_.cluster_name; }
  [[nodiscard]] istio::TrafficDistribution get_traffic_distribution(const api::Service& service) const;
  [[nodiscard]] const api::PodAutoscaler* find_autoscaler(const std::string& workload_key) const;
  // Returns "region/zone" if two regions have a zone named `zone`, and otherwise `zone`.
  [[nodiscard]] std::string format_zone_name(std::string_view region, std::string_view zone) const;
  // Notes about the data planes in the input that zonal does not model.
  [[nodiscard]] const std::vector<std::string>& unmodelled() const { return unmodelled_; }
  // Whether listing DestinationRules or the mesh configuration was forbidden, so that mesh routing is unknown.
  [[nodiscard]] bool lacks_mesh_rules() const { return lacks_mesh_rules_; }

 private:
  std::string_view store_string(std::string text) { return strings_.emplace_back(std::move(text)); }
  void add_service(const api::Shared<api::Service>& service, ServiceTarget::Kind kind);
  void add_service_entry(const api::Shared<api::Custom>& object, Json json);
  void add_slices(const api::Objects& objects);
  void add_workload_entries(const api::Objects& objects, std::string_view cluster);
  void add_remote_pods(const RemoteCluster& remote);
  void add_to_matching_targets(const MeshEndpoint& endpoint, bool to_entries);
  MeshEndpoint decode_entry(Json spec, std::string_view ns, const api::Labels& overlay, std::string_view cluster);
  void find_ambiguous_zones(const api::Objects& objects);
  void sort_targets();

  RegistryOptions options_;
  istio::Mesh mesh_;
  std::vector<ServiceTarget> targets_;
  std::map<std::string, std::string, std::less<>> namespace_preferences_;
  std::map<std::string, api::Shared<api::PodAutoscaler>> autoscalers_;
  std::set<std::string, std::less<>> ambiguous_zones_;
  std::vector<std::string> unmodelled_;
  bool lacks_mesh_rules_ = false;

  // Storage that the instances in `targets_` point into.
  istio::LocalityPool localities_;
  std::deque<std::string> strings_;
  std::deque<api::Labels> labels_;
  std::deque<std::map<std::string, std::int32_t>> ports_;
};

// Fills in the locality, network and mTLS support of `pod`. `node_locality` is the locality of its node.
[[nodiscard]] istio::WorkloadInstance resolve_pod_instance(const istio::Mesh& mesh, istio::WorkloadInstance pod,
                                                           const istio::Locality* node_locality,
                                                           istio::LocalityPool& localities);
[[nodiscard]] bool is_draining(const api::Labels& labels);

}  // namespace zonal::traffic
