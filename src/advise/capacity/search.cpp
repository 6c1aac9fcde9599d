// Grows a plan until every outage has enough capacity, removes unneeded nodes, and then tests all smaller plans if
// there are few enough.
#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "advise/capacity/capacity.h"
#include "advise/capacity/expansion_options.h"
#include "assess/unavailability.h"
#include "simulate/simulation.h"

namespace zonal::advise {
namespace {

using cluster::NodeId;
using cluster::PodId;
using cluster::WorkloadId;
using simulate::SimulatedCluster;
using simulate::Simulation;

using NodeCounts = std::vector<int>;  // New node counts, indexed by expansion option.

constexpr std::array kFailureModes{simulate::FailureMode::kUnreachable, simulate::FailureMode::kDeleted};
// The limit on the plan count times the pod count. Most plans fail in their first outage, so this is about one second
// of work.
constexpr double kMaxExhaustiveWork = 1e6;

int sum_node_counts(const NodeCounts& counts) { return std::reduce(counts.begin(), counts.end()); }

// The nodes that one outage needs in addition to the plan.
struct AdditionalNodes {
  NodeCounts counts;
  std::map<WorkloadId, FailureReasons> unschedulable;
};

class CapacitySearch {
 public:
  CapacitySearch(SimulatedCluster& simulated, const simulate::RunOptions& run_options)
      : simulated_(simulated),
        run_options_(run_options),
        zones_(make_domain_targets(simulated)),
        options_(find_expansion_options(simulated, zones_)),
        excluded_(simulated.cluster().workloads().size()) {
    run_options_.scales_up = false;
    run_options_.runs = get_run_count(simulated, run_options);
  }

  CapacityPlan run() && {
    NodeCounts plan(options_.size());
    while (grow_plan(plan)) continue;
    CapacityPlan result{.runs = *run_options_.runs};
    const SimulatedCluster::Mark mark = simulated_.mark();
    if (sum_node_counts(plan) > 0) {
      prepare_cluster(simulated_, run_options_.steps, simulated_.get_options().seed,
                      /*scales_up=*/false);
      result.lower_bound = compute_node_lower_bound(simulated_, zones_, options_, excluded_);
      simulated_.roll_back(mark);
    }
    prune_plan(plan, result.lower_bound);
    result.is_minimal = search_smaller_plans(plan, result.lower_bound);
    result.node_count = sum_node_counts(plan);

    const std::vector<NodeId> nodes = install_plan(plan);
    auto next = nodes.begin();
    for (std::size_t i = 0; i < options_.size(); ++i) {
      if (plan[i] == 0) continue;
      const ExpansionOption& option = options_[i];
      NodeGroupIncrease& increase = result.increases.emplace_back(NodeGroupIncrease{
          option.node_group, zones_[option.zone].domains.front(), option.template_node.object->allocatable});
      for (int count = 0; count < plan[i]; ++count)
        increase.nodes.push_back(simulated_.cluster().nodes()[*next++].object);
    }
    simulated_.roll_back(mark);
    for (auto& [id, reasons] : unschedulable_)
      result.unschedulable.push_back({simulated_.cluster()[id].identity->get_key(), std::move(reasons)});
    return result;
  }

 private:
  [[nodiscard]] NodeId make_node(Simulation& simulation, const ExpansionOption& option) const {
    const cluster::Nodes& nodes = simulation.cluster().nodes();
    std::string name;
    for (std::uint32_t number = nodes.get_slot_count(); name.empty() || valid(nodes.find(name)); ++number)
      name = fmt::format("added-{}", number);
    return simulation.nodes().prepare_node(option.template_node, name);
  }

  // Adds the nodes of `plan` before any controller has run, as if they had been in the input.
  std::vector<NodeId> install_plan(const NodeCounts& plan) {
    Simulation simulation(simulated_, 0);
    std::vector<NodeId> nodes;
    for (std::size_t i = 0; i < options_.size(); ++i) {
      for (int count = 0; count < plan[i]; ++count) nodes.push_back(make_node(simulation, options_[i]));
    }
    simulation.nodes().restore_nodes(nodes);
    simulation.commit();
    return nodes;
  }

  // Calls `visit` at the end of each outage of each run, and once per run with no failure. Stops when `visit` returns
  // false.
  template <typename Visit>
  bool visit_outages(const NodeCounts& plan, int runs, const Visit& visit) {
    const SimulatedCluster::Mark mark = simulated_.mark();
    install_plan(plan);
    simulate::RunOptions run_options = run_options_;
    run_options.runs = runs;
    std::atomic<bool> should_continue = true;
    const std::size_t outage_count = zones_.size() * kFailureModes.size();
    execute_run_tasks(simulated_, run_options, outage_count + 1, [&](const simulate::RunTask& task) {
      if (!should_continue) return;
      Simulation simulation(task.simulated_cluster, task.seed);
      const std::size_t zone = task.task_index / kFailureModes.size();
      if (zone < zones_.size())
        simulation.nodes().fail_nodes(zones_[zone].get_nodes(task.simulated_cluster),
                                      kFailureModes[task.task_index % kFailureModes.size()]);
      simulation.run();
      if (!visit(simulation, zone, task.run * (outage_count + 1) + task.task_index)) should_continue = false;
    });
    simulated_.roll_back(mark);
    return should_continue;
  }

