// Claims and their volumes: the volume controller, the provisioners, and volume attachment.
#pragma once

#include <string_view>

#include "base/random.h"
#include "simulate/simulated_cluster.h"

namespace zonal::simulate {

// Provisions zonal block disks, like the default StorageClasses of the major cloud providers.
inline constexpr std::string_view kSyntheticProvisioner = "disk.zonal.invalid";

// Returns the label that a node must share with `node` to use a volume provisioned for it, inferred from the name of
// `provisioner` and the access modes of `claim`. Empty if any node can use the volume.
[[nodiscard]] std::string_view get_volume_topology_key(std::string_view provisioner, const api::ClaimSpec& claim,
                                                       const api::Labels& node);

// Binds the manifests' claims that do not wait for a consumer.
void bind_new_claims(Cluster& cluster, const ClusterModel& model, Random& random);

// Assigns the claims of the new `pod`, and creates any missing StatefulSet claims and ephemeral claims.
void create_pod_claims(Cluster& cluster, const ClusterModel& model, Random& random, PodId pod);
void delete_ephemeral_claims(Cluster& cluster, const cluster::Pod& deleted_pod);

// Call just before `pod` is bound to `node`.
void bind_volumes(Cluster& cluster, schedule::Scheduler& scheduler, PodId pod, NodeId node);

// Whether the claim's volume is known to be a disk that only one node can have attached.
[[nodiscard]] bool is_single_attach(const Cluster& cluster, cluster::ClaimId claim);
[[nodiscard]] bool is_attached_elsewhere(const Cluster& cluster, const ControllerState& state, cluster::ClaimId claim,
                                         NodeId node);

}  // namespace zonal::simulate
