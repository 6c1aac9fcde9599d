// Checks spread constraints and pod affinity, as the scheduler compiles them for a workload's next pod.
#include <fmt/core.h>

#include <algorithm>

#include "advise/checks/check_internal.h"
#include "base/abseil.h"
#include "model/reasons/check.h"
#include "schedule/engine.h"
#include "schedule/messages/describe.h"
#include "simulate/cluster_model.h"

namespace zonal::advise {
namespace {

using cluster::Controller;
using cluster::DomainId;
using cluster::NodeId;
using cluster::NodeSet;
using cluster::PodId;
using cluster::WorkloadId;
using schedule::get_domain_noun;

bool has_placement_rules(const api::PodSpec& spec) {
  return !spec.spread.empty() || spec.affinity != api::PodAffinity{} || spec.anti_affinity != api::PodAffinity{};
}

// A synthetic node has every key that a manifest names, so there only a misspelling of a standard key can be detected.
bool is_misspelled_key(std::string_view key) {
  if (key == api::kZoneLabel || key == api::kBetaZoneLabel || key == api::kHostnameLabel) return false;
  const std::size_t slash = key.find('/');
  if (slash == std::string_view::npos || !key.substr(0, slash).contains("kubernetes.io")) return false;
  const std::string_view name = key.substr(slash + 1);
  return name == "zone" || name == "zones" || name == "Zone" || name == "hostname" || name == "hostName" ||
         name == "host";
}

// A limit that a hard spread sets on the number of pods.
struct SpreadLimit {
  std::string_view rule_id;
  std::int64_t max_pods;
  FailureReason cause;
};

class PlacementRuleChecker {
 public:
  // `next` is the workload's next pod, with no node and no claims.
  PlacementRuleChecker(simulate::SimulatedCluster& simulated, WorkloadId workload, PodId next,
                       FindingCollector& findings)
      : simulated_(simulated),
        cluster_(simulated.cluster()),
        workload_(workload),
        next_(next),
        spec_(cluster_.get_pod_spec(next).spec),
        compiled_pod_(simulated.scheduler().engine().get_compiled_pod(next)),
        findings_(findings) {}

  // Returns the spread limits found. The caller evaluates them, because that needs a simulation without the pod
  // `next_`.
  [[nodiscard]] std::vector<SpreadLimit> run() {
    for (std::size_t i = 0; i < spec_->spread.size(); ++i) {
      const api::SpreadConstraint& constraint = spec_->spread[i];
      const std::string& key = constraint.topology_key;
      const CheckReason effect = constraint.hard ? CheckReason::kSchedulingBlocked : CheckReason::kSoftSpreadsIgnored;
      if (!check_topology_key(key, {CheckReason::kSpreadKeyMissing, key, constraint.hard, get_domain_noun(key)},
                              effect))
        continue;
      if (!check_selector(constraint, compiled_pod_.spread[i])) continue;
      check_skew(constraint, compiled_pod_.spread[i]);
      if (constraint.hard && cluster_[workload_].controller != Controller::kDaemonSet)
        record_spread_limit(compiled_pod_.spread[i]);
    }
    check_affinity_keys(spec_->affinity, /*is_anti_affinity=*/false);
    check_affinity_keys(spec_->anti_affinity, /*is_anti_affinity=*/true);
    check_anti_affinity_selectors();
    return std::move(limits_);
  }

 private:
  void report_finding(std::string_view rule_id, Severity severity, FailureReason evidence) {
    findings_.add(rule_id, severity, *cluster_[workload_].identity, std::move(evidence));
  }
  [[nodiscard]] bool matches_own_pod(cluster::MatcherId matcher) const {
    return valid(matcher) && cluster_.labels()[cluster_[next_].labels].is_matched_by(matcher);
  }

