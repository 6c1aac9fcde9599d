// Tests `zonal snapshot` and live reads with the ClusterRole in deploy/reader.yaml.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <future>

#include "api/kinds.h"
#include "input/atomic_file.h"
#include "input/read.h"
#include "kube/read_cluster.h"
#include "live/lab/bulk.h"
#include "live/lab/lab.h"
#include "live/lab/synthetic_cluster.h"
#include "support/harness.h"
#include "support/random_cluster.h"

namespace zonal::test {
namespace {

namespace lab = live::lab;

const std::string kSecretLocationsPath = ZONAL_SOURCE_DIR "/tests/data/hiding-places.yaml";

std::string create_account_with_role(lab::ControlPlane& plane, const std::string& role) {
  create_from_yaml(plane.client(), fmt::format(R"(
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {0}, namespace: default}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {0}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {0}}}
subjects: [{{kind: ServiceAccount, name: {0}, namespace: default}}])",
                                               role));
  std::string kubeconfig = plane.create_account_kubeconfig("default", role);
  kube::Client client(kube::load_config({.kubeconfig = kubeconfig}));
  plane.wait_until("the role", [&] { return client.send_and_wait(kube::Request::make_get("/api/v1/nodes")).is_ok(); });
  return kubeconfig;
}

// Creates a CustomResourceDefinition for every custom kind that zonal reads, so that the role is also tested for those
// kinds.
void define_custom_kinds(lab::ControlPlane& plane) {
  for (const api::Kind& kind : api::get_kinds()) {
    if (!kind.group.contains('.') || kind.group.ends_with(".k8s.io")) continue;
    create_from_yaml(plane.client(), fmt::format(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {0}.{1}}}
spec:
  group: {1}
  scope: {2}
  names: {{plural: {0}, kind: {3}}}
  versions:
  - {{name: {4}, served: true, storage: true,
     schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}})",
                                                 kind.plural, kind.group, kind.namespaced ? "Namespaced" : "Cluster",
                                                 kind.name, kind.version));
  }
  plane.wait_until("the custom kinds", [&] {
    return plane.client().send_and_wait(kube::Request::make_get(kube::get_resource("NodePool").get_path())).is_ok() &&
           plane.client()
               .send_and_wait(kube::Request::make_get(kube::get_resource("DestinationRule").get_path()))
               .is_ok();
  });
}

api::Objects parse_snapshot(const std::string& text) {
  api::Pool pool;
  api::Objects objects;
  input::read_text(text, "snapshot", {}, pool, objects);
  return objects;
}

std::string get_output_field(const CommandResult& result, std::string_view key) {
  return result.out.empty() ? "failed: " + result.err : JsonParser().parse(result.out)[key].dump();
}

class SnapshotTest : public testing::Test {
 protected:
  void SetUp() override {
    ZONAL_NEEDS_KUBE();
    if (shop) return;
    lab::Manifests manifests;
    manifests.add_path(ZONAL_SOURCE_DIR "/tests/data/shop.yaml");
    lab::add_synthetic_cluster(manifests, {});
    shop.emplace(manifests, lab::LabOptions{});
    define_custom_kinds(get_control_plane());
    create_from_yaml(shop->get_client(), input::read_file(ZONAL_SOURCE_DIR "/deploy/reader.yaml"));
    reader_kubeconfig = create_account_with_role(get_control_plane(), "zonal-reader");
    shop->wait_until_stable();
    // Stops the controllers, so that the cluster does not change between two reads.
    get_control_plane().kill(lab::Component::kScheduler);
    get_control_plane().kill(lab::Component::kControllerManager);
  }
  static void TearDownTestSuite() { shop.reset(); }
  static lab::ControlPlane& get_control_plane() { return shop->control_plane(); }

  static std::string take_snapshot() {
    const CommandResult result = run_zonal({"snapshot", "--kubeconfig", reader_kubeconfig});
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err, "");
    return result.out;
  }

  static inline std::optional<lab::Lab> shop;
  static inline std::string reader_kubeconfig;
};

TEST_F(SnapshotTest, GivesSameResultsAsLiveCluster) {
  const std::string path = create_temp_file(take_snapshot());
  for (const auto& [command, key] : {std::pair{"drill", "scenarios"}, {"traffic", "services"}}) {
    const std::string live =
        get_output_field(run_zonal({command, "-o", "json"}, {{"KUBECONFIG", reader_kubeconfig}}), key);
    EXPECT_PRED2(contains, live, "shop/web");
    EXPECT_EQ(get_output_field(run_zonal({command, "-o", "json", "-f", path}), key), live);
  }
}

TEST_F(SnapshotTest, LoadsIntoLabWithSamePodPlacement) {
  const auto get_placement = [](const api::Objects& objects) {
    std::map<std::string, std::string> nodes;
    for (const auto& pod : objects.all<api::Pod>()) nodes[pod->meta.get_key()] = pod->ready ? pod->node : "not ready";
    return nodes;
  };
  lab::Manifests manifests;
  manifests.add_path(create_temp_file(take_snapshot()));
  lab::Lab copy(manifests, {});
  copy.wait_until_stable();
  api::Pool pool;
  api::Objects objects;
  kube::read_cluster(copy.get_client(), pool, objects);
  EXPECT_EQ(get_placement(objects), get_placement(manifests.to_objects()));
}

