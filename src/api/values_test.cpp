// Tests for quantities, labels, selectors, JSON and string formatting.
#include <gtest/gtest.h>
#include "base/rapidcheck_test.h"

#include <limits>

#include "api/labels.h"
#include "api/quantity.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/string_format.h"

namespace zonal::api {
namespace {

constexpr std::int64_t kMaxInt64 = std::numeric_limits<std::int64_t>::max();

TEST(Quantity, ReadsEveryFormThatKubernetesAccepts) {
  const std::vector<std::pair<std::string_view, std::int64_t>> cases = {
      {"0", 0},
      {"250m", 250},
      {"1.5", 1500},
      {".5", 500},
      {"5.", 5000},
      {"+2", 2000},
      {"-1", -1000},
      {"007", 7000},
      {"1k", 1'000'000},
      {"129M", 129'000'000'000},
      {"1Ki", 1'024'000},
      {"1.5Gi", 1'610'612'736'000},
      {"129e6", 129'000'000'000},
      {"1E3", 1'000'000},
      {"1e-3", 1},
      {"1500u", 2},  // Fractions of a thousandth round up.
      {"1n", 1},
      {"0.00000000000000000000000000001", 1},
      {"1.000000000000000000000000000001", 1001},
      {"1E", kMaxInt64},
      {"99999999999999999999999999Ei", kMaxInt64},
      {"1e999999", kMaxInt64},
  };
  for (const auto& [text, milli] : cases) EXPECT_EQ(Quantity::parse(text).value_or(Quantity{-7}).milli, milli) << text;
}

TEST(Quantity, RejectsInvalidSyntax) {
  for (const char* text :
       {"", "Mi", "1K", "1mi", "1GB", "1 Gi", "1,5", "1.2.3", "0x10", "1e1.5", "--1", "1?", "1e+-1"}) {
    EXPECT_FALSE(Quantity::parse(text)) << text;
  }
}

TEST(Quantity, EquivalentNotationsParseToSameValue) {
  EXPECT_TRUE(rc::check([] {
    const auto amount = *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, 1'000'000));
    const std::string digits = std::to_string(amount);
    RC_ASSERT(Quantity::parse(digits + "m")->milli == amount);
    RC_ASSERT(Quantity::parse(digits + "e-3")->milli == amount);
    RC_ASSERT(Quantity::parse(digits + "000u")->milli == amount);
    RC_ASSERT(Quantity::parse(digits + "Mi")->to_units() == amount << 20);
    RC_ASSERT(Quantity::parse(format_amount(kCpu, amount))->milli == amount);
  }));
}

TEST(Quantity, SumsSaturate) {
  Quantity sum{kMaxInt64 - 1};
  EXPECT_EQ((sum += Quantity{5}).milli, kMaxInt64);
}

TEST(Quantity, FormatsInManifestSyntax) {
  EXPECT_EQ(format_amount(kCpu, 250), "250m");
  EXPECT_EQ(format_amount(kCpu, 1500), "1.5");
  EXPECT_EQ(format_amount(kMemory, std::int64_t{512} << 20), "512Mi");
  EXPECT_EQ(format_amount("nvidia.com/gpu", 2048), "2048");
}

TEST(Selector, EvaluatesEachOperator) {
  using enum Operator;
  const Labels labels{{"app", "web"}, {"cores", "8"}, {"blank", ""}};
  const std::vector<std::pair<Requirement, bool>> cases = {
      {{"app", kIn, {"db", "web"}}, true}, {{"app", kIn, {"db"}}, false},       {{"none", kIn, {""}}, false},
      {{"blank", kIn, {""}}, true},        {{"app", kNotIn, {"web"}}, false},   {{"none", kNotIn, {"web"}}, true},
      {{"blank", kExists, {}}, true},      {{"app", kDoesNotExist, {}}, false}, {{"cores", kGt, {"7"}}, true},
      {{"cores", kGt, {"8"}}, false},      {{"cores", kLt, {"10"}}, true},      {{"app", kLt, {"10"}}, false},
      {{"none", kLt, {"10"}}, false},
  };
  for (const auto& [requirement, expected] : cases)
    EXPECT_EQ(requirement.matches(labels), expected) << to_string(requirement);
  EXPECT_TRUE(Selector{}.matches({}));
}

TEST(Labels, BehaveAsAMap) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::string, std::string>>& writes) {
    Labels labels;
    std::map<std::string, std::string> model;
    for (const auto& [name, value] : writes) {
      const std::string key = name.substr(0, 1);
      if (value.empty()) {
        labels.erase(key);
        model.erase(key);
      } else {
        labels.set(key, model[key] = value);
      }
    }
    using Entries = std::vector<Labels::Entry>;
    RC_ASSERT(Entries(labels.begin(), labels.end()) == Entries(model.begin(), model.end()));
    RC_ASSERT(Selector::from_labels(labels).matches(labels));
  }));
}

