// A naive reference implementation of the default profile: every query iterates over all pods and compares strings. It
// reads only the rows of a cluster, and none of its derived state.
#pragma once

#include <cmath>
#include <map>
#include <set>

#include "cluster/cluster.h"

namespace zonal::schedule {

class NaiveModel {
 public:
  using NodeId = cluster::NodeId;
  using PodId = cluster::PodId;
  using Scores = std::map<NodeId, std::int64_t>;

  NaiveModel(const cluster::Cluster& cluster, PodId pod) : cluster_(cluster), id_(pod), spec_(get_spec(pod)) {
    for (std::uint32_t i = 0; i < cluster.nodes().get_slot_count(); ++i) {
      if (cluster.nodes()[NodeId{i}].present) nodes_.push_back(NodeId{i});
    }
    for (const PodId each : cluster.pod_ids()) {
      const cluster::Pod& row = cluster[each];
      if (row.is_bound() && cluster.nodes()[row.node].present) placed_.push_back({each, row.node});
    }
  }

  [[nodiscard]] const std::vector<NodeId>& nodes() const { return nodes_; }
  void remove_pod(PodId pod) {
    std::erase_if(placed_, [pod](const PlacedPod& each) { return each.pod == pod; });
  }

  [[nodiscard]] bool can_fit_pod(NodeId node) const {
    NaiveModel with_nominated = *this;
    for (const PodId each : cluster_.pod_ids()) {
      if (each != id_ && cluster_[each].nominated == node && get_spec(each).priority >= spec_.priority)
        with_nominated.placed_.push_back({each, node});
    }
    return passes_filters(node) &&
           (with_nominated.placed_.size() == placed_.size() || with_nominated.passes_filters(node));
  }

  [[nodiscard]] Scores compute_scores(const std::vector<NodeId>& sample) const {
    Scores totals;
    Scores taints;
    Scores preferences;
    Scores affinity_scores;
    for (const NodeId node : sample) {
      totals[node] = compute_resource_scores(node) + compute_image_score(node);
      taints[node] = count_untolerated_taints(node, true);
      preferences[node] = 0;
      for (const auto& [weight, term] : spec_.node_affinity.preferred)
        preferences[node] += api::Selector{term.labels}.matches(get_node_labels(node)) ? weight : 0;
      affinity_scores[node] = compute_affinity_score(node);
    }
    const Scores spread = compute_soft_spread_scores(sample);
    for (auto& [node, total] : totals) {
      total += 3 * (get_max_score(taints) == 0 ? 100 : 100 - 100 * taints[node] / get_max_score(taints));
      total += 2 * (get_max_score(preferences) == 0 ? 0 : 100 * preferences[node] / get_max_score(preferences));
      if (spread.contains(node))
        total +=
            2 * (get_max_score(spread) == 0
                     ? 100
                     : 100 * (get_max_score(spread) + get_min_score(spread) - spread.at(node)) / get_max_score(spread));
      const auto range = static_cast<double>(get_max_score(affinity_scores) - get_min_score(affinity_scores));
      if (range > 0)
        total += 2 * static_cast<std::int64_t>(
                         100 * (static_cast<double>(affinity_scores[node] - get_min_score(affinity_scores)) / range));
    }
    return totals;
  }

 private:
  struct PlacedPod {
    PodId pod;
    NodeId node;
  };

  static std::int64_t get_max_score(const Scores& scores) { return std::ranges::max(scores | std::views::values); }
  static std::int64_t get_min_score(const Scores& scores) { return std::ranges::min(scores | std::views::values); }

  [[nodiscard]] const api::PodSpec& get_spec(PodId pod) const { return *cluster_[pod].source->spec; }
  [[nodiscard]] const api::Meta& get_meta(PodId pod) const { return cluster_[pod].source->meta; }
  [[nodiscard]] const api::Labels& get_node_labels(NodeId node) const { return cluster_.nodes()[node].get_labels(); }
  [[nodiscard]] bool is_same_domain(const std::string& key, NodeId one, NodeId other) const {
    return get_node_labels(one).has(key) && get_node_labels(other).has(key) &&
           get_node_labels(one).get(key) == get_node_labels(other).get(key);
  }

  [[nodiscard]] int count_untolerated_taints(NodeId node, bool soft) const {
    return static_cast<int>(std::ranges::count_if(cluster_.nodes()[node].taints, [&](cluster::TaintId id) {
      const api::Taint& taint = cluster_.nodes().get_taint(id);
      return (taint.effect == api::Effect::kPreferNoSchedule) == soft &&
             find_toleration(spec_.tolerations, taint) == nullptr;
    }));
  }

