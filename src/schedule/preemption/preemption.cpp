#include "schedule/preemption/preemption.h"

#include <climits>
#include <limits>

#include "cluster/budget.h"
#include "schedule/preemption/node_dry_run.h"

namespace zonal::schedule {
namespace {

using cluster::BudgetId;
using cluster::ResourceId;
using Entry = VictimOrder::Entry;

// The cpu, memory and pod slots that remain on a node after adding the pod. On most nodes no other rule depends on the
// victims, and this check is much faster than a NodeDryRun.
struct ResourceFit {
  std::array<double, 3> remaining;

  void apply_pod_delta(const Entry& entry, double sign) {
    remaining[0] -= sign * entry.request[0];
    remaining[1] -= sign * entry.request[1];
    remaining[2] -= sign;
  }
  [[nodiscard]] bool can_fit_pod() const { return std::min({remaining[0], remaining[1], remaining[2]}) >= 0; }
};

struct DryRunFit {
  NodeDryRun& dry_run;

  void apply_pod_delta(const Entry& entry, double sign) {
    sign > 0 ? dry_run.add_pod(entry.pod) : dry_run.remove_pod(entry.pod);
  }
  [[nodiscard]] bool can_fit_pod() { return dry_run.can_fit_pod(); }
};

class PreemptionSearch {
 public:
  PreemptionSearch(CycleState& cycle, VictimOrderCache& victim_orders, bool recorded_budgets)
      : cycle_(cycle),
        victim_orders_(victim_orders),
        dry_run_(cycle),
        recorded_budgets_(recorded_budgets),
        dry_run_nodes_(cycle.nodes.words()),
        unresolvable_nodes_(cycle.nodes.words()),
        allowed_(cycle.cluster.budgets().size(), kNotComputed) {
    demands_.fill(-std::numeric_limits<double>::infinity());
    for (std::size_t rule_index = 0; rule_index < cycle.rules.size(); ++rule_index) {
      const FilterRule& rule = cycle.rules[rule_index];
      const auto* insufficient = rule.get_if<InsufficientResource>();
      if (insufficient != nullptr && to_index(insufficient->demand.resource) < demands_.size()) {
        demands_[to_index(insufficient->demand.resource)] = insufficient->demand.amount;
      } else if (!rule.is_static()) {
        // Evicting pods cannot break a satisfied rule, unless the victims match the pod's affinity or share its
        // volumes.
        other_rules_.push_back(rule_index);
        const NodeSet rejected = cycle.find_rejected_nodes(rule);
        dry_run_nodes_ |= rejected;
        if (const auto* exceeded = rule.get_if<DomainCountExceeded>();
            exceeded != nullptr && valid(exceeded->matcher) && !rejected.empty())
          unresolvable_nodes_ |= rejected - find_lower_priority_match_nodes(exceeded->matcher);
        if (rule.get_if<DomainCountExceeded>() == nullptr) add_nodes_affecting_rule(cycle, rule, dry_run_nodes_);
      }
    }
  }

  // `node` must be statically feasible. Returns nullopt if the pod does not fit even after all lower-priority pods are
  // evicted.
  std::optional<PreemptionCost> evaluate_node(NodeId node) {
    if (unresolvable_nodes_.contains(node)) return std::nullopt;
    load_node(node);
    if (needs_dry_run(node) || cycle_.get_pod().nominated == node) return compute_cost(node);
    VictimOrder::CachedResult& cached = order_->cached_result;
    const std::int32_t priority = cycle_.compiled_pod->priority;
    if (!cached.is_valid || cached.priority != priority || cached.demands != demands_ ||
        cached.pdb_violating_indexes != pdb_violating_) {
      cached.is_valid = true;
      cached.priority = priority;
      cached.demands = demands_;
      cached.pdb_violating_indexes = pdb_violating_;
      cached.cost = choose_victims(make_resource_fit(node));
    }
    return cached.cost;
  }

  // Returns the victims on `node`, most important first.
  std::vector<PodId> select_victims(NodeId node) {
    load_node(node);
    compute_cost(node);
    std::ranges::sort(victims_);
    std::vector<PodId> pods;
    pods.reserve(victims_.size());
    for (const std::uint32_t entry_index : victims_) pods.push_back(order_->pods[entry_index].pod);
    return pods;
  }

 private:
  static constexpr int kNotComputed = INT_MIN;

  void load_node(NodeId node) {
    order_ = &victim_orders_.get_order(cycle_.cluster, node);
    pdb_violating_.clear();
    if (!order_->pdb_impacts.empty()) find_pdb_violating_pods();
  }

  bool needs_dry_run(NodeId node) { return dry_run_nodes_.contains(node) || has_nominee_conflict(node); }

  std::optional<PreemptionCost> compute_cost(NodeId node) {
    if (!needs_dry_run(node)) return choose_victims(make_resource_fit(node));
    dry_run_.reset_to_node(node);
    return choose_victims(DryRunFit{dry_run_});
  }

