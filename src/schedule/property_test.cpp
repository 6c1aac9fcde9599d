// Checks that the engine agrees with a naive model after random binds, evictions, node changes and rollbacks.
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "api/builders.h"
#include "schedule/explain.h"
#include "schedule/naive_model_test.h"
#include "schedule/scoring/sample.h"

namespace zonal::schedule {
namespace {

using cluster::Cluster;

class RandomWalk {
 public:
  RandomWalk(std::uint64_t seed, int nodes) : random_(seed), scheduler_(cluster_, {}, seed) {
    for (int i = 0; i < nodes; ++i) put_node("n" + std::to_string(i));
    for (int i = 0; i < 8; ++i) templates_.push_back(make_random_template());
  }

  void apply_random_operation() {
    const PodId pod = pick_random_pod();
    const NodeId node = pick_random_node();
    switch (random_below(16)) {
      case 0: return put_node(cluster_.nodes().name(node));
      case 1: return put_node("new" + std::to_string(random_below(1000)));
      case 2: return cluster_.update_node(node, [](cluster::Node& row) { row.present = !row.present; });
      case 3:
        return cluster_.update_node(node,
                                    [&](cluster::Node& row) { row.taints = {cluster_.nodes().intern_taint({"t1"})}; });
      case 4: return marks_.push_back(cluster_.mark());
      case 5:
        if (marks_.empty()) return;
        marks_.resize(1 + random_below(static_cast<int>(marks_.size())));
        return cluster_.roll_back(marks_.back());
      case 6:
        if (valid(pod)) cluster_.remove_pod(pod);
        return;
      case 7:
        if (valid(pod) && cluster_[pod].is_bound())
          cluster_.update_pod(pod, [](cluster::Pod& row) { row.terminating = true; });
        return;
      case 8: return cluster_.update_pod(add_pod(), [node](cluster::Pod& row) { row.nominated = node; });
      case 9: return bind_many_pods();
      default: return cluster_.bind(add_pod(), node);
    }
  }

  void check_decision() {
    const PodId pod = add_pod();
    const NaiveModel model(cluster_, pod);
    std::vector<NodeId> feasible;
    std::ranges::copy_if(model.nodes(), std::back_inserter(feasible),
                         [&](NodeId node) { return model.can_fit_pod(node); });
    const Explanation actual = explain(scheduler_, pod);
    std::vector<NodeId> actual_feasible;
    actual.feasible.for_each([&](NodeId node) { actual_feasible.push_back(node); });
    ASSERT_EQ(actual_feasible, feasible);

    NodeSet rejected(cluster_.nodes().words());
    for (const Rejection& each : actual.rejections) rejected |= each.nodes;
    EXPECT_EQ(cluster_.nodes().present() - rejected, actual.feasible);
    if (feasible.size() > 1) {
      NaiveModel::Scores totals;
      for (const NodeScore& each : actual.scores) totals[each.node] = each.total;
      ASSERT_EQ(totals, model.compute_scores(feasible));
    }
    if (feasible.empty()) return check_failure(pod, model, actual);

    // The sample is the first `sample_limit` feasible nodes, starting at the previous cursor.
    std::ranges::rotate(
        feasible,
        std::ranges::lower_bound(feasible, to_index(cursor_) < cluster_.nodes().get_slot_count() ? cursor_ : NodeId{}));
    if (const std::size_t sample_limit = compute_sample_size(cluster_.nodes().count(), 0);
        feasible.size() > sample_limit) {
      cursor_ = feasible[sample_limit];
      feasible.resize(sample_limit);
    } else if (to_index(cursor_) >= cluster_.nodes().get_slot_count()) {
      cursor_ = {};
    }
    const NaiveModel::Scores totals = model.compute_scores(feasible);
    const NodeId chosen = scheduler_.decide(pod);
    ASSERT_TRUE(totals.contains(chosen));
    EXPECT_EQ(totals.at(chosen), std::ranges::max(totals | std::views::values));
    cluster_.bind(pod, chosen);
  }

  // If may_have_cleared() returns false, the pod must have no feasible node.
  void check_waiting_pod() {
    if (!valid(waiting_) || to_index(waiting_) >= cluster_.pod_ids().size() ||
        cluster_[waiting_].source != waiting_source_ || cluster_[waiting_].is_bound())
      return;
    NodeSet changed(cluster_.nodes().words());
    for (std::uint32_t i = 0; i < cluster_.nodes().get_slot_count(); ++i)
      changed.set(NodeId{i}, cluster_.get_node_version(NodeId{i}) > waiting_since_);
    if (scheduler_.may_have_cleared(waiting_, obstacle_, changed)) {
      waiting_ = PodId::kNone;
    } else {
      EXPECT_TRUE(scheduler_.feasible(waiting_).empty());
    }
  }

 private:
  void check_failure(PodId pod, NaiveModel model, const Explanation& actual) {
    waiting_ = pod;
    waiting_source_ = cluster_[pod].source;
    obstacle_ = scheduler_.obstacle(pod);
    for (std::uint32_t i = 0; i < cluster_.nodes().get_slot_count(); ++i)
      waiting_since_ = std::max(waiting_since_, cluster_.get_node_version(NodeId{i}));
    if (cluster_.nodes().count() == 0) return;
    EXPECT_EQ(actual.preemption.has_value(), !actual.message.contains("preemption:")) << actual.message;
    // The engine reproduces kube-scheduler's miscount of terminating victims for spread; the model does not.
    if (!actual.preemption || cluster_.terminating().get_count(actual.preemption->node) > 0) return;
    for (const PodId victim : actual.preemption->victims) {
      EXPECT_LT(cluster_.get_pod_spec(victim).priority, cluster_.get_pod_spec(pod).priority);
      model.remove_pod(victim);
    }
    EXPECT_TRUE(model.can_fit_pod(actual.preemption->node));
  }

