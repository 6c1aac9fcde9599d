// The "mix" scenario, a realistic large cluster: a few node pools, and thousands of mostly small applications.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <stdexcept>

#include "generate/cluster_plan.h"

namespace zonal::generate {
namespace {

constexpr double kRequestedShare = 0.60;
constexpr int kZones = 3;
constexpr int kAppsPerNamespace = 25;

enum PoolIndex : std::uint8_t { kGeneral, kLarge, kCompute, kData, kBatch, kPoolCount };
constexpr std::array<int, kPoolCount> kPercentOfNodes = {48, 18, 14, 10, 10};

void add_nodes(ClusterPlan& plan, int count) {
  plan.zones = {"eu-west-1a", "eu-west-1b", "eu-west-1c"};
  plan.pools = {{"general", "m6i.4xlarge", {15'890, 59'000}},
                {"large", "m6i.8xlarge", {31'850, 121'000}},
                {"compute", "c6i.4xlarge", {15'890, 44'000}},
                {"data", "r6i.4xlarge", {15'890, 121'000}, /*dedicated=*/true},
                {"batch", "m6a.2xlarge", {7'910, 29'000}, /*dedicated=*/true}};
  // Each pool has the same number of nodes in every zone (none, or at least two); the general pool gets the remaining
  // nodes.
  for (int pool = kPoolCount - 1; pool >= 0; --pool) {
    const int per_zone = count * kPercentOfNodes[pool] / 100 / kZones;
    const int nodes = pool == kGeneral ? count - static_cast<int>(plan.nodes.size())
                      : per_zone < 2   ? 0
                                       : per_zone * kZones;
    for (int i = 0; i < nodes; ++i) plan.nodes.push_back({pool, i % kZones});
  }
}

// Log-normal, with a median of 7 and a mean of 18.
int sample_replica_count(Random& random) {
  double normal = -6;
  for (int i = 0; i < 12; ++i) normal += random.next_double();
  return std::max(1, static_cast<int>(std::lround(std::exp(1.9 + 1.4 * normal))));
}

class MixBuilder {
 public:
  MixBuilder(ClusterSize size, Random& random) : size_(size), random_(random) {
    add_nodes(plan_, size.nodes);
    for (const Node& node : plan_.nodes) ++node_count_by_pool_[node.pool];
    random.shuffle(plan_.nodes);
  }

  ClusterPlan build_plan() {
    int remaining = size_.bound - add_daemon_sets();
    const int data_pods = static_cast<int>(std::int64_t{remaining} * node_count_by_pool_[kData] / size_.nodes * 7 / 10);
    const int batch_pods = static_cast<int>(std::int64_t{remaining} * node_count_by_pool_[kBatch] / size_.nodes / 2);
    remaining -= data_pods + batch_pods;
    std::array<int, 3> quota = {remaining, data_pods, batch_pods};
    while (quota[0] + quota[1] + quota[2] > 0) {
      const int draw = random_.next_below(quota[0] + quota[1] + quota[2]);
      const int group = draw < quota[0] ? 0 : draw < quota[0] + quota[1] ? 1 : 2;
      App app = group == 0   ? make_service_app(quota[0])
                : group == 1 ? make_database_app(quota[1])
                             : make_job_app(quota[2]);
      quota[group] -= app.bound;
      plan_.apps.push_back(std::move(app));
    }
    scale_requests();
    add_pending();
    return std::move(plan_);
  }

 private:
  int add_daemon_sets() {
    int pods = 0;
    for (const char* name : {"kube-proxy", "node-exporter", "log-shipper"}) {
      if ((pods + size_.nodes) * 3 > size_.bound) break;
      pods += size_.nodes;
      plan_.apps.push_back({.kind = AppKind::kDaemonSet,
                            .ns = "platform",
                            .name = name,
                            .label = name,
                            .image = fmt::format("registry.example.com/platform/{}:v1.9.2", name),
                            .request = kDaemonRequest,
                            .priority = {"platform-critical", 1'000'000},
                            .bound = size_.nodes});
    }
    return pods;
  }

