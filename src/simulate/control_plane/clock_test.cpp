#include "simulate/control_plane/clock.h"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "simulate/testing/duration_printer_test.h"

namespace zonal::simulate {
namespace {

using namespace std::chrono_literals;

TEST(Clock, RunsEventsInTimeThenSchedulingOrderUpToHorizon) {
  struct TestCase {
    std::optional<Time> horizon;
    std::string_view expected_order;
    Time expected_elapsed;
  };
  const std::vector<TestCase> test_cases = {{std::nullopt, "abcd", 2s}, {1s, "abc", 1s}, {999ms, "", 0s}};
  for (const auto& [horizon, expected_order, expected_elapsed] : test_cases) {
    SCOPED_TRACE(expected_order);
    Clock clock(/*start=*/1h);
    clock.set_horizon(horizon);
    std::string order;
    clock.schedule_event(2s, [&] { order += 'd'; });
    clock.schedule_event(1s, [&] {
      order += 'a';
      clock.schedule_event(0s, [&] { order += 'c'; });
    });
    clock.schedule_event(1s, [&] { order += 'b'; });
    while (clock.advance_to_next_event()) clock.run_due_events();
    EXPECT_EQ(order, expected_order);
    EXPECT_EQ(clock.get_elapsed_time(), expected_elapsed);
    EXPECT_EQ(clock.has_events(), horizon.has_value());
  }
}

}  // namespace
}  // namespace zonal::simulate
