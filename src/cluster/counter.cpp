#include "cluster/counter.h"

#include <climits>

namespace zonal::cluster {

PodCounter::PodCounter(std::span<const NodeId> sorted_nodes, const Nodes& nodes)
    : total_(static_cast<std::int32_t>(sorted_nodes.size())) {
  entries_.reserve(sorted_nodes.size() + sorted_nodes.size() / 4 + 4);
  for (const NodeId node : sorted_nodes) {
    if (entries_.empty() || entries_.back().node != node) entries_.push_back({node, 0});
    ++entries_.back().count;
  }
  convert_to_dense_if_large(nodes);
}

void PodCounter::add(NodeId node, int delta, const Nodes& nodes) {
  total_ += delta;
  ++version_;
  for (DomainTotals& cached : domain_totals_) {
    // The totals of a changed domain set are rebuilt on the next read.
    const DomainSet& domain_set = nodes.get_cached_domain_set(cached.domain_set);
    if (domain_set.version != cached.domain_set_version || domain_set.label_epoch != nodes.label_epoch()) continue;
    if (domain_set.nodes.contains(node))
      cached.totals[to_index(nodes.get_topology(domain_set.spec.topology).get_domain(node))] += delta;
  }
  if (is_dense()) return add_to_column(node, delta, nodes);

  const auto position = entries_.begin() + (lower_bound(node) - entries_.cbegin());
  if (position == entries_.end() || position->node != node) {
    entries_.insert(position, {node, delta});
  } else {
    position->count += delta;
    if (position->count == 0) entries_.erase(position);
  }
  convert_to_dense_if_large(nodes);
}

void PodCounter::convert_to_dense_if_large(const Nodes& nodes) {
  // At this length the list uses an eighth of a column's memory, which bounds the total memory of all columns.
  if (entries_.size() > std::max<std::size_t>(32, nodes.get_slot_count() / 32)) {
    for (const Entry& entry : std::exchange(entries_, {})) add_to_column(entry.node, entry.count, nodes);
  }
}

void PodCounter::add_to_column(NodeId node, int delta, const Nodes& nodes) {
  if (to_index(node) >= column_.size()) {
    column_.resize(std::size_t{nodes.words()} * kWordBits);
    occupied_.resize(nodes.words());
  }
  occupied_.set(node, (column_[to_index(node)] += delta) != 0);
}

void PodCounter::add_occupied_nodes(NodeSet& out) const {
  for (std::uint32_t w = 0; w < occupied_.words(); ++w) out.word(w) |= occupied_.word(w);
  for (const Entry& entry : entries_) out.insert(entry.node);
}

DomainCounts PodCounter::get_domain_counts(DomainSetId domain_set_id, Nodes& nodes) {
  const DomainSet& domain_set = nodes.get_domain_set(domain_set_id);
  const Topology& topology = nodes.get_topology(domain_set.spec.topology);
  if (topology.is_per_node()) return {*this, topology, domain_set, nullptr};

  auto* cached = std::ranges::find(domain_totals_, domain_set_id, &DomainTotals::domain_set);
  if (cached == domain_totals_.end()) cached = &domain_totals_.emplace_back(DomainTotals{.domain_set = domain_set_id});
  if (cached->domain_set_version != domain_set.version) {
    cached->domain_set_version = domain_set.version;
    cached->totals.assign(topology.size(), 0);
    for_each_count(domain_set.nodes,
                   [&](NodeId node, int count) { cached->totals[to_index(topology.get_domain(node))] += count; });
  }
  return {*this, topology, domain_set, cached->totals.data()};
}

bool DomainCounts::has_any_pods() const {
  if (counter_->total() == 0) return false;
  if (!is_per_node())
    return std::ranges::any_of(domain_set_->domains,
                               [this](DomainId domain) { return get_count_in_domain(domain) > 0; });
  const auto is_in_domain_set = [this](const PodCounter::Entry& entry) {
    return domain_set_->nodes.contains(entry.node);
  };
  return counter_->occupied_.intersects(domain_set_->nodes) ||
         std::ranges::any_of(counter_->entries_, is_in_domain_set);
}

int DomainCounts::compute_total() const {
  int sum = 0;
  if (is_per_node()) counter_->for_each_count(domain_set_->nodes, [&sum](NodeId /*node*/, int count) { sum += count; });
  for (const DomainId domain : domain_set_->domains) sum += get_count_in_domain(domain);
  return sum;
}

int DomainCounts::compute_min_count(NodeId except) const {
  int min_count = INT_MAX;
  if (!is_per_node()) {
    const DomainId excluded = valid(except) ? topology_->get_domain(except) : DomainId::kNone;
    for (const DomainId domain : domain_set_->domains)
      min_count = std::min(min_count, domain == excluded ? INT_MAX : get_count_in_domain(domain));
    return min_count;
  }
  const int domains = domain_set_->domain_count - (domain_set_->nodes.contains(except) ? 1 : 0);
  if (counter_->total() < domains) return 0;
  int occupied = 0;
  counter_->for_each_count(domain_set_->nodes, [&](NodeId node, int count) {
    if (node == except) return;
    ++occupied;
    min_count = std::min(min_count, count);
  });
  return occupied < domains ? 0 : min_count;
}

void DomainCounts::add_nodes_above_limit(int limit, NodeSet& out) const {
  if (is_per_node() && limit == 0 && counter_->is_dense()) {
    const NodeSet& occupied = counter_->occupied_;
    for (std::uint32_t w = 0; w < occupied.words(); ++w) out.word(w) |= occupied.word(w) & domain_set_->nodes.word(w);
  } else if (is_per_node()) {
    counter_->for_each_count(domain_set_->nodes, [&](NodeId node, int count) {
      out.word(get_word_index(node)) |= count > limit ? get_bit_mask(node) : 0;
    });
  }
  for (const DomainId domain : domain_set_->domains) {
    if (get_count_in_domain(domain) > limit) topology_->add_members(domain, out);
  }
}

}  // namespace zonal::cluster
