// Per-thread access to a ServiceRegistry and a Cluster, with a cache of node localities.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cluster/cluster.h"
#include "traffic/service_registry.h"

namespace zonal::traffic {

using cluster::NodeId;
using cluster::PodId;

// Interned: nodes that all routing rules treat equally share one NodeLocality, so pointers can be compared.
struct NodeLocality {
  std::string zone;           // The physical zone, for reports. Empty if unknown.
  std::string labelled_zone;  // The GA zone label, the only one that hints and kube-proxy read.
  const istio::Locality* locality = nullptr;
};

class RoutingContext {
 public:
  // `registry` and `cluster` must outlive the context. The cluster may change between calls.
  RoutingContext(const ServiceRegistry& registry, cluster::Cluster& cluster);
  RoutingContext(const RoutingContext&) = delete;
  RoutingContext& operator=(const RoutingContext&) = delete;

  [[nodiscard]] const ServiceRegistry& registry() const { return *registry_; }
  [[nodiscard]] const istio::Mesh& get_mesh() const { return registry_->mesh(); }
  [[nodiscard]] cluster::Cluster& cluster() const { return *cluster_; }
  istio::LocalityPool& localities() { return localities_; }

  const NodeLocality* get_node_locality(NodeId node);
  // For an endpoint that is on no known node.
  const NodeLocality* get_zone_locality(std::string_view region, std::string_view zone);
  cluster::MatcherId get_matcher(const ServiceTarget& target);

  // Whether `pod` has a sidecar, or will have one injected.
  [[nodiscard]] bool is_in_mesh(PodId pod) const;
  istio::WorkloadInstance make_instance(PodId pod);

 private:
  struct CachedNode {
    api::Shared<api::Node> object;
    const NodeLocality* node_locality = nullptr;
  };
  const NodeLocality* intern_node_locality(std::string zone, std::string_view labelled_zone,
                                           const istio::Locality* locality);

  const ServiceRegistry* registry_;
  cluster::Cluster* cluster_;
  istio::LocalityPool localities_;
  std::map<std::tuple<std::string, std::string, std::string_view>, NodeLocality> node_localities_;
  std::vector<CachedNode> nodes_;
  std::vector<cluster::MatcherId> matchers_;
};

}  // namespace zonal::traffic
