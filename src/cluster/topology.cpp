#include "cluster/topology.h"

namespace zonal::cluster {

void Topology::add_members(DomainId domain, NodeSet& out) const {
  if (to_index(domain) < kMaxMaskedDomains && get_members(domain).size() > out.words()) {
    out |= get_mask(domain);
  } else {
    for (const NodeId node : get_members(domain)) out.insert(node);
  }
}

void Topology::grow(std::uint32_t words) {
  node_domains_.resize(std::size_t{words} * kWordBits, DomainId::kNone);
  labelled_nodes_.resize(words);
  for (NodeSet& each : masks_) each.resize(words);
}

void Topology::assign_node(NodeId node, const api::Labels* labels) {
  if (const DomainId old = std::exchange(node_domains_[node], DomainId::kNone); valid(old)) {
    auto& members = domains_[old].members;
    members.erase(std::find(members.rbegin(), members.rend(), node).base() - 1);
    if (members.size() == 1) --multi_node_domain_count_;
    if (to_index(old) < kMaxMaskedDomains) masks_[to_index(old)].erase(node);
  }
  const std::string* label = labels != nullptr ? labels->find(key_) : nullptr;
  labelled_nodes_.set(node, label != nullptr);
  if (labels == nullptr || (label == nullptr && !blank_if_missing_)) return;

  const std::string_view value = label != nullptr ? *label : std::string_view();
  const DomainId domain = node_domains_[node] = by_value_.intern(value, [&] {
    if (masks_.size() < kMaxMaskedDomains) masks_.emplace_back(labelled_nodes_.words());
    return domains_.add({std::string(value)});
  });
  domains_[domain].members.push_back(node);
  if (domains_[domain].members.size() == 2) ++multi_node_domain_count_;
  if (to_index(domain) < kMaxMaskedDomains) masks_[to_index(domain)].insert(node);
}

}  // namespace zonal::cluster
