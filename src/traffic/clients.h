// The clients of a Service. Kubernetes objects do not identify clients, so the user specifies them or a default
// distribution is assumed.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "traffic/routing_context.h"

namespace zonal::traffic {

inline constexpr std::string_view kAssumedClientsNote =
    "Clients are taken to run on every Ready worker node, in proportion to its CPU, and in the Service's own "
    "namespace.";

// Clients that have the same routing, unless a routing rule depends on the client's node.
struct ClientGroup {
  using NodeWeights = absl::flat_hash_map<NodeId, double>;

  const NodeLocality* node_locality = nullptr;
  PodId sample_pod = PodId::kNone;  // A representative pod; kNone for assumed clients.
  std::shared_ptr<const NodeWeights> nodes;
  int live_node_count = 0;
  double weight = 0;            // Sum of the weights of the live nodes.
  double scale = 1;             // Requests per unit of weight.
  double bytes_per_second = 0;  // Per unit of weight.
};

class Clients {
 public:
  [[nodiscard]] static Clients make_assumed(RoutingContext& context);
  [[nodiscard]] static Clients from_pods(RoutingContext& context, std::span<const PodId> pods);

  // Removes the clients on `nodes`. `all_removed` contains `nodes` and all previously removed nodes, and must outlive
  // this object.
  void remove_nodes(RoutingContext& context, std::span<const NodeId> nodes, const cluster::NodeSet& all_removed);
  // Adds the groups of `others` in `zone` (all groups if `zone` is empty), and divides `requests` and
  // `bytes_per_second` among them by weight. Returns false if no group matches.
  bool add_clients(const Clients& others, std::string_view zone, double requests, double bytes_per_second);

  [[nodiscard]] const std::vector<ClientGroup>& groups() const { return groups_; }
  [[nodiscard]] double get_node_weight(const ClientGroup& group, NodeId node) const;

 private:
  std::vector<ClientGroup> groups_;
  const cluster::NodeSet* removed_nodes_ = nullptr;
};

// Returns the matching pods that are running and not terminating. An empty `ns` selects all namespaces.
[[nodiscard]] std::vector<PodId> find_running_pods(cluster::Cluster& cluster, std::string_view ns,
                                                   const api::Selector& selector);

// Parses kubectl's selector syntax, such as "app=web,tier in (a,b),!canary". Throws InputError if `text` is invalid.
[[nodiscard]] api::Selector parse_selector(std::string_view text);

// One entry of a traffic rates file.
struct TrafficRate {
  std::string service;
  std::string ns;
  std::optional<api::Selector> selector;
  std::string zone;
  std::optional<double> requests_per_second;
  std::optional<double> bytes_per_second;
};
[[nodiscard]] std::vector<TrafficRate> decode_rates(Json document);

// Returns the clients of each target. Throws InputError for an entry of `rates` that matches no Service or no client.
[[nodiscard]] std::map<const ServiceTarget*, Clients> make_clients_from_rates(RoutingContext& context,
                                                                              std::span<const TrafficRate> rates);

}  // namespace zonal::traffic