  // Returns whether any node has `key`. If none has, reports `missing_reason` with `effect` as its cause.
  bool check_topology_key(const std::string& key, FailureReason missing_reason, const FailureReason& effect) {
    cluster::Nodes& nodes = cluster_.nodes();
    if (!nodes.get_topology(nodes.intern_topology(key)).labelled_nodes().intersects(nodes.present())) {
      missing_reason.causes.push_back(effect);
      report_finding("topology-key-missing",
                     effect.has_code(CheckReason::kSchedulingBlocked) ? Severity::kError : Severity::kWarning,
                     std::move(missing_reason));
      return false;
    }
    if (!simulated_.is_synthetic()) return true;
    if (is_misspelled_key(key))
      report_finding("topology-key-missing", Severity::kWarning, {CheckReason::kKeyNotStandard, key, effect});
    if (key == api::kBetaZoneLabel)
      report_finding("topology-key-missing", Severity::kNote,
                     {CheckReason::kKeyDeprecated, key, api::kZoneLabel, effect});
    return true;
  }

  void check_affinity_keys(const api::PodAffinity& affinity, bool is_anti_affinity) {
    for (const bool is_required : {true, false}) {
      for (const api::AffinityTerm& term : is_required ? affinity.required : affinity.preferred) {
        check_topology_key(
            term.topology_key, {CheckReason::kAffinityKeyMissing, term.topology_key, is_required, is_anti_affinity},
            is_required && !is_anti_affinity ? CheckReason::kSchedulingBlocked : CheckReason::kTermIgnored);
      }
    }
  }

  // Returns whether `constraint` counts the workload's own pods.
  bool check_selector(const api::SpreadConstraint& constraint,
                      const schedule::CompiledSpreadConstraint& compiled_spread) {
    if (compiled_spread.counter != cluster::CounterId::kZero && matches_own_pod(compiled_spread.matcher)) return true;
    const int others = cluster_[compiled_spread.counter].total();
    const FailureReason defect = !constraint.selector           ? FailureReason(CheckReason::kSelectorMissing)
                                 : constraint.selector->empty() ? FailureReason(CheckReason::kSelectorEmpty)
                                                                : FailureReason(CheckReason::kSelectorMissesOwnPods,
                                                                                to_string(*constraint.selector));
    report_finding("selector-misses", Severity::kWarning,
                   {others == 0 ? CheckReason::kSpreadCountsNoPod : CheckReason::kSpreadCountsOtherPods,
                    constraint.hard, get_domain_noun(constraint.topology_key), others, defect});
    return false;
  }

  // A term may target other pods, so it is reported only if it matches no pod and no other rule separates the replicas.
  void check_anti_affinity_selectors() {
    if (cluster_[workload_].desired < 2 || cluster_[workload_].controller == Controller::kDaemonSet) return;
    std::vector<const api::AffinityTerm*> unmatched_terms;
    std::vector<std::string_view> effective_keys;
    for (const auto* terms : {&spec_->anti_affinity.required, &spec_->anti_affinity.preferred}) {
      for (const api::AffinityTerm& term : *terms) {
        const cluster::MatcherId matcher =
            term.selector ? cluster_.labels().intern({cluster_.make_clause(term, cluster_.get_pod_spec(next_).ns)})
                          : cluster::MatcherId::kNone;
        if (matches_own_pod(matcher)) {
          effective_keys.push_back(term.topology_key);
        } else if (term.mismatch_label_keys.empty() && cluster_.find_matching_pods(matcher).empty()) {
          unmatched_terms.push_back(&term);
        }
      }
    }
    for (const api::AffinityTerm* term : unmatched_terms) {
      if (std::ranges::count(effective_keys, term->topology_key) > 0 ||
          std::ranges::count(spec_->spread, term->topology_key, &api::SpreadConstraint::topology_key) > 0) {
        continue;
      }
      const FailureReason defect = term->selector
                                       ? FailureReason(CheckReason::kSelectorMatchesNoPod, to_string(*term->selector))
                                       : FailureReason(CheckReason::kSelectorMissing);
      report_finding("selector-misses", Severity::kWarning,
                     {CheckReason::kAntiAffinityIneffective, get_domain_noun(term->topology_key),
                      cluster_[workload_].desired, defect});
    }
  }

