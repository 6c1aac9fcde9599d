#include "cluster/testing/fixture_test.h"

#include <gtest/gtest.h>

namespace zonal::fixture {
namespace {

TEST(Fixture, MakesValidObjects) {
  const api::Objects objects = read_objects(
      make_workload({.pod = {.fields = format_spread() + ", " + format_anti_affinity(api::kHostnameLabel)}}) +
      make_workload({.kind = "CronJob", .app = "nightly", .spec = "schedule: '0 0 * * *'"}) + make_service() +
      make_pod_autoscaler(2, 5) + make_storage_class("ebs.csi.aws.com"));
  EXPECT_NO_THROW(objects.require_valid());
  const auto& workloads = objects.all<api::Workload>();
  ASSERT_EQ(workloads.size(), 2U);
  EXPECT_EQ(workloads.front()->pod.spec->spread.size(), 1U);
  EXPECT_EQ(workloads.front()->pod.spec->anti_affinity.required.size(), 1U);
  EXPECT_EQ(workloads.back()->pod.spec->containers.size(), 1U);
  EXPECT_EQ(objects.all<api::Service>().size(), 1U);
  EXPECT_EQ(objects.all<api::PodAutoscaler>().at(0)->min_replicas, 2);
  EXPECT_EQ(objects.all<api::StorageClass>().at(0)->provisioner, "ebs.csi.aws.com");
}

}  // namespace
}  // namespace zonal::fixture
