#include "schedule/scheduler.h"

#include <gtest/gtest.h>

#include "api/builders.h"
#include "cluster/load.h"
#include "schedule/cause.h"
#include "schedule/explain.h"
#include "schedule/scoring/sample.h"

namespace zonal::schedule {
namespace {

using api::kZoneLabel;
using api::NodeBuilder;
using api::PodBuilder;
using api::SpreadBuilder;
using api::TermBuilder;
using NameList = std::vector<std::string>;

class SchedulerTest : public testing::Test {
 protected:
  void add_object(const NodeBuilder& node) { objects_.add(node.build()); }
  void add_object(const PodBuilder& pod) { objects_.add(pod.build()); }
  void add_three_zones() {
    for (const std::string zone : {"a", "b", "c"}) add_object(NodeBuilder(zone + "1").zone(zone));
  }
  static api::NodeTerms make_zone_terms(const std::string& zone) {
    return {{api::Selector::from_labels({{kZoneLabel, zone}}).requirements}};
  }
  void add_class(const std::string& provisioner, api::NodeTerms allowed = {}) {
    objects_.add(api::StorageClass{{.name = "disks"}, provisioner, true, false, std::move(allowed)});
  }
  void add_claim(const std::string& name, int size, const std::string& volume = {}) {
    objects_.add(api::Claim{
        {.name = name, .ns = "default"}, {"disks", api::Quantity::from_units(size)}, volume, !volume.empty()});
  }
  void add_volume(const std::string& name, int size, const std::string& zone, bool available = true) {
    objects_.add(api::Volume{.meta = {.name = name},
                             .storage_class = "disks",
                             .size = api::Quantity::from_units(size),
                             .available = available,
                             .node_affinity = make_zone_terms(zone),
                             .driver = "csi",
                             .handle = name});
  }

  // Adds `pod` as the pod under test, loads the cluster and creates the scheduler.
  Scheduler& load_with_pod(const PodBuilder& pod, const Options& options = {}) {
    add_object(pod);
    objects_.finish();
    cluster_ = cluster::load(objects_);
    pod_ = static_cast<PodId>(cluster_.pod_ids().size() - 1);
    return scheduler_.emplace(cluster_, options);
  }
  NameList get_feasible_names() {
    NameList names;
    scheduler_->feasible(pod_).for_each([&](NodeId node) { names.push_back(cluster_.nodes().name(node)); });
    return names;
  }
  Cause compute_cause(const NameList& failed_nodes = {}) {
    NodeSet lost(cluster_.nodes().words());
    for (const std::string& name : failed_nodes) {
      lost.insert(cluster_.nodes().find(name));
      const cluster::TaintId taint = cluster_.nodes().intern_taint({std::string(api::kUnreachableTaint)});
      cluster_.update_node(cluster_.nodes().find(name), [taint](cluster::Node& node) { node.taints.push_back(taint); });
    }
    return cause_of(*scheduler_, pod_, lost);
  }

