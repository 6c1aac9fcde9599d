#include <fmt/core.h>
#include <gtest/gtest.h>

#include "api/decode/decode.h"
#include "cluster/load.h"

namespace zonal::cluster {
namespace {

TEST(OwnerResolver, DistinguishesOwnersByGroup) {
  api::Pool pool;
  api::Objects objects;
  std::uint32_t line = 0;
  const auto add_object = [&](const std::string& json) {
    objects.add(api::decode_object(JsonParser().parse(json), {.pool = pool, .origin = {.line = ++line}}));
  };
  const std::vector<std::string> groups = {"apps", "a.example", "b.example"};
  for (const std::string& group : groups) {
    add_object(fmt::format(R"({{"apiVersion":"{}/v1","kind":"StatefulSet","metadata":{{"name":"db"}},)"
                           R"("spec":{{"replicas":1,"template":{{"spec":{{"containers":[{{"name":"c"}}]}}}}}}}})",
                           group));
  }
  for (const std::string& group : groups) {
    add_object(fmt::format(R"({{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"{0}-0","ownerReferences":[)"
                           R"({{"apiVersion":"{0}/v1","kind":"StatefulSet","name":"db","controller":true}}]}}}})",
                           group));
  }
  objects.finish();
  const Cluster cluster = load(objects);
  std::vector<std::string> actual;
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    const ObjectRef& identity = *cluster[id].identity;
    actual.push_back(
        fmt::format("{} line {} pods {}", identity.group, identity.origin.line, cluster.get_replica_counts(id).active));
  }
  EXPECT_EQ(actual,
            (std::vector<std::string>{"apps line 1 pods 1", "a.example line 2 pods 1", "b.example line 3 pods 1"}));
}

}  // namespace
}  // namespace zonal::cluster
