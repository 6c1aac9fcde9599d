// Checks that the generated benchmark clusters match their options, and that a real API server accepts them.
#include "generate/generate.h"

#include <map>
#include <set>

#include "generate/cluster_plan.h"
#include "input/read.h"
#include "live/lab/bulk.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

std::vector<std::string> generate_objects(const generate::GeneratorOptions& options) {
  std::vector<std::string> objects;
  generate::generate_cluster(options, [&](std::string_view json) { objects.emplace_back(json); });
  return objects;
}

TEST(Generate, MixHasRequestedPodCountsWithinCapacity) {
  const generate::GeneratorOptions options{.nodes = 60, .bound = 1500, .pending = 100};
  const std::vector<std::string> texts = generate_objects(options);
  EXPECT_TRUE(texts == generate_objects(options));

  api::Pool pool;
  api::Objects objects;
  input::read_text(to_list_json(texts), "mix", {}, pool, objects);
  objects.finish();
  std::map<std::string, std::int64_t> free_millicores;
  for (const auto& node : objects.all<api::Node>())
    free_millicores[node->meta.name] = node->allocatable.get(api::kCpu).milli;
  int pending = 0;
  for (const auto& pod : objects.all<api::Pod>()) {
    if (pod->node.empty()) {
      ++pending;
    } else {
      EXPECT_GE(free_millicores.at(pod->node) -= compute_total_requests(*pod->spec).get(api::kCpu).milli, 0)
          << pod->node;
    }
  }
  EXPECT_EQ(free_millicores.size(), 60);
  EXPECT_EQ(objects.all<api::Pod>().size(), 1600);
  EXPECT_EQ(pending, 100);
  EXPECT_FALSE(objects.all<api::Claim>().empty());
}

TEST(Generate, AnApiServerAcceptsEveryScenario) {
  ZONAL_NEEDS_KUBE();
  const live::lab::ControlPlane plane;
  JsonParser parser;
  std::set<std::string> tried;
  for (const generate::Scenario& scenario : generate::get_scenarios()) {
    const bool is_mix = scenario.name == "mix";
    std::set<std::string> owners;
    for (const std::string& text :
         generate_objects({.scenario = std::string(scenario.name), .nodes = is_mix ? 60 : 6})) {
      const Json object = parser.parse(text);
      const std::string_view kind = object["kind"].get_view();
      const bool is_sibling = kind == "Pod" && object["metadata"]["generateName"] &&
                              !owners.insert(object["metadata"]["generateName"].get_string()).second;
      if (is_sibling || !tried.insert(text).second) continue;
      // The scenarios reuse names, so only the objects that admission reads are stored.
      std::string path = kube::append_query(live::lab::get_collection_path(object), "fieldValidation", "Strict");
      if (kind != "Namespace" && kind != "PriorityClass") path = kube::append_query(path, "dryRun", "All");
      kube::Response response;
      // Admission's cache may not have the pod's PriorityClass yet.
      plane.wait_until("a PriorityClass", [&] {
        response = plane.client().send_and_wait(kube::Request::make_create(path, text));
        return !contains(response.body, "no PriorityClass with name");
      });
      ASSERT_TRUE(response.is_ok()) << scenario.name << ": " << response.format_error();
    }
  }
}

}  // namespace
}  // namespace zonal::test