  api::Objects objects_;
  cluster::Cluster cluster_;
  std::optional<Scheduler> scheduler_;
  PodId pod_ = PodId::kNone;
  PodBuilder web_ = PodBuilder("web").label("app", "web");
  const api::Labels web_labels_{{"app", "web"}};
};

TEST_F(SchedulerTest, FailedZoneStillCountsForSpread) {
  add_three_zones();
  web_.spread(SpreadBuilder(kZoneLabel, web_labels_));
  add_object(PodBuilder(web_).named("w1").on("b1"));
  add_object(PodBuilder(web_).named("w2").on("c1"));
  load_with_pod(web_);
  EXPECT_EQ(get_feasible_names(), NameList{"a1"});
  EXPECT_EQ(compute_cause({"a1"}).text,
            "dead zone a still counts, with 0 pods, so maxSkew 1 allows 1 in each other zone");
  EXPECT_EQ(
      scheduler_->message(pod_),
      "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 node(s) didn't match pod topology spread "
      "constraints. no new claims to deallocate, preemption: 0/3 nodes are available: 1 Preemption is not helpful "
      "for scheduling, 2 No preemption victims found for incoming pod.");
}

TEST_F(SchedulerTest, MinDomainsStillAppliesWhenTaintsAreHonored) {
  add_three_zones();
  web_.spread(SpreadBuilder(kZoneLabel, web_labels_).honor_taints().min_domains(3));
  add_object(PodBuilder(web_).named("w1").on("b1"));
  add_object(PodBuilder(web_).named("w2").on("c1"));
  load_with_pod(web_);
  EXPECT_EQ(compute_cause({"a1"}).text, "minDomains is 3 but there are only 2 zones, so maxSkew 1 allows 1 in each");
}

TEST_F(SchedulerTest, CauseNamesFullZoneAndNarrowingRule) {
  add_object(NodeBuilder("a1").zone("a"));
  add_object(NodeBuilder("b1").zone("b").allocatable("cpu", "250m"));
  web_.request("cpu", "1").spread(SpreadBuilder(kZoneLabel, web_labels_));
  add_object(PodBuilder(web_).named("w1").on("a1"));
  load_with_pod(web_);
  EXPECT_EQ(compute_cause().kind, Cause::Kind::kRoom);
  EXPECT_EQ(compute_cause().text,
            "spread by zone (maxSkew 1) leaves only zone b, and there is no room: the pod needs 1 cpu, and the nearest "
            "node, b1, has "
            "250m free (750m short)");
}

TEST_F(SchedulerTest, ExplanationListsEveryRejectingRuleWithDetail) {
  add_object(NodeBuilder("n1").taint("gpu", api::Effect::kNoSchedule, "yes").allocatable("cpu", "1"));
  add_object(NodeBuilder("n2"));
  add_object(PodBuilder("proxy").host_port(80).on("n2"));
  load_with_pod(web_.host_port(80).request("cpu", "2"));
  const Explanation actual = explain(*scheduler_, pod_);
  ASSERT_EQ(actual.rejections.size(), 3);
  EXPECT_EQ(actual.rejections[0].detail, "the pod does not tolerate taint gpu=yes:NoSchedule");
  EXPECT_EQ(actual.rejections[1].detail, "host port 80/TCP is held by default/proxy");
  EXPECT_EQ(actual.rejections[2].reason, "Insufficient cpu");
  EXPECT_EQ(actual.rejections[0].alone, 0);
  EXPECT_EQ(actual.rejections[1].alone, 1);
}

TEST_F(SchedulerTest, CauseReportsVolumeInFailedZone) {
  add_three_zones();
  add_class("csi");
  add_volume("pv", 1, "a", false);
  add_claim("data", 1, "pv");
  load_with_pod(web_.claim("data"));
  const Cause actual = compute_cause({"a1"});
  EXPECT_TRUE(actual.disk_is_lost);
  EXPECT_EQ(actual.text, "the disk of claim data is in dead zone a");
}

TEST_F(SchedulerTest, ClaimsBindDistinctVolumesSmallestFirst) {
  add_three_zones();
  add_class(std::string(api::kNoProvisioner));
  add_volume("a-large", 9, "a");
  add_volume("b-large", 9, "b");
  add_volume("b-small", 2, "b");
  add_claim("big", 5);
  add_claim("little", 1);
  load_with_pod(web_.claim("big").claim("little"));
  ASSERT_EQ(get_feasible_names(), NameList{"b1"});
  NameList chosen;
  for (const auto& [claim, volume] : scheduler_->volumes_for(pod_, cluster_.nodes().find("b1"))) {
    chosen.push_back(std::string(cluster_.storage().get_name(claim)) + " " +
                     cluster_.storage()[volume].object->meta.name);
  }
  EXPECT_EQ(chosen, (NameList{"little b-small", "big b-large"}));
}

TEST_F(SchedulerTest, ProvisioningFollowsAllowedTopologies) {
  add_three_zones();
  add_class("csi", make_zone_terms("c"));
  add_claim("data", 1);
  load_with_pod(web_.claim("data"));
  ASSERT_EQ(get_feasible_names(), NameList{"c1"});
  const auto choices = scheduler_->volumes_for(pod_, cluster_.nodes().find("c1"));
  ASSERT_EQ(choices.size(), 1);
  EXPECT_FALSE(valid(choices[0].volume));
}

TEST_F(SchedulerTest, AttachedVolumeNeedsNoNewAttachmentSlot) {
  for (const std::string name : {"n1", "n2"}) {
    add_object(NodeBuilder(name).zone("a"));
    objects_.add(api::CsiNode{{.name = name}, {{"csi", 1}}});
    add_volume("pv-" + name, 1, "a", false);
    add_claim(name, 1, "pv-" + name);
    add_object(PodBuilder("user-" + name).claim(name).on(name));
  }
  load_with_pod(web_.claim("n2"));
  EXPECT_EQ(get_feasible_names(), NameList{"n2"});
}

TEST_F(SchedulerTest, EvictingVictimDetachesSharedVolumeOnNodeOverLimit) {
  add_object(NodeBuilder("n1").zone("a"));
  objects_.add(api::CsiNode{{.name = "n1"}, {{"csi", 1}}});
  for (const std::string name : {"shared", "other"}) {
    add_volume("pv-" + name, 1, "a", false);
    add_claim(name, 1, "pv-" + name);
  }
  add_object(PodBuilder("keeper").claim("other").priority(9).on("n1"));
  add_object(PodBuilder("victim").label("app", "victim").claim("shared").on("n1"));
  load_with_pod(web_.claim("shared").priority(5).anti_affinity(TermBuilder(kZoneLabel, {{"app", "victim"}})));
  EXPECT_FALSE(scheduler_->preempt(pod_));
  EXPECT_TRUE(
      scheduler_->message(pod_).ends_with("preemption: 0/1 nodes are available: 1 node(s) exceed max volume count."));
}

TEST_F(SchedulerTest, VictimFreesAReadWriteOncePodClaimOfTheSameNameInAnotherNamespace) {
  add_object(NodeBuilder("n1").zone("a"));
  add_object(NodeBuilder("n2").zone("a"));
  add_volume("pv", 1, "a", false);
  objects_.add(api::Claim{
      {.name = "data", .ns = "default"}, {"disks", api::Quantity::from_units(1), api::kReadWriteOncePod}, "pv", true});
  add_object(PodBuilder("holder").claim("data").priority(9).on("n1"));
  add_object(PodBuilder("namesake", "other").claim("data").on("n2"));
  load_with_pod(web_.claim("data").priority(5));
  EXPECT_TRUE(get_feasible_names().empty());
  const auto actual = scheduler_->preempt(pod_);
  ASSERT_TRUE(actual);
  EXPECT_EQ(cluster_.key(actual->victims.at(0)), "other/namesake");
}

TEST_F(SchedulerTest, MissingClaimIsRejectedInPreFilter) {
  add_three_zones();
  EXPECT_EQ(load_with_pod(web_.claim("data")).message(pod_),
            "0/3 nodes are available: persistentvolumeclaim \"data\" not found. not found");
}

TEST_F(SchedulerTest, PreemptionRanksBudgetViolationsAbovePriority) {
  add_object(NodeBuilder("n1"));
  add_object(NodeBuilder("n2"));
  add_object(PodBuilder("guarded").label("app", "guarded").request("cpu", "4").priority(1).on("n1"));
  add_object(PodBuilder("small").request("cpu", "1").priority(3).on("n2"));
  add_object(PodBuilder("large").request("cpu", "3").priority(2).on("n2"));
  objects_.add(api::Budget{.meta = {.name = "b", .ns = "default"},
                           .selector = api::Selector::from_labels({{"app", "guarded"}}),
                           .min_available = {{1}}});
  load_with_pod(web_.request("cpu", "2").priority(9));
  const auto actual = scheduler_->preempt(pod_);
  ASSERT_TRUE(actual);
  EXPECT_EQ(cluster_.nodes().name(actual->node), "n2");
  ASSERT_EQ(actual->victims.size(), 1);
  EXPECT_EQ(cluster_.name(actual->victims[0]), "large");
}

TEST_F(SchedulerTest, NominationReservesResourcesAgainstEqualOrLowerPriority) {
  add_object(NodeBuilder("n1"));
  api::Pod nominee = PodBuilder("nominee").request("cpu", "3").priority(5).build();
  nominee.nominated_node = "n1";
  objects_.add(std::move(nominee));
  add_object(PodBuilder("higher").request("cpu", "2").priority(6));
  load_with_pod(web_.request("cpu", "2").priority(5));
  EXPECT_TRUE(get_feasible_names().empty());
  EXPECT_TRUE(valid(scheduler_->decide(PodId{0})));
  EXPECT_TRUE(valid(scheduler_->decide(PodId{1})));
}

TEST_F(SchedulerTest, InterPodScoreUsesFloatingPointRounding) {
  add_three_zones();
  add_object(PodBuilder("x").label("app", "x").on("a1"));
  add_object(PodBuilder("y").label("app", "y").on("b1"));
  web_.affinity(TermBuilder(kZoneLabel, {{"app", "x"}}).preferred(100))
      .affinity(TermBuilder(kZoneLabel, {{"app", "y"}}).preferred(29));
  load_with_pod(web_);
  const Explanation actual = explain(*scheduler_, pod_);
  const auto column = std::ranges::find(actual.plugins, api::Plugin::kInterPodAffinity) - actual.plugins.begin();
  EXPECT_EQ(actual.scores.at(1).points.at(column), 2 * 28);
}

TEST_F(SchedulerTest, ProfileChoosesBetweenSpreadingAndPacking) {
  add_object(NodeBuilder("busy"));
  add_object(NodeBuilder("idle"));
  add_object(PodBuilder("load").request("cpu", "2").request("memory", "8Gi").on("busy"));
  load_with_pod(web_.request("cpu", "1").request("memory", "4Gi"));
  EXPECT_EQ(cluster_.nodes().name(scheduler_->decide(pod_)), "idle");
  Scheduler packer(cluster_, {{{.strategy = api::ScoringStrategy::kMostAllocated}}});
  EXPECT_EQ(cluster_.nodes().name(packer.decide(pod_)), "busy");
}

TEST_F(SchedulerTest, TieBreakIsUniformAndDeterminedBySeed) {
  add_three_zones();
  Scheduler& scheduler = load_with_pod(web_);
  std::map<NodeId, int> wins;
  for (int seed = 0; seed < 900; ++seed) {
    scheduler.restart(seed);
    const NodeId node = scheduler.decide(pod_);
    scheduler.restart(seed);
    ASSERT_EQ(scheduler.decide(pod_), node);
    ++wins[node];
  }
  ASSERT_EQ(wins.size(), 3);
  for (const auto& [node, count] : wins) EXPECT_NEAR(count, 300, 50);
}

TEST(Sampling, SampleSizeScalesWithNodeCount) {
  EXPECT_EQ(compute_sample_size(99, 0), 99);
  EXPECT_EQ(compute_sample_size(150, 0), 100);
  EXPECT_EQ(compute_sample_size(500, 0), 230);
  EXPECT_EQ(compute_sample_size(5000, 0), 500);
  EXPECT_EQ(compute_sample_size(50'000, 0), 2500);
  EXPECT_EQ(compute_sample_size(1000, 30), 300);
}

}  // namespace
}  // namespace zonal::schedule
