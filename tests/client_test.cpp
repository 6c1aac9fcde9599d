// Tests of the API client against a real API server.
#include <fmt/core.h>
#include <sys/stat.h>

#include <mutex>
#include <set>

#include "input/atomic_file.h"
#include "kube/list.h"
#include "kube/read_cluster.h"
#include "kube/watch.h"
#include "live/lab/bulk.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

using namespace std::chrono_literals;
using live::lab::Component;
using live::lab::ControlPlane;

class RealServerTest : public testing::Test {
 protected:
  void SetUp() override {
    ZONAL_NEEDS_KUBE();
    if (!plane) plane.emplace();
  }
  static void TearDownTestSuite() { plane.reset(); }

  static std::string create_config_maps(const std::string& ns, int count) {
    create_from_yaml(plane->client(), fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", ns));
    std::vector<std::string> objects;
    objects.reserve(count);
    for (int index = 0; index < count; ++index) objects.push_back(make_config_map(ns, std::to_string(index)));
    live::lab::create_objects(plane->client(), objects);
    return kube::get_resource("ConfigMap").get_path(ns);
  }

  static std::string make_config_map(const std::string& ns, const std::string& name) {
    return fmt::format(R"({{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"namespace":"{}","name":"{}"}},)"
                       R"("data":{{"filler":"{}"}}}})",
                       ns, name, std::string(4000, 'x'));
  }

  static kube::ClientConfig make_client_config(const std::string& cluster, const std::string& user) {
    return kube::load_config({.kubeconfig = create_temp_file(fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", {}}}}}]
users: [{{name: u, user: {{{}}}}}])",
                                                                         plane->url(), cluster, user))});
  }

  static std::string make_ca_setting() { return "certificate-authority: " + plane->get_directory() + "/apiserver.crt"; }
  static std::string read_admin_token() { return input::read_file(plane->get_kubeconfig_path() + ".token"); }
  static kube::Response request_nodes(const kube::ClientConfig& config) {
    return kube::Client(config).send_and_wait(kube::Request::make_get("/api/v1/nodes"));
  }

  static inline std::optional<ControlPlane> plane;
};

TEST_F(RealServerTest, TrustsOnlyTheNamedAuthorityAndHost) {
  const std::string user = "token: " + read_admin_token();
  EXPECT_TRUE(request_nodes(make_client_config(make_ca_setting(), user)).is_ok());
  EXPECT_TRUE(
      request_nodes(make_client_config(make_ca_setting() + ", tls-server-name: kubernetes.default", user)).is_ok());
  EXPECT_TRUE(request_nodes(make_client_config("insecure-skip-tls-verify: true", user)).is_ok());
  EXPECT_PRED2(contains, request_nodes(make_client_config("", user)).failure, "certificate");
  EXPECT_PRED2(contains,
               request_nodes(make_client_config(make_ca_setting() + ", tls-server-name: other.example", user)).failure,
               "certificate");
  EXPECT_EQ(request_nodes(make_client_config(make_ca_setting(), "token: wrong")).status, kube::kUnauthorized);
}

TEST_F(RealServerTest, RerunsExecPluginOnlyWhenTokenExpiresOrIsRejected) {
  struct TestCase {
    std::string first_token;
    std::string expiry;
    std::size_t expected_runs;
  };
  for (const TestCase& each :
       {TestCase{read_admin_token(), "2999-01-01T00:00:00Z", 1},
        TestCase{read_admin_token(), "2001-01-01T00:00:00Z", 3}, TestCase{"revoked", "2999-01-01T00:00:00Z", 2}}) {
    const std::string plugin = create_temp_file(fmt::format(R"(#!/bin/sh
if test -e "$0.runs"; then token={}; else token={}; fi
printf x >> "$0.runs"
echo '{{"apiVersion":"client.authentication.k8s.io/v1","status":{{"token":"'$token'","expirationTimestamp":"{}"}}}}'
)",
                                                            read_admin_token(), each.first_token, each.expiry));
    ::chmod(plugin.c_str(), 0700);
    kube::Client client(make_client_config(
        make_ca_setting(), "exec: {apiVersion: client.authentication.k8s.io/v1, command: " + plugin + "}"));
    for (int request = 0; request < 3; ++request)
      EXPECT_TRUE(client.send_and_wait(kube::Request::make_get("/api/v1/nodes")).is_ok());
    EXPECT_EQ(input::read_file(plugin + ".runs").size(), each.expected_runs);
  }
}

