// Models the endpoints that kube-proxy selects on one node. Each selected endpoint gets an equal share.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "traffic/endpoints.h"

namespace zonal::traffic {

class KubeProxy {
 public:
  explicit KubeProxy(const Backends& backends);

  [[nodiscard]] bool depends_on_node() const { return local_ || node_hints_; }
  [[nodiscard]] std::string_view describe_rule() const;

  // Returns (node, endpoint index) pairs sorted by node: the endpoint's hinted node or, under a Local policy, the node
  // it runs on.
  [[nodiscard]] std::vector<std::pair<NodeId, int>> list_node_endpoints() const;
  // Returns indexes into Backends::endpoints. `local_endpoints` are the indexes that list_node_endpoints() gives for
  // the client's node.
  [[nodiscard]] std::vector<int> select_endpoints(std::span<const int> local_endpoints, std::string_view zone) const;

  // Returns the highest endpoint load divided by the mean under externalTrafficPolicy Local, where a load balancer
  // sends an equal share to each node that has an endpoint.
  [[nodiscard]] double compute_external_max_load() const;

 private:
  template <typename Indexes>
  [[nodiscard]] std::vector<int> filter_usable(const Indexes& indexes) const;

  const Backends* backends_;
  std::vector<int> visible_indexes_;
  bool local_ = false;
  bool node_hints_ = false;
  bool zone_hints_ = false;
};

}  // namespace zonal::traffic
