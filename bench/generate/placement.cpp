// Places the bound pods without zonal's scheduler, so that a benchmark's input does not depend on the code that it
// measures.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "generate/cluster_plan.h"

namespace zonal::generate {
namespace {

class PodPlacer {
 public:
  PodPlacer(const ClusterPlan& plan, Random& random) : plan_(plan), random_(random), states_(plan.nodes.size()) {
    for (int node = 0; node < static_cast<int>(plan.nodes.size()); ++node) {
      const auto [pool, zone] = plan.nodes[node];
      candidates_[{pool, zone}].push_back(node);
      if (!plan.pools[pool].dedicated) candidates_[{std::nullopt, zone}].push_back(node);
    }
  }

  void place_app(App& app) {
    const int zones = std::max(1, static_cast<int>(plan_.zones.size()));
    if (app.is_zone_balanced) next_zone_ += plan_.is_cloud ? random_.next_below(zones) : 0;
    for (int replica = 0; replica < app.bound; ++replica) {
      const int zone = app.is_zone_balanced ? next_zone_++ % zones : random_.next_below(zones);
      const int node = app.kind == AppKind::kDaemonSet ? replica : choose_node(app, zone);
      NodeState& state = states_[node];
      state.used.millicores += app.request.millicores;
      state.used.mebibytes += app.request.mebibytes;
      ++state.pods;
      state.last_app = &app;
      app.nodes.push_back(node);
    }
  }

 private:
  struct NodeState {
    ResourceAmounts used;
    int pods = 0;
    // Applications are placed one at a time, so this detects a replica of the same application.
    const App* last_app = nullptr;
  };

  // Picks the least loaded of a few random nodes, which fills the nodes about as evenly as kube-scheduler does.
  int choose_node(const App& app, int zone) {
    constexpr int kSampleCount = 6;
    const bool can_change_zone =
        app.zone_spread != RuleStrength::kHard && app.zone_anti_affinity != RuleStrength::kHard && !plan_.is_cloud;
    const int zones = can_change_zone ? std::max(1, static_cast<int>(plan_.zones.size())) : 1;
    for (int shift = 0; shift < zones; ++shift) {
      const std::vector<int>& nodes = candidates_[{app.pool, can_change_zone ? (zone + shift) % zones : zone}];
      if (nodes.empty()) continue;
      std::optional<int> best;
      for (int draw = 0; draw < kSampleCount; ++draw) {
        const int node = nodes[random_.next_below(nodes.size())];
        if (can_fit(node, app) && (!best || compute_cost(node, app) < compute_cost(*best, app))) best = node;
      }
      const std::size_t start = random_.next_below(nodes.size());
      for (std::size_t i = 0; !best && i < nodes.size(); ++i) {
        if (const int node = nodes[(start + i) % nodes.size()]; can_fit(node, app)) best = node;
      }
      if (best) return *best;
    }
    throw std::runtime_error(fmt::format("{} does not fit: ask for more nodes or fewer bound pods", app.name));
  }

  [[nodiscard]] ResourceAmounts get_allocatable(int node) const {
    return plan_.pools[plan_.nodes[node].pool].allocatable;
  }

  [[nodiscard]] bool can_fit(int node, const App& app) const {
    const NodeState& state = states_[node];
    return state.pods < kPodsPerNode &&
           state.used.millicores + app.request.millicores <= get_allocatable(node).millicores &&
           state.used.mebibytes + app.request.mebibytes <= get_allocatable(node).mebibytes &&
           (app.host_anti_affinity != RuleStrength::kHard || state.last_app != &app);
  }

  [[nodiscard]] double compute_cost(int node, const App& app) const {
    const NodeState& state = states_[node];
    return std::max(static_cast<double>(state.used.millicores) / get_allocatable(node).millicores,
                    static_cast<double>(state.used.mebibytes) / get_allocatable(node).mebibytes) +
           (state.last_app == &app ? 1 : 0);
  }

  const ClusterPlan& plan_;
  Random& random_;
  std::vector<NodeState> states_;
  std::map<std::pair<std::optional<int>, int>, std::vector<int>> candidates_;  // By pool and zone.
  int next_zone_ = 0;
};

}  // namespace

void place_pods(ClusterPlan& plan, Random& random) {
  std::vector<App*> order;
  order.reserve(plan.apps.size());
  for (App& app : plan.apps) order.push_back(&app);
  // Places the most constrained applications first. The others keep their order, so that each node gets pods of all
  // sizes.
  std::ranges::stable_sort(order, {}, [](const App* app) {
    return app->kind == AppKind::kDaemonSet ? 0 : app->pool ? 1 : app->request.millicores > 2000 ? 2 : 3;
  });
  PodPlacer placer(plan, random);
  for (App* app : order) placer.place_app(*app);
}

}  // namespace zonal::generate