  // Includes the request of the pod being scheduled.
  [[nodiscard]] std::int64_t compute_requested(NodeId node, std::string_view resource, bool use_defaults) const {
    const auto get_amount = [&](const api::PodSpec& spec) {
      if (resource == api::kPods) return std::int64_t{1};
      return api::to_scheduler_amount(
          resource, compute_total_requests(spec, {use_defaults ? &cluster::get_default_scoring_requests() : nullptr})
                        .get(resource));
    };
    std::int64_t sum = get_amount(spec_);
    for (const PlacedPod& each : placed_) sum += each.node == node ? get_amount(get_spec(each.pod)) : 0;
    return sum;
  }
  [[nodiscard]] std::int64_t get_allocatable(NodeId node, std::string_view resource) const {
    return api::to_scheduler_amount(resource, cluster_.nodes()[node].object->allocatable.get(resource));
  }

  [[nodiscard]] bool is_counted(const api::SpreadConstraint& constraint, NodeId node) const {
    const auto lacks_key = [&](const api::SpreadConstraint& each) {
      return each.hard == constraint.hard && !get_node_labels(node).has(each.topology_key);
    };
    return std::ranges::none_of(spec_.spread, lacks_key) &&
           (!constraint.honor_affinity || get_node_labels(node).contains(spec_.node_selector)) &&
           (!constraint.honor_taints || count_untolerated_taints(node, false) == 0);
  }
  [[nodiscard]] bool matches_constraint(const api::SpreadConstraint& constraint, PodId pod) const {
    return get_meta(pod).ns == get_meta(id_).ns && !cluster_[pod].terminating &&
           constraint.selector->matches(*get_meta(pod).labels);
  }
  [[nodiscard]] std::map<std::string_view, int> count_pods_by_domain(const api::SpreadConstraint& constraint) const {
    std::map<std::string_view, int> found;
    for (const NodeId node : nodes_) {
      if (is_counted(constraint, node)) found[get_node_labels(node).get(constraint.topology_key)];
    }
    for (const auto& [pod, node] : placed_) {
      if (matches_constraint(constraint, pod) && is_counted(constraint, node))
        ++found[get_node_labels(node).get(constraint.topology_key)];
    }
    return found;
  }

  [[nodiscard]] bool matches_term(const api::AffinityTerm& term, PodId owner, PodId other) const {
    const std::string& ns = get_meta(other).ns;
    const bool in_scope =
        term.namespaces.empty() ? ns == get_meta(owner).ns : std::ranges::count(term.namespaces, ns) > 0;
    return in_scope && term.selector->matches(*get_meta(other).labels);
  }

  [[nodiscard]] bool passes_filters(NodeId node) const {
    if (cluster_.nodes()[node].cordoned || count_untolerated_taints(node, false) > 0 ||
        !get_node_labels(node).contains(spec_.node_selector))
      return false;
    if (compute_requested(node, api::kPods, false) > get_allocatable(node, api::kPods)) return false;
    for (const auto& [resource, quantity] : compute_total_requests(spec_)) {
      if (compute_requested(node, resource, false) > get_allocatable(node, resource)) return false;
    }
    for (const api::SpreadConstraint& each : spec_.spread) {
      if (!each.hard) continue;
      auto found = count_pods_by_domain(each);
      const int minimum = std::ssize(found) < each.min_domains ? 0 : std::ranges::min(found | std::views::values);
      const int self_match = each.selector->matches(*get_meta(id_).labels) ? 1 : 0;
      if (!get_node_labels(node).has(each.topology_key) ||
          found[get_node_labels(node).get(each.topology_key)] + self_match - minimum > each.max_skew)
        return false;
    }
    for (const auto& [pod, host] : placed_) {
      const auto& ports = spec_.containers[0].host_ports;
      if (host == node && !ports.empty() && ports == get_spec(pod).containers[0].host_ports) return false;
      for (const auto& [owner, other] : {std::pair(id_, pod), std::pair(pod, id_)}) {
        for (const api::AffinityTerm& term : get_spec(owner).anti_affinity.required) {
          if (is_same_domain(term.topology_key, node, host) && matches_term(term, owner, other)) return false;
        }
      }
    }
    return satisfies_affinity(node);
  }

  [[nodiscard]] bool satisfies_affinity(NodeId node) const {
    const std::vector<api::AffinityTerm>& terms = spec_.affinity.required;
    const auto matches_all = [&](PodId pod) {
      return std::ranges::all_of(terms, [&](const auto& term) { return matches_term(term, id_, pod); });
    };
    bool everywhere = true;
    bool anywhere = false;
    for (const api::AffinityTerm& term : terms) {
      if (!get_node_labels(node).has(term.topology_key)) return false;
      bool here = false;
      for (const auto& [pod, host] : placed_) {
        anywhere = anywhere || (get_node_labels(host).has(term.topology_key) && matches_all(pod));
        here = here || (is_same_domain(term.topology_key, node, host) && matches_all(pod));
      }
      everywhere = everywhere && here;
    }
    return everywhere || (!anywhere && matches_all(id_));
  }

