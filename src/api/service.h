// Services and their endpoints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"

namespace zonal::api {

struct Service {
  struct Port {
    std::string name;
    std::int32_t port = 0;
    std::int32_t target = 0;  // 0 if targetPort is a name.
  };
  Meta meta;
  Labels selector;  // An empty selector matches no pods.
  std::string type = "ClusterIP";
  bool headless = false;
  bool ipv6 = false;  // True if the first entry of ipFamilies is IPv6.
  std::vector<Port> ports;
  std::string traffic_distribution;
  bool internal_local = false;
  bool external_local = false;
  bool publishes_not_ready = false;
  std::vector<std::string> external_addresses;  // Load balancer addresses and externalIPs.
  std::string text;                             // The whole object as JSON, for patches.
  // True if this Service replaced one with different routing, so existing EndpointSlices are stale.
  bool outdates_slices = false;
};

// True if the EndpointSlice controller would write the same endpoints and hints for `left` and `right`.
[[nodiscard]] bool has_same_slices(const Service& left, const Service& right);

struct EndpointSlice {
  struct Endpoint {
    std::string address;
    std::string pod;
    std::string node;
    std::string zone;
    bool ready = true;
    bool serving = true;
    std::optional<bool> terminating;
    std::vector<std::string> for_zones;
    std::vector<std::string> for_nodes;
  };
  Meta meta;
  std::string service;
  std::string address_type;
  std::vector<Service::Port> ports;  // Here `port` is the port on the endpoints.
  std::vector<Endpoint> endpoints;
};

}  // namespace zonal::api
