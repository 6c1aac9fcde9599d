// The state of one scheduling cycle: the filter rules for one pod, and the nodes that they reject. Valid until the
// cluster changes.
#pragma once

#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "schedule/compiled_pod.h"
#include "schedule/filter_rule.h"

namespace zonal::schedule {

using cluster::NodeId;
using cluster::NodeSet;
using cluster::PodId;

class CycleState {
 public:
  explicit CycleState(cluster::Cluster& state) : cluster(state), nodes(state.nodes()) {}

  // Runs the filter plugins to populate `rules`. Buffers are reused across cycles.
  void begin_cycle(PodId pod_id, const CompiledPod& compiled, const CompiledProfile& profile);

  [[nodiscard]] const cluster::Pod& get_pod() const { return cluster[id]; }
  [[nodiscard]] const cluster::CompiledPodSpec& get_pod_spec() const { return cluster.get_pod_spec(id); }
  [[nodiscard]] const cluster::LabelSet& get_label_set() const { return cluster.labels()[get_pod().labels]; }
  [[nodiscard]] const api::KubernetesVersion& get_version() const { return compiled_profile->version; }
  [[nodiscard]] bool is_filter_enabled(api::Plugin plugin) const {
    return compiled_profile->profile.is_filter_enabled(plugin);
  }

  template <typename Predicate>
  void add_rule(FilterReason reason, const Predicate& predicate, std::size_t source = 0) {
    rules.push_back({predicate, reason, static_cast<std::uint16_t>(source)});
  }
  // Adds an ExplicitNodeSet rule and returns its empty set of rejected nodes, which the caller must fill before adding
  // another.
  NodeSet& add_explicit_rule(FilterReason reason, std::size_t source = 0);

  void remove_rejected_nodes(const FilterRule& rule, NodeSet& candidates);
  [[nodiscard]] NodeSet find_rejected_nodes(const FilterRule& rule);  // Considers only nodes that are present.
  [[nodiscard]] bool rejects_node(const FilterRule& static_rule, NodeId node);
  [[nodiscard]] NodeSet find_statically_feasible_nodes();  // The nodes that no static rule rejects.

  cluster::Cluster& cluster;
  cluster::Nodes& nodes;
  PodId id = PodId::kNone;
  const CompiledPod* compiled_pod = nullptr;
  const CompiledProfile* compiled_profile = nullptr;
  std::string prefilter_error;  // The PreFilter rejection message; empty if PreFilter passed.
  std::vector<FilterRule> rules;
  // The pod's distinct volumes whose driver has an attachment limit on any node.
  std::vector<cluster::Attachment> attachments;

 private:
  void remove_nodes_over_volume_limit(cluster::ResourceId driver, NodeSet& candidates);
  NodeSet& reset_scratch();

  std::vector<NodeSet> explicit_sets_;
  std::uint32_t explicit_set_count_ = 0;
  NodeSet scratch_;
};

}  // namespace zonal::schedule
