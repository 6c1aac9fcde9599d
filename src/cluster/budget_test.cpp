#include "cluster/budget.h"

#include <gtest/gtest.h>

#include "cluster/testing/fixture_test.h"

namespace zonal::cluster {
namespace {

using namespace fixture;

TEST(ComputeBudgetStatus, MatchesDisruptionController) {
  // The Deployment has 5 desired replicas and 4 pods, of which 3 are Ready.
  const std::string deployment = make_workload({.replicas = 5}) + make_pods("a a a !a");
  struct TestCase {
    std::string_view name;
    std::string yaml;
    int expected_pods;
    int expected_required;
    int expected_allowed;
  };
  const std::vector<TestCase> test_cases = {
      {"integer minAvailable counts pods", deployment + make_budget("minAvailable: 2"), 4, 2, 1},
      {"percentage rounds up", deployment + make_budget("minAvailable: 50%"), 5, 3, 0},
      {"maxUnavailable counts desired replicas", deployment + make_budget("maxUnavailable: 3"), 5, 2, 1},
      {"maxUnavailable above replicas", deployment + make_budget("maxUnavailable: 9"), 5, 0, 3},
      {"DaemonSet", make_pods("a", {.owner_kind = "DaemonSet"}) + make_budget("maxUnavailable: 1"), 0, 0, 0},
      {"Job", make_pods("a", {.owner_kind = "Job"}) + make_budget("maxUnavailable: 1"), 0, 0, 0},
      {"operator", make_pods("a a", {.owner_kind = "Database"}) + make_budget("maxUnavailable: 1"), 2, 1, 1},
      {"bare pods", make_pods("a a", {.owner_kind = ""}) + make_budget("maxUnavailable: 1"), 0, 0, 0},
  };
  for (const auto& [name, yaml, expected_pods, expected_required, expected_allowed] : test_cases) {
    SCOPED_TRACE(name);
    const LoadedCluster loaded(make_nodes("a") + yaml);
    const BudgetStatus status = compute_budget_status(loaded.cluster, BudgetId{0});
    EXPECT_EQ(status.expected, expected_pods);
    EXPECT_EQ(status.required, expected_required);
    EXPECT_EQ(status.get_disruptions_allowed(), expected_allowed);
  }
}

}  // namespace
}  // namespace zonal::cluster
