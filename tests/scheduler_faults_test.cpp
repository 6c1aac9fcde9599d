// Tests the scheduler under pod churn with injected faults. Each test ends with the same invariant checks.
#include <fmt/core.h>

#include <csignal>

#include "support/churn.h"
#include "support/scheduler_fixture.h"

namespace zonal::test {
namespace {

using namespace std::chrono_literals;
using live::lab::Component;
using Names = std::vector<std::string>;

const Names kShortLeaseFlags{"--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s",
                             "--leader-elect-retry-period=300ms"};

class SchedulerFaultTest : public SchedulerFixture {
 protected:
  void start_churn(std::size_t max_pods = 180, std::chrono::milliseconds interval = 30ms,
                   const std::string& scheduler = "zonal") {
    checker_.emplace(get_client());
    churn_.emplace(get_client(), scheduler, max_pods).run(interval);
  }

  void wait_for_binds(std::size_t count) {
    get_control_plane().wait_until(
        "more binds",
        [this, target_count = checker_->get_bind_count() + count] {
          return checker_->get_bind_count() >= target_count;
        },
        2min + count * 100ms);
  }

  void expect_invariants_hold() {
    churn_->stop();
    churn_->add_capacity();
    wait_until("every pod to be bound", [&] { return churn_->list_unbound_pods().empty(); });
    EXPECT_EQ(churn_->list_skewed_apps(), Names());
    EXPECT_EQ(checker_->get_violations(), Names());
  }

  void TearDown() override {
    churn_.reset();
    checker_.reset();
    SchedulerFixture::TearDown();
  }

  std::optional<InvariantChecker> checker_;
  std::optional<ChurnGenerator> churn_;
};

TEST_F(SchedulerFaultTest, InvariantCheckerDetectsViolations) {
  checker_.emplace(get_client());
  create_objects(make_pod_yaml("one", "3", "nodeName: spot-a-4-1") + make_pod_yaml("two", "2", "nodeName: spot-a-4-1") +
                 make_pod_yaml("three", "1", "nodeName: dedicated-a-4-2"));
  wait_until("two faults", [&] { return checker_->get_violations().size() == 2; });
  EXPECT_EQ(checker_->get_violations(), (Names{"three on dedicated-a-4-2: it does not tolerate the taint",
                                               "two on spot-a-4-1: the node is over-committed"}));
}

TEST_F(SchedulerFaultTest, AStandbyTakesOverFromAKilledLeaderAndThenFromAPausedOne) {
  const auto first = start_scheduler(kShortLeaseFlags);
  const auto second = start_scheduler(kShortLeaseFlags);
  start_churn();
  wait_for_binds(200);
  EXPECT_EQ(second->get_bind_count(), 0);
  first->send_signal(SIGKILL);
  wait_until("the second to bind", [&] { return second->get_bind_count() > 100; });

  const auto third = start_scheduler(kShortLeaseFlags);
  second->send_signal(SIGSTOP);
  wait_until("the third to bind", [&] { return third->get_bind_count() > 50; });
  second->send_signal(SIGCONT);
  wait_until("the second to stand by",
             [&] { return contains(second->read_log(), "lost the Lease") && !second->is_leader(); });
  wait_for_binds(100);
  expect_invariants_hold();
  EXPECT_EQ(third->stop(), 0);
  EXPECT_EQ(second->stop(), 0);
}

TEST_F(SchedulerFaultTest, ResumedLeaderWithoutLeaseSendsNoQueuedBinds) {
  Names flags = kShortLeaseFlags;
  flags.insert(flags.end(), {"--kube-api-qps=2", "--kube-api-burst=1"});
  std::string yaml = make_node_yaml("n1", "a", 64);
  for (int i = 0; i < 30; ++i) yaml += make_pod_yaml(fmt::format("pod-{}", i), "1");
  create_objects(yaml);
  const auto leader = start_scheduler(flags);
  wait_until("a bind", [&] { return leader->get_bind_count() > 0; });
  leader->send_signal(SIGSTOP);
  std::this_thread::sleep_for(4s);  // Exceeds the renew deadline, which only the stopped process can observe.
  patch_object("Lease", "zonal", R"({"spec":{"holderIdentity":"another","leaseDurationSeconds":600}})");
  const auto get_bound_list_size = [] {
    return get_client().send_or_throw({.path = "/api/v1/pods?fieldSelector=spec.nodeName%3Dn1"}).size();
  };
  const std::size_t before = get_bound_list_size();
  leader->send_signal(SIGCONT);
  wait_until("it to stand by", [&] { return contains(leader->read_log(), "standing by"); });
  std::this_thread::sleep_for(1500ms);            // Long enough for three binds at 2 QPS. None may occur.
  EXPECT_LT(get_bound_list_size(), before + 10);  // Only the list's resourceVersion may have grown.
}

TEST_F(SchedulerFaultTest, SurvivesARestartOfTheApiServer) {
  const auto scheduler = start_scheduler({"--leader-elect"});
  start_churn();
  wait_for_binds(200);
  get_control_plane().kill(Component::kApiServer);
  wait_until("it to notice", [&] { return scheduler->get_http_status("/readyz") == 503; });
  EXPECT_EQ(scheduler->get_http_status("/healthz"), 200);
  get_control_plane().start(Component::kApiServer);
  wait_for_binds(200);
  expect_invariants_hold();
}

TEST_F(SchedulerFaultTest, ListsAgainWhenItsWatchHasExpired) {
  const auto scheduler = start_scheduler();
  start_churn();
  wait_for_binds(200);
  // A restarted server cannot replay the changes from before its start.
  scheduler->send_signal(SIGSTOP);
  get_control_plane().start(Component::kApiServer);
  wait_until("changes that it misses",
             [this, target_count = churn_->created_count() + 120] { return churn_->created_count() > target_count; });
  get_control_plane().start(Component::kApiServer);
  scheduler->send_signal(SIGCONT);
  wait_until("a second list", [&] { return scheduler->get_metric(R"(zonal_lists_total{kind="Pod"})") >= 2; });
  wait_for_binds(100);
  expect_invariants_hold();
  wait_until("it to know exactly the pods that are left", [&] {
    JsonParser parser;
    const auto pods = parser.parse(read_object("Pod"))["items"].decode_list([](Json) { return 0; });
    return scheduler->get_metric(R"(scheduler_cache_size{type="pods"})") == static_cast<double>(pods.size());
  });
}

TEST_F(SchedulerFaultTest, SurvivesTooManyRequests) {
  const auto scheduler = start_scheduler();
  const std::string group = "/apis/flowcontrol.apiserver.k8s.io/v1/";
  create_objects(R"(
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: starved}
spec: {type: Limited, limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: starved}
spec:
  matchingPrecedence: 10
  priorityLevelConfiguration: {name: starved}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: kube-system, name: zonal-scheduler}}]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
)");
  start_churn();
  const auto count_rejections = [] {
    const std::string metrics = get_client().send_or_throw({.path = "/metrics"});
    const std::size_t at = metrics.find(R"(apiserver_flowcontrol_rejected_requests_total{flow_schema="starved")");
    return at == std::string::npos ? 0 : std::stoi(metrics.substr(metrics.find(' ', at)));
  };
  get_control_plane().wait_until("rejections", [&] { return count_rejections() > 50; }, 2min, 1s);
  wait_for_binds(50);
  expect_invariants_hold();
  get_client().send_or_throw(kube::Request::make_delete(group + "flowschemas/starved"));
}

