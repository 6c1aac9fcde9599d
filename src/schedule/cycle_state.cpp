#include "schedule/cycle_state.h"

#include "schedule/plugins/plugins.h"
#include "schedule/scoring/kernels.h"

namespace zonal::schedule {

using cluster::ResourceId;

void CycleState::begin_cycle(PodId pod_id, const CompiledPod& compiled, const CompiledProfile& profile) {
  id = pod_id;
  compiled_pod = &compiled;
  compiled_profile = &profile;
  prefilter_error.clear();
  rules.clear();
  attachments.clear();
  explicit_set_count_ = 0;

  prefilter_node_affinity(*this);
  filter_taints(*this);
  filter_node_affinity(*this);
  if (compiled_pod->has_host_resources) filter_ports(*this);
  filter_resources(*this);
  if (compiled_pod->has_inline_disks || valid(get_pod().claims)) filter_volumes(*this);
  filter_spread(*this);
  filter_pod_affinity(*this);
}

NodeSet& CycleState::add_explicit_rule(FilterReason reason, std::size_t source) {
  if (explicit_set_count_ == explicit_sets_.size()) explicit_sets_.emplace_back();
  add_rule(reason, ExplicitNodeSet{explicit_set_count_}, source);
  NodeSet& set = explicit_sets_[explicit_set_count_++];
  set.reset(nodes.words());
  return set;
}

NodeSet& CycleState::reset_scratch() {
  scratch_.reset(nodes.words());
  return scratch_;
}

void CycleState::remove_rejected_nodes(const FilterRule& rule, NodeSet& candidates) {
  if (rule.get_if<Cordoned>() != nullptr) {
    candidates -= nodes.cordoned();
  } else if (const auto* untolerated = rule.get_if<UntoleratedTaint>()) {
    candidates -= nodes.get_toleration_set(untolerated->toleration_set).excluded_nodes;
  } else if (const auto* mismatch = rule.get_if<NodeAffinityMismatch>()) {
    candidates &= nodes.get_selected_nodes(mismatch->selection);
  } else if (const auto* missing_label = rule.get_if<MissingTopologyLabel>()) {
    candidates &= nodes.get_topology(missing_label->topology).labelled_nodes();
  } else if (const auto* explicit_set = rule.get_if<ExplicitNodeSet>()) {
    candidates -= explicit_sets_[explicit_set->set_index];
  } else if (const auto* insufficient = rule.get_if<InsufficientResource>()) {
    if (insufficient->demand.resource == ResourceId::kPods) {
      candidates -= nodes.capacity().full_nodes();
    } else {
      remove_insufficient_nodes(&candidates.word(0), candidates.words(),
                                nodes.capacity().get_free(insufficient->demand.resource), insufficient->demand.amount);
    }
  } else if (const auto* exceeded = rule.get_if<DomainCountExceeded>()) {
    if (cluster[exceeded->counter].total() <= exceeded->limit) return;
    if (valid(exceeded->domain_set)) {
      cluster.get_domain_counts(exceeded->counter, exceeded->domain_set)
          .add_nodes_above_limit(exceeded->limit, reset_scratch());
    } else {
      cluster[exceeded->counter].add_occupied_nodes(reset_scratch());
    }
    candidates -= scratch_;
  } else if (const auto* no_match = rule.get_if<NoMatchingPodInDomain>()) {
    if (no_match->matching_count == 0) return;
    cluster.get_domain_counts(no_match->counter, no_match->domain_set).add_nodes_above_limit(0, reset_scratch());
    candidates &= scratch_;
  } else if (const auto* volume_limit = rule.get_if<VolumeLimitExceeded>()) {
    remove_nodes_over_volume_limit(volume_limit->driver, candidates);
  } else {
    candidates.reset(nodes.words());
  }
}

void CycleState::remove_nodes_over_volume_limit(ResourceId driver, NodeSet& candidates) {
  const double* free = nodes.capacity().get_free(driver);
  const cluster::Storage& storage = cluster.storage();
  // A node on which some of the volumes are already attached needs capacity only for the others.
  NodeSet& within_limit = reset_scratch();
  for (const cluster::Attachment& shared : attachments) {
    if (shared.driver != driver) continue;
    for (const NodeId node : storage.get_attached_nodes(shared)) {
      if (!candidates.contains(node) || within_limit.contains(node)) continue;
      const auto added = std::ranges::count_if(attachments, [&](const cluster::Attachment& each) {
        const auto attached_nodes = storage.get_attached_nodes(each);
        return each.driver == driver && std::ranges::find(attached_nodes, node) == attached_nodes.end();
      });
      within_limit.set(node, added == 0 || static_cast<double>(added) <= free[to_index(node)]);
    }
  }
  const auto required_count = std::ranges::count(attachments, driver, &cluster::Attachment::driver);
  remove_insufficient_nodes(&candidates.word(0), candidates.words(), free, static_cast<double>(required_count));
  candidates |= within_limit;
}

NodeSet CycleState::find_rejected_nodes(const FilterRule& rule) {
  NodeSet passed = nodes.present();
  if (nodes.count() > 0) remove_rejected_nodes(rule, passed);
  return nodes.present() - passed;
}

bool CycleState::rejects_node(const FilterRule& static_rule, NodeId node) {
  if (const auto* untolerated = static_rule.get_if<UntoleratedTaint>())
    return nodes.get_toleration_set(untolerated->toleration_set).excluded_nodes.contains(node);
  if (const auto* mismatch = static_rule.get_if<NodeAffinityMismatch>())
    return !nodes.get_selected_nodes(mismatch->selection).contains(node);
  if (const auto* missing_label = static_rule.get_if<MissingTopologyLabel>())
    return !nodes.get_topology(missing_label->topology).labelled_nodes().contains(node);
  if (const auto* explicit_set = static_rule.get_if<ExplicitNodeSet>())
    return explicit_sets_[explicit_set->set_index].contains(node);
  return nodes.cordoned().contains(node);
}

NodeSet CycleState::find_statically_feasible_nodes() {
  if (!prefilter_error.empty()) return NodeSet(nodes.words());
  NodeSet feasible = nodes.present();
  for (const FilterRule& rule : rules) {
    if (rule.is_static()) remove_rejected_nodes(rule, feasible);
  }
  return feasible;
}

}  // namespace zonal::schedule