  [[nodiscard]] ResourceFit make_resource_fit(NodeId node) const {
    ResourceFit fit{};
    for (std::uint32_t i = 0; i < demands_.size(); ++i)
      fit.remaining[i] = cycle_.nodes.capacity().get_free(ResourceId{i})[to_index(node)] - demands_[i];
    for (const Entry& nominee : order_->nominees) {
      if (nominee.pod != cycle_.id && nominee.priority >= cycle_.compiled_pod->priority)
        fit.apply_pod_delta(nominee, 1);
    }
    return fit;
  }

  // Usually empty: the pods that match are typically the pod's own replicas, which have the same priority.
  [[nodiscard]] NodeSet find_lower_priority_match_nodes(cluster::MatcherId matcher) const {
    const cluster::Cluster& cluster = cycle_.cluster;
    NodeSet hosts(cycle_.nodes.words());
    for (const cluster::LabelSetId labels : cluster.labels()[matcher].sets) {
      for (const PodId id : cluster.get_label_set_pods(labels).pods) {
        if (cluster[id].is_bound() && cluster.get_pod_spec(id).priority < cycle_.compiled_pod->priority)
          hosts.insert(cluster[id].node);
      }
    }
    return hosts;
  }

  bool has_nominee_conflict(NodeId node) {
    if (order_->nominees.empty() || other_rules_.empty()) return false;
    dry_run_.reset_to_node(node);
    return std::ranges::any_of(other_rules_, [this](std::size_t rule) { return dry_run_.is_rule_violated(rule); });
  }

  // Removes all lower-priority pods, then reprieves as many as fit: first those whose eviction would violate a budget,
  // then the others.
  template <typename FitModel>
  std::optional<PreemptionCost> choose_victims(FitModel model) {
    const std::vector<Entry>& pods = order_->pods;
    auto first = static_cast<std::uint32_t>(pods.size());
    while (first > 0 && pods[first - 1].priority < cycle_.compiled_pod->priority)
      model.apply_pod_delta(pods[--first], -1);
    if (first == pods.size() || !model.can_fit_pod()) return std::nullopt;

    victims_.clear();
    const auto try_reprieve = [&](std::uint32_t entry_index) {
      model.apply_pod_delta(pods[entry_index], 1);
      if (model.can_fit_pod()) return;
      model.apply_pod_delta(pods[entry_index], -1);
      victims_.push_back(entry_index);
    };
    for (const std::uint32_t entry_index : pdb_violating_) try_reprieve(entry_index);
    const auto violations = static_cast<int>(victims_.size());
    auto next_violating = pdb_violating_.begin();
    for (std::uint32_t entry_index = first; entry_index < pods.size(); ++entry_index) {
      next_violating != pdb_violating_.end() && *next_violating == entry_index ? void(++next_violating)
                                                                               : try_reprieve(entry_index);
    }
    if (victims_.empty()) return std::nullopt;

    const Entry& top = pods[std::ranges::min(victims_)];
    PreemptionCost cost{.violations = violations,
                        .top_priority = top.priority,
                        .victims = victims_.size(),
                        .negated_start = -top.started.count()};
    for (const std::uint32_t entry_index : victims_)
      cost.priority_sum += pods[entry_index].priority + (std::int64_t{1} << 31);
    return cost;
  }

  // Finds, in order, the lower-priority pods whose eviction would violate a budget if all were evicted.
  void find_pdb_violating_pods() {
    const auto is_not_preemptible = [this](const VictimOrder::PdbImpact& each) {
      return each.priority >= cycle_.compiled_pod->priority;
    };
    const auto impacts = std::ranges::subrange(std::ranges::partition_point(order_->pdb_impacts, is_not_preemptible),
                                               order_->pdb_impacts.end());
    for (const auto& [entry_index, priority, budget] : impacts) {
      if (--get_disruptions_allowed(budget) < 0 && (pdb_violating_.empty() || pdb_violating_.back() != entry_index))
        pdb_violating_.push_back(entry_index);
    }
    for (const auto& [entry_index, priority, budget] : impacts) ++allowed_[to_index(budget)];
  }

  int& get_disruptions_allowed(BudgetId id) {
    int& allowed = allowed_[to_index(id)];
    if (allowed != kNotComputed) return allowed;
    const auto& recorded = cycle_.cluster.budgets()[id].object->disruptions_allowed;
    return allowed = recorded_budgets_ && recorded
                         ? std::max(0, *recorded)
                         : compute_budget_status(cycle_.cluster, id).get_disruptions_allowed();
  }

  CycleState& cycle_;
  VictimOrderCache& victim_orders_;
  NodeDryRun dry_run_;
  bool recorded_budgets_;
  std::array<double, 3> demands_{};  // Indexed by ResourceId.
  std::vector<std::size_t> other_rules_;
  NodeSet dry_run_nodes_;
  NodeSet unresolvable_nodes_;
  std::vector<int> allowed_;  // Indexed by BudgetId.