  // Whether the drill would report the workload of `pod` for its pending pods. A `zone` of zones_.size() means no
  // failure.
  [[nodiscard]] bool needs_capacity(Simulation& simulation, PodId pod, std::size_t zone) const {
    const cluster::Cluster& cluster = simulation.cluster();
    const WorkloadId id = cluster.get_workload_id(pod);
    if (excluded_[to_index(id)] || valid(cluster[pod].pinned_node) || assess::is_placeholder_workload(cluster, id))
      return false;
    if (zone == zones_.size()) return cluster[pod].source == nullptr;
    const simulate::ReadyTimeline* timeline = simulation.recorder().find(id);
    return timeline != nullptr && timeline->has_lost_pod && timeline->ready_before > 0 && !timeline->recovered_at &&
           assess::explain_unavailability(simulation, id, assess::DetailLevel::kNone).obstacle ==
               Obstacle::kUnschedulable;
  }

  [[nodiscard]] std::vector<PodId> find_pods_needing_capacity(Simulation& simulation, std::size_t zone) const {
    std::vector<PodId> pods;
    for (simulate::UnschedulablePodGroup& group : simulation.state().unschedulable_groups) {
      const PodId pod = simulation.queue().get_first_pending_pod(group);
      if (valid(pod) && needs_capacity(simulation, pod, zone)) pods.push_back(pod);
    }
    std::ranges::sort(pods);
    return pods;
  }

  bool is_plan_sufficient(const NodeCounts& plan) {
    const auto has_capacity = [this](Simulation& simulation, std::size_t zone, std::size_t) {
      return find_pods_needing_capacity(simulation, zone).empty();
    };
    return visit_outages(plan, 1, has_capacity) &&
           (run_options_.runs == 1 || visit_outages(plan, *run_options_.runs, has_capacity));
  }

  // Orders the options outside `zone`: those that fit the most such pods first, then by fewest planned nodes in the
  // option and in its zone, then groups that already exist in the zone.
  [[nodiscard]] std::vector<std::size_t> rank_options(const cluster::CompiledPodSpec& compiled_spec, std::size_t zone,
                                                      const NodeCounts& plan) const {
    std::vector<int> by_zone(zones_.size());
    for (std::size_t i = 0; i < options_.size(); ++i) by_zone[options_[i].zone] += plan[i];
    const auto get_rank = [&](std::size_t i) {
      const api::Resources& size = options_[i].template_node.object->allocatable;
      const double share = std::max((compiled_spec.get_request(cluster::ResourceId::kCpu) + 1) /
                                        static_cast<double>(size.get(api::kCpu).milli + 1),
                                    compiled_spec.get_request(cluster::ResourceId::kMemory) /
                                        static_cast<double>(size.get(api::kMemory).to_units() + 1));
      return std::tuple(share, plan[i], by_zone[options_[i].zone], options_[i].is_new_to_zone, i);
    };
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < options_.size(); ++i) {
      if (options_[i].zone != zone) order.push_back(i);
    }
    std::ranges::sort(order, {}, get_rank);
    return order;
  }

  // Adds the best-ranked node that fits `pod`, and returns the index of its option.
  std::optional<std::size_t> add_node_for_pod(Simulation& simulation, PodId pod, std::size_t zone,
                                              const NodeCounts& plan, std::vector<NodeId>& prepared_nodes) const {
    cluster::Cluster& cluster = simulation.cluster();
    for (const std::size_t i : rank_options(cluster.get_pod_spec(pod), zone, plan)) {
      if (!valid(prepared_nodes[i])) prepared_nodes[i] = make_node(simulation, options_[i]);
      const NodeId node = prepared_nodes[i];
      cluster.update_node(node, [](cluster::Node& row) { row.present = true; });
      const bool fits = simulation.simulated_cluster().scheduler().feasible(pod).contains(node);
      cluster.update_node(node, [](cluster::Node& row) { row.present = false; });
      if (!fits) continue;
      prepared_nodes[i] = NodeId::kNone;
      simulation.nodes().join_node(node);
      simulation.run();
      // The node's DaemonSet pods may have left too little capacity.
      const auto is_unpinned = [&](const cluster::BoundPod& each) { return !valid(cluster[each.pod].pinned_node); };
      if (std::ranges::any_of(cluster.get_bound_pods(node), is_unpinned)) return i;
    }
    return std::nullopt;
  }

