// Tests object identity, input coverage and the table of kinds.
#include "api/objects.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "api/kinds.h"
#include "input/read.h"

namespace zonal::api {
namespace {

// Each document has two lines.
std::string make_document(std::string_view api_version, std::string_view kind, std::string_view name,
                          std::string_view fields = "") {
  return fmt::format("---\n{{apiVersion: '{}', kind: {}, metadata: {{name: {}, namespace: shop}}, {}}}\n", api_version,
                     kind, name, fields);
}

Objects read_and_finish(const std::string& yaml) {
  Pool pool;
  Objects objects;
  input::read_text(yaml, "in.yaml", {}, pool, objects);
  objects.finish();
  return objects;
}

TEST(ObjectIdentity, IncludesTheGroupButNotTheVersion) {
  const Objects objects = read_and_finish(make_document("a.example/v1", "Cluster", "db", "spec: {replicas: 1}") +
                                          make_document("b.example/v1", "Cluster", "db", "spec: {replicas: 2}") +
                                          make_document("a.example/v2", "Cluster", "db", "spec: {replicas: 3}"));
  ASSERT_EQ(objects.all<Custom>().size(), 2);
  EXPECT_EQ(objects.all<Custom>()[0]->replicas, 3);
  EXPECT_EQ(objects.all<Custom>()[1]->replicas, 2);
}

TEST(ObjectIdentity, KnownKindWithoutApiVersionHasItsGroup) {
  const Objects objects = read_and_finish(make_document("networking.istio.io/v1", "DestinationRule", "web") +
                                          make_document("", "DestinationRule", "web"));
  EXPECT_EQ(objects.all<Custom>().size(), 1);
}

TEST(InputCoverage, RecordsSkippedObjectsByKind) {
  const Objects objects = read_and_finish(
      make_document("v1", "Service", "web") + make_document("serving.knative.dev/v1", "Service", "web") +
      make_document("v1", "Event", "e") + make_document("coordination.k8s.io/v1", "Lease", "l") +
      "---\n{apiVersion: v1, kind: Secret, metadata: malformed}\n");
  const InputCoverage& coverage = objects.get_coverage();
  EXPECT_EQ(coverage.sources.items, std::vector<std::string>{"in.yaml"});
  EXPECT_EQ(coverage.decoded_count, 1);
  EXPECT_EQ(coverage.skipped_objects.size(), 4);
  const ObjectRef& skipped = coverage.skipped_objects.at({"serving.knative.dev", "Service"}).items.at(0);
  EXPECT_EQ(skipped.get_key(), "Service/shop/web");
  EXPECT_EQ(to_string(skipped.origin), "in.yaml:4");
}

TEST(InputCoverage, CountsObjectsBeyondTheCapacity) {
  constexpr std::size_t kCapacity = CappedList<ObjectRef>::kCapacity;
  std::string yaml;
  for (std::size_t index = 0; index <= kCapacity; ++index) yaml += make_document("v1", "Secret", "s");
  const Objects objects = read_and_finish(yaml);
  const CappedList<ObjectRef>& secrets = objects.get_coverage().skipped_objects.at({"", "Secret"});
  EXPECT_EQ(secrets.total_count, kCapacity + 1);
  EXPECT_EQ(secrets.items.size(), kCapacity);
}

TEST(InputCoverage, RecordsForbiddenKindsOfEverySnapshot) {
  const Objects objects =
      read_and_finish(make_document("v1", "ConfigMap", "zonal-snapshot", "data: {forbidden: 'Job,Pod'}") +
                      make_document("v1", "ConfigMap", "zonal-snapshot", "data: {forbidden: Node}"));
  EXPECT_EQ(objects.get_coverage().forbidden_kinds, (std::set<std::string>{"Job", "Node", "Pod"}));
  EXPECT_EQ(objects.get_coverage().duplicates.total_count, 0);
}

TEST(InputCoverage, RecordsBothOriginsOfADuplicateOfEachKind) {
  for (const Kind& kind : get_kinds()) {
    if (kind.decode == nullptr) continue;
    SCOPED_TRACE(kind.name);
    const std::string document = make_document(
        fmt::format("{}{}{}", kind.group, kind.group.empty() ? "" : "/", kind.version), kind.name, "istio",
        "spec: {template: &pod {spec: {containers: [{name: c}]}}, jobTemplate: {spec: {template: *pod}}}");
    Objects objects = read_and_finish(document + document);
    objects.finish();  // A second call must not record the duplicate again.
    ASSERT_EQ(objects.get_coverage().duplicates.total_count, 1);
    const auto& [object, replaced_origin] = objects.get_coverage().duplicates.items[0];
    EXPECT_EQ(object.group, kind.group);
    EXPECT_EQ(object.kind, kind.name);
    EXPECT_EQ(replaced_origin.line, 2);
    EXPECT_EQ(object.origin.line, 4);
    EXPECT_EQ(kind.may_run_pods, !objects.all<Pod>().empty() || !objects.all<Workload>().empty());
  }
}

}  // namespace
}  // namespace zonal::api