  void check_skew(const api::SpreadConstraint& constraint, const schedule::CompiledSpreadConstraint& compiled_spread) {
    // Other scores routinely outweigh a soft hostname spread.
    if (!compiled_spread.hard && compiled_spread.by_hostname) return;
    const cluster::DomainCounts counts =
        cluster_.get_domain_counts(compiled_spread.counter, compiled_spread.domain_set);
    // Consider only loaded pods, because a simulated placement is one of many possible outcomes.
    NodeId fullest = NodeId::kNone;
    const cluster::Topology& topology = counts.topology();
    const auto get_rank = [&](NodeId node) { return std::pair(counts.get_count(node), node); };
    for (const PodId id : cluster_.get_pod_set_members(cluster_[next_].set)) {
      const cluster::Pod& pod = cluster_[id];
      if (pod.source == nullptr || pod.source->node.empty() || !counts.domain_set().nodes.contains(pod.node)) continue;
      if (!valid(fullest) || get_rank(pod.node) > get_rank(fullest)) fullest = pod.node;
    }
    if (!valid(fullest) || counts.get_count(fullest) <= compiled_spread.max_skew) return;
    const int max_count = counts.get_count(fullest);
    const int min_count = counts.compute_min_count();
    if (max_count - min_count <= compiled_spread.max_skew) return;

    NodeId emptiest = NodeId::kNone;
    counts.domain_set().nodes.for_each([&](NodeId node) {
      if (!valid(emptiest) && counts.get_count(node) == min_count) emptiest = node;
    });
    const bool is_in_one = max_count == counts.compute_total();
    report_finding("spread-broken", compiled_spread.hard || is_in_one ? Severity::kWarning : Severity::kNote,
                   {CheckReason::kSkewExceeded, constraint.hard, get_domain_noun(topology.key()),
                    compiled_spread.max_skew, topology.get_value(topology.get_domain(fullest)), is_in_one, max_count,
                    topology.get_value(topology.get_domain(emptiest)), min_count});
  }

  void record_spread_limit(const schedule::CompiledSpreadConstraint& compiled_spread) {
    const NodeSet usable = simulated_.scheduler().engine().begin_cycle(next_).find_statically_feasible_nodes();
    const cluster::DomainCounts counts =
        cluster_.get_domain_counts(compiled_spread.counter, compiled_spread.domain_set);
    const cluster::Topology& topology = counts.topology();
    const std::string_view noun = get_domain_noun(topology.key());
    const int domains = counts.domain_set().domain_count;
    if (domains > 0 && domains < compiled_spread.min_domains) {
      // Only the zones of a synthetic cluster are meant to be realistic.
      if (simulated_.is_synthetic() && noun != "zone" && !simulated_.get_options().synthetic_cluster.nodes_per_zone)
        return;
      limits_.push_back({"min-domains-unmet", std::int64_t{domains} * compiled_spread.max_skew,
                         FailureReason(CheckReason::kMinDomainsUnmet, compiled_spread.min_domains, domains, noun,
                                       compiled_spread.max_skew)});
      return;
    }

    const NodeSet unusable = counts.domain_set().nodes - usable;
    const int open_nodes = counts.domain_set().nodes.count() - unusable.count();
    if (open_nodes == 0) return;
    // An unusable host limits the workload only once every usable host has reached maxSkew.
    if (counts.is_per_node() && noun != "zone" &&
        std::int64_t{open_nodes} * compiled_spread.max_skew > cluster_[workload_].desired)
      return;
    std::vector<bool> seen(topology.size());
    std::vector<std::string> unusable_domains;
    NodeSet nodes(usable.words());
    int min_count = INT_MAX;
    int existing_pod_count = 0;
    unusable.for_each([&](NodeId node) {
      const DomainId domain = topology.get_domain(node);
      if (seen[to_index(domain)]) return;
      seen[to_index(domain)] = true;
      if (std::ranges::any_of(topology.get_members(domain), [&](NodeId each) { return usable.contains(each); })) return;
      unusable_domains.push_back(fmt::format("\"{}\"", topology.get_value(domain)));
      topology.add_members(domain, nodes);
      min_count = std::min(min_count, counts.get_count(node));
      existing_pod_count += counts.get_count(node);
    });
    if (unusable_domains.empty()) return;
    std::ranges::sort(unusable_domains);
    const std::int64_t max_per_domain = std::int64_t{min_count} + compiled_spread.max_skew;
    const std::int64_t total_limit = existing_pod_count + max_per_domain * (domains - std::ssize(unusable_domains));
    limits_.push_back(
        {"phantom-zone", total_limit,
         FailureReason(CheckReason::kDomainsUnusable, noun, unusable_domains, min_count, compiled_spread.max_skew,
                       max_per_domain, find_static_rejection(nodes & unusable))});
  }