  int random_below(int limit) { return static_cast<int>(random_() % limit); }
  bool roll_one_in(int chances) { return random_below(chances) == 0; }
  std::string make_random_name(const std::string& prefix, int count) {
    return prefix + std::to_string(random_below(count));
  }
  NodeId pick_random_node() {
    return static_cast<NodeId>(random_below(static_cast<int>(cluster_.nodes().get_slot_count())));
  }
  PodId pick_random_pod() {
    const auto pod = static_cast<PodId>(random_below(static_cast<int>(cluster_.pod_ids().size()) + 1));
    return to_index(pod) < cluster_.pod_ids().size() && cluster_[pod].exists() ? pod : PodId::kNone;
  }
  std::string_view pick_random_topology_key() {
    return std::array{api::kZoneLabel, api::kHostnameLabel, std::string_view("rack")}[random_below(3)];
  }

  void put_node(const std::string& name) {
    api::NodeBuilder node(name);
    node.allocatable("cpu", std::to_string(1 + random_below(7))).allocatable("pods", roll_one_in(5) ? "2" : "110");
    node.allocatable("memory", roll_one_in(12) ? "0" : std::to_string(1000 + random_below(9000)) + "Mi")
        .label("disk", make_random_name("d", 2));
    if (!roll_one_in(8)) node.zone(make_random_name("z", 3));
    if (!roll_one_in(8)) node.label("rack", make_random_name("r", 30));
    if (roll_one_in(6)) node.taint(make_random_name("t", 2));
    if (roll_one_in(6)) node.taint(make_random_name("soft", 2), api::Effect::kPreferNoSchedule);
    if (roll_one_in(15)) node.cordoned();
    if (roll_one_in(2)) node.image(make_random_name("image:", 2), 900 << 20);
    cluster_.put_node(std::make_shared<const api::Node>(node.build()));
  }

  api::PodBuilder make_random_template() {
    const std::string app = make_random_name("app", 3);
    const auto make_selector = [&] { return api::Labels{{"app", roll_one_in(3) ? make_random_name("app", 3) : app}}; };
    api::PodBuilder pod("", roll_one_in(6) ? "other" : "default");
    pod.label("app", app).priority(random_below(3)).image(make_random_name("image:", 3));
    if (!roll_one_in(4)) pod.request("cpu", std::to_string(50 + 50 * random_below(20)) + "m");
    if (!roll_one_in(4)) pod.request("memory", std::to_string(1 + random_below(1500)) + "Mi");
    if (roll_one_in(8)) pod.host_port(80 + random_below(2));
    if (roll_one_in(4)) pod.node_selector("disk", make_random_name("d", 2));
    if (roll_one_in(4)) pod.prefer_nodes({{api::kZoneLabel, make_random_name("z", 3)}}, 1 + random_below(100));
    if (roll_one_in(3)) pod.tolerate(make_random_name("t", 2));
    for (const std::string_view key : {api::kZoneLabel, api::kHostnameLabel, std::string_view("rack")}) {
      api::SpreadBuilder spread(key, make_selector());
      spread.max_skew(1 + random_below(3));
      roll_one_in(2) ? spread.schedule_anyway() : spread.min_domains(1 + random_below(4));
      if (roll_one_in(3)) spread.honor_taints();
      if (roll_one_in(3)) spread.ignore_affinity();
      if (roll_one_in(3)) pod.spread(spread);
    }
    while (roll_one_in(2)) {
      api::TermBuilder term(pick_random_topology_key(), make_selector());
      if (!roll_one_in(3)) term.preferred(1 + random_below(100));
      if (roll_one_in(6)) term.in_namespace("other");
      roll_one_in(2) ? pod.affinity(term) : pod.anti_affinity(term);
    }
    return pod;
  }

  PodId add_pod() {
    api::PodBuilder& model = templates_[random_below(static_cast<int>(templates_.size()))];
    return cluster_.add_pod(
        cluster_.describe_pod(objects_.emplace_back(model.named("p" + std::to_string(objects_.size())).build())));
  }

  // Binds enough pods to convert a counter from a list to a dense column.
  void bind_many_pods() {
    for (std::uint32_t i = 0; i < cluster_.nodes().get_slot_count() / 3; ++i)
      cluster_.bind(add_pod(), pick_random_node());
  }

  std::mt19937_64 random_;
  std::deque<api::Pod> objects_;
  std::vector<api::PodBuilder> templates_;
  Cluster cluster_;
  Scheduler scheduler_;
  std::vector<Cluster::Mark> marks_;
  NodeId cursor_{};
  PodId waiting_ = PodId::kNone;
  const api::Pod* waiting_source_ = nullptr;
  Obstacle obstacle_;
  std::uint64_t waiting_since_ = 0;
};

void run_random_walks(int first_seed, int seeds, int nodes, int decisions) {
  for (int seed = first_seed; seed < first_seed + seeds; ++seed) {
    SCOPED_TRACE(seed);
    RandomWalk walk(seed, nodes);
    for (int i = 0; i < decisions; ++i) {
      for (int steps = 0; steps < 4; ++steps) {
        walk.apply_random_operation();
        walk.check_waiting_pod();
      }
      ASSERT_NO_FATAL_FAILURE(walk.check_decision());
    }
  }
}

TEST(Property, SmallClustersMatchNaiveModel) { run_random_walks(1, 120, 6, 15); }
TEST(Property, ClustersGrowingPast64NodesMatchNaiveModel) { run_random_walks(1000, 6, 63, 12); }
TEST(Property, SampledClustersMatchNaiveModel) { run_random_walks(2000, 4, 200, 8); }

}  // namespace
}  // namespace zonal::schedule
