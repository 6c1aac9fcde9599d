// Istio's model of localities and workload instances.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "api/labels.h"

namespace zonal::traffic::istio {

inline constexpr std::string_view kSubzoneLabel = "topology.istio.io/subzone";
inline constexpr std::string_view kNetworkLabel = "topology.istio.io/network";
inline constexpr std::string_view kClusterLabel = "topology.istio.io/cluster";
inline constexpr std::string_view kTlsModeLabel = "security.istio.io/tlsMode";
// Placeholder for the address of a simulated pod. It is treated as distinct from every address, including itself.
inline constexpr std::string_view kUnassignedAddress = "unassigned";

// A view of a string such as "region/zone/subzone". Istio groups by the text, and Envoy by the parts.
struct Locality {
  std::string_view text;
  std::string_view region;
  std::string_view zone;
  std::string_view subzone;

  [[nodiscard]] static Locality parse(std::string_view text);
  [[nodiscard]] bool has_same_parts(const Locality& other) const {
    return region == other.region && zone == other.zone && subzone == other.subzone;
  }
  [[nodiscard]] bool matches(std::string_view pattern) const;  // `pattern` is, for example, "region/*".
  [[nodiscard]] std::string format_path() const;  // Returns "region/zone/subzone", or "" if all parts are empty.
};

// Owns the text of localities. Returned pointers are valid for the lifetime of the pool.
class LocalityPool {
 public:
  const Locality* intern(std::string_view text);
  const Locality* intern_node_locality(const api::Labels& labels);
  const Locality* find_override(const api::Labels& labels);  // Null without a non-empty override label.

 private:
  std::map<std::string, Locality, std::less<>> interned_;
};

enum class Health : std::uint8_t { kHealthy, kUnhealthy, kTerminating };

// A pod, a WorkloadEntry or an endpoint of a ServiceEntry, as a server or as a client. All fields are non-owning.
struct WorkloadInstance {
  std::string_view address;
  std::string_view ns;
  std::string_view node;
  std::string_view cluster;
  std::string_view network;
  const Locality* locality = nullptr;
  const api::Labels* labels = nullptr;
  const std::map<std::string, std::int32_t>* ports = nullptr;  // An entry's ports, keyed by service port name.
  std::uint32_t weight = 1;
  Health health = Health::kHealthy;
  bool accepts_mtls = false;

  // Includes the labels that Istio derives from the locality, the node, the cluster and the network.
  [[nodiscard]] std::string_view get_label(std::string_view key) const;
  [[nodiscard]] bool has_labels(const api::Labels& expected) const;
  // Returns `locality` with its empty parts filled from the instance's own topology labels.
  [[nodiscard]] Locality get_client_locality() const;
};

}  // namespace zonal::traffic::istio
