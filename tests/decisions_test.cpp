// Compares `zonal explain` with the real kube-scheduler on generated clusters. ZONAL_DECISIONS sets the number of
// decisions, and ZONAL_SEED the first seed.
#include <fmt/core.h>

#include "input/atomic_file.h"
#include "kube/informer.h"
#include "live/lab/bulk.h"
#include "support/harness.h"
#include "support/random_cluster.h"
#include "support/real_scheduler.h"

namespace zonal::test {
namespace {

namespace lab = live::lab;

SchedulingDecision run_explain(const std::string& path, const std::string& key) {
  const CommandResult result = run_zonal({"explain", key, "-f", path, "-o", "json"});
  if (result.out.empty()) return {.message = result.err};
  JsonParser parser;
  const Json output = parser.parse(result.out);
  SchedulingDecision decision{.message = output["message"].get_string(),
                              .preemption_node = output["preemption"]["node"].get_string()};
  for (const Json node : output["feasible"].get_items()) decision.feasible.insert(node.get_string());
  for (const Json victim : output["preemption"]["victims"].get_items()) decision.victims.insert(victim.get_string());
  if (decision.feasible.size() < 2) return decision;
  for (const auto [node, score] : output["scores"].get_fields()) {
    decision.scores[fmt::format("{} total", node)] = score["total"].get_int64();
    for (const auto [plugin, value] : score["plugins"].get_fields()) {
      decision.scores[fmt::format("{} {}", node, plugin)] = value.get_int64();
    }
  }
  std::erase_if(decision.scores, [](const auto& entry) { return entry.second == 0; });
  return decision;
}

struct DecisionCounts {
  std::uint64_t decisions = 0;
  int scored = 0;
  int unschedulable = 0;
  int preemptions = 0;
  int differences = 0;
};

// One generated cluster, which changes because some of the scheduled pods are kept.
class TestIteration {
 public:
  TestIteration(lab::ControlPlane& plane, std::vector<std::string> fixtures, std::uint64_t seed)
      : client_(plane.client()), seed_(seed), cluster_(seed), other_objects_(std::move(fixtures)) {
    for (std::string& text : lab::create_objects(client_, cluster_.objects())) {
      const Json object = parser_.parse(text);
      if (object["kind"].get_view() == "Pod") {
        pods_[kube::get_object_key(object)] = std::move(text);
      } else {
        other_objects_.push_back(std::move(text));
      }
    }
    other_objects_.push_back(cluster_.scheduler_config());
    scheduler_.emplace(plane, cluster_.scheduler_config());
  }

  void compare_pods(int pods, DecisionCounts& counts) {
    for (int index = 0; index < pods; ++index) {
      const bool is_last = index + 1 == pods;
      const std::string submitted = cluster_.make_pending_pod(fmt::format("pod-{}-{}", seed_, index), is_last);
      const std::string key = kube::get_object_key(parser_.parse(submitted));
      const std::string stored = lab::create_objects(client_, {submitted}).front();
      const SchedulingDecision expected = scheduler_->wait_for_decision(key);
      // Every second pod is passed as submitted, not as stored, which also tests zonal's defaulting and admission.
      compare_decision(expected, key, index % 2 == 0 ? stored : submitted, counts);
      if (!is_last) finish_pod(expected, key, /*should_keep=*/index % 4 == 0);
    }
  }

  void clear() {
    scheduler_.reset();
    for (const std::string& ns : kRandomNamespaces) {
      for (const char* kind : {"Pod", "Service", "ReplicaSet", "PodDisruptionBudget", "PersistentVolumeClaim"}) {
        lab::delete_collection(client_, kind, ns);
      }
    }
    for (const char* kind : {"Node", "CSINode", "PersistentVolume"}) lab::delete_collection(client_, kind);
  }

 private:
  void compare_decision(const SchedulingDecision& expected, const std::string& key, const std::string& pod,
                        DecisionCounts& counts) {
    std::vector<std::string> objects = other_objects_;
    for (const auto& [name, text] : pods_) objects.push_back(text);
    objects.push_back(pod);
    const std::string input = to_list_json(objects);
    input::write_file(path_, input);
    const SchedulingDecision actual = run_explain(path_, key);
    ++counts.decisions;
    counts.scored += expected.scores.empty() ? 0 : 1;
    counts.unschedulable += expected.feasible.empty() ? 1 : 0;
    counts.preemptions += expected.victims.empty() ? 0 : 1;
    if (actual == expected) return;
    ++counts.differences;
    EXPECT_EQ(to_string(actual), to_string(expected))
        << "zonal explain " << key << " -f " << save_failed_input(key, input);
  }

  void finish_pod(const SchedulingDecision& expected, const std::string& key, bool should_keep) {
    if (!expected.feasible.empty()) {
      scheduler_->wait_for_event("Add event for scheduled pod", key);
      if (!should_keep) return delete_pod(key, "Delete event for scheduled pod");
      pods_[key] = client_.send_or_throw(kube::Request::make_patch(
          get_pod_path(key) + "/status", R"({"status":)" + cluster_.make_running_status() + "}"));
      return scheduler_->wait_for_event("Update event for scheduled pod", key);
    }
    delete_pod(key, "Delete event for unscheduled pod");
    for (const std::string& victim : expected.victims) delete_pod(victim, "Delete event for scheduled pod");
  }

  void delete_pod(const std::string& key, std::string_view event) {
    client_.send_or_throw(kube::Request::make_delete(get_pod_path(key), lab::kDeleteImmediately));
    scheduler_->wait_for_event(event, key);
    pods_.erase(key);
  }

  static std::string get_pod_path(const std::string& key) {
    return kube::get_resource("Pod").get_path(key.substr(0, key.find('/')), key.substr(key.find('/') + 1));
  }

  kube::Client& client_;
  std::uint64_t seed_;
  RandomCluster cluster_;
  std::vector<std::string> other_objects_;
  std::map<std::string, std::string> pods_;
  std::optional<RealScheduler> scheduler_;
  JsonParser parser_;
  std::string path_ = create_temp_file("");
};

TEST(Decisions, MatchKubeScheduler) {
  ZONAL_NEEDS_KUBE();
  lab::ControlPlane plane;
  const std::vector<std::string> fixtures = lab::create_objects(plane.client(), RandomCluster::make_fixtures());
  DecisionCounts counts;
  const std::uint64_t min_decisions = get_env_number("ZONAL_DECISIONS", 600);
  // Creating a cluster takes as long as 30 decisions.
  const int pods_per_cluster = min_decisions > 1000 ? 125 : 50;
  for (std::uint64_t seed = get_first_seed(); counts.decisions < min_decisions; ++seed) {
    TestIteration iteration(plane, fixtures, seed);
    iteration.compare_pods(pods_per_cluster, counts);
    iteration.clear();
  }
  fmt::print(
      "{} decisions ({} scored, {} unschedulable, {} with preemption): "
      "{} differ\n",
      counts.decisions, counts.scored, counts.unschedulable, counts.preemptions, counts.differences);
  EXPECT_GT(counts.scored, 0);
  EXPECT_GT(counts.preemptions, 0);
}

}  // namespace
}  // namespace zonal::test
