// The nodes, and the node sets that depend only on a scheduling rule and on the nodes.
//
// These sets are computed on first use and shared by all pods with the same rule. Each stores the epoch at which it was
// computed, so a node change has no cost until the next query. A NodeId is also the node's index in the scheduler's
// sampling order.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/objects.h"
#include "base/abseil.h"
#include "cluster/capacity.h"
#include "cluster/topology.h"

namespace zonal::cluster {

struct Node {
  api::Shared<api::Node> object;  // Null if the name is only referenced by pods or claims.
  api::Shared<api::CsiNode> csi;
  absl::InlinedVector<TaintId, 4> taints;
  bool present = false;  // The Node object exists.
  bool cordoned = false;
  bool ready = false;  // The Ready condition that the control plane reports.
  bool alive = false;  // The actual state of the node.

  [[nodiscard]] const api::Labels& get_labels() const {
    return object ? *object->meta.labels : *api::get_empty_labels();
  }
  [[nodiscard]] bool has_taint(TaintId taint) const { return std::ranges::find(taints, taint) != taints.end(); }
};

// The result of evaluating one list of tolerations against the cluster's taints.
struct TolerationSet {
  std::vector<api::Toleration> tolerations;
  bool tolerates_cordon = false;
  NodeSet excluded_nodes;                        // Nodes with an untolerated NoSchedule or NoExecute taint.
  std::vector<TaintId> untolerated_soft_taints;  // Untolerated PreferNoSchedule taints.
  std::uint32_t epoch = 0;
  std::vector<bool> tolerated;  // Indexed by TaintId.
};

// Specifies the nodes over which a spread constraint or an affinity term counts pods.
struct DomainSetSpec {
  TopologyId topology = TopologyId::kNone;
  SelectionId selection = SelectionId::kNone;
  TolerationSetId toleration_set = TolerationSetId::kNone;
  absl::InlinedVector<TopologyId, 3> required_keys;
};

struct DomainSet {
  DomainSetSpec spec;
  NodeSet nodes;
  int domain_count = 0;
  std::vector<DomainId> domains;  // The domains that contain any of `nodes`; empty for a per-node topology.
  std::uint32_t version = 0;      // Changes only when `nodes` or their domains change.
  std::uint32_t epoch = 0;
  std::uint32_t label_epoch = 0;
};

struct Image {
  std::int64_t bytes = 0;
  int node_count = 0;
  NodeSet nodes;
};

class Nodes {
 public:
  [[nodiscard]] const Node& operator[](NodeId node) const { return rows_[node]; }
  [[nodiscard]] const std::string& name(NodeId node) const { return names_[node]; }
  [[nodiscard]] NodeId find(std::string_view name) const { return by_name_.find(name); }
  [[nodiscard]] std::uint32_t get_slot_count() const { return rows_.size(); }
  [[nodiscard]] std::uint32_t words() const { return present_.words(); }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const NodeSet& present() const { return present_; }
  [[nodiscard]] const NodeSet& cordoned() const { return cordoned_; }
  [[nodiscard]] const NodeSet& alive() const { return alive_; }

  // epoch() increases on every node change; label_epoch() only when labels change or nodes are added.
  [[nodiscard]] std::uint32_t epoch() const { return epoch_; }
  [[nodiscard]] std::uint32_t label_epoch() const { return label_epoch_; }

  [[nodiscard]] const CapacityTable& capacity() const { return capacity_; }
  CapacityTable& capacity() { return capacity_; }

  TaintId intern_taint(const api::Taint& taint);
  [[nodiscard]] const api::Taint& get_taint(TaintId id) const { return taints_[id].taint; }
  [[nodiscard]] const NodeSet& get_tainted_nodes(TaintId id) const { return taints_[id].nodes; }

  ImageId intern_image(std::uint64_t digest);
  [[nodiscard]] const Image& get_image(ImageId id) const { return images_[id]; }

