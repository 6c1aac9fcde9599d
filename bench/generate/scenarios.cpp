// The workloads of Kubernetes' benchmark test/integration/scheduler_perf, with the pod counts of its 5,000-node runs,
// followed by worst cases for a naive simulator.
#include <fmt/core.h>

#include <algorithm>

#include "generate/cluster_plan.h"

namespace zonal::generate {
namespace {

ClusterPlan make_uniform_nodes(int count, int zones, ResourceAmounts allocatable) {
  ClusterPlan plan{.pools = {{"default", "", allocatable}}, .is_cloud = false};
  for (int zone = 1; zone <= zones; ++zone) plan.zones.push_back(fmt::format("zone-{}", zone));
  for (int i = 0; i < count; ++i) plan.nodes.push_back({0, i % std::max(1, zones)});
  return plan;
}

App make_bare_pods(std::string ns, const std::string& name, int bound, int pending) {
  return {.ns = std::move(ns),
          .name = name,
          .label = name,
          .image = "registry.k8s.io/pause:3.10",
          .request = {100, 500},
          .bound = bound,
          .pending = pending};
}

// scheduler_perf's structure: the `initial` pods are bound at the start, and the `measured` pods are pending.
struct SchedulerPerfCase {
  SchedulerPerfCase(ClusterSize size, int zones)
      : plan(make_uniform_nodes(size.nodes, zones, {4000, 32 * 1024})),
        initial(make_bare_pods("sched-0", "initial", size.bound, 0)),
        measured(make_bare_pods("sched-1", "measured", 0, size.pending)) {}

  // Gives both pod sets the same label and the same `rule`, which selects pods in both namespaces.
  ClusterPlan build_with_shared_rule(RuleStrength App::* rule, RuleStrength strength) {
    for (App* app : {&initial, &measured}) {
      app->label = app->affinity_target = "shared";
      app->term_namespaces = {"sched-0", "sched-1"};
      app->*rule = strength;
    }
    return build_plan();
  }

  ClusterPlan build_plan() {
    plan.apps.push_back(initial);
    plan.apps.push_back(measured);
    return plan;
  }

