#include "simulate/controllers/volumes.h"

#include "schedule/scheduler.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/controller_state.h"

namespace zonal::simulate {
namespace {

using cluster::ClaimId;
using cluster::VolumeId;

constexpr api::AccessModes kSharedAccess = api::kReadWriteMany | api::kReadOnlyMany;

bool contains_any_substring(std::string_view provisioner, std::initializer_list<std::string_view> substrings) {
  return std::ranges::any_of(substrings, [&](std::string_view substring) { return provisioner.contains(substring); });
}

// Returns the node affinity of a volume that is provisioned for `node`.
std::optional<api::NodeTerms> make_volume_node_affinity(const api::StorageClass& storage_class,
                                                        const api::ClaimSpec& claim, const cluster::Node& node) {
  const api::Labels& labels = node.get_labels();
  const std::string_view label = get_volume_topology_key(storage_class.provisioner, claim, labels);
  if (label.empty()) return std::nullopt;
  std::vector<std::string> keys{std::string(label)};
  if (label != api::kHostnameLabel && node.csi) {
    const auto driver = std::ranges::find(node.csi->drivers, storage_class.provisioner, &api::CsiNode::Driver::name);
    if (driver != node.csi->drivers.end()) keys = driver->topology_keys;
  }
  api::NodeTerm term;
  for (const std::string& key : keys) {
    if (const std::string* value = labels.find(key)) term.labels.push_back({key, api::Operator::kIn, {*value}});
  }
  return term.labels.empty() ? std::nullopt : std::optional(api::NodeTerms{std::move(term)});
}

void bind_claim(Cluster& cluster, ClaimId id, api::Volume volume) {
  api::Claim claim = *cluster.storage()[id].object;
  claim.volume = volume.meta.name;
  claim.bound = true;
  volume.claim = claim.meta.get_key();
  volume.available = false;
  const VolumeId slot = cluster.storage().intern_volume(claim.volume);
  cluster.set_volume(slot, std::make_shared<const api::Volume>(std::move(volume)));
  cluster.set_claim(id, std::make_shared<const api::Claim>(std::move(claim)));
}

void provision_volume(Cluster& cluster, ClaimId id, NodeId node) {
  const api::Claim& claim = *cluster.storage()[id].object;
  const api::StorageClass& storage_class = *cluster.storage().find_claim_class(cluster.storage()[id])->object;
  const std::string name = "pvc-" + claim.meta.ns + "." + claim.meta.name;
  bind_claim(cluster, id,
             {.meta = {.name = name},
              .storage_class = storage_class.meta.name,
              .size = claim.spec.size,
              .access = claim.spec.access,
              .block = claim.spec.block,
              .node_affinity = make_volume_node_affinity(storage_class, claim.spec, cluster.nodes()[node]),
              .driver = storage_class.provisioner,
              .handle = name});
}

const api::Volume* find_best_volume(cluster::Storage& storage, const ClusterModel& model, const api::Claim& claim) {
  const api::Volume* best = nullptr;
  for (const auto& loaded : model.objects.all<api::Volume>()) {
    if (!loaded->claim.empty() && loaded->claim != claim.meta.get_key()) continue;
    const api::Volume& volume = *storage[storage.intern_volume(loaded->meta.name)].object;
    if (volume.claim == claim.meta.get_key() || volume.meta.name == claim.volume) return &volume;
    const bool is_match = claim.volume.empty() && volume.available && volume.claim.empty() &&
                          volume.storage_class == claim.spec.storage_class.value_or("") &&
                          volume.size >= claim.spec.size && (claim.spec.access & ~volume.access) == 0 &&
                          volume.block == claim.spec.block &&
                          (!claim.spec.selector || claim.spec.selector->matches(*volume.meta.labels));
    if (is_match && (best == nullptr || volume.size < best->size)) best = &volume;
  }
  return best;
}

// A StorageClass with Immediate binding selects a zone without considering the pod.
void bind_claim_immediately(Cluster& cluster, const ClusterModel& model, Random& random, ClaimId id) {
  const api::Claim& claim = *cluster.storage()[id].object;
  const cluster::StorageClass* storage_class = cluster.storage().find_claim_class(cluster.storage()[id]);
  if (claim.bound || (claim.volume.empty() && storage_class != nullptr && storage_class->object->waits_for_consumer))
    return;
  if (const api::Volume* volume = find_best_volume(cluster.storage(), model, claim))
    return bind_claim(cluster, id, *volume);
  if (!claim.volume.empty() || storage_class == nullptr || storage_class->object->provisioner == api::kNoProvisioner)
    return;

  NodeSet allowed = cluster.nodes().alive();
  if (valid(storage_class->allowed)) allowed &= cluster.nodes().get_selected_nodes(storage_class->allowed);
  if (allowed.empty()) return;
  std::uint64_t skip = random.next_below(allowed.count());
  allowed.for_each([&](NodeId node) {
    if (skip-- == 0) provision_volume(cluster, id, node);
  });
}

}  // namespace

std::string_view get_volume_topology_key(std::string_view provisioner, const api::ClaimSpec& claim,
                                         const api::Labels& node) {
  if (contains_any_substring(provisioner, {"local", "hostpath", "topolvm"})) return api::kHostnameLabel;
  if ((claim.access & api::kReadWriteMany) != 0 || contains_any_substring(provisioner, {"efs", "nfs", "file", "ceph"}))
    return {};
  return node.has(api::kZoneLabel) ? api::kZoneLabel : api::kBetaZoneLabel;
}

void bind_new_claims(Cluster& cluster, const ClusterModel& model, Random& random) {
  for (const auto& claim : model.objects.all<api::Claim>()) {
    if (claim->bound || claim->meta.is_stored()) continue;
    bind_claim_immediately(cluster, model, random, cluster.storage().intern_claim(claim->meta.ns, claim->meta.name));
  }
}

void create_pod_claims(Cluster& cluster, const ClusterModel& model, Random& random, PodId pod) {
  const cluster::Workload& workload = cluster[cluster.get_workload_id(pod)];
  const api::Pod* source = cluster[pod].source;
  const auto& claim_names =
      source != nullptr ? source->claims : cluster[cluster[pod].set].revision_template->pod.claims;
  const auto& ephemeral = cluster.get_pod_spec(pod).spec->ephemeral_claims;
  if (claim_names.empty() && ephemeral.empty() && workload.object->claim_templates.empty()) return;

  const std::string& ns = workload.identity->ns;
  std::vector<ClaimId> claims;
  claims.reserve(claim_names.size());
  for (const std::string& name : claim_names) claims.push_back(cluster.storage().intern_claim(ns, name));
  const auto create_claim = [&](const std::string& name, const api::ClaimSpec& spec) {
    const ClaimId id = claims.emplace_back(cluster.storage().intern_claim(ns, name));
    if (cluster.storage()[id].object) return;
    cluster.set_claim(
        id, std::make_shared<const api::Claim>(api::Claim{{.name = name, .ns = ns}, model.admission.admit(spec)}));
    bind_claim_immediately(cluster, model, random, id);
  };
  const std::string pod_name = cluster.name(pod);
  for (const auto& each : workload.object->claim_templates) create_claim(each.name + "-" + pod_name, each.spec);
  for (const auto& each : ephemeral) create_claim(pod_name + "-" + each.name, each.spec);
  const cluster::ClaimListId list = cluster.storage().intern_claim_list(claims);
  cluster.update_pod(pod, [list](cluster::Pod& row) { row.claims = list; });
}

void delete_ephemeral_claims(Cluster& cluster, const cluster::Pod& deleted_pod) {
  const std::size_t count = cluster[deleted_pod.spec_id].spec->ephemeral_claims.size();
  for (const ClaimId claim : cluster.storage()[deleted_pod.claims].last(count)) cluster.set_claim(claim, nullptr);
}

void bind_volumes(Cluster& cluster, schedule::Scheduler& scheduler, PodId pod, NodeId node) {
  for (const auto& [claim, volume] : scheduler.volumes_for(pod, node)) {
    valid(volume) ? bind_claim(cluster, claim, *cluster.storage()[volume].object)
                  : provision_volume(cluster, claim, node);
  }
}

bool is_single_attach(const Cluster& cluster, ClaimId claim) {
  const cluster::Claim& row = cluster.storage()[claim];
  if (!valid(row.volume) || !valid(row.attachment.driver)) return false;
  const api::Volume* volume = cluster.storage()[row.volume].object.get();
  return volume != nullptr && (volume->access & kSharedAccess) == 0 &&
         contains_any_substring(volume->driver, {"ebs.csi.", "pd.csi.storage.gke.io", "disk.csi.", "cinder.csi.",
                                                 "csi.vsphere.", "rbd.csi.ceph.com", kSyntheticProvisioner});
}

bool is_attached_elsewhere(const Cluster& cluster, const ControllerState& state, ClaimId claim, NodeId node) {
  const auto& users = cluster.storage()[claim].users;
  auto holders = std::ssize(users) - std::ranges::count(users, node);
  if (holders == 0 || !is_single_attach(cluster, claim)) return false;
  const auto [first, last] = state.awaiting_attach.equal_range(claim);
  return holders > std::count_if(first, last, [&](const auto& entry) { return cluster[entry.second].node != node; });
}

}  // namespace zonal::simulate