  VictimOrder* order_ = nullptr;
  std::vector<std::uint32_t> pdb_violating_;  // Indexes into `order_->pods`.
  std::vector<std::uint32_t> victims_;
};

// Calls visit() on each member of `nodes`, starting at the member with index `rank` and wrapping around, until visit()
// returns false.
template <typename Visit>
void visit_cyclically(const NodeSet& nodes, int rank, const Visit& visit) {
  std::uint32_t start = 0;
  for (; rank >= std::popcount(nodes.word(start)); ++start) rank -= std::popcount(nodes.word(start));
  cluster::Word later = nodes.word(start);
  for (; rank > 0; --rank) later &= later - 1;
  for (std::uint32_t step = 0; step <= nodes.words(); ++step) {
    const std::uint32_t word = (start + step) % nodes.words();
    cluster::Word bits = nodes.word(word) & (step == 0 ? later : step == nodes.words() ? ~later : ~cluster::Word{0});
    for (; bits != 0; bits &= bits - 1) {
      if (!visit(cluster::get_first_node(word, bits))) return;
    }
  }
}

}  // namespace

NodeSet find_preemption_candidates(CycleState& cycle) {
  NodeSet candidates = cycle.find_statically_feasible_nodes();
  for (const FilterRule& rule : cycle.rules) {
    if (rule.get_if<DomainCountExceeded>() == nullptr && rule.get_if<NoMatchingPodInDomain>() == nullptr) continue;
    NodeSet kept = candidates;
    cycle.remove_rejected_nodes(rule, kept);
    add_nodes_affecting_rule(cycle, rule, kept);
    candidates &= kept;
  }
  return candidates;
}

std::string_view get_preemption_ineligibility(CycleState& cycle) {
  if (cycle.get_pod_spec().spec->never_preempts) return "not eligible due to preemptionPolicy=Never.";
  const NodeId nominated = cycle.get_pod().nominated;
  if (!cycle.nodes.present().contains(nominated)) return {};
  const auto is_terminating_victim = [&cycle](const cluster::BoundPod& each) {
    const cluster::Pod& pod = cycle.cluster[each.pod];
    return each.priority < cycle.compiled_pod->priority && pod.terminating && pod.preempted;
  };
  if (std::ranges::none_of(cycle.cluster.get_bound_pods(nominated), is_terminating_victim)) return {};
  NodeDryRun dry_run(cycle);
  dry_run.reset_to_node(nominated);
  return dry_run.are_resolvable(dry_run.find_failed_rules())
             ? "not eligible due to a terminating pod on the nominated node."
             : "";
}

NodeSet find_nodes_with_lower_priority_pods(const CycleState& cycle) {
  NodeSet nodes(cycle.nodes.words());
  for (const auto& [priority, counter] : cycle.cluster.priorities()) {
    if (priority >= cycle.compiled_pod->priority) break;
    cycle.cluster[counter].add_occupied_nodes(nodes);
  }
  return nodes;
}

std::optional<Preemption> find_preemption(CycleState& cycle, PreemptibleCapacity& preemptible,
                                          VictimOrderCache& victim_orders, std::uint32_t random,
                                          bool recorded_budgets) {
  if (!cycle.prefilter_error.empty() || !cycle.is_filter_enabled(api::Plugin::kDefaultPreemption) ||
      !get_preemption_ineligibility(cycle).empty())
    return std::nullopt;
  NodeSet candidates = find_nodes_with_lower_priority_pods(cycle);
  if (candidates.empty()) return std::nullopt;
  candidates &= find_preemption_candidates(cycle);
  for (const FilterRule& rule : cycle.rules) {
    if (const auto* insufficient = rule.get_if<InsufficientResource>())
      preemptible.remove_insufficient_nodes(cycle, insufficient->demand, candidates);
  }
  if (candidates.empty()) return std::nullopt;
  const NodeSet resolvable = find_resolvable_nodes(cycle);
  candidates &= resolvable;
  if (candidates.empty()) return std::nullopt;

  const api::Profile& profile = cycle.compiled_profile->profile;
  const int candidate_limit =
      std::max(resolvable.count() * profile.min_candidate_percentage / 100, profile.min_candidates);
  PreemptionSearch search(cycle, victim_orders, recorded_budgets);
  std::optional<PreemptionCost> min_cost;
  NodeId chosen = NodeId::kNone;
  int found = 0;
  visit_cyclically(candidates, static_cast<int>((std::uint64_t{random} * candidates.count()) >> 32), [&](NodeId node) {
    const std::optional<PreemptionCost> cost = search.evaluate_node(node);
    if (!cost) return true;
    if (!min_cost || *cost < *min_cost) {
      min_cost = cost;
      chosen = node;
    }
    return ++found < candidate_limit || min_cost->violations > 0;
  });
  if (!min_cost) return std::nullopt;
  return Preemption{chosen, search.select_victims(chosen), min_cost->violations};
}

}  // namespace zonal::schedule
