// Compares predicted rollouts, scale operations and drains with the real controllers, in sequence on generated
// workloads. ZONAL_CHANGES sets the number of clusters, and ZONAL_SEED the first seed.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <set>

#include "assess/operation.h"
#include "kube/snapshot/snapshot.h"
#include "live/lab/lab.h"
#include "support/harness.h"
#include "support/random_workloads.h"

namespace zonal::test {
namespace {

namespace lab = live::lab;
using kube::Request;

constexpr int kChangesPerCluster = 9;
// As in `lab verify`, the runs after these stagger the writes, as a busy machine does.
constexpr int kUnstaggeredRuns = 500;
constexpr int kMaxRuns = 10'000;

std::string format_outcome(bool blocked, int ready, int pending, std::vector<int> by_zone) {
  std::erase(by_zone, 0);  // A prediction omits the zones that the pods may not use.
  return fmt::format("{}, {} ready, {} pending, by zone {}", blocked ? "blocked" : "finished", ready, pending, by_zone);
}

std::string get_app_label(const api::Pod& pod) { return std::string(pod.meta.labels->get("app")); }

class TestIteration {
 public:
  explicit TestIteration(std::uint64_t seed) : seed_(seed), random_(~seed), input_(seed), lab_(make_manifests(), {}) {}

  // Returns the number of workload outcomes compared.
  int run() {
    for (int index = 0; index < kChangesPerCluster; ++index) {
      lab_.wait_until_stable();
      before_ = read_cluster_objects();
      kube::Snapshot snapshot;
      snapshot.add_cluster(lab_.get_client());
      snapshot_objects_.clear();
      snapshot.for_each_object([this](std::string_view object) { snapshot_objects_.emplace_back(object); });
      name_ = fmt::format("change-{}-{}", seed_, index);
      if (index % 3 == 2) {
        drain_node(random_.pick_one(input_.nodes()));
      } else {
        roll_out_or_scale(pick_workload(), /*scales=*/index % 3 == 1);
      }
    }
    return compared_count_;
  }

 private:
  lab::Manifests make_manifests() const {
    lab::Manifests manifests;
    for (const std::string& object : input_.objects()) {
      // A Job's backoff would last longer than a step.
      if (!contains(object, R"("kind":"Job")")) manifests.add(object);
    }
    return manifests;
  }

  api::Objects read_cluster_objects() {
    api::Pool pool;
    api::Objects objects;
    kube::read_cluster(lab_.get_client(), pool, objects);
    objects.finish();
    return objects;
  }

  const api::Workload& pick_workload() {
    const auto& all = before_.all<api::Workload>();
    while (true) {
      const api::Workload& each = *all[random_.next_int(0, static_cast<int>(all.size()) - 1)];
      if (each.kind == api::WorkloadKind::kDeployment || each.kind == api::WorkloadKind::kStatefulSet) return each;
    }
  }

  void roll_out_or_scale(const api::Workload& workload, bool scales) {
    const std::string path = kube::get_resource(get_name(workload.kind)).get_path("default", workload.meta.name);
    const int replicas = scales ? random_.next_int(1, 8) : *workload.replicas;
    lab_.get_client().send_or_throw(Request::make_patch(
        path, scales ? fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas)
                     : R"({"spec":{"template":{"metadata":{"annotations":{"restart":")" + name_ + R"("}}}}})"));
    lab_.wait_until_stable();
    JsonParser parser;
    const Json status = parser.parse(lab_.get_client().send_or_throw(Request::make_get(path)))["status"];
    const bool finished = status["replicas"].get_int32() == replicas &&
                          status["readyReplicas"].get_int32() == replicas &&
                          (scales || status["updatedReplicas"].get_int32() == replicas);
    compare_with_prediction(
        scales ? fmt::format("scale={}:{}", workload.meta.name, replicas) : "rollout=" + workload.meta.name,
        {{workload.meta.name, !finished}});
  }

  // Like kubectl drain, retries evictions until the PodDisruptionBudgets allow no more.
  void drain_node(const std::string& node) {
    const std::string path = kube::get_resource("Node").get_path({}, node);
    lab_.get_client().send_or_throw(Request::make_patch(path, R"({"spec":{"unschedulable":true}})"));
    // Waits for the taint before the controllers are paused; otherwise it would race with the replacement pods.
    lab_.control_plane().wait_until("the cordon's taint", [&] {
      return contains(lab_.get_client().send_or_throw(Request::make_get(path)), api::kUnschedulableTaint);
    });
    std::vector<const api::Pod*> remaining_pods;
    std::map<std::string, bool> blocked;
    for (const auto& pod : before_.all<api::Pod>()) {
      if (pod->node != node || pod->meta.owner->kind == "DaemonSet") continue;
      remaining_pods.push_back(pod.get());
      blocked[get_app_label(*pod)] = false;
    }
    while (evict_pods_atomically(remaining_pods)) {
      lab_.wait_until_stable();
      if (expire_disruptions()) lab_.wait_until_stable();
    }
    for (const api::Pod* pod : remaining_pods) blocked[get_app_label(*pod)] = true;
    compare_with_prediction("drain=" + node, blocked);
    lab_.get_client().send_or_throw(Request::make_patch(path, R"({"spec":{"unschedulable":false}})"));
  }

