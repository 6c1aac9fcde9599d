// The nodes, grouped into domains by the value of one label.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "base/abseil.h"
#include "cluster/name_index.h"
#include "cluster/node_set.h"

namespace zonal::cluster {

class Topology {
 public:
  // The first domains also store their nodes as a bitset, which is faster if domains are few and large.
  static constexpr std::uint32_t kMaxMaskedDomains = 16;

  explicit Topology(std::string_view key) : key_(key) {}
  // Returns a copy in which assign_node() puts nodes without the label in the domain "".
  [[nodiscard]] Topology copy_with_empty_domain() const {
    Topology copy = *this;
    copy.blank_if_missing_ = true;
    return copy;
  }

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const NodeSet& labelled_nodes() const { return labelled_nodes_; }
  [[nodiscard]] bool is_per_node() const { return multi_node_domain_count_ == 0; }
  [[nodiscard]] bool is_coarse() const { return size() <= kMaxMaskedDomains; }

  [[nodiscard]] std::uint32_t size() const { return domains_.size(); }
  [[nodiscard]] auto get_domain_ids() const { return domains_.get_ids(); }
  [[nodiscard]] DomainId get_domain(NodeId node) const { return node_domains_[node]; }
  [[nodiscard]] DomainId find(std::string_view value) const { return by_value_.find(value); }
  [[nodiscard]] const std::string& get_value(DomainId domain) const { return domains_[domain].value; }
  [[nodiscard]] std::span<const NodeId> get_members(DomainId domain) const { return domains_[domain].members; }
  // Requires is_coarse().
  [[nodiscard]] const NodeSet& get_mask(DomainId domain) const { return masks_[to_index(domain)]; }
  void add_members(DomainId domain, NodeSet& out) const;

  void grow(std::uint32_t words);
  void assign_node(NodeId node, const api::Labels* labels);  // Null `labels` removes the node.

 private:
  struct Domain {
    std::string value;
    absl::InlinedVector<NodeId, 2> members;
  };

  std::string key_;
  bool blank_if_missing_ = false;
  int multi_node_domain_count_ = 0;
  IdTable<NodeId, DomainId> node_domains_;
  IdTable<DomainId, Domain> domains_;
  std::vector<NodeSet> masks_;
  NameIndex<DomainId> by_value_;
  NodeSet labelled_nodes_;
};

}  // namespace zonal::cluster
