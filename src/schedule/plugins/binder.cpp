#include "schedule/plugins/binder.h"

namespace zonal::schedule {
namespace {

using cluster::ClaimId;
using cluster::VolumeId;

bool is_large_enough(const api::Volume& volume, const api::ClaimSpec& claim) {
  return volume.size >= claim.size && volume.block == claim.block && !volume.meta.deleting;
}

bool is_available_for_claim(const api::Volume& volume, const api::ClaimSpec& claim) {
  return volume.claim.empty() && (volume.access & claim.access) == claim.access &&
         (!claim.selector || claim.selector->matches(*volume.meta.labels));
}

class VolumeBinder {
 public:
  VolumeBinder(cluster::Cluster& cluster, const NodeSet& candidates)
      : storage_(cluster.storage()),
        nodes_(cluster.nodes()),
        candidates_(candidates),
        result_{NodeSet(candidates.words()), NodeSet(candidates.words())} {}

  // For each node, selects the smallest accessible volume that no earlier claim was assigned on that node.
  void match_claim(ClaimId id, bool is_last) {
    const api::Claim& claim = *storage_[id].object;
    NodeSet unmatched_nodes = candidates_;
    if (!claim.selected_node.empty()) {
      NodeSet selected(candidates_.words());
      if (const NodeId node = nodes_.find(claim.selected_node); candidates_.contains(node)) selected.insert(node);
      result_.without_volume |= candidates_ - selected;
      unmatched_.emplace_back(id, std::move(selected));
      return;
    }
    const std::vector<VolumeId>& static_volumes = storage_.find_claim_class(storage_[id])->static_volumes;
    const std::string key = static_volumes.empty() ? std::string() : claim.meta.get_key();
    const auto reserved = std::ranges::find_if(static_volumes, [&](VolumeId each) {
      return storage_[each].object->claim == key && is_large_enough(*storage_[each].object, claim.spec);
    });
    for (const VolumeId each : static_volumes) {
      const api::Volume& volume = *storage_[each].object;
      if (reserved != static_volumes.end()
              ? each != *reserved
              : !is_large_enough(volume, claim.spec) || !is_available_for_claim(volume, claim.spec))
        continue;
      matching_nodes_ = unmatched_nodes;
      if (valid(storage_[each].affinity)) matching_nodes_ &= nodes_.get_selected_nodes(storage_[each].affinity);
      if (const auto found = assigned_nodes_.find(each); found != assigned_nodes_.end())
        matching_nodes_ -= found->second;
      if (matching_nodes_.empty()) continue;
      result_.choices.push_back({id, each});
      if (!is_last) assigned_nodes_.try_emplace(each, candidates_.words()).first->second |= matching_nodes_;
      unmatched_nodes -= matching_nodes_;
      if (unmatched_nodes.empty()) return;
    }
    unmatched_.emplace_back(id, std::move(unmatched_nodes));
  }

  // On each node, the first claim that cannot be provisioned determines the reason.
  ClaimBindingResult provision_unmatched_claims() {
    for (auto& [id, unmatched_nodes] : unmatched_) {
      unmatched_nodes -= result_.without_volume | result_.without_space;
      if (unmatched_nodes.empty()) continue;
      result_.choices.push_back({id});
      const cluster::StorageClass& row = *storage_.find_claim_class(storage_[id]);
      NodeSet allowed = unmatched_nodes;
      if (row.object->provisioner.empty() || row.object->provisioner == api::kNoProvisioner)
        allowed.reset(unmatched_nodes.words());
      if (valid(row.allowed)) allowed &= nodes_.get_selected_nodes(row.allowed);
      result_.without_volume |= unmatched_nodes - allowed;
      const api::Quantity size = storage_[id].object->spec.size;
      if (!row.reports_capacity || size.milli == 0) continue;
      for (const auto& capacity : row.capacities) {
        if (capacity->largest_volume < size || !capacity->nodes) continue;
        if (capacity->nodes->empty()) allowed.reset(unmatched_nodes.words());
        allowed -=
            nodes_.get_selected_nodes(nodes_.intern_selection({}, api::NodeTerms{{capacity->nodes->requirements}}));
      }
      result_.without_space |= allowed;
    }
    return std::move(result_);
  }

 private:
  const cluster::Storage& storage_;
  cluster::Nodes& nodes_;
  const NodeSet& candidates_;
  ClaimBindingResult result_;
  std::map<VolumeId, NodeSet> assigned_nodes_;
  std::vector<std::pair<ClaimId, NodeSet>> unmatched_;
  NodeSet matching_nodes_;
};

}  // namespace

bool is_waiting_for_consumer(const cluster::Storage& storage, ClaimId claim) {
  const cluster::StorageClass* row = storage.find_claim_class(storage[claim]);
  return row != nullptr && row->object->waits_for_consumer && storage[claim].object->volume.empty();
}

ClaimBindingResult bind_claims(cluster::Cluster& cluster, std::span<const ClaimId> claims, const NodeSet& candidates) {
  const cluster::Storage& storage = cluster.storage();
  std::vector<ClaimId> waiting;
  for (const ClaimId id : claims) {
    if (is_waiting_for_consumer(storage, id) && std::ranges::count(waiting, id) == 0) waiting.push_back(id);
  }
  std::ranges::stable_sort(waiting, {}, [&](ClaimId id) { return storage[id].object->spec.size; });
  VolumeBinder binder(cluster, candidates);
  for (const ClaimId id : waiting) binder.match_claim(id, id == waiting.back());
  return binder.provision_unmatched_claims();
}

}  // namespace zonal::schedule