  // kubectl sends a node's evictions concurrently. These are sequential, so the controller manager is paused until the
  // last one completes.
  bool evict_pods_atomically(std::vector<const api::Pod*>& pods) {
    const Subprocess& controllers = lab_.control_plane().get_process(lab::Component::kControllerManager);
    controllers.send_signal(SIGSTOP);
    const std::size_t evicted = std::erase_if(pods, [this](const api::Pod* pod) { return evict_pod(*pod); });
    controllers.send_signal(SIGCONT);
    return evicted > 0;
  }

  // After the controllers are paused, a StatefulSet can reuse a pod name before its budget observes the old pod's
  // deletion. The budget then counts the new pod as disrupted for two minutes, which kubectl would wait for. Clears
  // disruptedPods, and returns whether any budget had entries.
  bool expire_disruptions() {
    const api::Objects now = read_cluster_objects();
    bool any = false;
    for (const auto& budget : now.all<api::Budget>()) {
      if (budget->disrupted_pods.empty()) continue;
      any = true;
      lab_.get_client().send_or_throw(Request::make_patch(
          kube::get_resource("PodDisruptionBudget").get_path("default", budget->meta.name, "status"),
          R"({"status":{"disruptedPods":null}})"));
    }
    return any;
  }

  bool evict_pod(const api::Pod& pod) {
    const Request request = Request::make_create(
        kube::get_resource("Pod").get_path("default", pod.meta.name, "eviction"),
        fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{}"}}}})", pod.meta.name));
    // call() would retry a 429, which here is the expected result.
    return lab_.get_client().stream_lines(request, [](std::string_view) { return true; }).status !=
           kube::kTooManyRequests;
  }

  [[nodiscard]] std::string format_actual_outcome(const api::Objects& after, const std::string& app,
                                                  bool blocked) const {
    int ready = 0;
    int pending = 0;
    std::vector<int> by_zone(input_.zones().size());
    for (const auto& pod : after.all<api::Pod>()) {
      if (get_app_label(*pod) != app || pod->meta.deleting) continue;
      ready += pod->ready ? 1 : 0;
      ++(pod->node.empty() ? pending : by_zone[pod->node[1] - '0']);  // Nodes are named like z1-n2.
    }
    std::ranges::sort(by_zone, std::greater());
    return format_outcome(blocked, ready, pending, by_zone);
  }

  void compare_with_prediction(const std::string& step_text, const std::map<std::string, bool>& blocked) {
    const api::Objects after = read_cluster_objects();
    std::map<std::string, std::string> unmatched;
    for (const auto& [app, is_blocked] : blocked) unmatched[app] = format_actual_outcome(after, app, is_blocked);
    compared_count_ += static_cast<int>(unmatched.size());

    simulate::SimulatedCluster simulated_cluster(before_, {});
    const simulate::ScenarioStep step = simulate::parse_step(simulated_cluster, step_text);
    const simulate::SimulatedCluster::Mark start = simulated_cluster.mark();
    std::map<std::string, std::set<std::string>> predicted;
    for (int run = 0; run < kMaxRuns && !unmatched.empty(); ++run) {
      simulate::prepare_cluster(simulated_cluster, {}, run, /*scales_up=*/false, step.workload);
      const Time stagger(run < kUnstaggeredRuns ? 0 : 1 << run % 7);
      for (const auto& [id, outcome] :
           assess::run_operation(simulated_cluster, step, run, /*scales_up=*/false, stagger).outcomes) {
        predicted[simulated_cluster.cluster()[id].identity->name].insert(
            format_outcome(outcome.state == assess::OperationOutcome::State::kBlocked, outcome.ready_after,
                           outcome.pending, outcome.pods_by_zone));
      }
      simulated_cluster.roll_back(start);
      std::erase_if(unmatched, [&](const auto& entry) { return predicted[entry.first].contains(entry.second); });
    }
    for (const auto& [app, actual] : unmatched) {
      ADD_FAILURE() << fmt::format("{}: {} really ended {}; predicted {}; from {}", step_text, app, actual,
                                   predicted[app], save_failed_input(name_, to_list_json(snapshot_objects_)));
    }
  }

  std::uint64_t seed_;
  RandomSource random_;
  RandomWorkloads input_;
  lab::Lab lab_;
  api::Objects before_;
  std::vector<std::string> snapshot_objects_;
  std::string name_;
  int compared_count_ = 0;
};

TEST(Changes, OutcomesMatchPrediction) {
  ZONAL_NEEDS_KUBE();
  const std::uint64_t clusters = get_env_number("ZONAL_CHANGES", 1);
  const std::uint64_t first = get_first_seed();
  std::atomic<int> compared = 0;
  run_in_parallel(clusters, [&](std::uint64_t index) { compared += TestIteration(first + index).run(); });
  fmt::print("{} changes, and the outcomes of {} workloads\n", clusters * kChangesPerCluster, compared.load());
  EXPECT_GT(compared, 0);
}

}  // namespace
}  // namespace zonal::test
