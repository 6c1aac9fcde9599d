#include "input/autoscaler_status.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace zonal::input {
namespace {

TEST(ParseAutoscalerStatus, PairsEachNameWithItsMaxSize) {
  struct TestCase {
    std::string_view name;
    std::string_view text;
    std::string_view expected = "a=3 b=17 ";
  };
  const std::vector<TestCase> test_cases = {
      {"YAML", "nodeGroups:\n- name: a\n  health:\n    maxSize: 3\n- name: b\n  health:\n    maxSize: 17\n"},
      {"sorted keys", "nodeGroups:\n- health:\n    maxSize: 3\n  name: a\n- health:\n    maxSize: 17\n  name: b\n"},
      {"flow style", R"({nodeGroups: [{name: "a", health: {maxSize: 3}}, {health: {maxSize: 17}, name: b}]})"},
      {"plain text",
       "NodeGroups:\n  Name:    a\n  Health:  Healthy (ready=1 (minSize=1, maxSize=3))\n           LastProbeTime: x\n"
       "  Name:    b\n  Health:  Healthy (ready=1 (minSize=1, maxSize=17))\n"},
      {"snapshot", "- name: a\n  maxSize: 3\n- Name:    https://example.com/instanceGroups/b\n  maxSize: 17\n"},
      {"older snapshot of sorted keys", "  maxSize: 3\n- name: a\n  maxSize: 17\n- name: b\n"},
      {"group without maxSize", "nodeGroups:\n- name: a\n- {name: b, health: {maxSize: 17}}\n", "b=17 "},
      {"empty", "", ""},
      {"malformed", "nodeGroups: [", ""},
  };
  for (const auto& [name, text, expected] : test_cases) {
    std::string actual;
    for (const auto& group : parse_autoscaler_status(text)) actual += fmt::format("{}={} ", group.name, group.max_size);
    EXPECT_EQ(actual, expected) << name;
  }
}

}  // namespace
}  // namespace zonal::input