  // Returns the first static filter rule that rejects any of `nodes`.
  FailureReason find_static_rejection(const NodeSet& nodes) {
    schedule::CycleState& cycle_state = simulated_.scheduler().engine().begin_cycle(next_);
    for (const schedule::FilterRule& rule : cycle_state.rules) {
      const NodeSet rejected = rule.is_static() ? cycle_state.find_rejected_nodes(rule) & nodes : NodeSet();
      if (!rejected.empty())
        return {CheckReason::kFilterRejects, format_rule_detail(cycle_state, rule, rejected, NodeSet(nodes.words()))};
    }
    return CheckReason::kNodesInfeasible;
  }

  simulate::SimulatedCluster& simulated_;
  cluster::Cluster& cluster_;
  WorkloadId workload_;
  PodId next_;
  api::SharedSpec spec_;
  schedule::CompiledPod compiled_pod_;
  FindingCollector& findings_;
  std::vector<SpreadLimit> limits_;
};

void report_spread_limit(simulate::SimulatedCluster& simulated, WorkloadId id, const SpreadLimit& limit,
                         FindingCollector& findings) {
  constexpr std::int64_t kMaxSimulatedReplicas = 10'000;
  const int desired = simulated.cluster()[id].desired;
  const Controller controller = simulated.cluster()[id].controller;
  // A node autoscaler may add usable nodes to the domain.
  if (!simulated.model().node_groups.empty() && is_scalable(controller) && limit.max_pods < kMaxSimulatedReplicas &&
      !find_scale_limit(simulated, id, std::max(desired, static_cast<int>(limit.max_pods) + 1))) {
    return;
  }
  findings.add(limit.rule_id, desired > limit.max_pods ? get_node_dependent_severity(simulated) : Severity::kWarning,
               *simulated.cluster()[id].identity,
               {CheckReason::kSpreadLimitsPods, limit.cause, limit.max_pods, desired});
}

// The result does not exist() if workload `id` has neither a template nor a pod to copy.
cluster::Pod make_next_pod(const cluster::Cluster& cluster, WorkloadId id) {
  const cluster::PodSetId set = cluster[id].get_current_set();
  if (valid(cluster[set].spec_id)) return {.spec_id = cluster[set].spec_id, .labels = cluster[set].labels, .set = set};
  if (cluster.get_pod_set_members(set).empty()) return {};
  const cluster::Pod& sample = cluster[std::ranges::min(cluster.get_pod_set_members(set))];
  return {.spec_id = sample.spec_id, .labels = sample.labels, .set = set};
}

}  // namespace

void check_placement_rules(simulate::SimulatedCluster& simulated, FindingCollector& findings) {
  cluster::Cluster& cluster = simulated.cluster();
  absl::flat_hash_set<std::pair<cluster::PodSpecId, cluster::LabelSetId>> bare_pods;
  for (const WorkloadId id : find_checkable_workloads(simulated, findings)) {
    const cluster::Pod next = make_next_pod(cluster, id);
    if (!next.exists() || !has_placement_rules(*cluster[next.spec_id].spec)) continue;
    // Each bare pod is a separate workload, so only the first of a set of equivalent pods is checked.
    if (cluster[id].controller == Controller::kNone && !bare_pods.emplace(next.spec_id, next.labels).second) continue;
    std::vector<SpreadLimit> limits;
    {
      const ScopedRollback experiment(simulated);
      limits = PlacementRuleChecker(simulated, id, cluster.add_pod(next), findings).run();
    }
    for (const SpreadLimit& limit : limits) report_spread_limit(simulated, id, limit, findings);
  }
}

}  // namespace zonal::advise