TEST_F(RealServerTest, ListsEveryPageAtOneVersion) {
  std::set<std::string> names;
  const auto on_item = [&](Json item) {
    if (names.empty()) live::lab::create_objects(plane->client(), {make_config_map("paged", "late")});
    names.insert(item["metadata"]["name"].get_string());
  };
  // The server compresses pages of this size.
  kube::list_collection(plane->client(),
                        {.path = create_config_maps("paged", 130), .on_item = on_item, .page_size = 50});
  EXPECT_EQ(names.size(), 130);
  EXPECT_FALSE(names.contains("late"));
}

TEST_F(RealServerTest, ServerCrashFailsListButWatchResumes) {
  const std::string path = create_config_maps("crash", 20);
  std::mutex mutex;
  std::set<std::string> seen;
  const auto on_change = [&](kube::WatchEventType, Json object) {
    const std::scoped_lock lock(mutex);
    seen.insert(object["metadata"]["name"].get_string());
  };
  const auto has_seen = [&](std::size_t count) {
    const std::scoped_lock lock(mutex);
    return seen.size() == count;
  };
  const std::jthread watcher([&](const std::stop_token& stop) {
    kube::watch_collection(plane->client(), {.path = path, .on_change = on_change}, stop);
  });
  plane->wait_until("the watch's list", [&] { return has_seen(20); });

  const auto crash = [](Json) { plane->kill(Component::kApiServer); };
  EXPECT_THROW(kube::list_collection(plane->client(), {.path = path, .on_item = crash, .page_size = 5}),
               kube::ApiError);
  api::Pool pool;
  api::Objects objects;
  EXPECT_THROW(kube::read_cluster(plane->client(), pool, objects), ConnectionError);
  EXPECT_TRUE(objects.empty());

  plane->start(Component::kApiServer);
  live::lab::create_objects(plane->client(), {make_config_map("crash", "after")});
  plane->wait_until("the watch to resume", [&] { return has_seen(21); });
}

TEST_F(RealServerTest, RestartsListWhenContinueTokenExpires) {
  const std::string path = create_config_maps("expiry", 9);
  plane->start(Component::kApiServer, {"--etcd-compaction-interval=200ms", "--watch-cache=false"});
  int items = 0;
  int restarts = 0;
  const auto on_item = [&](Json) {
    if (++items > 1 || restarts > 0) return;
    // This token is no older than the list's, so it does not expire first. Compaction needs writes.
    const std::string page = plane->client().send_or_throw({.path = kube::append_query(path, "limit", "1")});
    const std::string token = JsonParser().parse(page)["metadata"]["continue"].get_string();
    int write_count = 0;
    plane->wait_until("the continue token to expire", [&] {
      live::lab::create_objects(plane->client(), {make_config_map("default", fmt::format("churn-{}", ++write_count))});
      return plane->client().send_and_wait({.path = kube::append_query(path, "continue", token)}).status == kube::kGone;
    });
  };
  const auto on_restart = [&] {
    items = 0;
    ++restarts;
  };
  kube::list_collection(plane->client(), {.path = path, .on_item = on_item, .on_restart = on_restart, .page_size = 3});
  EXPECT_GE(restarts, 1);
  EXPECT_EQ(items, 9);
}

}  // namespace
}  // namespace zonal::test
