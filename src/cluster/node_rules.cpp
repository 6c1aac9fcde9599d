// The cached node sets: topologies, selections, toleration sets and domain sets.
#include "cluster/nodes.h"

namespace zonal::cluster {

TopologyId Nodes::intern_topology(std::string_view key, bool blank_if_missing) {
  return topology_ids_[blank_if_missing ? 1 : 0].intern(key, [&] {
    Topology new_topology =
        blank_if_missing ? topologies_[intern_topology(key)].copy_with_empty_domain() : Topology(key);
    new_topology.grow(words());
    (has_object_ - new_topology.labelled_nodes()).for_each([&](NodeId node) {
      // A node's label text is three pointer dereferences away, and each would be a cache miss.
      const auto get_node_ahead = [&](std::uint32_t distance) -> const Node& {
        return rows_[NodeId{std::min(to_index(node) + distance, get_slot_count() - 1)}];
      };
      if (get_node_ahead(12).object) prefetch(get_node_ahead(12).object->meta.labels);
      prefetch(get_node_ahead(8).get_labels());
      for (const auto& entry : get_node_ahead(4).get_labels()) prefetch(entry);
      for (const auto& entry : get_node_ahead(2).get_labels()) prefetch(entry.first[0]);
      new_topology.assign_node(node, &rows_[node].get_labels());
    });
    return topologies_.add(std::move(new_topology));
  });
}

SelectionId Nodes::intern_selection(const api::Labels& labels, const std::optional<api::NodeTerms>& terms) {
  if (labels.empty() && !terms) return SelectionId::kNone;
  std::string text = to_string(api::Selector::from_labels(labels));
  if (terms) text.append(text.empty() ? "" : " and ").append(terms->empty() ? "(no terms)" : to_string(*terms));
  return selection_ids_.intern(text, [&] { return selections_.add({text, labels, terms}); });
}

NodeSet Nodes::find_matching_nodes(const api::Requirement& requirement) {
  const Topology& by_value = topologies_[intern_topology(requirement.key)];
  NodeSet nodes(words());
  if (requirement.op <= api::Operator::kNotIn) {
    for (const std::string& value : requirement.values) {
      if (const DomainId domain = by_value.find(value); valid(domain)) by_value.add_members(domain, nodes);
    }
  } else if (requirement.op <= api::Operator::kDoesNotExist) {
    nodes = by_value.labelled_nodes();
  } else {
    for (const DomainId domain : by_value.get_domain_ids()) {
      if (requirement.matches_value(by_value.get_value(domain))) by_value.add_members(domain, nodes);
    }
  }
  return requirement.matches_value(std::nullopt) ? has_object_ - nodes : nodes;
}

NodeSet Nodes::find_matching_nodes(const api::NodeTerm& term) {
  if (term.labels.empty() && term.fields.empty()) return NodeSet(words());
  NodeSet nodes = has_object_;
  for (const api::Requirement& each : term.labels) nodes &= find_matching_nodes(each);
  for (const api::Requirement& each : term.fields) {
    NodeSet named(words());
    for (const std::string& name : each.values) {
      if (const NodeId node = find(name); valid(node)) named.insert(node);
    }
    each.op == api::Operator::kIn ? nodes &= named : nodes -= named;
  }
  return nodes;
}

void Nodes::refresh_cache(NodeSelection& selection) {
  selection.label_epoch = label_epoch_;
  if (selection.terms) {
    selection.nodes.reset(words());
    for (const api::NodeTerm& term : *selection.terms) selection.nodes |= find_matching_nodes(term);
  } else {
    selection.nodes = has_object_;
  }
  for (const api::Requirement& each : api::Selector::from_labels(selection.labels).requirements)
    selection.nodes &= find_matching_nodes(each);
}

TolerationSetId Nodes::intern_toleration_set(const std::vector<api::Toleration>& tolerations) {
  // tolerationSeconds affects only eviction, so lists that differ only in that field share an entry.
  std::string key;
  for (const api::Toleration& each : tolerations) {
    key.append(each.key).append(each.any_value ? "\n*" : "\n=").append(each.value).append("\n");
    key.append(get_name(each.effect)).append("\n");
  }
  return toleration_set_ids_.intern(key, [&] {
    const api::Taint cordon{.key = std::string(api::kUnschedulableTaint)};
    return toleration_sets_.add({tolerations, find_toleration(tolerations, cordon) != nullptr});
  });
}

void Nodes::refresh_cache(TolerationSet& toleration_set) {
  toleration_set.epoch = epoch_;
  toleration_set.excluded_nodes.reset(words());
  toleration_set.untolerated_soft_taints.clear();
  for (const TaintId id : taints_.get_ids()) {
    const auto& [taint, nodes] = taints_[id];
    if (to_index(id) == toleration_set.tolerated.size()) {
      toleration_set.tolerated.push_back(find_toleration(toleration_set.tolerations, taint) != nullptr);
    }
    if (toleration_set.tolerated[to_index(id)]) continue;
    if (taint.effect == api::Effect::kPreferNoSchedule) {
      toleration_set.untolerated_soft_taints.push_back(id);
    } else {
      toleration_set.excluded_nodes |= nodes;
    }
  }
}

DomainSetId Nodes::intern_domain_set(const DomainSetSpec& spec) {
  absl::InlinedVector<std::uint32_t, 8> ids{to_index(spec.topology), to_index(spec.selection),
                                            to_index(spec.toleration_set)};
  for (const TopologyId key : spec.required_keys) ids.push_back(to_index(key));
  const std::string_view key(reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof ids[0]);
  return domain_set_ids_.intern(key, [&] { return domain_sets_.add({spec}); });
}

void Nodes::refresh_cache(DomainSet& domain_set) {
  const DomainSetSpec& rule = domain_set.spec;
  scratch_ = present_;
  if (valid(rule.selection)) scratch_ &= get_selected_nodes(rule.selection);
  if (valid(rule.toleration_set)) scratch_ -= get_toleration_set(rule.toleration_set).excluded_nodes;
  for (const TopologyId key : rule.required_keys) scratch_ &= topologies_[key].labelled_nodes();
  domain_set.epoch = epoch_;
  if (domain_set.label_epoch == label_epoch_ && domain_set.nodes == scratch_) return;

  domain_set.label_epoch = label_epoch_;
  ++domain_set.version;
  domain_set.nodes = scratch_;
  domain_set.domains.clear();
  const Topology& by_domain = topologies_[rule.topology];
  if (by_domain.is_per_node()) {
    domain_set.domain_count = domain_set.nodes.count();
    return;
  }
  for (const DomainId domain : by_domain.get_domain_ids()) {
    const bool is_in_domain_set =
        by_domain.is_coarse() ? by_domain.get_mask(domain).intersects(domain_set.nodes)
                              : std::ranges::any_of(by_domain.get_members(domain),
                                                    [&](NodeId node) { return domain_set.nodes.contains(node); });
    if (is_in_domain_set) domain_set.domains.push_back(domain);
  }
  domain_set.domain_count = static_cast<int>(domain_set.domains.size());
}

}  // namespace zonal::cluster
