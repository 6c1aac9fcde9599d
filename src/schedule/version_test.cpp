#include <gtest/gtest.h>

#include "api/decode/decode.h"
#include "cluster/load.h"
#include "schedule/scheduler.h"

namespace zonal::schedule {
namespace {

TEST(KubernetesVersion, OptionsSelectTheBehavior) {
  api::Pool pool;
  api::Objects objects;
  for (const char* json : {R"({"kind":"Node","metadata":{"name":"n"},"spec":{"unschedulable":true}})",
                           R"({"kind":"Pod","metadata":{"name":"p"}})"})
    objects.add(api::decode_object(JsonParser().parse(json), {.pool = pool}));
  objects.finish();
  cluster::Cluster cluster = cluster::load(objects);
  Options options;
  EXPECT_TRUE(Scheduler(cluster, options).message(PodId{0}).contains(". no new claims to deallocate, preemption: "));
  options.version.has_dynamic_resource_allocation = false;
  EXPECT_TRUE(Scheduler(cluster, options).message(PodId{0}).contains("were unschedulable. preemption: "));
}

}  // namespace
}  // namespace zonal::schedule
