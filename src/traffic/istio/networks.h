// Maps addresses to Istio networks, and networks to their gateways.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "base/json.h"

namespace zonal::traffic::istio {

struct IpAddress {
  bool v6 = false;
  std::array<std::uint8_t, 16> bytes{};

  [[nodiscard]] static std::optional<IpAddress> parse(std::string_view text);
  [[nodiscard]] bool shares_prefix(const IpAddress& other, int bits) const;
};

struct Gateway {
  std::string address;
  std::int32_t port = 0;
  std::string network;
  std::string cluster;  // Empty for a gateway whose address is in the mesh configuration.
  auto operator<=>(const Gateway&) const = default;
};

class Networks {
 public:
  void read_mesh_networks(Json json);
  // Adds the cluster's network and its gateway Services. Call after read_mesh_networks().
  void add_cluster(std::string_view name, const api::Objects& objects, std::string_view system_namespace);

  [[nodiscard]] std::string_view find_network(const api::Labels& labels, std::string_view address,
                                              std::string_view cluster) const;
  [[nodiscard]] bool has_gateways() const { return !gateways_.empty(); }
  [[nodiscard]] std::vector<const Gateway*> find_gateways(std::string_view network, std::string_view cluster) const;
  // A multiplier for all weights, so that a weight divides evenly among any set of gateways.
  [[nodiscard]] std::uint32_t weight_scale() const { return weight_scale_; }

 private:
  struct CidrRange {
    IpAddress first;
    int bits = 0;
    std::string network;
  };
  struct ClusterNetwork {
    std::string cluster;
    std::string network;
  };

  void add_gateways(const api::Service& service, std::string_view cluster);

  std::vector<CidrRange> ranges_;
  std::vector<ClusterNetwork> cluster_networks_;  // The last entry for a cluster takes precedence.
  std::vector<Gateway> gateways_;
  std::vector<Gateway> gateway_services_;  // In these entries, `address` is a Service's host name.
  std::uint32_t weight_scale_ = 1;
};

// Returns a host name such as "web.shop.svc.cluster.local".
[[nodiscard]] std::string format_service_host(const api::Meta& service);

}  // namespace zonal::traffic::istio