  ClusterPlan plan;
  App initial;
  App measured;
};

const PriorityClass& get_high_priority() {
  static const PriorityClass kHigh{"high", 10};
  return kHigh;
}

ClusterPlan make_basic_plan(ClusterSize size, Random&) { return SchedulerPerfCase(size, 0).build_plan(); }

template <RuleStrength kStrength>
ClusterPlan make_spread_plan(ClusterSize size, Random&) {
  SchedulerPerfCase test(size, 3);
  test.measured.zone_spread = kStrength;
  test.measured.max_skew = 5;
  test.measured.has_service =
      kStrength == RuleStrength::kNone;  // The default constraints take their selector from a Service.
  return test.build_plan();
}

template <RuleStrength kStrength>
ClusterPlan make_affinity_plan(ClusterSize size, Random&) {
  return SchedulerPerfCase(size, kStrength == RuleStrength::kHard ? 1 : 0)
      .build_with_shared_rule(&App::affinity, kStrength);
}

template <RuleStrength kStrength>
ClusterPlan make_anti_affinity_plan(ClusterSize size, Random&) {
  return SchedulerPerfCase(size, 0).build_with_shared_rule(&App::host_anti_affinity, kStrength);
}

ClusterPlan make_preemption_plan(ClusterSize size, Random&) {
  SchedulerPerfCase test(size, 0);
  test.initial.request.millicores = 900;
  test.initial.grace_seconds = 0;
  test.measured.request.millicores = 3000;
  test.measured.priority = get_high_priority();
  return test.build_plan();
}

// scheduler_perf adds five oversized pods per second while about 200 ordinary pods are scheduled.
ClusterPlan make_unschedulable_plan(ClusterSize size, Random&) {
  SchedulerPerfCase test(size, 0);
  App oversized = make_bare_pods("sched-1", "oversized", 0, (size.pending + 39) / 40);
  oversized.request.millicores = 9000;
  oversized.priority = get_high_priority();
  test.measured.pending -= oversized.pending;
  test.plan.apps.push_back(oversized);
  return test.build_plan();
}

constexpr ResourceAmounts kLargeNode{16'000, 64 * 1024};

// Divides the pods among `count` Deployments, and calls `customize` on each.
template <typename Customizer>
void add_deployments(ClusterPlan& plan, std::string_view name, int count, ClusterSize size,
                     const Customizer& customize) {
  const auto get_share = [count](int total, int index) { return total / count + (index < total % count ? 1 : 0); };
  for (int i = 0; i < count; ++i) {
    App app = make_bare_pods(fmt::format("team-{:03}", i / 25), fmt::format("{}-{}", name, i), get_share(size.bound, i),
                             get_share(size.pending, i));
    app.kind = AppKind::kDeployment;
    app.request = {500, 1024};
    customize(app, i);
    if (app.count_replicas() > 0) plan.apps.push_back(std::move(app));
  }
}

ClusterPlan make_unique_specs_plan(ClusterSize size, Random&) {
  ClusterPlan plan = make_uniform_nodes(size.nodes, 3, kLargeNode);
  add_deployments(plan, "single", size.bound + size.pending, {}, [&](App& app, int index) {
    (index < size.bound ? app.bound : app.pending) = 1;
    app.request = {100 + index % 500, 256 + index / 500};
    app.zone_spread = index % 2 == 0 ? RuleStrength::kHard : RuleStrength::kNone;
    app.host_anti_affinity = index % 3 == 0 ? RuleStrength::kSoft : RuleStrength::kNone;
  });
  return plan;
}

ClusterPlan make_one_deployment_plan(ClusterSize size, Random&) {
  ClusterPlan plan = make_uniform_nodes(size.nodes, 3, kLargeNode);
  add_deployments(plan, "giant", 1, size, [](App& app, int) {
    app.zone_spread = RuleStrength::kSoft;
    app.host_spread = app.has_service = app.has_budget = true;
    app.host_anti_affinity = RuleStrength::kSoft;
  });
  return plan;
}

ClusterPlan make_host_anti_affinity_plan(ClusterSize size, Random&) {
  ClusterPlan plan = make_uniform_nodes(size.nodes, 3, kLargeNode);
  const int replicas = std::clamp(size.nodes / 2, 1, 60);
  add_deployments(plan, "apart", (size.bound + size.pending) / replicas + 1, size,
                  [](App& app, int) { app.host_anti_affinity = RuleStrength::kHard; });
  return plan;
}

// Each pending pod fits an empty node and has a higher priority than some bound pods, so preemption is attempted and
// fails.
ClusterPlan make_never_fit_plan(ClusterSize size, Random&) {
  ClusterPlan plan = make_uniform_nodes(size.nodes, 3, kLargeNode);
  add_deployments(plan, "running", size.bound / 50 + 1, {.bound = size.bound}, [](App& app, int index) {
    if (index % 10 != 9) app.priority = get_high_priority();
  });
  add_deployments(plan, "oversized", size.pending / 100 + 1, {.pending = size.pending}, [](App& app, int index) {
    app.request.millicores = kLargeNode.millicores - index % 400;
    app.priority = get_high_priority();
  });
  return plan;
}

ClusterPlan make_mass_preemption_plan(ClusterSize size, Random&) {
  ClusterPlan plan = make_uniform_nodes(size.nodes, 3, kLargeNode);
  const int per_node = std::max(1, (size.bound + size.nodes - 1) / size.nodes);
  add_deployments(plan, "filler", size.bound / 100 + 1, {.bound = size.bound}, [&](App& app, int index) {
    app.request = {kLargeNode.millicores / per_node, 256};
    app.grace_seconds = 0;
    app.has_budget = index % 4 == 0;
  });
  add_deployments(plan, "urgent", size.pending / 100 + 1, {.pending = size.pending}, [](App& app, int) {
    app.request.millicores = kLargeNode.millicores / 4;
    app.priority = get_high_priority();
  });
  return plan;
}

}  // namespace

const std::vector<Scenario>& get_scenarios() {
  static const std::vector<Scenario> kScenarios = {
      {"mix", "a realistic cluster, with thousands of workloads of every kind", 30, 0, make_mix_plan},
      {"basic", "pods with no rules", 0.2, 2, make_basic_plan},
      {"hard-spread", "zone spread, DoNotSchedule", 1, 1, make_spread_plan<RuleStrength::kHard>},
      {"soft-spread", "zone spread, ScheduleAnyway", 1, 1, make_spread_plan<RuleStrength::kSoft>},
      {"default-spread", "the default constraints, through a Service", 1, 2, make_spread_plan<RuleStrength::kNone>},
      {"required-affinity", "required pod affinity, in one zone", 1, 1, make_affinity_plan<RuleStrength::kHard>},
      {"preferred-affinity", "preferred pod affinity by host", 1, 1, make_affinity_plan<RuleStrength::kSoft>},
      {"required-anti-affinity", "required anti-affinity by host", 0.2, 0.4,
       make_anti_affinity_plan<RuleStrength::kHard>},
      {"preferred-anti-affinity", "preferred anti-affinity by host", 1, 1,
       make_anti_affinity_plan<RuleStrength::kSoft>},
      {"preemption", "each pending pod evicts three of a node's four", 4, 1, make_preemption_plan},
      {"unschedulable", "one pending pod in 40 fits nowhere", 0.02, 2, make_unschedulable_plan},
      {"own-shape", "no two pods alike, each with its own Deployment", 10, 2, make_unique_specs_plan},
      {"one-deployment", "all pods in one Deployment", 10, 2, make_one_deployment_plan},
      {"host-anti-affinity", "required anti-affinity by host on every workload", 10, 2, make_host_anti_affinity_plan},
      {"never-fit", "pending pods that fit nowhere, even by preemption", 10, 10, make_never_fit_plan},
      {"mass-preemption", "full nodes, and pending pods that each evict five", 20, 2, make_mass_preemption_plan},
  };
  return kScenarios;
}

}  // namespace zonal::generate
