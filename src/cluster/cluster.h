// The complete state of a cluster. It has no policy, clock or I/O, and copies share no mutable state.
//
// Every change goes through a set_* call, which updates the derived counts and, after mark(), journals the row that it
// replaces. roll_back() writes the old rows through the same code, so its cost is proportional to the number of
// changes.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/abseil.h"
#include "cluster/counter.h"
#include "cluster/label_index.h"
#include "cluster/nodes.h"
#include "cluster/pod.h"
#include "cluster/storage.h"
#include "cluster/workload.h"

namespace zonal::cluster {

template <typename Object>
struct SelectorObject {
  api::Shared<Object> object;  // Null after deletion.
  MatcherId matcher = MatcherId::kNone;
};
using Service = SelectorObject<api::Service>;
using Budget = SelectorObject<api::Budget>;

struct BoundPod {
  PodId pod;
  std::int32_t priority;
};

// The pods that have the same label set.
struct LabelSetPods {
  std::vector<PodId> pods;   // Unordered.
  std::int32_t healthy = 0;  // Ready, and not terminating.
  std::int32_t serving = 0;
  // The pod sets that own these pods, sorted by id, with their pod counts.
  absl::InlinedVector<std::pair<PodSetId, std::int32_t>, 1> sets;
};

class Cluster {
 public:
  Cluster();

