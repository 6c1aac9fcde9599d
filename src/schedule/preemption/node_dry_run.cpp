#include "schedule/preemption/node_dry_run.h"

namespace zonal::schedule {

using cluster::ResourceId;

NodeDryRun::NodeDryRun(CycleState& cycle) : cycle_(cycle), changes_(cycle.rules.size()) {
  for (std::size_t i = 0; i < cycle.rules.size(); ++i) {
    if (!cycle.rules[i].is_static()) dynamic_rules_.push_back(i);
  }
}

void NodeDryRun::reset_to_node(NodeId node) {
  node_ = node;
  std::ranges::fill(changes_, 0);
  uses_.clear();
  is_statically_feasible_ = std::ranges::none_of(
      cycle_.rules, [&](const FilterRule& rule) { return rule.is_static() && cycle_.rejects_node(rule, node); });
}

void NodeDryRun::apply_pod_delta(PodId id, int sign) {
  const cluster::Cluster& cluster = cycle_.cluster;
  const cluster::Pod& pod = cluster[id];
  const cluster::CompiledPodSpec& compiled_spec = cluster[pod.spec_id];
  const auto is_counted = [&](cluster::MatcherId matcher, cluster::DomainSetId domain_set) {
    return cluster.labels()[pod.labels].is_matched_by(matcher) &&
           cycle_.nodes.get_domain_set(domain_set).nodes.contains(node_);
  };
  for (const std::size_t rule_index : dynamic_rules_) {
    const FilterRule& rule = cycle_.rules[rule_index];
    double amount = 0;
    if (const auto* insufficient = rule.get_if<InsufficientResource>()) {
      amount = insufficient->demand.resource == ResourceId::kPods
                   ? 1
                   : compiled_spec.get_request(insufficient->demand.resource);
    } else if (const auto* exceeded = rule.get_if<DomainCountExceeded>()) {
      if (valid(exceeded->matcher)) {
        const bool is_skipped = rule.reason == FilterReason::kSpread && pod.terminating &&
                                !cycle_.get_version().spread_subtracts_uncounted_victims;
        amount = !is_skipped && is_counted(exceeded->matcher, exceeded->domain_set) ? 1 : 0;
      } else if (!valid(exceeded->domain_set) ||
                 cycle_.nodes.get_domain_set(exceeded->domain_set).nodes.contains(node_)) {
        amount = static_cast<double>(std::ranges::count(compiled_spec.counters, exceeded->counter));
      }
    } else if (const auto* no_match = rule.get_if<NoMatchingPodInDomain>()) {
      amount = is_counted(no_match->matcher, no_match->domain_set) ? 1 : 0;
    } else if (rule.get_if<ClaimInUse>() != nullptr) {
      const cluster::Storage& storage = cluster.storage();
      for (const cluster::ClaimId own_claim : storage[cycle_.get_pod().claims]) {
        const auto is_same_claim = [&](cluster::ClaimId other_claim) {
          return cycle_.get_version().matches_victim_claims_by_name_only
                     ? storage.get_name(other_claim) == storage.get_name(own_claim)
                     : other_claim == own_claim;
        };
        if (storage[own_claim].is_read_write_once_pod())
          amount += static_cast<double>(std::ranges::count_if(storage[pod.claims], is_same_claim));
      }
    }
    changes_[rule_index] += sign * amount;
  }
  if (cycle_.attachments.empty()) return;
  for (const cluster::Attachment& attachment : compiled_spec.attachments) apply_volume_delta(attachment, sign);
  for (const cluster::ClaimId claim : cluster.storage()[pod.claims])
    apply_volume_delta(cluster.storage()[claim].attachment, sign);
}

void NodeDryRun::apply_volume_delta(const cluster::Attachment& attachment, int sign) {
  const auto use = std::ranges::find(uses_, attachment, &VolumeUseDelta::attachment);
  if (use == uses_.end()) {
    uses_.push_back({attachment, sign});
  } else {
    use->change += sign;
  }
}

bool NodeDryRun::exceeds_volume_limit(ResourceId driver) const {
  const auto count_current_uses = [this](const cluster::Attachment& attachment) {
    return std::ranges::count(cycle_.cluster.storage().get_attached_nodes(attachment), node_);
  };
  double free = cycle_.nodes.capacity().get_free(driver)[to_index(node_)];
  for (const auto& [attachment, change] : uses_) {
    if (attachment.driver != driver) continue;
    const auto current_uses = count_current_uses(attachment);
    free += static_cast<int>(current_uses > 0) - static_cast<int>(current_uses + change > 0);
  }
  const auto added = std::ranges::count_if(cycle_.attachments, [&](const cluster::Attachment& each) {
    const auto use = std::ranges::find(uses_, each, &VolumeUseDelta::attachment);
    return each.driver == driver && count_current_uses(each) + (use == uses_.end() ? 0 : use->change) == 0;
  });
  return added > 0 && static_cast<double>(added) > free;
}

int NodeDryRun::count_pods_in_domain(cluster::CounterId counter, cluster::DomainSetId domain_set) {
  return valid(domain_set) ? cycle_.cluster.get_domain_counts(counter, domain_set).get_count(node_)
                           : cycle_.cluster[counter].get_count(node_);
}

bool NodeDryRun::rejects_node(std::size_t rule_index) {
  const FilterRule& rule = cycle_.rules[rule_index];
  const double change = changes_[rule_index];
  if (const auto* insufficient = rule.get_if<InsufficientResource>()) {
    return cycle_.nodes.capacity().get_free(insufficient->demand.resource)[to_index(node_)] - change <
           insufficient->demand.amount;
  }
  if (const auto* exceeded = rule.get_if<DomainCountExceeded>()) {
    const int count = count_pods_in_domain(exceeded->counter, exceeded->domain_set);
    double limit = exceeded->limit;
    // Adding pods to the only domain with the minimum count raises the minimum, up to the second-lowest count.
    if (change > 0 && count == exceeded->minimum) {
      limit +=
          cycle_.cluster.get_domain_counts(exceeded->counter, exceeded->domain_set).compute_min_count(node_) - count;
    }
    return count + change > limit;
  }
  if (const auto* no_match = rule.get_if<NoMatchingPodInDomain>()) {
    const bool is_first = no_match->matching_count >= 0 && no_match->matching_count + change == 0;
    return !is_first && count_pods_in_domain(no_match->counter, no_match->domain_set) + change <= 0;
  }
  if (const auto* volume_limit = rule.get_if<VolumeLimitExceeded>()) return exceeds_volume_limit(volume_limit->driver);
  if (const auto* in_use = rule.get_if<ClaimInUse>()) return in_use->claims + change > 0;
  return cycle_.rejects_node(rule, node_);
}

// `check` returns an empty or false value if the node passes.
template <typename Check>
auto NodeDryRun::check_with_and_without_nominees(const Check& check) {
  const auto apply_nominated_pods = [this](int sign) {
    bool any = false;
    for (const PodId other : cycle_.cluster.get_nominated_pods(node_)) {
      if (other == cycle_.id || cycle_.cluster.get_pod_spec(other).priority < cycle_.compiled_pod->priority) continue;
      apply_pod_delta(other, sign);
      any = true;
    }
    return any;
  };
  if (cycle_.cluster.nominated_nodes().contains(node_) && apply_nominated_pods(1)) {
    auto result = check();
    apply_nominated_pods(-1);
    if (result != decltype(result){}) return result;
  }
  return check();
}

bool NodeDryRun::can_fit_pod() {
  return is_statically_feasible_ && !check_with_and_without_nominees([this] {
           return std::ranges::any_of(dynamic_rules_,
                                      [this](std::size_t rule_index) { return rejects_node(rule_index); });
         });
}

bool NodeDryRun::is_rule_violated(std::size_t rule) {
  return check_with_and_without_nominees([&] { return rejects_node(rule); });
}

FailedRules NodeDryRun::find_failed_rules() {
  return check_with_and_without_nominees([this] {
    const std::vector<FilterRule>& rules = cycle_.rules;
    FailedRules found;
    for (std::size_t rule_index = 0; rule_index < rules.size(); ++rule_index) {
      if (!found.empty() && !rules[found.back()].is_reported_with(rules[rule_index])) break;
      const bool is_repeat = !found.empty() && rules[rule_index].reason != FilterReason::kInsufficient &&
                             rules[rule_index].reason == rules[found.back()].reason;
      if (!is_repeat && rejects_node(rule_index)) found.push_back(rule_index);
    }
    return found;
  });
}

bool NodeDryRun::are_resolvable(const FailedRules& failed_rules) const {
  return std::ranges::all_of(failed_rules, [this](std::size_t rule_index) {
    const FilterRule& rule = cycle_.rules[rule_index];
    const auto* insufficient = rule.get_if<InsufficientResource>();
    if (insufficient == nullptr || insufficient->demand.resource == ResourceId::kPods) return rule.is_resolvable();
    return insufficient->demand.amount <=
           cycle_.nodes.capacity().get_allocatable(insufficient->demand.resource)[to_index(node_)];
  });
}

}  // namespace zonal::schedule