// `make test-long` runs this with 200,000 pods.
TEST_F(SchedulerFaultTest, MemoryStaysFlat) {
  const std::uint64_t pods = get_env_number("ZONAL_CHURN_PODS", 0);
  if (pods == 0) GTEST_SKIP() << "Set ZONAL_CHURN_PODS to run it";
  const auto scheduler = start_scheduler({"--kube-api-qps=0"});
  start_churn(600, 0ms);
  std::vector<double> peaks(10);
  for (std::size_t tenth = 0; tenth < peaks.size(); ++tenth) {
    const auto is_done = [&] {
      peaks[tenth] = std::max(peaks[tenth], scheduler->get_resident_mb());
      return churn_->created_count() >= pods * (tenth + 1) / peaks.size();
    };
    get_control_plane().wait_until("the churn", is_done, 1h, 200ms);
    fmt::print("{} pods, {} binds: at most {:.1f} MB\n", churn_->created_count(), checker_->get_bind_count(),
               peaks[tenth]);
    std::fflush(stdout);
  }
  expect_invariants_hold();
  EXPECT_LT(std::max(peaks[8], peaks[9]), std::max(peaks[1], peaks[2]) * 1.1);
}

// `make test-long` runs this with 10,000 decisions.
TEST_F(SchedulerFaultTest, AShadowOfKubeSchedulerFindsNoDisagreement) {
  const auto shadow = start_shadow();
  get_control_plane().start(Component::kScheduler);
  start_churn(180, 30ms, "default-scheduler");
  const std::uint64_t decisions = get_env_number("ZONAL_SHADOW_DECISIONS", 400);
  wait_for_binds(decisions);
  expect_invariants_hold();
  EXPECT_EQ(shadow->stop(), 0);
  JsonParser parser;
  fmt::print("{}", shadow->read_stdout());
  ASSERT_FALSE(contains(shadow->read_stdout(), "disagreement"));
  const Json summary = parser.parse(shadow->read_stdout());
  EXPECT_GE(summary["agreed"].get_int64() + summary["raced"].get_int64(), decisions);
  EXPECT_EQ(summary["disagreed"].get_int64(), 0);
}

}  // namespace
}  // namespace zonal::test
