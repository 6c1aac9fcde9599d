// One watch event, reduced to the fields that scheduling reads.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "api/objects.h"
#include "api/pool.h"
#include "base/json.h"
#include "cluster/workload.h"

namespace zonal::live::scheduler {

// In load order: a kind is cheaper to load after the kinds that it references.
enum class WatchedKind : std::uint8_t {
  kNamespace,
  kCsiDriver,
  kStorageClass,
  kStorageCapacity,
  kNode,
  kCsiNode,
  kVolume,
  kClaim,
  kService,
  kReplicationController,
  kReplicaSet,
  kStatefulSet,
  kBudget,
  kPod,
};
inline constexpr std::size_t kKindCount = 14;
[[nodiscard]] std::string_view get_name(WatchedKind kind);

// Increases monotonically for one object.
using ResourceVersion = std::uint64_t;
[[nodiscard]] ResourceVersion get_resource_version(Json object);

// Only a controller's selector is stored, as a RevisionTemplate.
using CachedObject =
    std::variant<std::monostate, api::Shared<api::Namespace>, api::Shared<api::CsiDriver>,
                 api::Shared<api::StorageClass>, api::Shared<api::StorageCapacity>, api::Shared<api::Node>,
                 api::Shared<api::CsiNode>, api::Shared<api::Volume>, api::Shared<api::Claim>,
                 api::Shared<api::Service>, api::Shared<cluster::RevisionTemplate>, api::Shared<api::Budget>,
                 api::Shared<api::Pod>>;

struct ObjectUpdate {
  WatchedKind kind{};
  std::string key;  // "namespace/name", or the name alone.
  ResourceVersion version = 0;
  CachedObject object;         // std::monostate if the object was deleted.
  std::string pending_reason;  // The reason in an unbound pod's PodScheduled condition.
  bool listed = false;         // From a list, not a watch.

  [[nodiscard]] const api::Pod* get_pod() const {
    const auto* typed = std::get_if<api::Shared<api::Pod>>(&object);
    return typed == nullptr ? nullptr : typed->get();
  }
};

struct NamespacedName {
  std::string_view ns;
  std::string_view name;
};
[[nodiscard]] NamespacedName split_key(std::string_view key);

// A newer server may store objects that zonal cannot decode. Such a pod keeps its requests, with the error in
// `spec->rejected`; any other such object is logged and treated as deleted.
[[nodiscard]] ObjectUpdate read_update(WatchedKind kind, Json object, bool deleted, api::Pool& pool);

// Returns the reason why zonal cannot schedule `spec` as kube-scheduler would, or "" if it can.
[[nodiscard]] std::string find_unsupported_feature(const api::PodSpec& spec);

}  // namespace zonal::live::scheduler
