// Claims, volumes and storage classes, and the nodes to which each volume is attached.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "base/abseil.h"
#include "cluster/nodes.h"

namespace zonal::cluster {

// Identifies a volume for counting against an attachment limit.
struct Attachment {
  ResourceId driver = ResourceId::kNone;  // kNone if no limit applies to the volume.
  std::size_t handle = 0;                 // A 64-bit hash of the driver's volume handle.
  bool operator==(const Attachment&) const = default;
};

struct StorageClass {
  api::Shared<api::StorageClass> object;
  SelectionId allowed = SelectionId::kNone;
  std::vector<VolumeId> static_volumes;  // The Available volumes, smallest first.
  std::vector<api::Shared<api::StorageCapacity>> capacities;
  bool reports_capacity = false;
};

struct Volume {
  api::Shared<api::Volume> object;  // Null if the volume does not exist.
  SelectionId affinity = SelectionId::kNone;
  SelectionId zone_labels = SelectionId::kNone;
  Attachment attachment;
};

struct Claim {
  api::Shared<api::Claim> object;  // Null if the claim does not exist.
  VolumeId volume = VolumeId::kNone;
  Attachment attachment;
  absl::InlinedVector<NodeId, 2> users;  // The node of each bound pod that mounts the claim.

  [[nodiscard]] bool is_read_write_once_pod() const {
    return object && (object->spec.access & api::kReadWriteOncePod) != 0;
  }
};

class Storage {
 public:
  [[nodiscard]] const Claim& operator[](ClaimId id) const { return claims_[id]; }
  [[nodiscard]] const Volume& operator[](VolumeId id) const { return volumes_[id]; }
  [[nodiscard]] std::span<const ClaimId> operator[](ClaimListId id) const {
    return valid(id) ? std::span<const ClaimId>(lists_[id]) : std::span<const ClaimId>();
  }
  [[nodiscard]] std::string_view get_name(ClaimId id) const;  // Without the namespace.
  [[nodiscard]] const StorageClass* find_class(std::string_view name) const;
  [[nodiscard]] const StorageClass* find_claim_class(const Claim& claim) const;
  [[nodiscard]] std::span<const NodeId> get_attached_nodes(const Attachment& attachment) const;  // One entry per use.
  [[nodiscard]] std::uint32_t epoch() const { return epoch_; }

  // These functions return an id whether or not the claim or volume exists.
  ClaimId intern_claim(std::string_view ns, std::string_view name);
  VolumeId intern_volume(std::string_view name);
  ClaimListId intern_claim_list(std::span<const ClaimId> claims);
  [[nodiscard]] static Attachment make_attachment(std::string_view driver, std::string_view handle, Nodes& nodes);

  // Add each class before the volumes and claims that reference it.
  void add_class(api::Shared<api::StorageClass> object, bool reports_capacity, Nodes& nodes);
  void set_capacities(const std::vector<api::Shared<api::StorageCapacity>>& capacities);

 private:
  friend class Cluster;  // Mutations are private so that Cluster journals each of them.

  void write_row(ClaimId id, api::Shared<api::Claim> object, Nodes& nodes);
  void write_row(VolumeId id, api::Shared<api::Volume> object, Nodes& nodes);
  void update_claim_users(ClaimId id, NodeId node, int sign, Nodes& nodes);
  void update_attachment(const Attachment& attachment, NodeId node, int sign, Nodes& nodes);
  StorageClass& get_or_add_class(std::string_view name);

  IdTable<ClaimId, Claim> claims_;
  IdTable<ClaimId, std::string> claim_keys_;
  IdTable<VolumeId, Volume> volumes_;
  IdTable<ClaimListId, absl::InlinedVector<ClaimId, 2>> lists_;
  NameIndex<ClaimId> claim_ids_;
  NameIndex<VolumeId> volume_ids_;
  NameIndex<ClaimListId> list_ids_;
  absl::flat_hash_map<std::string, StorageClass> classes_;
  absl::flat_hash_map<std::size_t, absl::InlinedVector<NodeId, 2>> attached_;
  std::uint32_t epoch_ = 0;
};

}  // namespace zonal::cluster
