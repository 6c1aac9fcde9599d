#include <map>
#include <set>

#include "advise/rebalance/rebalance.h"
#include "advise/rebalance/skew_metric.h"
#include "assess/unavailability.h"
#include "model/reasons/fix.h"
#include "simulate/drain.h"
#include "simulate/simulation.h"

namespace zonal::advise {
namespace {

using cluster::NodeId;
using cluster::PodId;
using cluster::WorkloadId;
using simulate::SimulatedCluster;
using simulate::Simulation;

constexpr std::size_t kMaxCandidatePods = 12;  // Per eviction.
constexpr std::uint64_t kSeedsPerMove = 4;

struct EvictionTrial {
  PodId pod = PodId::kNone;
  SkewScore after;  // The worst score over the seeds.
  std::optional<FailureReason> failure;
};

class RebalancePlanner {
 public:
  RebalancePlanner(SimulatedCluster& simulated, std::uint64_t seed)
      : simulated_(simulated),
        cluster_(simulated.cluster()),
        metrics_(simulated),
        seeds_(seed),
        first_new_pod_id_(simulated.mark().cluster.pods) {}

  // One workload's evictions can free capacity for another, so repeat until a pass adds no eviction.
  RebalancePlan run(std::vector<WorkloadId> skewed, int runs) && {
    const SimulatedCluster::Mark start = simulated_.mark();
    std::erase_if(skewed, [this](WorkloadId id) { return metrics_.compute_score(cluster_, id).moves == 0; });
    for (const WorkloadId id : skewed)
      plan_.workloads.push_back({.workload = cluster_[id].identity->get_key(), .before = count_zone_pods(id)});
    for (std::size_t before = SIZE_MAX; std::exchange(before, evicted_.size()) != evicted_.size();) {
      for (std::size_t i = 0; i < skewed.size(); ++i) rebalance_workload(skewed[i], plan_.workloads[i]);
    }
    const auto count_remaining_moves = [&] {
      int moves = 0;
      for (const WorkloadId id : skewed) moves += metrics_.compute_score(cluster_, id).moves;
      return moves;
    };
    for (std::size_t i = 0; i < skewed.size(); ++i) {
      Imbalance& each = plan_.workloads[i];
      each.after = count_zone_pods(skewed[i]);
      each.is_restored = metrics_.compute_score(cluster_, skewed[i]).moves == 0;
      if (each.is_restored) each.obstacle.reset();
    }
    const int planned = count_remaining_moves();
    for (; plan_.runs < runs && !evicted_.empty(); ++plan_.runs) {
      simulated_.roll_back(start);
      const bool is_successful =
          std::ranges::all_of(evicted_, [this](PodId pod) { return !simulate_eviction(pod, seeds_.next()); });
      plan_.runs_as_planned += is_successful && count_remaining_moves() <= planned ? 1 : 0;
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::string get_node_zone(NodeId node) const {
    return std::string(cluster_.nodes()[node].object->get_zone());
  }

  [[nodiscard]] Imbalance::ZonePodCounts count_zone_pods(WorkloadId id) {
    if (zone_names_.empty())
      cluster_.nodes().present().for_each([this](NodeId node) { zone_names_[get_node_zone(node)] = 0; });
    std::map<std::string, int> zones = zone_names_;
    for (const PodId pod : cluster_.get_workload_pods(id)) {
      if (cluster_[pod].is_serving() && cluster_.nodes()[cluster_[pod].node].object)
        ++zones[get_node_zone(cluster_[pod].node)];
    }
    zones.erase("");
    return {zones.begin(), zones.end()};
  }

  // Evicts `pod` and stabilizes the cluster. Returns the reason for a failure, if any.
  std::optional<FailureReason> simulate_eviction(PodId pod, std::uint64_t seed) {
    if (!cluster_[pod].exists()) return FixReason::kPodGone;
    const WorkloadId id = cluster_.get_workload_id(pod);
    const int serving = cluster_.get_replica_counts(id).serving;
    Simulation simulation(simulated_, seed);
    if (auto blocked = evict_within_budgets(simulation, {&pod, 1}); !blocked.empty()) return blocked.front().reason;
    simulation.run();
    std::optional<FailureReason> failure;
    for (const simulate::ReadyTimeline& timeline : simulation.recorder().timelines()) {
      if (timeline.has_lost_pod && timeline.workload != id &&
          !assess::is_placeholder_workload(cluster_, timeline.workload)) {
        failure = FailureReason(FixReason::kPreemptsOther, cluster_[timeline.workload].identity->get_key());
      }
    }
    if (cluster_.get_replica_counts(id).serving < serving)
      failure = FailureReason(FixReason::kNotRescheduled, assess::explain_unavailability(simulation, id).reasons);
    simulation.commit();
    return failure;
  }

  // Returns one pod per node, from the fullest domains first. Replacement pods have no names yet, so they are never
  // evicted.
  [[nodiscard]] std::vector<PodId> find_eviction_candidates(WorkloadId id) const {
    std::vector<std::pair<double, PodId>> ranked;
    for (const PodId pod : cluster_.get_workload_pods(id)) {
      if (to_index(pod) < first_new_pod_id_ && cluster_[pod].is_serving()) ranked.emplace_back(0, pod);
    }
    for (const std::size_t metric_index : metrics_.get_metric_indexes(id)) {
      const SkewMetric& metric = metrics_.metrics()[metric_index];
      const std::vector<int> counts = metric.count_pods_by_domain(cluster_);
      const double weight = metric.compute_score(cluster_).moves > 0 ? 1 : 1e-3;
      for (auto& [rank, pod] : ranked) {
        const NodeId node = cluster_[pod].node;
        if (metric.nodes.contains(node))
          rank -= weight * counts[to_index(cluster_.nodes().get_topology(metric.topology).get_domain(node))];
      }
    }
    std::ranges::sort(ranked);
    std::set<std::pair<NodeId, cluster::ClaimListId>> seen;
    std::vector<PodId> pods;
    for (const auto& [rank, pod] : ranked) {
      if (pods.size() < kMaxCandidatePods && seen.emplace(cluster_[pod].node, cluster_[pod].claims).second)
        pods.push_back(pod);
    }
    return pods;
  }

  // Scores the eviction of `pod` by its worst result over kSeedsPerMove seeds.
  EvictionTrial evaluate_eviction(PodId pod, WorkloadId id, const SkewScore& current_score, std::uint64_t seed) {
    const SimulatedCluster::Mark before = simulated_.mark();
    EvictionTrial move{.pod = pod};
    for (std::uint64_t i = 0; i < kSeedsPerMove && !move.failure; ++i) {
      move.failure = simulate_eviction(pod, seed + i);
      move.after = std::max(move.after, metrics_.compute_score(cluster_, id));
      simulated_.roll_back(before);
      if (move.failure || move.after < current_score) continue;
      move.failure = valid(cluster_[pod].claims) ? FixReason::kReturnsToDisk : FixReason::kNoImprovement;
    }
    return move;
  }

  EvictionTrial find_best_eviction(WorkloadId id, const SkewScore& current_score, std::uint64_t seed) {
    const auto is_unmet = [this](std::size_t metric_index) {
      return metrics_.metrics()[metric_index].compute_score(cluster_).moves > 0;
    };
    const auto ideal = current_score.moves - std::ranges::count_if(metrics_.get_metric_indexes(id), is_unmet);
    std::optional<EvictionTrial> best;
    for (const PodId pod : find_eviction_candidates(id)) {
      EvictionTrial move = evaluate_eviction(pod, id, current_score, seed);
      if (!best || (!move.failure && (best->failure || move.after < best->after))) best = std::move(move);
      if (!best->failure && best->after.moves <= ideal) break;
    }
    return best.value_or(EvictionTrial{.failure = FixReason::kNoPodToEvict});
  }

  [[nodiscard]] std::optional<FailureReason> find_eviction_obstacle(WorkloadId id) const {
    const cluster::Workload& workload = cluster_[id];
    if (!is_scalable(workload.controller)) {
      return FixReason::kNotReplaceable;
    }
    if (!cluster_[cluster_[workload.get_current_set()].spec_id].spec->ephemeral_claims.empty()) {
      return FixReason::kEphemeralVolumes;
    }
    if (cluster_.get_replica_counts(id).serving < 2) return FixReason::kOnlyReadyPod;
    return assess::find_unknown_reason(simulated_, id);
  }

  void rebalance_workload(WorkloadId id, Imbalance& imbalance) {
    if (imbalance.obstacle = find_eviction_obstacle(id); imbalance.obstacle) return;
    // An eviction that does not reduce `moves` stays in the plan only if a later eviction does.
    SimulatedCluster::Mark kept = simulated_.mark();
    std::size_t kept_evictions = evicted_.size();
    for (SkewScore current_score = metrics_.compute_score(cluster_, id); current_score.moves > 0;) {
      const std::uint64_t seed = seeds_.next();
      EvictionTrial move = find_best_eviction(id, current_score, seed);
      if (imbalance.obstacle = std::move(move.failure); imbalance.obstacle) break;
      commit_eviction(move.pod, id, seed);
      if (const SkewScore previous_score = std::exchange(current_score, metrics_.compute_score(cluster_, id));
          current_score.moves == previous_score.moves)
        continue;
      kept = simulated_.mark();
      imbalance.evictions += static_cast<int>(evicted_.size() - kept_evictions);
      kept_evictions = evicted_.size();
    }
    simulated_.roll_back(kept);
    evicted_.resize(kept_evictions);
    plan_.evictions.resize(kept_evictions);
  }

  void commit_eviction(PodId pod, WorkloadId id, std::uint64_t seed) {
    const NodeId from = cluster_[pod].node;
    Eviction eviction{cluster_[id].identity->ns, cluster_.name(pod), cluster_[id].identity->get_key(),
                      cluster_.nodes().name(from), get_node_zone(from)};
    std::vector<PodId> placed = cluster_.get_workload_pods(id);
    std::erase_if(placed, [this](PodId each) { return !cluster_[each].is_bound(); });
    simulate_eviction(pod, seed);
    for (const PodId each : cluster_.get_workload_pods(id)) {
      if (!cluster_[each].is_bound() || std::ranges::binary_search(placed, each)) continue;
      eviction.to_node = cluster_.nodes().name(cluster_[each].node);
      eviction.to_zone = get_node_zone(cluster_[each].node);
    }
    evicted_.push_back(pod);
    plan_.evictions.push_back(std::move(eviction));
  }

  SimulatedCluster& simulated_;
  cluster::Cluster& cluster_;
  SkewMetricIndex metrics_;
  Random seeds_;
  std::uint32_t first_new_pod_id_;  // Pod ids from here on are replacements.
  std::map<std::string, int> zone_names_;
  std::vector<PodId> evicted_;
  RebalancePlan plan_;
};

}  // namespace

RebalancePlan plan_rebalance(SimulatedCluster& simulated, const simulate::RunOptions& run_options,
                             const std::vector<WorkloadId>& selected_workloads, const std::string& ns) {
  const SimulatedCluster::Mark mark = simulated.mark();
  prepare_cluster(simulated, run_options.steps, simulated.get_options().seed, run_options.scales_up);
  std::vector<WorkloadId> workloads;
  for (const WorkloadId id : simulated.cluster().workloads().get_ids()) {
    if ((selected_workloads.empty() || std::ranges::count(selected_workloads, id) > 0) &&
        (ns.empty() || simulated.cluster()[id].identity->ns == ns))
      workloads.push_back(id);
  }
  RebalancePlan plan = RebalancePlanner(simulated, simulated.get_options().seed)
                           .run(std::move(workloads), get_run_count(simulated, run_options));
  simulated.roll_back(mark);
  return plan;
}

}  // namespace zonal::advise
