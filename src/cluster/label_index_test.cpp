#include "cluster/label_index.h"

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

namespace zonal::cluster {
namespace {

TEST(LabelIndex, MatchesRegardlessOfInterningOrder) {
  using enum api::Operator;
  struct TestCase {
    std::string_view name;
    std::string_view ns;
    std::vector<api::Requirement> requirements;
    bool expected;
  };
  const std::vector<TestCase> test_cases = {
      {"empty selector", "shop", {}, true},
      {"one of the values", "shop", {{"app", kIn, {"cart", "web"}}}, true},
      {"other value", "shop", {{"app", kIn, {"cart"}}}, false},
      {"other namespace", "bank", {{"app", kIn, {"web"}}}, false},
      {"NotIn with a missing key", "shop", {{"track", kNotIn, {"canary"}}}, true},
      {"Exists", "shop", {{"tier", kExists}}, true},
      {"second requirement fails", "shop", {{"app", kIn, {"web"}}, {"tier", kDoesNotExist}}, false},
  };
  for (const auto& [name, ns, requirements, expected] : test_cases) {
    for (const bool is_selector_first : {false, true}) {
      SCOPED_TRACE(::testing::Message() << name << ", is_selector_first=" << is_selector_first);
      LabelIndex index;
      const auto intern_selector = [&] {
        return index.intern(index.intern_namespace(ns), api::Selector{requirements});
      };
      if (is_selector_first) intern_selector();
      const LabelSetId labels =
          index.intern(index.intern_namespace("shop"), api::share_labels({{"app", "web"}, {"tier", "front"}}));
      const MatcherId matcher = intern_selector();
      EXPECT_EQ(index[labels].is_matched_by(matcher), expected);
      EXPECT_EQ(index[matcher].sets.size(), expected ? 1U : 0U);
    }
  }
}

TEST(LabelIndex, PropagatesSubscribersToMatchingLabelSets) {
  LabelIndex index;
  const NamespaceId ns = index.intern_namespace("shop");
  const MatcherId matcher = index.intern(ns, api::Selector::from_labels({{"app", "web"}}));
  const MatcherSubscriber subscriber{.kind = MatcherSubscriber::Kind::kBudget, .id = 7};
  index.subscribe(matcher, subscriber);
  const LabelSetId web = index.intern(ns, api::share_labels({{"app", "web"}}));
  const LabelSetId cart = index.intern(ns, api::share_labels({{"app", "cart"}}));
  EXPECT_EQ(index.intern(ns, api::share_labels({{"app", "web"}})), web);
  EXPECT_EQ(index[web].subscribers.size(), 1U);
  EXPECT_TRUE(index[cart].subscribers.empty());
  index.unsubscribe(matcher, subscriber);
  EXPECT_TRUE(index[web].subscribers.empty());
}

}  // namespace
}  // namespace zonal::cluster
