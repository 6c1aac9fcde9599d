#include "report/messages/messages.h"

#include <gtest/gtest.h>

#include "model/reasons/assumption.h"
#include "model/reasons/check.h"
#include "model/reasons/fix.h"
#include "model/reasons/outage.h"

namespace zonal::report {
namespace {

using namespace std::chrono_literals;

TEST(FormatReason, FormatsEachKindOfArgument) {
  struct TestCase {
    FailureReason reason;
    std::string_view expected;
  };
  const std::vector<std::string> names{"a", "b", "c", "d", "e"};
  const std::vector<TestCase> test_cases = {
      {{OutageReason::kBelowMinimum, 0, 1, false, 1}, "0 of 1 pod stay ready, and its floor is 1"},
      {{OutageReason::kBelowMinimum, 1, 3, true, 2}, "1 of 3 pods stay ready, and its quorum is 2"},
      {{OutageReason::kRecoversIn, Time(365s)}, "it is back in 6m5s"},
      {{Assumption::kForbiddenKinds, names}, "Kinds that could not be listed: a, b, c and 2 more."},
      {{CheckReason::kKindsUnlisted, names}, "Kinds that could not be listed: a, b, c, d and e."},
      {{FixReason::kRolloutStalls}, "its next rollout stalls"},
      {{FixReason::kRolloutStalls, FailureReasons{OutageReason::kPaused, OutageReason::kNoController}},
       "its next rollout stalls: it is paused; no controller replaces its pods"},
      {{OutageReason::kPodNotReady, "{0} {causes}"}, "pod {0} {causes} is not Ready"},
  };
  for (const auto& [reason, expected] : test_cases) EXPECT_EQ(format_reason(reason), expected);
}

}  // namespace
}  // namespace zonal::report
