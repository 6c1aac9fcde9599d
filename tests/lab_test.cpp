// End-to-end tests of `zonal lab`.
#include "live/lab/lab.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "input/atomic_file.h"
#include "kube/read_cluster.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

const std::string kShop = ZONAL_SOURCE_DIR "/tests/data/shop.yaml";

bool wait_until(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 600; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(100ms);
  }
  return false;
}

class LabCommandTest : public testing::Test {
 protected:
  void SetUp() override { ZONAL_NEEDS_KUBE(); }
  void TearDown() override { EXPECT_EQ(run_lab({"down"}).status, 0); }

  CommandResult run_lab(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "lab");
    return run_zonal(arguments, {{"XDG_STATE_HOME", directory_}, {"KUBECONFIG", own_kubeconfig_}});
  }

  // Returns pids by executable name. Only this test's control plane has its working directory in `directory_`.
  std::map<std::string, pid_t> find_lab_processes() {
    std::map<std::string, pid_t> found;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
      std::error_code ignored;
      const fs::path program = fs::read_symlink(entry.path() / "exe", ignored);
      const bool is_in_lab_directory = fs::read_symlink(entry.path() / "cwd", ignored) == directory_ + "/zonal-lab";
      if (is_in_lab_directory) found[program.filename()] = std::stoi(entry.path().filename());
    }
    return found;
  }

  std::string directory_ = create_temp_directory();
  std::string own_kubeconfig_ = create_temp_file("the lab must neither read nor write this", "config");
};

int count_ready_pods(kube::Client& client, std::string_view app) {
  api::Pool pool;
  api::Objects objects;
  kube::read_cluster(client, pool, objects);
  return static_cast<int>(std::ranges::count_if(objects.all<api::Pod>(), [&](const auto& pod) {
    return pod->meta.labels->get("app") == app && pod->ready && !pod->meta.deleting;
  }));
}

TEST_F(LabCommandTest, FailsAndRestoresZoneThenCleansUp) {
  const CommandResult up = run_lab({"up", "-f", kShop, "--zones", "a,b,c", "--speed", "10"});
  ASSERT_EQ(up.status, 0) << up.err;
  kube::Client client(kube::load_config({.kubeconfig = create_temp_file(up.out)}));
  EXPECT_EQ(count_ready_pods(client, "web"), 6);
  EXPECT_EQ(count_ready_pods(client, "db"), 3);
  EXPECT_EQ(find_lab_processes().size(), 4);
  EXPECT_PRED2(contains, run_lab({"up"}).err, "already up");
  EXPECT_PRED2(contains, run_lab({"fail", "d"}).err, "it has a, b and c");

  EXPECT_EQ(run_lab({"fail", "a"}).status, 0);
  EXPECT_TRUE(wait_until([&] { return count_ready_pods(client, "web") == 4 && count_ready_pods(client, "db") == 2; }));
  EXPECT_EQ(run_lab({"restore", "a"}).status, 0);
  EXPECT_TRUE(wait_until([&] { return count_ready_pods(client, "web") == 6 && count_ready_pods(client, "db") == 3; }));

  EXPECT_EQ(run_lab({"down"}).err,
            "Removed zone c (2 nodes).\nRemoved zone b (2 "
            "nodes).\nRemoved zone a (2 nodes).\n"
            "Removed the control plane.\n");
  EXPECT_TRUE(find_lab_processes().empty());
  EXPECT_TRUE(fs::is_empty(directory_));
  EXPECT_EQ(input::read_file(own_kubeconfig_), "the lab must neither read nor write this");
}

TEST_F(LabCommandTest, LeavesNoProcessAfterACrash) {
  ASSERT_EQ(run_lab({"up"}).status, 0);
  std::ifstream stat("/proc/" + std::to_string(find_lab_processes().at("etcd")) + "/stat");
  std::string skipped;
  pid_t daemon_pid = 0;
  stat >> skipped >> skipped >> skipped >> daemon_pid;
  ASSERT_GT(daemon_pid, 1);
  ::kill(daemon_pid, SIGKILL);
  EXPECT_TRUE(wait_until([&] { return find_lab_processes().empty(); }));
  EXPECT_PRED2(contains, run_lab({"fail", "a"}).err, "no lab is up");
  EXPECT_PRED2(contains, run_lab({"down"}).err, "already stopped");
  EXPECT_TRUE(fs::is_empty(directory_));
}

TEST_F(LabCommandTest, ReportsRejectedObjectAndCleansUp) {
  const std::string path = create_temp_file("{apiVersion: v1, kind: Service, metadata: {name: Bad_Name}}", "bad.yaml");
  const CommandResult up = run_lab({"up", "-f", path});
  EXPECT_EQ(up.status, 2);
  EXPECT_PRED2(contains, up.err, "bad.yaml:1: Service Bad_Name");
  EXPECT_TRUE(fs::is_empty(directory_));
  EXPECT_PRED2(contains, run_lab({"up", "--kube-bin", directory_}).err, "make kube");
}

TEST_F(LabCommandTest, VerifiesADrill) {
  const CommandResult verify = run_lab({"verify", "-f", kShop, "--zones", "a,b,c", "--zone", "b", "-o", "json"});
  ASSERT_EQ(verify.status, 0) << verify.out << verify.err;
  JsonParser parser;
  const Json workloads = parser.parse(verify.out)["workloads"];
  EXPECT_EQ(workloads["Deployment/shop/web"]["real"]["pending"].get_int32(), 2);
  EXPECT_EQ(workloads["Deployment/shop/api"]["real"]["readyAfter"].get_int32(), 3);
  EXPECT_EQ(workloads["StatefulSet/shop/db"]["predicted"]["readyAfter"].get_int32(), 2);
}

}  // namespace
}  // namespace zonal::test
