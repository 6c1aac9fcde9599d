// Finds pods whose volumes are not all reachable from one node, and StorageClasses that provision such volumes.
#include <fmt/core.h>

#include <algorithm>

#include "advise/checks/check_internal.h"
#include "base/string_format.h"
#include "model/reasons/check.h"
#include "schedule/messages/describe.h"

namespace zonal::advise {
namespace {

using cluster::Cluster;
using cluster::NodeSet;

NodeSet find_volume_nodes(Cluster& cluster, cluster::VolumeId id) {
  NodeSet volume_nodes = cluster.nodes().present();
  const cluster::Volume& volume = cluster.storage()[id];
  for (const cluster::SelectionId selection : {volume.affinity, volume.zone_labels}) {
    if (valid(selection)) volume_nodes &= cluster.nodes().get_selected_nodes(selection);
  }
  return volume_nodes;
}

// Returns nullopt if some node can reach all reachable volumes of `pod`.
std::optional<FailureReason> find_volume_split(Cluster& cluster, cluster::PodId pod) {
  const cluster::Storage& storage = cluster.storage();
  const auto claims = storage[cluster[pod].claims];
  if (claims.size() < 2) return std::nullopt;
  NodeSet common = cluster.nodes().present();
  std::vector<std::pair<cluster::ClaimId, NodeSet>> restricted_claims;
  for (const cluster::ClaimId claim : claims) {
    if (!valid(storage[claim].volume)) continue;
    NodeSet volume_nodes = find_volume_nodes(cluster, storage[claim].volume);
    if (volume_nodes.empty() || volume_nodes == cluster.nodes().present()) continue;
    common &= volume_nodes;
    restricted_claims.emplace_back(claim, std::move(volume_nodes));
  }
  if (!common.empty()) return std::nullopt;
  std::vector<std::string> locations;
  locations.reserve(restricted_claims.size());
  for (const auto& [claim, volume_nodes] : restricted_claims) {
    locations.push_back(
        fmt::format("claim {} in {}", storage.get_name(claim),
                    schedule::format_node_set(cluster.nodes(), volume_nodes, cluster.nodes().present())));
  }
  return FailureReason(CheckReason::kVolumesSplit, cluster.name(pod), format_list(locations, 4));
}

void check_split_volumes(Cluster& cluster, FindingCollector& findings) {
  for (const cluster::WorkloadId id : cluster.workloads().get_ids()) {
    if (!findings.is_in_scope(cluster[id].identity->ns)) continue;
    FailureReasons splits;
    for (const cluster::PodId pod : cluster.get_workload_pods(id)) {
      if (auto split = find_volume_split(cluster, pod)) splits.push_back(*std::move(split));
    }
    if (splits.empty()) continue;
    findings.add("volumes-split", Severity::kError, *cluster[id].identity,
                 splits.size() == 1
                     ? splits.front()
                     : FailureReason(CheckReason::kMorePodsAffected, splits.front(), std::ssize(splits) - 1));
  }
}

int count_zones(Cluster& cluster, const NodeSet& nodes) {
  const cluster::Topology& zones = cluster.nodes().get_topology(cluster.nodes().intern_topology(api::kZoneLabel));
  return static_cast<int>(std::ranges::count_if(zones.get_domain_ids(), [&](cluster::DomainId zone) {
    if (zones.is_coarse()) return zones.get_mask(zone).intersects(nodes);
    return std::ranges::any_of(zones.get_members(zone), [&](cluster::NodeId node) { return nodes.contains(node); });
  }));
}

// Returns why the volumes of `storage_class` are considered zonal, if they are. Existing volumes take precedence over
// the driver name.
std::optional<FailureReason> find_zonal_evidence(simulate::SimulatedCluster& simulated,
                                                 const api::StorageClass& storage_class) {
  Cluster& cluster = simulated.cluster();
  int volumes = 0;
  int zonal = 0;
  for (const auto& volume : simulated.get_objects().all<api::Volume>()) {
    if (volume->storage_class != storage_class.meta.name) continue;
    ++volumes;
    zonal += count_zones(cluster, find_volume_nodes(cluster, cluster.storage().intern_volume(volume->meta.name))) == 1
                 ? 1
                 : 0;
  }
  if (zonal > 0) return FailureReason(CheckReason::kVolumesZonal, zonal, volumes);
  constexpr std::string_view kZonalDrivers[] = {"ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "pd.csi.storage.gke.io",
                                                "disk.csi.azure.com", "cinder.csi.openstack.org"};
  if (volumes > 0 || !std::ranges::contains(kZonalDrivers, storage_class.provisioner)) return std::nullopt;
  return FailureReason(CheckReason::kDriverZonal, storage_class.provisioner);
}

bool is_storage_class_used(const api::Objects& objects, const api::StorageClass& storage_class) {
  const auto uses_class = [&](const auto& claim) { return claim.spec.storage_class == storage_class.meta.name; };
  return storage_class.is_default || !storage_class.meta.is_stored() ||
         std::ranges::any_of(objects.all<api::Claim>(), [&](const auto& claim) { return uses_class(*claim); }) ||
         std::ranges::any_of(objects.all<api::Workload>(),
                             [&](const auto& each) { return std::ranges::any_of(each->claim_templates, uses_class); });
}

void check_binding_modes(simulate::SimulatedCluster& simulated, FindingCollector& findings) {
  Cluster& cluster = simulated.cluster();
  for (const auto& storage_class : simulated.get_objects().all<api::StorageClass>()) {
    if (storage_class->waits_for_consumer) continue;
    NodeSet allowed = cluster.nodes().present();
    if (const auto selection = cluster.storage().find_class(storage_class->meta.name)->allowed; valid(selection)) {
      allowed &= cluster.nodes().get_selected_nodes(selection);
    }
    const int zones = count_zones(cluster, allowed);
    const auto evidence = zones > 1 ? find_zonal_evidence(simulated, *storage_class) : std::nullopt;
    if (!evidence) continue;
    const bool is_used = is_storage_class_used(simulated.get_objects(), *storage_class);
    findings.add("immediate-binding", is_used ? Severity::kWarning : Severity::kNote,
                 make_object_ref("StorageClass", storage_class->meta),
                 {CheckReason::kImmediateBinding, *evidence, zones, is_used});
  }
}

}  // namespace

void check_storage(simulate::SimulatedCluster& simulated, FindingCollector& findings) {
  check_split_volumes(simulated.cluster(), findings);
  check_binding_modes(simulated, findings);
}

}  // namespace zonal::advise