TEST_F(SnapshotTest, RecordsForbiddenKindsAndDrillReportsThem) {
  create_from_yaml(shop->get_client(), R"(
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: narrow}
rules:
- {apiGroups: ["", apps], resources: [nodes, pods, deployments, replicasets, statefulsets], verbs: [list]})");
  const CommandResult result =
      run_zonal({"snapshot", "--kubeconfig", create_account_with_role(get_control_plane(), "narrow")});
  EXPECT_PRED2(contains, result.err, "PersistentVolumeClaim");
  const api::Objects objects = parse_snapshot(result.out);
  const api::Provenance& provenance = *objects.all<api::Provenance>().at(0);
  EXPECT_PRED2(contains, provenance.server_version, "v1.");
  EXPECT_EQ(std::ranges::count(provenance.forbidden_kinds, "PersistentVolume"), 1);
  EXPECT_EQ(std::ranges::count(provenance.forbidden_kinds, "Pod"), 0);

  const CommandResult drill = run_zonal({"drill", "-f", create_temp_file(result.out), "--mode", "deleted"});
  EXPECT_PRED2(contains, drill.out, "listing those was forbidden");
  EXPECT_PRED2(contains, drill.out, "its claims or their volumes are not in the input");
  EXPECT_PRED2(contains, drill.out, "unknown");
}

TEST_F(SnapshotTest, KeepsEveryFieldOfAPodThatZonalReads) {
  lab::create_objects(shop->get_client(), RandomCluster::make_fixtures());
  RandomCluster cluster(1);
  std::vector<std::string> pods;
  pods.reserve(200);
  for (int index = 0; index < 200; ++index) pods.push_back(cluster.make_pending_pod(fmt::format("p{}", index), false));
  lab::create_objects(shop->get_client(), pods);
  api::Pool pool;
  api::Objects live;
  kube::read_cluster(shop->get_client(), pool, live);
  const api::Objects saved = parse_snapshot(take_snapshot());
  ASSERT_EQ(saved.all<api::Pod>().size(), live.all<api::Pod>().size());
  for (std::size_t index = 0; index < live.all<api::Pod>().size(); ++index) {
    const api::Pod& expected_pod = *live.all<api::Pod>()[index];
    const api::Pod& actual_pod = *saved.all<api::Pod>()[index];
    EXPECT_TRUE(*actual_pod.spec == *expected_pod.spec && actual_pod.claims == expected_pod.claims &&
                actual_pod.pinned_node == expected_pod.pinned_node &&
                actual_pod.ready_since == expected_pod.ready_since && actual_pod.ip == expected_pod.ip)
        << expected_pod.meta.get_key();
  }
}

TEST_F(SnapshotTest, ContainsNoSecret) {
  std::vector<std::string> objects = parse_yaml_documents(input::read_file(kSecretLocationsPath));
  objects.erase(objects.begin());  // The namespace exists.
  lab::create_objects(shop->get_client(), objects);
  for (const std::string& text :
       {take_snapshot(), run_zonal({"snapshot", "-f", kSecretLocationsPath, "-o", "yaml"}).out}) {
    EXPECT_FALSE(contains(text, "hunter2")) << text.substr(text.rfind('\n', text.find("hunter2")), 2000);
    const api::Objects kept = parse_snapshot(text);
    EXPECT_EQ(kept.all<api::Custom>().size(), 5);
    EXPECT_PRED2(contains, text, "localityLbSetting");
    EXPECT_PRED2(contains, text, "disk-1");
    EXPECT_PRED2(contains, text, "maxSize: 17");
  }
}

TEST_F(SnapshotTest, IsCompleteOrFailsWhileTheServerRestarts) {
  const std::string expected =
      get_output_field(run_zonal({"drill", "-o", "json", "--kubeconfig", reader_kubeconfig}), "scenarios");
  get_control_plane().kill(lab::Component::kApiServer);
  auto restart = std::async(std::launch::async, [] { get_control_plane().start(lab::Component::kApiServer); });
  int success_count = 0;
  while (restart.wait_for(std::chrono::seconds(0)) != std::future_status::ready || success_count == 0) {
    const CommandResult result = run_zonal({"drill", "-o", "json", "--kubeconfig", reader_kubeconfig});
    if (result.status == 2) continue;
    ++success_count;
    EXPECT_EQ(get_output_field(result, "scenarios"), expected);
  }
  restart.get();
}

TEST_F(SnapshotTest, KeepsOldFileWhenServerIsUnreachable) {
  const std::string path = create_temp_file("the old snapshot");
  get_control_plane().kill(lab::Component::kApiServer);
  const CommandResult result = run_zonal({"snapshot", "--kubeconfig", reader_kubeconfig, "--out", path});
  EXPECT_EQ(result.status, 2);
  EXPECT_PRED2(contains, result.err, get_control_plane().url());
  EXPECT_EQ(input::read_file(path), "the old snapshot");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(std::filesystem::path(path).parent_path()), {}), 1);
}

}  // namespace
}  // namespace zonal::test