  TopologyId intern_topology(std::string_view key, bool blank_if_missing = false);
  [[nodiscard]] const Topology& get_topology(TopologyId id) const { return topologies_[id]; }

  // Interns the set of nodes that have all `labels` and match one of `terms`. Returns kNone if there is no constraint.
  SelectionId intern_selection(const api::Labels& labels, const std::optional<api::NodeTerms>& terms);
  const NodeSet& get_selected_nodes(SelectionId id) {
    if (selections_[id].label_epoch != label_epoch_) refresh_cache(selections_[id]);
    return selections_[id].nodes;
  }
  [[nodiscard]] const std::string& get_selection_text(SelectionId id) const { return selections_[id].text; }

  TolerationSetId intern_toleration_set(const std::vector<api::Toleration>& tolerations);
  const TolerationSet& get_toleration_set(TolerationSetId id) {
    if (toleration_sets_[id].epoch != epoch_) refresh_cache(toleration_sets_[id]);
    return toleration_sets_[id];
  }

  DomainSetId intern_domain_set(const DomainSetSpec& spec);
  const DomainSet& get_domain_set(DomainSetId id) {
    if (domain_sets_[id].epoch != epoch_) refresh_cache(domain_sets_[id]);
    return domain_sets_[id];
  }
  [[nodiscard]] const DomainSet& get_cached_domain_set(DomainSetId id) const { return domain_sets_[id]; }

  // Returns a row for `object`, to pass to Cluster::set_node.
  Node make_node_row(api::Shared<api::Node> object);

 private:
  friend class Cluster;  // Mutations are private so that Cluster journals each of them.

  struct TaintRow {
    api::Taint taint;
    NodeSet nodes;
  };
  struct NodeSelection {
    std::string text;
    api::Labels labels;
    std::optional<api::NodeTerms> terms;
    NodeSet nodes;
    std::uint32_t label_epoch = 0;
  };

  NodeId intern_slot(std::string_view name);
  void truncate_slots(std::uint32_t first);
  void write_row(NodeId id, Node node);
  void grow(std::uint32_t words);
  void write_images(NodeId id, const Node& before, const Node& after);
  void write_attachment_limits(NodeId id, const api::CsiNode* csi);

  void refresh_cache(NodeSelection& selection);
  void refresh_cache(TolerationSet& toleration_set);
  void refresh_cache(DomainSet& domain_set);
  NodeSet find_matching_nodes(const api::Requirement& requirement);
  NodeSet find_matching_nodes(const api::NodeTerm& term);

  IdTable<NodeId, Node> rows_;
  IdTable<NodeId, std::string> names_;
  IdTable<NodeId, std::vector<ImageId>> node_images_;
  NameIndex<NodeId> by_name_;
  int count_ = 0;
  NodeSet present_;
  NodeSet cordoned_;
  NodeSet alive_;
  NodeSet has_object_;  // Slots that have a Node object, whether or not the node is present.
  std::uint32_t epoch_ = 1;
  std::uint32_t label_epoch_ = 1;
  CapacityTable capacity_;

  IdTable<TaintId, TaintRow> taints_;
  IdTable<ImageId, Image> images_;
  IdTable<TopologyId, Topology> topologies_;
  IdTable<SelectionId, NodeSelection> selections_;
  IdTable<TolerationSetId, TolerationSet> toleration_sets_;
  IdTable<DomainSetId, DomainSet> domain_sets_;
  NameIndex<TaintId> taint_ids_;
  absl::flat_hash_map<std::uint64_t, ImageId> image_ids_;
  std::array<NameIndex<TopologyId>, 2> topology_ids_;
  NameIndex<SelectionId> selection_ids_;
  NameIndex<TolerationSetId> toleration_set_ids_;
  NameIndex<DomainSetId> domain_set_ids_;
  NodeSet scratch_;
};

}  // namespace zonal::cluster
