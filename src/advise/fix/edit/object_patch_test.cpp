#include "advise/fix/edit/object_patch.h"

#include <gtest/gtest.h>

#include <string>

namespace zonal::advise {
namespace {

TEST(MakeObjectPatch, PreservesKeyOrderNumbersAndEscapes) {
  const ObjectPatch result =
      make_object_patch(R"({"z":[1e+21,0.1],"spec":{"c":"\u0009","b":1,"a":2},"y":null})", "shop",
                        {{{"spec", "new", "key"}, "a\"b"}, {{"spec", "b"}, std::nullopt}, {{"spec", "a"}, 3}});
  EXPECT_EQ(result.patch, R"({"spec":{"new":{"key":"a\"b"},"b":null,"a":3}})");
  EXPECT_EQ(result.patched_object, R"({"z":[1e+21,0.1],"spec":{"c":"\u0009","a":3,"new":{"key":"a\"b"}},"y":null})");
}

TEST(MakeObjectPatch, DropsDeletionsOfAbsentFields) {
  const ObjectPatch result =
      make_object_patch(R"({"spec":{}})", "shop", {{{"metadata", "annotations", "a"}, std::nullopt}});
  EXPECT_EQ(result.patch, "");
  EXPECT_EQ(result.patched_object, R"({"spec":{}})");
}

TEST(MakeObjectPatch, WritesNullOrDuplicateFieldOnce) {
  for (const char* original : {R"({"spec":null})", R"({"spec":{"b":1},"spec":{"a":0}})"}) {
    EXPECT_EQ(make_object_patch(original, "shop", {{{"spec", "a"}, 1}}).patched_object, R"({"spec":{"a":1}})");
  }
}

TEST(MakeStrategicPatch, ReplacesSpreadConstraintsOnlyIfMergeCannotExpressEdit) {
  const std::string prefix = R"({"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web"},)"
                             R"("spec":{"template":{"spec":{"topologySpreadConstraints":[)";
  const auto patch_constraint = [&](const FieldEdits& fields) {
    return make_strategic_patch(make_object_patch(
        prefix + R"({"minDomains":3}]}}}})", "shop",
        {{{"spec", "template", "spec", "topologySpreadConstraints"}, make_json_array({make_json_object(fields)})}}));
  };
  EXPECT_EQ(patch_constraint({{{"minDomains"}, 2}}), prefix + R"({"minDomains":2}]}}}})");
  EXPECT_EQ(patch_constraint({{{"maxSkew"}, 1}}), prefix + R"({"maxSkew":1},{"$patch":"replace"}]}}}})");
}

TEST(ExtractPatchedFields, OmitsUntouchedFields) {
  const PatchedFields fields = extract_patched_fields(make_object_patch(
      R"({"spec":{"a":1,"b":2},"status":{}})", "shop", {{{"spec", "b"}, std::nullopt}, {{"spec", "c"}, true}}));
  EXPECT_EQ(fields.before, R"({"spec":{"b":2}})");
  EXPECT_EQ(fields.after, R"({"spec":{"c":true}})");
}

}  // namespace
}  // namespace zonal::advise