  AdditionalNodes compute_additional_nodes(Simulation& simulation, std::size_t zone, NodeCounts plan) const {
    AdditionalNodes additional{.counts = NodeCounts(options_.size())};
    std::vector<NodeId> prepared_nodes(options_.size(), NodeId::kNone);
    // Scheduling one pod can unblock another, so only a pass that adds no node identifies the unschedulable pods.
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const PodId pod : find_pods_needing_capacity(simulation, zone)) {
        if (!simulation.cluster()[pod].exists() || simulation.cluster()[pod].is_bound()) continue;
        const std::optional<std::size_t> option = add_node_for_pod(simulation, pod, zone, plan, prepared_nodes);
        if (!option) continue;
        ++plan[*option];
        ++additional.counts[*option];
        has_grown = true;
      }
    }
    for (const PodId pod : find_pods_needing_capacity(simulation, zone)) {
      const WorkloadId id = simulation.cluster().get_workload_id(pod);
      if (!additional.unschedulable.contains(id))
        additional.unschedulable[id] = assess::explain_unavailability(simulation, id).reasons;
    }
    return additional;
  }

  // Adds to `plan` the nodes of the outage that needs the most. Returns whether another pass is needed.
  bool grow_plan(NodeCounts& plan) {
    std::map<std::size_t, AdditionalNodes> additional_by_task;
    std::mutex mutex;
    visit_outages(plan, *run_options_.runs, [&](Simulation& simulation, std::size_t zone, std::size_t task_id) {
      AdditionalNodes additional = compute_additional_nodes(simulation, zone, plan);
      const std::lock_guard lock(mutex);
      additional_by_task.emplace(task_id, std::move(additional));
      return true;
    });
    const NodeCounts* largest = &additional_by_task.begin()->second.counts;
    const std::size_t previous_count = unschedulable_.size();
    for (const auto& [task_id, additional] : additional_by_task) {
      if (sum_node_counts(additional.counts) > sum_node_counts(*largest)) largest = &additional.counts;
      unschedulable_.insert(additional.unschedulable.begin(), additional.unschedulable.end());
    }
    for (const auto& [id, reasons] : unschedulable_) excluded_[to_index(id)] = true;
    // Some of the additional nodes were for the newly excluded workloads.
    if (unschedulable_.size() > previous_count) return true;
    std::ranges::transform(plan, *largest, plan.begin(), std::plus());
    return sum_node_counts(*largest) > 0;
  }

  // Removes nodes from each option in turn. The step size doubles after a success and halves after a failure.
  void prune_plan(NodeCounts& plan, int bound) {
    NodeCounts steps(plan.size(), 1);
    for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
      for (std::size_t i = 0; i < plan.size(); ++i) {
        const int step = std::min({steps[i], plan[i], sum_node_counts(plan) - bound});
        if (step <= 0) continue;
        plan[i] -= step;
        const bool is_sufficient = is_plan_sufficient(plan);
        if (!is_sufficient) plan[i] += step;
        steps[i] = is_sufficient ? 2 * step : step / 2;
        has_shrunk = has_shrunk || steps[i] > 0;
      }
    }
  }

  // Searches for a sufficient plan that has `remaining` more nodes in the options from index `first` on.
  bool find_plan(NodeCounts& plan, std::size_t first, int remaining) {
    if (remaining == 0) return is_plan_sufficient(plan);
    for (std::size_t i = first; i < plan.size(); ++i) {
      ++plan[i];
      if (find_plan(plan, i, remaining - 1)) return true;
      --plan[i];
    }
    return false;
  }

  // Returns whether `plan` is proven to be minimal.
  bool search_smaller_plans(NodeCounts& plan, int bound) {
    double pods = 1;
    for (const cluster::Workload& workload : simulated_.cluster().workloads()) pods += workload.desired;
    for (int size = sum_node_counts(plan) - 1; size >= bound; --size) {
      double plans = 1;
      for (int i = 1; i <= size; ++i) plans *= static_cast<double>(options_.size() - 1 + i) / i;
      if (plans * pods > kMaxExhaustiveWork) return false;
      NodeCounts smaller(options_.size());
      if (!find_plan(smaller, 0, size)) break;
      plan = std::move(smaller);
    }
    return true;
  }

  SimulatedCluster& simulated_;
  simulate::RunOptions run_options_;
  std::vector<simulate::FailureTarget> zones_;
  std::vector<ExpansionOption> options_;
  std::vector<bool> excluded_;  // Indexed by workload; true for the keys of `unschedulable_`.
  std::map<WorkloadId, FailureReasons> unschedulable_;
};

}  // namespace

CapacityPlan plan_capacity(SimulatedCluster& simulated, const simulate::RunOptions& run_options) {
  return CapacitySearch(simulated, run_options).run();
}

}  // namespace zonal::advise
