// End-to-end tests of `explain` and `place`, from manifests to formatted output.
#include "report/placement.h"

#include <gtest/gtest.h>

#include "api/builders.h"
#include "base/json.h"
#include "input/read.h"
#include "report/messages/messages.h"

namespace zonal::report {
namespace {

std::string make_web_deployment(int replicas, const std::string& rules) {
  return R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: )" +
         std::to_string(replicas) + R"(
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, resources: {requests: {cpu: "1"}}}]
      )" +
         rules;
}

const std::string kOnePerZone =
    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
    "topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}]}}";

// Adds three nodes of 4 CPUs, in zones a, b and c.
api::Objects make_cluster_objects(const std::string& yaml, const std::vector<api::PodBuilder>& pods = {}) {
  api::Pool pool;
  api::Objects objects;
  if (!yaml.empty()) input::read_text(yaml, "test.yaml", {}, pool, objects);
  for (const std::string zone : {"a", "b", "c"}) objects.add(api::NodeBuilder(zone + "1").zone(zone).build());
  for (const api::PodBuilder& pod : pods) objects.add(pod.build());
  objects.finish();
  return objects;
}

advise::ExplainResult run_explain(api::Objects objects, std::string_view name) {
  simulate::SimulatedCluster simulated_cluster(std::move(objects), {});
  return advise::explain_placement(simulated_cluster, name, "");
}

TEST(Explain, WorkloadResolvesToUnschedulableReplica) {
  const advise::ExplainResult actual =
      run_explain(make_cluster_objects(make_web_deployment(4, kOnePerZone)), "deploy/web");
  EXPECT_EQ(actual.pod_kind, advise::ExplainResult::PodKind::kPendingPod);
  EXPECT_FALSE(actual.is_schedulable());
  EXPECT_TRUE(actual.cause.starts_with("the pod may not share a zone with shop/web-"));
  EXPECT_NE(format_explain_table(actual, {}).find("Relaxing any one rule is not enough"), std::string::npos);
}

TEST(Explain, SchedulableWorkloadIsEvaluatedAgainstUnmodifiedInput) {
  const advise::ExplainResult actual =
      run_explain(make_cluster_objects(make_web_deployment(3, kOnePerZone)), "shop/web");
  EXPECT_EQ(actual.pod_kind, advise::ExplainResult::PodKind::kNewReplica);
  JsonParser parser;
  const Json json = parser.parse(format_explain_json(actual));
  EXPECT_EQ(json["feasible"].get_strings(), (std::vector<std::string>{"a1", "b1", "c1"}));
  EXPECT_EQ(json["scores"]["a1"]["plugins"]["TaintToleration"].get_int32(), 300);
  EXPECT_FALSE(json["scores"]["a1"]["plugins"]["NodeAffinity"]);
}

TEST(Explain, RunningPodIsEvaluatedWithoutItsOwnRequests) {
  const auto big = api::PodBuilder("big").request("cpu", "4").on("a1");
  EXPECT_EQ(run_explain(make_cluster_objects("", {big}), "default/big").explanation.feasible.count(), 3);
  const advise::ExplainResult actual =
      run_explain(make_cluster_objects("", {api::PodBuilder(big).node_selector("disk", "ssd")}), "pod/big");
  EXPECT_TRUE(
      format_explain_table(actual, {})
          .starts_with("default/big runs on a1, but would fit nowhere if restarted: the pod requires disk=ssd"));
}

TEST(Explain, UnknownOrAmbiguousNameThrowsInputError) {
  EXPECT_THROW(run_explain(make_cluster_objects(make_web_deployment(1, "")), "shop/nothing"), api::InputError);
  EXPECT_THROW(run_explain(make_cluster_objects("", {api::PodBuilder("p", "one"), api::PodBuilder("p", "two")}), "p"),
               api::InputError);
}

TEST(Place, FillAddsReplicasUntilCapacityIsExhausted) {
  simulate::SimulatedCluster simulated_cluster(
      make_cluster_objects(make_web_deployment(3, ""), {api::PodBuilder("old").request("cpu", "2").on("a1")}), {});
  const advise::PlacementResult actual = advise::simulate_placement(simulated_cluster, "", "deploy/web");
  EXPECT_EQ(actual.placed.size(), 3);
  EXPECT_EQ(actual.fill->replica_count, 7);
  EXPECT_TRUE(format_reason(actual.fill->limit.value()).starts_with("no room: the pod needs 1 cpu"));
}

TEST(Place, ReportsPendingAndPreemptedPods) {
  const auto low = api::PodBuilder("low").request("cpu", "4").priority(-1).on("a1");
  simulate::SimulatedCluster simulated_cluster(make_cluster_objects(make_web_deployment(4, kOnePerZone), {low}), {});
  JsonParser parser;
  const Json json = parser.parse(format_place_json(advise::simulate_placement(simulated_cluster, "")));
  EXPECT_EQ(json["workloads"]["Deployment/shop/web"]["byZone"].dump(), R"({"a":1,"b":1,"c":1})");
  EXPECT_EQ(json["workloads"]["Deployment/shop/web"]["pending"].get_int32(), 1);
  EXPECT_EQ(json["removed"].get_strings(), std::vector<std::string>{"default/low"});
}

}  // namespace
}  // namespace zonal::report
