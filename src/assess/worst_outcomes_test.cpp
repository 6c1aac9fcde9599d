#include "assess/worst_outcomes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "base/random.h"

namespace zonal::assess {
namespace {

Outcome make_outcome(std::uint32_t subject, Verdict verdict, Obstacle obstacle = Obstacle::kNone) {
  return {{.ready_before = 3, .ready_min = 2, .ready_after = 2}, subject, verdict, obstacle};
}

TEST(MergeRun, KeepsTheWorstVerdictAndItsFirstRunInAnyOrder) {
  constexpr int kRunCount = 8, kSubjectCount = 6;
  Random random(1);
  for (int iteration = 0; iteration < 200; ++iteration) {
    std::vector<std::vector<Outcome>> runs(kRunCount);
    for (std::vector<Outcome>& outcomes : runs) {
      for (std::uint32_t subject = 0; subject < kSubjectCount; ++subject) {
        if (random.next_bool(40)) outcomes.push_back(make_outcome(subject, kVerdicts[random.next_below(4)].verdict));
      }
    }
    std::vector<int> order(kRunCount);
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    std::vector<Outcome> worst;
    for (const int run : order) merge_run(worst, runs[run], run, kWorkloadOrder);

    for (std::uint32_t subject = 0; subject < kSubjectCount; ++subject) {
      std::vector<std::pair<std::size_t, int>> ranks;  // With the run index.
      for (int run = 0; run < kRunCount; ++run) {
        if (const Outcome* outcome = find_outcome(runs[run], subject))
          ranks.emplace_back(get_rank(outcome->verdict), run);
      }
      const Outcome* actual = find_outcome(worst, subject);
      ASSERT_EQ(actual == nullptr, ranks.empty());
      if (actual == nullptr) continue;
      const auto expected = std::ranges::min(ranks);
      EXPECT_EQ(std::pair(get_rank(actual->verdict), actual->run), expected);
      EXPECT_EQ(actual->runs.count(), std::ranges::count(ranks, expected.first, &std::pair<std::size_t, int>::first));
    }
  }
}

TEST(AddToFindings, GroupsScenariosByVerdictAndObstacle) {
  std::vector<Finding> findings;
  std::uint32_t scenario = 0;
  for (const Obstacle obstacle : {Obstacle::kNameInUse, Obstacle::kDiskUnreachable, Obstacle::kNameInUse}) {
    Outcome outcome = make_outcome(0, Verdict::kDegraded, obstacle);
    outcome.runs = RunSet(0);
    if (scenario > 0) outcome.runs |= RunSet(1);
    add_to_findings(findings, {"apps", "StatefulSet", "shop", "db"}, outcome, scenario++, /*run_count=*/2,
                    kWorkloadOrder);
  }
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].rule->id, "degraded");
  EXPECT_EQ(findings[0].scenarios, (std::vector<std::uint32_t>{0, 2}));
  EXPECT_FALSE(findings[0].is_certain);
  EXPECT_TRUE(findings[1].is_certain);
}

}  // namespace
}  // namespace zonal::assess