  [[nodiscard]] std::int64_t compute_resource_scores(NodeId node) const {
    std::int64_t free_sum = 0;
    std::vector<double> fractions;
    for (const std::string_view resource : {api::kCpu, api::kMemory}) {
      const std::int64_t all = get_allocatable(node, resource);
      if (all == 0) continue;
      free_sum += std::max<std::int64_t>(0, all - compute_requested(node, resource, true)) * 100 / all;
      fractions.push_back(
          std::min(1.0, static_cast<double>(compute_requested(node, resource, false)) / static_cast<double>(all)));
    }
    const api::Resources requests = compute_total_requests(spec_);
    const double deviation = fractions.size() == 2 ? std::abs((fractions[0] - fractions[1]) / 2) : 0;
    const bool is_balanced = requests.get(api::kCpu).milli + requests.get(api::kMemory).milli > 0;
    return free_sum / std::max<std::int64_t>(1, std::ssize(fractions)) +
           (is_balanced ? static_cast<std::int64_t>((1 - deviation) * 100) : 0);
  }

  [[nodiscard]] std::int64_t compute_image_score(NodeId node) const {
    const auto get_image_size = [&](NodeId each) {
      const auto& images = cluster_.nodes()[each].object->images;
      const auto found =
          std::ranges::find(images, api::hash_image_name(spec_.containers[0].image), &api::NodeImage::digest);
      return found == images.end() ? 0 : found->bytes;
    };
    const double share =
        static_cast<double>(std::ranges::count_if(nodes_, get_image_size)) / static_cast<double>(nodes_.size());
    const auto sum = static_cast<std::int64_t>(static_cast<double>(get_image_size(node)) * share);
    return 100 * (std::clamp<std::int64_t>(sum, 23 << 20, 1000 << 20) - (23 << 20)) / (977 << 20);
  }

  [[nodiscard]] std::int64_t compute_affinity_score(NodeId node) const {
    std::int64_t sum = 0;
    for (const auto& [pod, host] : placed_) {
      const auto add = [&](const std::vector<api::AffinityTerm>& terms, PodId owner, PodId other, int sign) {
        for (const api::AffinityTerm& term : terms) {
          if (is_same_domain(term.topology_key, node, host) && matches_term(term, owner, other))
            sum += sign * std::max(1, term.weight);
        }
      };
      add(spec_.affinity.preferred, id_, pod, 1);
      add(spec_.anti_affinity.preferred, id_, pod, -1);
      add(get_spec(pod).affinity.preferred, pod, id_, 1);
      add(get_spec(pod).anti_affinity.preferred, pod, id_, -1);
      add(get_spec(pod).affinity.required, pod, id_, 1);
    }
    return sum;
  }

  // Returns raw scores for the nodes that have every topology key.
  [[nodiscard]] Scores compute_soft_spread_scores(const std::vector<NodeId>& sample) const {
    std::vector<api::SpreadConstraint> soft = spec_.spread;
    std::erase_if(soft, [](const api::SpreadConstraint& each) { return each.hard; });
    std::map<NodeId, double> sums;
    for (const NodeId node : sample) {
      if (!soft.empty() &&
          std::ranges::all_of(soft, [&](const auto& each) { return get_node_labels(node).has(each.topology_key); }))
        sums[node];
    }
    for (const api::SpreadConstraint& each : soft) {
      std::set<std::string_view> domains;
      for (const auto& [node, sum] : sums) domains.insert(get_node_labels(node).get(each.topology_key));
      auto found = count_pods_by_domain(each);
      for (auto& [node, sum] : sums) {
        const auto is_here = [&, here = node](const PlacedPod& other) {
          return other.node == here && matches_constraint(each, other.pod);
        };
        const auto count = each.topology_key == api::kHostnameLabel
                               ? std::ranges::count_if(placed_, is_here)
                               : found[get_node_labels(node).get(each.topology_key)];
        sum += static_cast<double>(count) * std::log(domains.size() + 2) + (each.max_skew - 1);
      }
    }
    Scores raw;
    for (const auto& [node, sum] : sums) raw[node] = std::llround(sum);
    return raw;
  }

  const cluster::Cluster& cluster_;
  PodId id_;
  const api::PodSpec& spec_;
  std::vector<NodeId> nodes_;
  std::vector<PlacedPod> placed_;
};

}  // namespace zonal::schedule