  // Callers may intern and run cached queries through these accessors; all other changes must go through Cluster.
  Nodes& nodes() { return nodes_; }
  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  Storage& storage() { return storage_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  LabelIndex& labels() { return labels_; }
  [[nodiscard]] const LabelIndex& labels() const { return labels_; }

  // Nodes.
  NodeId intern_node(std::string_view name);  // Returns an id for `name`, whether or not the node exists.
  NodeId put_node(api::Shared<api::Node> object);
  void set_node(NodeId id, Node node);
  template <typename Mutator>
  void update_node(NodeId id, const Mutator& mutate) {
    Node node = nodes_[id];
    mutate(node);
    set_node(id, std::move(node));
  }
  [[nodiscard]] std::span<const BoundPod> get_bound_pods(NodeId node) const { return bound_pods_[node]; }  // Unordered.
  [[nodiscard]] std::vector<PodId> get_pod_ids_on_node(NodeId node) const;  // Sorted by id.
  // Changes whenever the node or its pods change.
  [[nodiscard]] std::uint64_t get_node_version(NodeId node) const { return node_versions_[node]; }
  [[nodiscard]] std::span<const std::uint64_t> get_node_versions() const { return node_versions_; }

  // Pods.
  [[nodiscard]] const Pod& operator[](PodId id) const { return pods_[id]; }
  [[nodiscard]] auto pod_ids() const { return pods_.get_ids(); }  // Includes free slots.
  [[nodiscard]] std::string name(PodId id) const;
  [[nodiscard]] std::string key(PodId id) const;  // "namespace/name"
  [[nodiscard]] const api::Labels& get_pod_labels(PodId id) const { return *labels_[pods_[id].labels].labels; }
  // Returns a row for `object` that belongs to no pod set. `replica`, if not null, is a row with the same namespace,
  // spec and labels.
  Pod describe_pod(const api::Pod& object, const Pod* replica = nullptr);
  PodId add_pod(const Pod& pod);
  void set_pod(PodId id, const Pod& pod);
  template <typename Mutator>
  void update_pod(PodId id, const Mutator& mutate) {
    Pod pod = pods_[id];
    mutate(pod);
    set_pod(id, pod);
  }
  void bind(PodId id, NodeId node, Time now = {});
  void remove_pod(PodId id);
  void reserve_pods(std::size_t count);
  [[nodiscard]] std::vector<PodId> find_matching_pods(MatcherId matcher) const;  // Sorted by id.
  [[nodiscard]] const LabelSetPods& get_label_set_pods(LabelSetId labels) const;

  [[nodiscard]] const NodeSet& nominated_nodes() const { return nominated_nodes_; }
  [[nodiscard]] std::span<const PodId> get_nominated_pods(NodeId node) const;

  // Compiled pod specs.
  PodSpecId intern_pod_spec(NamespaceId ns, const api::SharedSpec& spec);
  [[nodiscard]] const CompiledPodSpec& operator[](PodSpecId id) const { return pod_specs_[id]; }
  [[nodiscard]] const CompiledPodSpec& get_pod_spec(PodId id) const { return pod_specs_[pods_[id].spec_id]; }
  [[nodiscard]] std::uint32_t get_pod_spec_count() const { return pod_specs_.size(); }
  [[nodiscard]] const HostResource& operator[](HostResourceId id) const { return host_resources_[id]; }
  MatchClause make_clause(const api::AffinityTerm& term, NamespaceId owner);  // `term` must have a selector.
  // All nodes that have the label `topology_key`.
  DomainSetId intern_topology_domain_set(std::string_view topology_key);

  // Counts of bound pods.
  CounterId intern_counter(MatcherId matcher, bool with_terminating);
  [[nodiscard]] const PodCounter& operator[](CounterId id) const { return counters_[id]; }
  DomainCounts get_domain_counts(CounterId counter, DomainSetId domain_set) {
    return counters_[counter].get_domain_counts(domain_set, nodes_);
  }
  [[nodiscard]] const std::map<std::int32_t, CounterId>& priorities() const { return priorities_; }
  [[nodiscard]] const PodCounter& terminating() const { return terminating_; }

  // Workloads.
  [[nodiscard]] const Workload& operator[](WorkloadId id) const { return workloads_[id]; }
  [[nodiscard]] const PodSet& operator[](PodSetId id) const { return sets_[id]; }
  [[nodiscard]] const IdTable<WorkloadId, Workload>& workloads() const { return workloads_; }
  [[nodiscard]] WorkloadId get_workload_id(PodId id) const {
    return valid(pods_[id].set) ? sets_[pods_[id].set].workload : WorkloadId::kNone;
  }
  WorkloadId add_workload(Workload workload) { return workloads_.add(std::move(workload)); }
  void set_workload(WorkloadId id, Workload workload);
  PodSetId add_pod_set(PodSet set);  // `set` becomes the current set of its workload, if it has one.
  void set_pod_set(PodSetId id, PodSet set);
  [[nodiscard]] std::uint32_t get_pod_set_count() const { return sets_.size(); }
  [[nodiscard]] const ReplicaCounts& get_replica_counts(PodSetId id) const { return members_[id].replica_counts; }
  [[nodiscard]] ReplicaCounts get_replica_counts(WorkloadId id) const;
  [[nodiscard]] std::size_t get_selector_digest(PodSetId id) const {
    return valid(id) ? members_[id].selector_digest : 0;
  }
  // Unordered.
  [[nodiscard]] std::span<const PodId> get_pod_set_members(PodSetId id) const { return members_[id].pods; }
  [[nodiscard]] std::vector<PodId> get_workload_pods(WorkloadId id) const;  // Sorted by id.
  // Whether workload `id` has pods of an earlier revision.
  [[nodiscard]] bool is_rolling(WorkloadId id) const {
    const auto& sets = workloads_[id].sets;
    return std::any_of(sets.begin(), sets.end() - 1, [this](PodSetId set) { return !members_[set].pods.empty(); });
  }

  // Claims and volumes. A null `object` deletes the entry.
  void set_claim(ClaimId id, api::Shared<api::Claim> object);
  void set_volume(VolumeId id, api::Shared<api::Volume> object);

  // Services and budgets, keyed by "namespace/name". A null `object` deletes the entry.
  ServiceId put_service(std::string_view key, api::Shared<api::Service> object);
  BudgetId put_budget(std::string_view key, api::Shared<api::Budget> object);
  [[nodiscard]] const IdTable<ServiceId, Service>& services() const { return services_; }
  [[nodiscard]] const IdTable<BudgetId, Budget>& budgets() const { return budgets_; }
  [[nodiscard]] ServiceId find_service(std::string_view key) const { return service_ids_.find(key); }
  [[nodiscard]] std::vector<ServiceId> find_matching_services(LabelSetId labels) const;  // Sorted by id.
  [[nodiscard]] std::vector<BudgetId> find_matching_budgets(LabelSetId labels) const;    // Sorted by id.
  // Changes when any Service's selector changes.
  [[nodiscard]] std::uint32_t service_epoch() const { return service_epoch_; }
  [[nodiscard]] std::uint32_t budget_epoch() const { return budget_epoch_; }  // Changes when any budget changes.

  // Undo. Marks can be nested, and roll_back() can be called repeatedly with the same mark.
  struct Mark {
    std::uint32_t pods, sets, workloads, node_slots;
    std::size_t pod_log, set_log, workload_log, node_log, claim_log, volume_log, service_log, budget_log;
  };
  Mark mark();
  void roll_back(const Mark& to);

 private:
  template <typename Id, typename Row>
  using UndoLog = std::vector<std::pair<Id, Row>>;
  struct PodSetMembers {
    ReplicaCounts replica_counts;
    std::size_t selector_digest = 0;
    std::vector<PodId> pods;
  };
  // A pod's indexes in the lists that contain it, for removal in constant time.
  struct PodListIndexes {
    std::uint32_t in_label_set = 0;
    std::uint32_t in_set = 0;
  };

  void write_row(PodId id, const Pod& pod);
  void write_row(NodeId id, Node node);
  void write_row(ServiceId id, api::Shared<api::Service> object);
  void write_row(BudgetId id, api::Shared<api::Budget> object);
  void update_node_accounting(PodId id, const Pod& pod, int sign);
  void update_active_counters(const Pod& pod, int sign);
  void update_nomination(PodId id, NodeId node, int sign);
  void update_pod_list(std::vector<PodId>& list, std::uint32_t PodListIndexes::* index_field, PodId id, int sign);
  void update_label_set_counts(PodId id, const Pod& pod, int sign, bool changes_group);
  void register_affinity_terms(CompiledPodSpec& compiled_spec, const std::vector<api::AffinityTerm>& terms,
                               MatcherSubscriber::Kind kind, int sign);
  void register_host_resource(CompiledPodSpec& compiled_spec, std::string_view name, HostResourceUse resource_use);

  Nodes nodes_;
  Storage storage_;
  LabelIndex labels_;
  IdTable<NodeId, std::vector<BoundPod>> bound_pods_;
  IdTable<NodeId, std::uint64_t> node_versions_;
  std::uint64_t change_count_ = 0;

  IdTable<PodId, Pod> pods_;
  IdTable<PodId, PodListIndexes> list_indexes_;
  std::vector<PodId> free_pods_;
  IdTable<LabelSetId, LabelSetPods> label_set_pods_;
  absl::flat_hash_map<NodeId, std::vector<PodId>> nominations_;
  NodeSet nominated_nodes_;

  IdTable<PodSpecId, CompiledPodSpec> pod_specs_;
  absl::flat_hash_map<std::pair<NamespaceId, const api::PodSpec*>, PodSpecId> pod_spec_ids_;
  IdTable<HostResourceId, HostResource> host_resources_;
  NameIndex<HostResourceId> host_resource_ids_;
  IdTable<CounterId, PodCounter> counters_;
  std::map<std::int32_t, CounterId> priorities_;
  PodCounter terminating_;

  IdTable<WorkloadId, Workload> workloads_;
  IdTable<PodSetId, PodSet> sets_;
  IdTable<PodSetId, PodSetMembers> members_;

  IdTable<ServiceId, Service> services_;
  IdTable<BudgetId, Budget> budgets_;
  NameIndex<ServiceId> service_ids_;
  NameIndex<BudgetId> budget_ids_;
  std::uint32_t service_epoch_ = 0;
  std::uint32_t budget_epoch_ = 0;

  bool journaling_ = false;
  UndoLog<PodId, Pod> pod_log_;
  // For each pod that existed at the latest mark: true if its row at that mark is in `pod_log_`.
  std::vector<bool> logged_;
  UndoLog<PodSetId, PodSet> set_log_;
  UndoLog<WorkloadId, Workload> workload_log_;
  UndoLog<NodeId, Node> node_log_;
  UndoLog<ClaimId, api::Shared<api::Claim>> claim_log_;
  UndoLog<VolumeId, api::Shared<api::Volume>> volume_log_;
  UndoLog<ServiceId, api::Shared<api::Service>> service_log_;
  UndoLog<BudgetId, api::Shared<api::Budget>> budget_log_;
};

}  // namespace zonal::cluster
