// Caching of all kinds except pods, and rebuilding of the engine.
#include "live/scheduler/cache/cache.h"

#include <malloc.h>

namespace zonal::live::scheduler {
namespace {

constexpr std::size_t kMinGarbageCount = 2000;

// Returns null if `object` is deleted or is not a T.
template <typename T>
api::Shared<T> get_object_as(const CachedObject& object) {
  const auto* typed = std::get_if<api::Shared<T>>(&object);
  return typed == nullptr ? nullptr : *typed;
}

// Most updates to Nodes, controllers and Services change only fields that scheduling does not read.
bool is_equivalent(const CachedObject& old, const CachedObject& updated) {
  if (old.index() != updated.index()) return false;
  if (const auto left = get_object_as<api::Node>(old), right = get_object_as<api::Node>(updated); left) {
    return *left->meta.labels == *right->meta.labels && left->taints == right->taints &&
           left->unschedulable == right->unschedulable && left->allocatable == right->allocatable;
  }
  if (const auto left = get_object_as<cluster::RevisionTemplate>(old))
    return left->selector == get_object_as<cluster::RevisionTemplate>(updated)->selector;
  if (const auto left = get_object_as<api::Service>(old))
    return left->selector == get_object_as<api::Service>(updated)->selector;
  return false;
}

}  // namespace

SchedulerCache::SchedulerCache(std::vector<api::Profile> profiles, api::Pool& pool, std::uint64_t seed)
    : options_{.profiles = std::move(profiles), .scores_every_node = true}, pool_(pool), seed_(seed) {
  rebuild_cluster();
}

bool SchedulerCache::apply_update(const ObjectUpdate& update) {
  const bool is_deleted = update.object.index() == 0;
  if (update.kind == WatchedKind::kPod) {
    is_deleted ? remove_pod(update.key) : static_cast<void>(put_pod(update.key, *update.get_pod()));
    return true;
  }
  const auto [position, is_new] = get_store(update.kind).try_emplace(update.key);
  CacheEntry& cache_entry = position->second;
  cache_entry.listed = true;
  if (!is_deleted && !is_new && cache_entry.version == update.version) return false;
  cache_entry.version = update.version;
  const auto node = get_object_as<api::Node>(update.object);
  std::vector<SharedImage> images = node ? intern_images(*node) : std::vector<SharedImage>();
  if (is_equivalent(cache_entry.object, update.object) && images == cache_entry.images) return false;

  cache_entry.object = update.object;
  cache_entry.images = std::move(images);
  write_object(update.kind, update.key, cache_entry);
  if (is_deleted) get_store(update.kind).erase(position);
  garbage_count_ += is_new ? 0 : 1;
  ++generation_;
  return true;
}

void SchedulerCache::assume_object(WatchedKind kind, const std::string& key, CachedObject object) {
  CacheEntry& cache_entry = get_store(kind).at(key);
  cache_entry.object = std::move(object);
  write_object(kind, key, cache_entry);
  ++generation_;
}

ResourceVersion SchedulerCache::get_version(WatchedKind kind, const std::string& key) const {
  const auto found = get_store(kind).find(key);
  return found == get_store(kind).end() ? 0 : found->second.version;
}

std::vector<SchedulerCache::SharedImage> SchedulerCache::intern_images(const api::Node& node) {
  std::vector<SharedImage> images;
  images.reserve(node.images.size());
  for (const auto& [digest, bytes] : node.images) images.push_back(&*images_.emplace(digest, bytes).first);
  return images;
}

void SchedulerCache::write_object(WatchedKind kind, const std::string& key, CacheEntry& cache_entry) {
  cluster::Storage& storage = cluster_->storage();
  const CachedObject& object = cache_entry.object;
  switch (kind) {
    case WatchedKind::kNamespace:
      if (const auto ns = get_object_as<api::Namespace>(object)) write_namespace(*ns);
      break;
    case WatchedKind::kCsiDriver:
    case WatchedKind::kStorageClass: classes_changed_ = true; break;
    case WatchedKind::kStorageCapacity: capacities_changed_ = true; break;
    case WatchedKind::kNode: write_node(key, cache_entry); break;
    case WatchedKind::kCsiNode: {
      const NodeId id = cluster_->intern_node(key);
      cluster_->update_node(id, [&](cluster::Node& node) { node.csi = get_object_as<api::CsiNode>(object); });
      mark_node_changed(id);
      break;
    }
    case WatchedKind::kVolume:
      cluster_->set_volume(storage.intern_volume(key), get_object_as<api::Volume>(object));
      break;
    case WatchedKind::kClaim: {
      const auto [ns, name] = split_key(key);
      const cluster::ClaimId id = storage.intern_claim(ns, name);
      cluster_->set_claim(id, get_object_as<api::Claim>(object));
      // The claim may now count against another volume limit.
      for (const NodeId node : storage[id].users) mark_node_changed(node);
      break;
    }
    case WatchedKind::kService: cluster_->put_service(key, get_object_as<api::Service>(object)); break;
    case WatchedKind::kBudget:
      if (const auto budget = get_object_as<api::Budget>(object)) attach_disrupted_pod_names(*budget);
      cluster_->put_budget(key, get_object_as<api::Budget>(object));
      break;
    default: break;
  }
}

void SchedulerCache::write_namespace(const api::Namespace& ns) {
  cluster::LabelIndex& labels = cluster_->labels();
  if (labels.get_labels(labels.intern_namespace(ns.meta.name, ns.meta.labels)) != *ns.meta.labels)
    namespaces_changed_ = true;
}

void SchedulerCache::write_node(const std::string& name, CacheEntry& cache_entry) {
  const NodeId id = cluster_->intern_node(name);
  mark_node_changed(id);
  const auto original = get_object_as<api::Node>(cache_entry.object);
  if (!original) return cluster_->set_node(id, {.csi = cluster_->nodes()[id].csi});

  // The cluster reads a node's images only during put_node().
  const auto node = std::make_shared<api::Node>(api::Node{.meta = {.name = name, .labels = original->meta.labels},
                                                          .taints = original->taints,
                                                          .unschedulable = original->unschedulable,
                                                          .allocatable = original->allocatable});
  node->images.reserve(cache_entry.images.size());
  for (const SharedImage image : cache_entry.images) node->images.push_back({image->first, image->second});
  cluster_->put_node(node);
  node->images = std::vector<api::NodeImage>();
  cache_entry.object = api::Shared<api::Node>(node);
}

void SchedulerCache::begin_list(WatchedKind kind) {
  for (auto& [key, cache_entry] : get_store(kind)) cache_entry.listed = false;
  if (kind != WatchedKind::kPod) return;
  for (auto& [key, pod] : pods_) pod.listed = false;
}

std::vector<std::string> SchedulerCache::end_list(WatchedKind kind) {
  if (kind == WatchedKind::kPod) {
    for (const auto& [key, cache_entry] : get_store(WatchedKind::kBudget))
      attach_disrupted_pod_names(*get_object_as<api::Budget>(cache_entry.object));
  }
  std::vector<std::string> keys;
  const auto collect_unlisted = [&keys](const auto& objects) {
    for (const auto& [key, each] : objects) {
      if (!each.listed) keys.push_back(key);
    }
  };
  kind == WatchedKind::kPod ? collect_unlisted(pods_) : collect_unlisted(get_store(kind));
  return keys;
}

void SchedulerCache::mark_node_changed(NodeId node) {
  if (!valid(node)) return;
  changed_nodes_.resize(cluster_->nodes().words());
  changed_nodes_.insert(node);
}

cluster::NodeSet SchedulerCache::take_changed_nodes() { return std::exchange(changed_nodes_, {}); }

bool SchedulerCache::refresh() {
  std::size_t live_count = pods_.size();
  for (const ObjectStore& each : stores_) live_count += each.size();
  const bool needs_rebuild = classes_changed_ || (namespaces_changed_ && selects_namespaces_) ||
                             garbage_count_ > std::max(live_count, kMinGarbageCount);
  if (needs_rebuild) rebuild_cluster();
  if (std::exchange(capacities_changed_, false)) {
    std::vector<api::Shared<api::StorageCapacity>> capacities;
    for (const auto& [key, cache_entry] : get_store(WatchedKind::kStorageCapacity))
      capacities.push_back(get_object_as<api::StorageCapacity>(cache_entry.object));
    cluster_->storage().set_capacities(capacities);
  }
  return needs_rebuild;
}

void SchedulerCache::rebuild_cluster() {
  scheduler_.reset();
  std::unique_ptr<cluster::Cluster> old = std::exchange(cluster_, std::make_unique<cluster::Cluster>());
  sets_.clear();
  changed_nodes_ = {};
  selects_namespaces_ = false;

  // Allocates the node slots first, so that node sets are created at their final size, and in the same order as after a
  // restart.
  std::vector<std::string_view> names;
  for (const auto& [name, cache_entry] : get_store(WatchedKind::kNode)) names.push_back(name);
  std::ranges::sort(names);
  for (const std::string_view name : names) cluster_->intern_node(name);
  for (const auto& [name, cache_entry] : get_store(WatchedKind::kStorageClass)) {
    const auto storage_class = get_object_as<api::StorageClass>(cache_entry.object);
    const auto driver = get_store(WatchedKind::kCsiDriver).find(storage_class->provisioner);
    const bool reports_capacity = driver != get_store(WatchedKind::kCsiDriver).end() &&
                                  get_object_as<api::CsiDriver>(driver->second.object)->reports_capacity;
    cluster_->storage().add_class(storage_class, reports_capacity, cluster_->nodes());
  }
  for (std::size_t i = 0; i < kKindCount; ++i) {
    // Budgets reference pods by name, so the pods are copied first.
    if (static_cast<WatchedKind>(i) == WatchedKind::kBudget && old) copy_pods(*old);
    for (auto& [key, cache_entry] : stores_[i]) write_object(static_cast<WatchedKind>(i), key, cache_entry);
  }
  scheduler_.emplace(*cluster_, options_, seed_++);

  old.reset();
  const ImageSet old_images = std::exchange(images_, {});
  for (auto& [name, cache_entry] : get_store(WatchedKind::kNode)) {
    for (SharedImage& image : cache_entry.images) image = &*images_.insert(*image).first;
  }
  pool_.prune();
  ::malloc_trim(0);
  garbage_count_ = 0;
  classes_changed_ = namespaces_changed_ = false;
  ++generation_;
}

}  // namespace zonal::live::scheduler
