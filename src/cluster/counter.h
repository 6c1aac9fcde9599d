// The number of matching pods on each node, updated as pods are added and removed.
//
// Most counters track one small workload, so they use a short sorted list and convert to a dense column only when the
// list grows. Per-domain totals are also maintained for each domain set that has been queried.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/abseil.h"
#include "cluster/nodes.h"

namespace zonal::cluster {

class DomainCounts;

class PodCounter {
 public:
  static constexpr int kMaxPerNode = 60'000;

  PodCounter() = default;
  PodCounter(std::span<const NodeId> sorted_nodes, const Nodes& nodes);  // `sorted_nodes` has one entry per pod.

  [[nodiscard]] int total() const { return total_; }
  [[nodiscard]] std::uint32_t version() const { return version_; }
  [[nodiscard]] int get_count(NodeId node) const {
    if (is_dense()) return to_index(node) < column_.size() ? column_[to_index(node)] : 0;
    const auto found = lower_bound(node);
    return found != entries_.end() && found->node == node ? found->count : 0;
  }

  // Calls visit(node, count), in node order, for each node with a nonzero count whose bit is set in mask(word), for
  // words in [first, last).
  template <typename Mask, typename Visit>
  void for_each_count(std::uint32_t first, std::uint32_t last, const Mask& mask, const Visit& visit) const {
    for (std::uint32_t w = first; w < std::min(last, occupied_.words()); ++w) {
      for_each_node(w, occupied_.word(w) & mask(w), [&](NodeId node) { visit(node, int{column_[to_index(node)]}); });
    }
    for (auto each = lower_bound(static_cast<NodeId>(first * kWordBits));
         each != entries_.end() && get_word_index(each->node) < last; ++each) {
      if ((mask(get_word_index(each->node)) & get_bit_mask(each->node)) != 0) visit(each->node, each->count);
    }
  }
  template <typename Visit>
  void for_each_count(const NodeSet& nodes, const Visit& visit) const {
    for_each_count(0, nodes.words(), [&nodes](std::uint32_t w) { return nodes.word(w); }, visit);
  }
  void add_occupied_nodes(NodeSet& out) const;
  void prefetch_counts() const {
    for (std::size_t i = 0; i < entries_.size(); i += kCacheLineBytes / sizeof(Entry)) prefetch(entries_[i]);
  }

  void add(NodeId node, int delta, const Nodes& nodes);

  // The result is valid until the cluster changes, or until this counter is first queried for another domain set.
  DomainCounts get_domain_counts(DomainSetId domain_set, Nodes& nodes);

 private:
  friend class DomainCounts;

  struct Entry {
    NodeId node;
    std::int32_t count;
  };
  struct DomainTotals {
    DomainSetId domain_set = DomainSetId::kNone;
    std::uint32_t domain_set_version = 0;
    absl::InlinedVector<std::int32_t, 4> totals;  // Indexed by DomainId.
  };

  [[nodiscard]] bool is_dense() const { return !column_.empty(); }
  [[nodiscard]] std::vector<Entry>::const_iterator lower_bound(NodeId node) const {
    return std::ranges::lower_bound(entries_, node, {}, &Entry::node);
  }
  void convert_to_dense_if_large(const Nodes& nodes);
  void add_to_column(NodeId node, int delta, const Nodes& nodes);

  std::int32_t total_ = 0;
  std::uint32_t version_ = 0;
  std::vector<Entry> entries_;
  absl::InlinedVector<DomainTotals, 1> domain_totals_;
  std::vector<std::uint16_t> column_;
  NodeSet occupied_;
};

// A counter's totals for the domains of one domain set.
class DomainCounts {
 public:
  DomainCounts(const PodCounter& counter, const Topology& topology, const DomainSet& domain_set,
               const std::int32_t* totals)
      : counter_(&counter), topology_(&topology), domain_set_(&domain_set), totals_(totals) {}

  [[nodiscard]] const PodCounter& counter() const { return *counter_; }
  [[nodiscard]] const Topology& topology() const { return *topology_; }
  [[nodiscard]] const DomainSet& domain_set() const { return *domain_set_; }
  [[nodiscard]] bool is_per_node() const { return totals_ == nullptr; }

  // Returns the count in the domain of `node`, or 0 if the node has no domain.
  [[nodiscard]] int get_count(NodeId node) const {
    if (is_per_node()) return domain_set_->nodes.contains(node) ? counter_->get_count(node) : 0;
    const DomainId domain = topology_->get_domain(node);
    return valid(domain) ? totals_[to_index(domain)] : 0;
  }
  // Requires !is_per_node().
  [[nodiscard]] int get_count_in_domain(DomainId domain) const { return totals_[to_index(domain)]; }

  [[nodiscard]] bool has_any_pods() const;
  [[nodiscard]] int compute_total() const;
  // Returns the minimum count over all domains other than that of `except`, or INT_MAX if there are none.
  [[nodiscard]] int compute_min_count(NodeId except = NodeId::kNone) const;
  // Adds to `out` the nodes of each domain whose count exceeds `limit`, which must not be negative.
  void add_nodes_above_limit(int limit, NodeSet& out) const;

 private:
  const PodCounter* counter_;
  const Topology* topology_;
  const DomainSet* domain_set_;
  const std::int32_t* totals_;
};

}  // namespace zonal::cluster
