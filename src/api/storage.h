// PersistentVolumes, claims, storage classes, and the CSI objects that limit them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/quantity.h"

namespace zonal::api {

inline constexpr std::string_view kNoProvisioner = "kubernetes.io/no-provisioner";

using AccessModes = std::uint8_t;
inline constexpr AccessModes kReadWriteOnce = 1, kReadOnlyMany = 2, kReadWriteMany = 4, kReadWriteOncePod = 8;

struct ClaimSpec {
  std::optional<std::string> storage_class;  // nullopt selects the default class; "" selects no class.
  Quantity size;
  AccessModes access = 0;
  bool block = false;
  std::optional<Selector> selector;
  bool operator==(const ClaimSpec&) const = default;
};

// A StatefulSet's volumeClaimTemplate, or a pod's generic ephemeral volume.
struct ClaimTemplate {
  std::string name;
  ClaimSpec spec;
  bool operator==(const ClaimTemplate&) const = default;
};

struct Claim {
  Meta meta;
  ClaimSpec spec;
  std::string volume;
  bool bound = false;
  bool lost = false;
  std::string selected_node;
};

struct Volume {
  Meta meta;
  std::string storage_class;
  Quantity size;
  AccessModes access = 0;
  bool block = false;
  bool available = true;
  std::string claim;  // The key of the claim that has bound or reserved the volume.
  std::optional<NodeTerms> node_affinity;
  std::string driver;  // The CSI driver, also for in-tree disks that were migrated to CSI.
  std::string handle;
};

struct StorageClass {
  Meta meta;
  std::string provisioner;  // An in-tree provisioner is mapped to the CSI driver that replaced it.
  bool waits_for_consumer = false;
  bool is_default = false;
  NodeTerms allowed_topologies;  // Empty allows every node.
};

struct CsiNode {
  struct Driver {
    std::string name;
    std::optional<std::int32_t> limit;
    std::vector<std::string> topology_keys;
  };
  Meta meta;
  std::vector<Driver> drivers;
};

struct CsiDriver {
  Meta meta;
  bool reports_capacity = false;
};

struct StorageCapacity {
  Meta meta;
  std::string storage_class;
  std::optional<Selector> nodes;
  Quantity largest_volume;
};

}  // namespace zonal::api
