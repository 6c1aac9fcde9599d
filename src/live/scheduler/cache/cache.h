// The scheduling engine's state, updated incrementally from the API server.
//
// The engine's interned tables only grow. When the deleted objects outnumber the live ones, the cache rebuilds the
// engine from the live objects, so a deletion has amortized constant cost and memory is bounded. A rebuild invalidates
// all ids.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/abseil.h"
#include "live/scheduler/cache/update.h"
#include "schedule/scheduler.h"

namespace zonal::live::scheduler {

using cluster::NodeId;
using cluster::PodId;

// The pod's other fields are in its cluster::Pod row.
struct CachedPod {
  [[nodiscard]] std::string_view get_uid() const { return uuid.data(); }

  std::array<char, 37> uuid{};  // Server-generated uids have a fixed length, and a std::string would allocate.
  bool listed = true;
  bool evicted = false;  // Evicted by this scheduler, and treated as terminating before the watch confirms it.
  PodId id = PodId::kNone;
  std::unique_ptr<api::Pod> name_only_pod;  // Set only for a pod in a PodDisruptionBudget's disruptedPods.
};

class SchedulerCache {
 public:
  using PodEntry = std::pair<const std::string, CachedPod>;  // Its address is stable until the pod is removed.

  SchedulerCache(std::vector<api::Profile> profiles, api::Pool& pool, std::uint64_t seed);

  [[nodiscard]] cluster::Cluster& cluster() { return *cluster_; }
  [[nodiscard]] schedule::Scheduler& scheduler() { return *scheduler_; }

  // Returns false if `update` changes nothing that scheduling reads.
  bool apply_update(const ObjectUpdate& update);
  PodEntry& put_pod(const std::string& key, const api::Pod& pod);

  void begin_list(WatchedKind kind);
  // Returns the cached keys that the list did not contain.
  [[nodiscard]] std::vector<std::string> end_list(WatchedKind kind);

  // Call before scheduling. Returns whether the engine was rebuilt.
  bool refresh();

  [[nodiscard]] PodEntry* find_pod(const std::string& key);
  [[nodiscard]] PodEntry& get_entry(PodId id) { return *entries_[id]; }
  [[nodiscard]] std::size_t pod_count() const { return pods_.size(); }
  [[nodiscard]] ResourceVersion get_version(WatchedKind kind, const std::string& key) const;

  // Gives an unbound pod its controller's selector, for default spreading.
  void set_pod_owner(PodId id, const api::Owner* owner);
  void set_pod_node(PodId id, NodeId node);  // A `node` of kNone unbinds the pod.
  void set_nominated_node(PodId id, NodeId node);
  void mark_evicted(CachedPod& pod);
  // Whether pod `id` still passes the filters on its assumed node.
  [[nodiscard]] bool fits_assumed_node(PodId id);

  // Overrides a cached claim or volume until the API server delivers a newer version.
  void assume_object(WatchedKind kind, const std::string& key, CachedObject object);

  // Incremented by each change that could affect a scheduling decision.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  // Returns and clears the set of nodes that were modified, or that lost a pod or a nomination.
  [[nodiscard]] cluster::NodeSet take_changed_nodes();

 private:
  using ImageSet = absl::node_hash_set<std::pair<std::uint64_t, std::int64_t>>;  // Digest and size.
  using SharedImage = const ImageSet::value_type*;
  struct CacheEntry {
    CachedObject object;
    // A Node's images, interned because they are most of its size and identical on many nodes.
    std::vector<SharedImage> images;
    ResourceVersion version = 0;
    bool listed = true;
  };
  using ObjectStore = absl::flat_hash_map<std::string, CacheEntry>;

  ObjectStore& get_store(WatchedKind kind) { return stores_[static_cast<std::size_t>(kind)]; }
  [[nodiscard]] const ObjectStore& get_store(WatchedKind kind) const { return stores_[static_cast<std::size_t>(kind)]; }

  std::vector<SharedImage> intern_images(const api::Node& node);
  void write_object(WatchedKind kind, const std::string& key, CacheEntry& cache_entry);
  void write_node(const std::string& name, CacheEntry& cache_entry);
  void write_namespace(const api::Namespace& ns);
  void write_pod(PodId id, const cluster::Pod& row);
  void add_pod(PodEntry& entry, const cluster::Pod& row);
  void remove_pod(const std::string& key);
  void attach_disrupted_pod_names(const api::Budget& budget);
  void mark_node_changed(NodeId node);
  void rebuild_cluster();
  void copy_pods(cluster::Cluster& from);

  schedule::Options options_;
  api::Pool& pool_;
  std::uint64_t seed_;
  std::unique_ptr<cluster::Cluster> cluster_;
  std::optional<schedule::Scheduler> scheduler_;

  std::array<ObjectStore, kKindCount> stores_;
  ImageSet images_;
  absl::node_hash_map<std::string, CachedPod> pods_;
  cluster::IdTable<PodId, PodEntry*> entries_;
  absl::flat_hash_map<const cluster::RevisionTemplate*, cluster::PodSetId> sets_;

  cluster::NodeSet changed_nodes_;
  std::uint64_t generation_ = 0;
  std::size_t garbage_count_ = 0;
  bool classes_changed_ = false;
  bool capacities_changed_ = false;
  bool namespaces_changed_ = false;
  bool selects_namespaces_ = false;  // Namespace labels matter only if some pod has a namespaceSelector.
};

}  // namespace zonal::live::scheduler