TEST(Labels, KeysAndValuesFollowTheApiServersRules) {
  for (const char* key : {"a", "App_1.x", "topology.kubernetes.io/zone"}) EXPECT_TRUE(is_label_key(key)) << key;
  for (const char* key : {"", "/a", "a/", "a/b/c", "Example.com/a", "-a", "a b"})
    EXPECT_FALSE(is_label_key(key)) << key;
  EXPECT_TRUE(is_label_value(""));
  EXPECT_TRUE(is_label_value(std::string(63, 'a')));
  EXPECT_FALSE(is_label_value(std::string(64, 'a')));
}

TEST(Json, NullIsAbsentAndLastDuplicateKeyIsUsed) {
  JsonParser parser;
  const Json json = parser.parse(R"({"a": 1, "b": null, "a": 2, "big": 1e+06, "list": ["x", null, "y"]})");
  EXPECT_EQ(json["a"].get_int32(), 2);
  EXPECT_EQ(json["b"]["deeper"]["still"].get_int32(7), 7);
  EXPECT_TRUE(json["missing"].get_items().empty());
  EXPECT_EQ(json["big"].get_int32(), 1'000'000);
  EXPECT_EQ(json["list"].get_strings(), (std::vector<std::string>{"x", "y"}));
}

TEST(Json, ATypeErrorNamesTheFieldAndNotTheValue) {
  JsonParser parser;
  try {
    for (const Json item : parser.parse(R"({"a": {"b": [1, {"c": "hunter2"}]}})")["a"]["b"].get_items()) {
      if (item.is_object()) FAIL() << item["c"].get_int32();
    }
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "a.b[1].c: expected an integer, found a string");
  }
}

TEST(Json, SignaturesAreEqualOnlyForEqualValues) {
  const auto compute_signature = [](std::string_view text) {
    std::string signature;
    JsonParser().parse(text).append_signature(signature, {"skip"});
    return signature;
  };
  const std::vector<std::string_view> different = {"{}",
                                                   "[]",
                                                   "null",
                                                   "true",
                                                   "1",
                                                   "1.5",
                                                   "2",
                                                   R"("")",
                                                   R"("1")",
                                                   R"(["ab", "c"])",
                                                   R"(["a", "bc"])",
                                                   R"([["a"], "b"])",
                                                   R"([["a", "b"]])",
                                                   R"({"a": "b"})",
                                                   R"({"a": {"skip": 1}})",
                                                   R"({"a": {"skip": 2}})",
                                                   R"({"skip": 1, "z": 34})",
                                                   R"({"skip": 1, "z": 35})"};
  for (const std::string_view left : different) {
    for (const std::string_view right : different)
      EXPECT_EQ(compute_signature(left) == compute_signature(right), left == right) << left << right;
  }
  EXPECT_EQ(compute_signature(R"({"a": "x", "skip": ["one", 1], "z": "y"})"),
            compute_signature(R"({ "a":"x", "skip": "other", "z":"y" })"));
}

TEST(JsonWriter, OutputRoundTrips) {
  EXPECT_TRUE(rc::check([](std::vector<std::string> texts, std::int64_t number, bool expanded) {
    for (std::string& text : texts) std::erase_if(text, [](unsigned char byte) { return byte >= 0x80; });
    JsonWriter writer(expanded ? 2 : 0);
    writer.begin_object().write_key("texts").write_array(texts).write_field("number", number).end_object();
    JsonParser parser;
    const std::string compact = parser.parse(writer.take_text()).dump();
    const Json json = parser.parse(compact);
    RC_ASSERT(json["texts"].get_strings() == texts);
    RC_ASSERT(json["number"].get_int64() == number);
  }));
}

TEST(StringFormat, EscapesControlCharacters) {
  EXPECT_EQ(escape_for_terminal("a\x1b[2Jb\r\xc2\x9b \xc3\xa9\n"), "a\\x1b[2Jb\\x0d\\x9b \xc3\xa9\n");
}

}  // namespace
}  // namespace zonal::api
