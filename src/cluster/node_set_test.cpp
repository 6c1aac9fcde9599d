#include "cluster/node_set.h"

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

namespace zonal::cluster {
namespace {

NodeSet make_node_set(const std::vector<std::uint32_t>& indexes) {
  NodeSet nodes(/*words=*/3);
  for (const std::uint32_t index : indexes) nodes.insert(NodeId{index});
  return nodes;
}

TEST(NodeSet, CombinesSetsAcrossWordBoundaries) {
  const NodeSet left = make_node_set({0, 63, 64, 130});
  const NodeSet right = make_node_set({63, 65, 130});
  struct TestCase {
    std::string_view name;
    NodeSet actual;
    std::vector<std::uint32_t> expected;
  };
  const std::vector<TestCase> test_cases = {
      {"union", left | right, {0, 63, 64, 65, 130}}, {"intersection", left & right, {63, 130}},
      {"difference", left - right, {0, 64}},         {"first word empty", right - left, {65}},
      {"empty", right - (left | right), {}},
  };
  for (const auto& [name, actual, expected] : test_cases) {
    SCOPED_TRACE(name);
    std::vector<std::uint32_t> visited;
    actual.for_each([&](NodeId node) { visited.push_back(to_index(node)); });
    EXPECT_EQ(visited, expected);
    EXPECT_EQ(actual.count(), std::ssize(expected));
    EXPECT_EQ(actual.empty(), expected.empty());
    EXPECT_EQ(actual.first(), expected.empty() ? NodeId::kNone : NodeId{expected.front()});
  }
}

TEST(NodeSet, ExcludesNodesBeyondItsSize) {
  EXPECT_FALSE(make_node_set({0}).contains(NodeId{192}));
  EXPECT_FALSE(make_node_set({0}).contains(NodeId::kNone));
  EXPECT_FALSE(make_node_set({0}).intersects(NodeSet()));
}

}  // namespace
}  // namespace zonal::cluster