  App make_base_app(AppKind kind, std::string_view role, int replicas) {
    static constexpr std::string_view kTopics[] = {"cart",   "search", "billing", "catalog", "orders", "identity",
                                                   "ledger", "media",  "pricing", "routing", "notify", "reviews"};
    const std::size_t index = plan_.apps.size();
    App app{.kind = kind, .ns = fmt::format("team-{:03}", index / kAppsPerNamespace), .bound = replicas};
    app.label = app.name = fmt::format("{}-{}-{}", kTopics[random_.next_below(std::size(kTopics))], role, index);
    app.image = fmt::format("registry.example.com/{}/{}:v2.{}.0", app.ns, app.name, random_.next_below(40));
    // These are relative sizes until scale_requests().
    app.request.millicores = 100 << random_.next_below(5);
    app.request.mebibytes = app.request.millicores * (2 + random_.next_below(4));
    return app;
  }

  App make_service_app(int max_replicas) {
    const int replicas = std::min({sample_replica_count(random_), max_replicas, std::max(3, size_.bound / 60)});
    const bool stateful = replicas <= 12 && random_.next_bool(4);
    App app =
        make_base_app(stateful ? AppKind::kStatefulSet : AppKind::kDeployment, stateful ? "cache" : "api", replicas);
    app.has_service = stateful || random_.next_bool(85);
    app.has_budget = replicas > 1 && random_.next_bool(50);
    app.has_sidecar = random_.next_bool(20);
    if (random_.next_bool(25)) app.priority = {"customer-facing", 10'000};
    if (const int pool = random_.next_below(kData); random_.next_bool(20) && replicas * 2 < node_count_by_pool_[pool]) {
      app.pool = pool;
      app.pool_strength = random_.next_bool(65) ? RuleStrength::kHard : RuleStrength::kSoft;
      app.uses_node_selector = app.pool_strength == RuleStrength::kHard && random_.next_bool(40);
    }
    add_spread(app);
    add_affinity(app);
    return app;
  }

  App make_database_app(int max_replicas) {
    static constexpr int kSizes[] = {1, 3, 3, 3, 3, 5, 6, 9, 12, 30};
    App app = make_base_app(AppKind::kStatefulSet, "db",
                            std::min(kSizes[random_.next_below(std::size(kSizes))], max_replicas));
    app.pool = kData;
    app.priority = {"stateful", 100'000};
    app.has_service = true;
    app.has_budget = app.bound > 1;
    app.grace_seconds = 120;
    if (app.bound == kZones && random_.next_bool(40)) {
      app.zone_anti_affinity = RuleStrength::kHard;
    } else {
      app.zone_spread = random_.next_bool(60) ? RuleStrength::kHard : RuleStrength::kSoft;
      app.host_anti_affinity = has_enough_hosts(app, app.bound) ? RuleStrength::kHard : RuleStrength::kSoft;
    }
    return app;
  }

  App make_job_app(int max_replicas) {
    App app = make_base_app(AppKind::kJob, "batch", std::min({sample_replica_count(random_), max_replicas, 200}));
    app.pool = kBatch;
    app.uses_node_selector = true;
    app.priority = {"batch", -10};
    app.is_zone_balanced = false;
    return app;
  }

  void add_spread(App& app) {
    const int draw = random_.next_below(100);
    if (draw < 25) {
      app.zone_spread = RuleStrength::kHard;
      app.max_skew = random_.next_bool(80) ? 1 : 2;
      app.host_spread = random_.next_bool(40);
    } else if (draw < 50) {
      app.zone_spread = RuleStrength::kSoft;
      app.host_spread = random_.next_bool(40);
    } else {
      // The scheduler's default constraints are soft, with a large maxSkew.
      app.is_zone_balanced = random_.next_bool(70);
    }
  }

  void add_affinity(App& app) {
    const int draw = random_.next_below(100);
    if (draw < 10 && has_enough_hosts(app, app.bound)) {
      app.host_anti_affinity = RuleStrength::kHard;
    } else if (draw < 28) {
      app.host_anti_affinity = RuleStrength::kSoft;
    } else if (draw < 32 && app.zone_spread == RuleStrength::kNone) {
      app.zone_anti_affinity = RuleStrength::kSoft;
    }
    // An affinity target with pods in every zone satisfies a required term in any zone.
    if (plan_.apps.empty() || !random_.next_bool(10)) return;
    const App& previous = plan_.apps.back();
    if (previous.ns != app.ns || !previous.is_zone_balanced || previous.bound < kZones) return;
    app.affinity = random_.next_bool(35) ? RuleStrength::kHard : RuleStrength::kSoft;
    app.affinity_target = previous.label;
  }

  [[nodiscard]] bool has_enough_hosts(const App& app, int replicas) const {
    return replicas * 2 <= node_count_by_pool_[app.pool.value_or(kGeneral)];
  }

  // The shared pools form one group, and each dedicated pool is its own group.
  [[nodiscard]] int get_pool_group(std::optional<int> pool) const {
    return pool && plan_.pools[*pool].dedicated ? *pool : 0;
  }

  void scale_requests() {
    std::map<int, ResourceAmounts> budget;
    std::map<int, ResourceAmounts> requested;
    const std::int64_t daemons = std::ranges::count(plan_.apps, AppKind::kDaemonSet, &App::kind);
    for (const Node& node : plan_.nodes) {
      const ResourceAmounts size = plan_.pools[node.pool].allocatable;
      ResourceAmounts& group_budget = budget[get_pool_group(node.pool)];
      group_budget.millicores += std::llround(size.millicores * kRequestedShare) - daemons * kDaemonRequest.millicores;
      group_budget.mebibytes += std::llround(size.mebibytes * kRequestedShare) - daemons * kDaemonRequest.mebibytes;
    }
    for (const App& app : plan_.apps) {
      if (app.kind == AppKind::kDaemonSet) continue;
      requested[get_pool_group(app.pool)].millicores += app.request.millicores * app.bound;
      requested[get_pool_group(app.pool)].mebibytes += app.request.mebibytes * app.bound;
    }
    for (App& app : plan_.apps) {
      if (app.kind == AppKind::kDaemonSet) continue;
      const int group = get_pool_group(app.pool);
      const auto scale_request = [&](std::int64_t ResourceAmounts::* amount, std::int64_t step) {
        const std::int64_t exact = app.request.*amount * budget[group].*amount / requested[group].*amount;
        const std::int64_t max_amount = plan_.pools[group].allocatable.*amount / 3;
        app.request.*amount = std::max(2 * step, (std::min(exact, max_amount) + step / 2) / step * step);
      };
      scale_request(&ResourceAmounts::millicores, 10);
      scale_request(&ResourceAmounts::mebibytes, 16);
    }
  }

  // Weights each application by the square root of its size, so that the queue has pods of thousands of applications.
  void add_pending() {
    std::vector<App*> weighted_apps;
    for (App& app : plan_.apps) {
      if (app.kind != AppKind::kDeployment && app.kind != AppKind::kJob) continue;
      weighted_apps.insert(weighted_apps.end(), static_cast<std::size_t>(std::sqrt(app.bound)), &app);
    }
    for (int remaining = size_.pending; remaining > 0;) {
      if (weighted_apps.empty()) throw std::runtime_error("pending pods need applications: ask for more bound pods");
      App*& app = weighted_apps[random_.next_below(weighted_apps.size())];
      if (app->host_anti_affinity == RuleStrength::kHard && !has_enough_hosts(*app, app->count_replicas() + 1)) {
        app = weighted_apps.back();
        weighted_apps.pop_back();
      } else {
        ++app->pending;
        --remaining;
      }
    }
  }

  static constexpr ResourceAmounts kDaemonRequest{100, 192};

  ClusterSize size_;
  Random& random_;
  ClusterPlan plan_;
  std::array<int, kPoolCount> node_count_by_pool_{};
};

}  // namespace

ClusterPlan make_mix_plan(ClusterSize size, Random& random) { return MixBuilder(size, random).build_plan(); }

}  // namespace zonal::generate
