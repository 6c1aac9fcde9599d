// Caching of pods. Only the cluster row, key and uid of each pod are stored.
#include "live/scheduler/cache/cache.h"

namespace zonal::live::scheduler {
namespace {

bool selects_namespaces(const api::PodSpec& spec) {
  const auto selects = [](const api::AffinityTerm& term) {
    return term.namespace_selector && !term.namespace_selector->empty();
  };
  return std::ranges::any_of(std::array{&spec.affinity.required, &spec.affinity.preferred, &spec.anti_affinity.required,
                                        &spec.anti_affinity.preferred},
                             [&](const auto* terms) { return std::ranges::any_of(*terms, selects); });
}

std::optional<WatchedKind> get_controller_kind(const api::Owner& owner) {
  if (owner.group.empty() && owner.kind == "ReplicationController") return WatchedKind::kReplicationController;
  if (owner.group == "apps" && owner.kind == "ReplicaSet") return WatchedKind::kReplicaSet;
  if (owner.group == "apps" && owner.kind == "StatefulSet") return WatchedKind::kStatefulSet;
  return std::nullopt;
}

}  // namespace

SchedulerCache::PodEntry* SchedulerCache::find_pod(const std::string& key) {
  const auto found = pods_.find(key);
  return found == pods_.end() ? nullptr : &*found;
}

SchedulerCache::PodEntry& SchedulerCache::put_pod(const std::string& key, const api::Pod& pod) {
  // A relist can return a new pod under the same name, without a deletion event.
  if (const PodEntry* old = find_pod(key); old != nullptr && old->second.get_uid() != pod.meta.uid) remove_pod(key);
  PodEntry& entry = *pods_.try_emplace(key).first;
  CachedPod& cached = entry.second;
  cached.listed = true;
  cluster::Pod row = cluster_->describe_pod(pod);
  row.source = cached.name_only_pod.get();
  if (cached.evicted) row.terminating = row.preempted = true;
  if (valid(cached.id)) {
    const cluster::Pod& old = (*cluster_)[cached.id];
    garbage_count_ += old.spec_id != row.spec_id || old.labels != row.labels ? 1 : 0;
    row.set = old.set;
    write_pod(cached.id, row);
  } else {
    pod.meta.uid.copy(cached.uuid.data(), cached.uuid.size() - 1);
    add_pod(entry, row);
  }
  return entry;
}

void SchedulerCache::add_pod(PodEntry& entry, const cluster::Pod& row) {
  const PodId id = entry.second.id = cluster_->add_pod(row);
  if (to_index(id) >= entries_.size()) entries_.resize(to_index(id) + 1);
  entries_[id] = &entry;
  selects_namespaces_ = selects_namespaces_ || selects_namespaces(*(*cluster_)[row.spec_id].spec);
  if (row.is_bound() || valid(row.nominated)) ++generation_;
}

void SchedulerCache::remove_pod(const std::string& key) {
  const auto found = pods_.find(key);
  if (found == pods_.end()) return;
  write_pod(found->second.id, {});
  cluster_->remove_pod(found->second.id);
  pods_.erase(found);
  ++garbage_count_;
}

void SchedulerCache::write_pod(PodId id, const cluster::Pod& row) {
  const auto get_scheduling_fields = [](const cluster::Pod& pod) {
    return std::tie(pod.node, pod.nominated, pod.spec_id, pod.labels, pod.terminating, pod.preempted);
  };
  const auto occupies_node = [](const cluster::Pod& pod) { return pod.is_bound() || valid(pod.nominated); };
  if (const cluster::Pod& old = (*cluster_)[id]; get_scheduling_fields(old) != get_scheduling_fields(row)) {
    mark_node_changed(old.node);
    mark_node_changed(old.nominated);
    if (occupies_node(old) || occupies_node(row)) ++generation_;
  }
  cluster_->set_pod(id, row);
}

void SchedulerCache::set_pod_node(PodId id, NodeId node) {
  cluster::Pod row = (*cluster_)[id];
  row.node = node;
  row.nominated = NodeId::kNone;
  write_pod(id, row);
}

void SchedulerCache::set_nominated_node(PodId id, NodeId node) {
  cluster::Pod row = (*cluster_)[id];
  row.nominated = node;
  write_pod(id, row);
}

void SchedulerCache::mark_evicted(CachedPod& pod) {
  cluster::Pod row = (*cluster_)[pod.id];
  pod.evicted = row.terminating = row.preempted = true;
  write_pod(pod.id, row);
}

bool SchedulerCache::fits_assumed_node(PodId id) {
  const cluster::Pod row = (*cluster_)[id];
  cluster_->update_pod(id, [](cluster::Pod& pod) { pod.node = NodeId::kNone; });
  const bool fits = scheduler_->feasible(id).contains(row.node);
  cluster_->set_pod(id, row);
  return fits;
}

void SchedulerCache::set_pod_owner(PodId id, const api::Owner* owner) {
  cluster::PodSetId set = cluster::PodSetId::kNone;
  if (const auto kind = owner == nullptr ? std::nullopt : get_controller_kind(*owner)) {
    const auto found =
        get_store(*kind).find(cluster_->labels().get_name(cluster_->get_pod_spec(id).ns) + "/" + owner->name);
    if (found != get_store(*kind).end()) {
      const auto& blueprint = std::get<api::Shared<cluster::RevisionTemplate>>(found->second.object);
      const auto [position, is_new] = sets_.try_emplace(blueprint.get());
      if (is_new) position->second = cluster_->add_pod_set({.revision_template = blueprint});
      set = position->second;
    }
  }
  if ((*cluster_)[id].set != set) cluster_->update_pod(id, [set](cluster::Pod& pod) { pod.set = set; });
}

void SchedulerCache::attach_disrupted_pod_names(const api::Budget& budget) {
  for (const std::string& name : budget.disrupted_pods) {
    PodEntry* entry = find_pod(budget.meta.ns + "/" + name);
    if (entry == nullptr || entry->second.name_only_pod) continue;
    CachedPod& cached = entry->second;
    cached.name_only_pod = std::make_unique<api::Pod>(api::Pod{.meta = {.name = name}});
    cluster_->update_pod(cached.id, [&](cluster::Pod& pod) { pod.source = cached.name_only_pod.get(); });
  }
}

void SchedulerCache::copy_pods(cluster::Cluster& from) {
  const auto remap_node = [&](NodeId node) {
    return valid(node) ? cluster_->intern_node(from.nodes().name(node)) : node;
  };
  const cluster::IdTable<PodId, PodEntry*> entries = std::exchange(entries_, {});
  cluster_->reserve_pods(pods_.size());
  std::vector<cluster::ClaimId> claims;
  for (const PodId id : from.pod_ids()) {
    cluster::Pod row = from[id];
    if (!row.exists()) continue;
    const std::string& ns_name = from.labels().get_name(from[row.spec_id].ns);
    const cluster::NamespaceId ns = cluster_->labels().intern_namespace(ns_name);
    claims.clear();
    for (const cluster::ClaimId claim : from.storage()[row.claims])
      claims.push_back(cluster_->storage().intern_claim(ns_name, from.storage().get_name(claim)));
    row.claims = cluster_->storage().intern_claim_list(claims);
    row.spec_id = cluster_->intern_pod_spec(ns, from[row.spec_id].spec);
    row.labels = cluster_->labels().intern(ns, from.labels()[row.labels].labels);
    for (NodeId* node : {&row.node, &row.pinned_node, &row.nominated}) *node = remap_node(*node);
    row.set = cluster::PodSetId::kNone;
    add_pod(*entries[id], row);
  }
}

}  // namespace zonal::live::scheduler
