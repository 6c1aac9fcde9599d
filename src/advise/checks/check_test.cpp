#include "advise/checks/check.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <sstream>

#include "cluster/testing/fixture_test.h"
#include "model/reasons/check.h"
#include "model/reasons/control_plane.h"
#include "model/reasons/outage.h"
#include "schedule/scheduler.h"
#include "simulate/simulated_cluster.h"
#include "traffic/testing.h"

namespace zonal::advise {
namespace {

namespace scene = traffic::testing;
using namespace fixture;
using enum CheckReason;
using Names = std::vector<std::string>;

constexpr std::string_view kZone = api::kZoneLabel;
constexpr std::string_view kHost = api::kHostnameLabel;
constexpr const char* kTaint = "taints: [{key: pool, value: system, effect: NoSchedule}]";

std::string format_zone_label(std::string_view zone) { return fmt::format("{}: '{}'", kZone, zone); }

// `labels` replaces the zone label.
std::string make_labelled_node(std::string_view name, std::string_view labels, const std::string& spec = "") {
  return make_nodes(
      name,
      {.labels = fmt::format("{}: r, {}", api::kRegionLabel, labels), .spec = spec, .has_topology_labels = false});
}

std::string make_web_workload(int replicas, const std::string& pod_fields = "") {
  return make_workload({.replicas = replicas, .pod = {.fields = pod_fields}});
}

std::string make_cron_job(const std::string& spec) {
  return make_workload({.kind = "CronJob", .app = "nightly", .spec = spec});
}

enum class DiskMode : std::uint8_t { kNone, kZonal };

// Returns a StatefulSet with one running pod for each character of `nodes`, which is a node name.
std::string make_running_stateful_set(std::string_view nodes, const std::string& pod_fields = "",
                                      DiskMode disks = DiskMode::kNone) {
  const bool has_disks = disks == DiskMode::kZonal;
  std::string text =
      make_workload({.kind = "StatefulSet", .replicas = static_cast<int>(nodes.size()), .pod = {.fields = pod_fields}});
  std::string node_names;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    node_names += fmt::format("{}{}", i == 0 ? "" : " ", nodes[i]);
    if (has_disks) text += make_bound_claim(fmt::format("data-web-{}", i), nodes.substr(i, 1));
  }
  return text + make_pods(node_names,
                          {.owner_kind = "StatefulSet", .spec = {.fields = pod_fields}, .mounts_claim = has_disks});
}

CheckResult check_yaml(std::string_view yaml, simulate::SimulationOptions options = {}, std::string_view ns = {}) {
  return run_checks(read_objects(yaml), std::move(options), ns);
}

// Returns text such as "error pod-unschedulable, note spread-broken".
std::string format_rule_ids(const CheckResult& result) {
  std::string text;
  for (const Finding& each : result.findings)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", get_name(each.severity), each.rule->id);
  return text;
}

// Returns the object key of each finding, and the string arguments of its top-level reasons.
std::string format_finding_texts(const CheckResult& result) {
  std::string text;
  for (const Finding& each : result.findings) {
    text += each.object.get_key() + ": ";
    for (const FailureReason& reason : each.worst.reasons) {
      for (const FailureReason::Argument& argument : reason.arguments) {
        if (const auto* value = std::get_if<std::string>(&argument)) text += *value + "; ";
      }
    }
  }
  return text;
}

// Whether one of `reasons`, or of their nested causes, has the code of `expected` and starts with its arguments.
bool contains_reason(const FailureReasons& reasons, const FailureReason& expected) {
  return std::ranges::any_of(reasons, [&](const FailureReason& reason) {
    const bool has_arguments =
        std::ranges::mismatch(expected.arguments, reason.arguments).in1 == expected.arguments.end();
    return (reason.has_code(expected.code) && has_arguments) || contains_reason(reason.causes, expected);
  });
}

struct TestCase {
  std::string_view name;
  std::string yaml;
  std::string_view expected_ids;
  FailureReasons expected_reasons;
  std::string_view expected_text;  // A substring of format_finding_texts().
};

void expect_findings(const std::vector<TestCase>& cases, const simulate::SimulationOptions& options = {}) {
  for (const TestCase& each : cases) {
    const CheckResult result = check_yaml(each.yaml, options);
    SCOPED_TRACE(fmt::format("{}\n{}", each.name, format_finding_texts(result)));
    EXPECT_EQ(format_rule_ids(result), each.expected_ids);
    FailureReasons reasons;
    for (const Finding& finding : result.findings) reasons.append_range(finding.worst.reasons);
    for (std::size_t i = 0; i < each.expected_reasons.size(); ++i)
      EXPECT_TRUE(contains_reason(reasons, each.expected_reasons[i])) << "expected_reasons[" << i << "]";
    EXPECT_TRUE(format_finding_texts(result).contains(each.expected_text)) << each.expected_text;
    EXPECT_EQ(result.unknown_count, 0);
  }
}

TEST(Check, ReportsRunningPodsThatCannotBeRescheduled) {
  const std::string cordoned = make_nodes("a", {.spec = "unschedulable: true"}) + make_nodes("b c");
  expect_findings({
      {"ordinals grouped by zone, then scaled down",
       make_nodes("a b c") + make_running_stateful_set("aaabbb", format_spread(), DiskMode::kZonal),
       "error pod-cannot-return, warning spread-broken",
       {{kPodsNotReschedulable, Names{"web-0", "web-1", "web-2", "web-3", "web-4", "web-5"}, "web-0"}}},
      {"without disks they can go to the empty zone",
       make_nodes("a b c") + make_running_stateful_set("aaabbb", format_spread()),
       "warning spread-broken",
       {{kSkewExceeded, true, "zone", 1, "b", false, 3, "c", 0}}},
      {"an even spread", make_nodes("a b c") + make_running_stateful_set("abcab", format_spread(), DiskMode::kZonal)},
      {"a restarted pod frees its own capacity", make_nodes("a b c") + make_running_stateful_set("aaaabbbbcccc")},
      {"anti-affinity does not count the pod itself",
       make_nodes("a b c") + make_running_stateful_set("abc", format_anti_affinity(kHost))},
      {"the label that it selected has gone",
       make_nodes("a b c") + make_running_stateful_set("a", "nodeSelector: {pool: old}"),
       "error pod-cannot-return",
       {{kPodNotReschedulable, "web-0"}},
       "pool=old"},
      {"its disk is behind a cordon",
       cordoned + make_running_stateful_set("ab", "", DiskMode::kZonal),
       "error pod-cannot-return",
       {{kPodNotReschedulable, "web-0"}}},
      {"a cordon alone", cordoned + make_running_stateful_set("ab")},
  });
}

TEST(Check, OmitsFindingsThatScaleUpResolves) {
  const std::string cordoned = make_nodes("a", {.spec = "unschedulable: true"}) + make_nodes("b c");
  expect_findings(
      {{"a disk behind a cordon", cordoned + make_running_stateful_set("ab", "", DiskMode::kZonal)},
       {"more replicas than hosts", make_nodes("a b c") + make_web_workload(4, format_anti_affinity(kHost))},
       {"a zone with only tainted nodes",
        make_nodes("a", {.spec = kTaint}) + make_nodes("b c") + make_web_workload(2, format_spread())},
       {"more replicas than zones",
        make_nodes("a b c") + make_web_workload(4, format_anti_affinity(kZone)),
        "error pod-unschedulable",
        {{kPodsPending, 4, 3, 1}}}},
      {.node_groups = {{.name = "spare", .labels = {{"pool", "spare"}}, .zones = {"a", "b", "c"}, .max_nodes = 9}}});
}

TEST(Check, ReportsViolatedSpreadConstraints) {
  const std::string soft = format_spread(kZone, "", "ScheduleAnyway");
  expect_findings({
      {"by host",
       make_nodes("a b c") + make_running_stateful_set("aaabb", format_spread(kHost)),
       "warning spread-broken",
       {{kSkewExceeded, true, "host", 1, "a", false, 3, "c", 0}}},
      {"soft, and all in one zone",
       make_nodes("a b c") + make_running_stateful_set("aaa", soft),
       "warning spread-broken",
       {{kSkewExceeded, false, "zone", 1, "a", true, 3}}},
      {"soft, and merely uneven", make_nodes("a b c") + make_running_stateful_set("aab", soft), "note spread-broken"},
      {"one replica", make_nodes("a b c") + make_running_stateful_set("a", soft)},
  });
}

TEST(Check, ReportsSelectorsThatDoNotMatchOwnPods) {
  expect_findings({
      {"a wrong label",
       make_web_workload(3, format_spread(kZone, "", "DoNotSchedule", "matchLabels: {app: wbe}")),
       "warning selector-misses",
       {{kSelectorMissesOwnPods, "app=wbe"}}},
      {"none",
       make_web_workload(3,
                         "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, "
                         "whenUnsatisfiable: ScheduleAnyway, labelSelector: null}]"),
       "warning selector-misses",
       {kSelectorMissing}},
      {"an empty one",
       make_web_workload(3, format_spread(kZone, "", "DoNotSchedule", "")),
       "warning selector-misses",
       {{kSpreadCountsNoPod, true, "zone"}, kSelectorEmpty}},
      {"anti-affinity that matches no pod",
       make_web_workload(3, format_anti_affinity(kHost, "wbe")),
       "warning selector-misses",
       {{kAntiAffinityIneffective, "host", 3}, {kSelectorMatchesNoPod, "app=wbe"}}},
      {"anti-affinity to another app",
       make_nodes("a b c") + make_web_workload(3, format_anti_affinity(kHost, "cart")) + scene::make_cart_pods("a")},
      {"revision keys", make_web_workload(3, format_spread(kZone, "matchLabelKeys: [pod-template-hash]"))},
  });
}

TEST(Check, ReportsMissingTopologyKeys) {
  expect_findings({
      {"a hard spread",
       make_nodes("a b c") + make_web_workload(2, format_spread("rack")),
       "error topology-key-missing",
       {{kSpreadKeyMissing, "rack", true}, kSchedulingBlocked}},
      {"a soft spread",
       make_nodes("a b c") + make_web_workload(2, format_spread("rack", "", "ScheduleAnyway")),
       "warning topology-key-missing",
       {{kSpreadKeyMissing, "rack", false}, kSoftSpreadsIgnored}},
      {"anti-affinity",
       make_nodes("a b c") + make_web_workload(2, format_anti_affinity(api::kBetaZoneLabel)),
       "warning topology-key-missing",
       {{kAffinityKeyMissing, api::kBetaZoneLabel, true, true}, kTermIgnored}},
      {"a misspelled key in a synthetic cluster",
       make_web_workload(2, format_spread("kubernetes.io/zone")),
       "warning topology-key-missing",
       {{kKeyNotStandard, "kubernetes.io/zone"}}},
      {"a custom key in a synthetic cluster", make_web_workload(2, format_spread("example.com/rack"))},
  });
}

TEST(Check, ReportsUnusableSpreadDomains) {
  const std::string nodes = make_nodes("a b c") + make_labelled_node("system", format_zone_label("0"), kTaint);
  expect_findings({
      {"it stops at 3",
       nodes + make_web_workload(5, format_spread()),
       "error phantom-zone",
       {{kSpreadLimitsPods, 3, 5},
        {kDomainsUnusable, "zone", Names{"\"0\""}, 0, 1, 1},
        {kFilterRejects, "the pod does not tolerate taint pool=system:NoSchedule"}}},
      {"it has not grown that far",
       nodes + make_web_workload(2, format_spread()),
       "warning phantom-zone",
       {{kSpreadLimitsPods, 3, 2}}},
      {"taints are honoured", nodes + make_web_workload(5, format_spread(kZone, "nodeTaintsPolicy: Honor"))},
      {"a tainted host",
       nodes + make_web_workload(4, format_spread(kHost)),
       "error phantom-zone",
       {{kDomainsUnusable, "host", Names{"\"system\""}}}},
      {"a tainted host, with hosts to spare", nodes + make_web_workload(2, format_spread(kHost))},
      {"a tainted node beside usable ones",
       make_nodes("a b c") + make_nodes("a2", {.spec = kTaint}) + make_web_workload(6, format_spread())},
  });
}

TEST(Check, ReportsMinDomainsAboveDomainCount) {
  expect_findings({
      {"too many pods",
       make_nodes("a b c") + make_web_workload(4, format_spread(kZone, "minDomains: 4")),
       "error min-domains-unmet",
       {{kSpreadLimitsPods, 3, 4}}},
      {"few enough",
       make_nodes("a b c") + make_web_workload(3, format_spread(kZone, "minDomains: 4")),
       "warning min-domains-unmet",
       {{kMinDomainsUnmet, 4, 3, "zone", 1}}},
      {"zones that zonal chose",
       make_web_workload(4, format_spread(kZone, "minDomains: 4")),
       "warning min-domains-unmet",
       {{kSpreadLimitsPods, 3, 4}}},
      {"as many as exist", make_nodes("a b c") + make_web_workload(6, format_spread(kZone, "minDomains: 3"))},
  });
}

TEST(Check, ReportsUnschedulablePods) {
  expect_findings({
      {"a rule",
       make_nodes("a b c") + make_web_workload(4, format_anti_affinity(kZone)),
       "error pod-unschedulable",
       {{kPodsPending, 4, 3, 1}},
       "may not share a zone"},
      {"insufficient capacity",
       make_nodes("a b c") + make_web_workload(13),
       "warning pod-unschedulable",
       {{kPodsPending, 13, 12, 1}},
       "no room"},
      {"an autoscaler's maximum",
       make_web_workload(3, format_anti_affinity(kZone)) + make_pod_autoscaler(3, 5),
       "warning autoscaler-maximum",
       {{kMaxReplicasUnreachable, 5, "Deployment/shop/web", 3}}},
      {"a maximum that fits", make_web_workload(3, format_spread()) + make_pod_autoscaler(3, 30)},
      {"a maximum that needs more nodes",
       make_nodes("a b c") + make_web_workload(3) + make_pod_autoscaler(3, 30),
       "note autoscaler-maximum",
       {{kMaxReplicasUnreachable, 30, "Deployment/shop/web", 12}}},
  });
}

TEST(Check, ReportsMissingOrInconsistentZoneLabels) {
  const std::string inconsistent =
      make_labelled_node("c", fmt::format("{}, {}: a", format_zone_label("c"), api::kBetaZoneLabel));
  expect_findings({
      {"no zone",
       make_nodes("a b c") + make_labelled_node("d", "x: z") + make_running_stateful_set("d"),
       "warning zone-label-missing",
       {{kZoneLabelMissing, Names{"d"}, 1, false}}},
      {"only the beta label",
       make_nodes("a b c") + make_labelled_node("d", fmt::format("{}: a", api::kBetaZoneLabel)),
       "warning zone-label-missing",
       {{kZoneLabelMissing, Names{"d"}, 0, true}}},
      {"a fault domain",
       make_nodes("a b c") + make_labelled_node("d", format_zone_label("0") + ", kubernetes.azure.com/agentpool: p"),
       "warning zone-label-missing",
       {{kZoneIsFaultDomain, Names{"d"}, 0}}},
      {"labels that agree",
       make_nodes("a b c") +
           make_labelled_node("d", fmt::format("{}, {}: a", format_zone_label("a"), api::kBetaZoneLabel))},
      {"reconciling is harmless",
       make_nodes("a b") + inconsistent + make_running_stateful_set("abc"),
       "warning zone-labels-disagree",
       {{kBetaLabelDiffers, Names{"c"}, "c", "a", "c"}, kRelabelHasNoEffect}},
      {"reconciling makes a pod unschedulable",
       make_nodes("a b") + inconsistent + make_running_stateful_set("abc", "", DiskMode::kZonal),
       "warning zone-labels-disagree",
       {{kRelabelRaises, Names{"pod-cannot-return for StatefulSet/shop/web"}}}},
  });
}

TEST(Check, ReportsAntiAffinityRejectedByAdmission) {
  expect_findings({{"by zone",
                    make_nodes("a b c") + make_running_stateful_set("abc", format_anti_affinity(kZone)),
                    "error anti-affinity-refused",
                    {kCreationRejected, {ControlPlaneReason::kAntiAffinityLimited, kZone}}},
                   {"by host", make_web_workload(3, format_anti_affinity(kHost))}},
                  {.limits_anti_affinity = true});
  expect_findings({{"the plugin is off", make_web_workload(3, format_anti_affinity(kZone))}});
}

TEST(Check, ReportsSplitVolumesAndImmediateBinding) {
  const std::string mounts =
      "volumes: [{name: p, persistentVolumeClaim: {claimName: one}}, {name: q, persistentVolumeClaim: {claimName: "
      "two}}]";
  const std::string one_zone =
      fmt::format("allowedTopologies: [{{matchLabelExpressions: [{{key: {}, values: [a]}}]}}]", kZone);
  expect_findings({
      {"two zones",
       make_nodes("a b c") + make_web_workload(1, mounts) + make_bound_claim("one", "a") + make_bound_claim("two", "b"),
       "error volumes-split",
       {kVolumesSplit},
       "claim one in zone a and claim two in zone b"},
      {"a regional disk beside a zonal one", make_nodes("a b c") + make_web_workload(1, mounts) +
                                                 make_bound_claim("one", "a") + make_bound_claim("two", "a, b")},
      {"a cloud's disks",
       make_storage_class("ebs.csi.aws.com"),
       "warning immediate-binding",
       {{kImmediateBinding, 3, true}, {kDriverZonal, "ebs.csi.aws.com"}}},
      {"an unknown driver with a zonal volume",
       make_nodes("a b c") + make_storage_class("example.com/d") + make_bound_claim("one", "a"),
       "warning immediate-binding",
       {{kVolumesZonal, 1, 1}}},
      {"its volumes are regional",
       make_nodes("a b c") + make_storage_class("pd.csi.storage.gke.io") + make_bound_claim("one", "a, b")},
      {"WaitForFirstConsumer binding",
       make_storage_class("ebs.csi.aws.com", "volumeBindingMode: WaitForFirstConsumer")},
      {"it has one zone", make_nodes("a b c") + make_storage_class("ebs.csi.aws.com", one_zone)},
      {"a file system", make_storage_class("efs.csi.aws.com")},
  });
}

TEST(Check, ReportsBudgetsThatBlockDrains) {
  expect_findings({
      {"a single replica",
       make_web_workload(1) + make_budget("minAvailable: 1"),
       "error budget-blocks-drain",
       {{kBudgetNeedsAllPods, 1, 1}, {kMinAvailable, 1, false}}},
      {"none unavailable",
       make_web_workload(3) + make_budget("maxUnavailable: 0"),
       "error budget-blocks-drain",
       {{kMaxUnavailable, 0, false}}},
      {"a share that rounds up",
       make_web_workload(3) + make_budget("minAvailable: 70%"),
       "error budget-blocks-drain",
       {{kBudgetNeedsAllPods, 3, 3}, {kMinAvailable, 70, true}}},
      {"two budgets",
       make_web_workload(3) + make_budget("minAvailable: 1") + make_budget("minAvailable: 1", "all"),
       "error budget-blocks-drain",
       {{kBudgetsOverlap, Names{"all", "web"}}}},
      {"a bare pod",
       make_nodes("a b c") + scene::make_pods_yaml("web", 1, "a") + make_budget("maxUnavailable: 1"),
       "error budget-blocks-drain",
       {{kBudgetNeedsScale, "web-0"}}},
      {"a temporarily unready pod",
       make_nodes("a b c") + scene::make_pods_yaml("web", 1, "a !b") + make_budget("minAvailable: 1"),
       "note budget-blocks-drain",
       {{kBudgetExhausted, 1, 2, 1}}},
      {"one disruption allowed", make_web_workload(3) + make_budget("minAvailable: 2")},
      {"no pods", make_web_workload(0) + make_budget("minAvailable: 1")},
      {"a DaemonSet", make_workload({.kind = "DaemonSet"}) + make_budget("maxUnavailable: 0")},
  });
}

TEST(Check, ReportsInvalidTimeZones) {
  const auto make_job_in_time_zone = [](std::string_view zone) {
    return make_cron_job(fmt::format("schedule: '0 3 * * *', timeZone: '{}'", zone));
  };
  expect_findings({
      {"a good name", make_job_in_time_zone("America/Argentina/Buenos_Aires")},
      {"a misspelling",
       make_job_in_time_zone("Europe/Berln"),
       "error time-zone-invalid",
       {{kTimeZoneUnknown, "Europe/Berln", false}},
       "CronJob/shop/nightly"},
      {"the local time zone", make_job_in_time_zone("Local"), "error time-zone-invalid"},
      {"a path", make_job_in_time_zone("../zoneinfo/UTC"), "error time-zone-invalid"},
      {"in the schedule",
       make_cron_job("schedule: 'CRON_TZ=UTC 0 3 * * *'"),
       "error time-zone-invalid",
       {kScheduleHasTimeZone}},
  });
}

TEST(Check, ListsEveryRejectedFieldAndContinues) {
  expect_findings(
      {{"two faults",
        make_web_workload(3, format_spread(kZone, "minDomains: 0", "Never")) + make_storage_class("ebs.csi.aws.com"),
        "error spec-rejected, warning immediate-binding",
        {kSpecRejected},
        "must be DoNotSchedule or ScheduleAnyway; spec.template.spec.topologySpreadConstraints[0].minDomains"}});
}

TEST(Check, ReportsHintAndIstioProblems) {
  const std::string mesh = make_nodes("a b c") + scene::make_cart_service() + scene::make_meshed_cart_pods("a b c") +
                           scene::make_front_pods("a");
  const std::string hinted_web =
      "---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, annotations: "
      "{service.kubernetes.io/topology-mode: Auto}}, spec: {selector: {app: web}}}\n";
  const std::string slice =
      "---\n{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: s, namespace: shop, labels: "
      "{kubernetes.io/service-name: cart}},"
      " addressType: IPv4, endpoints: [{addresses: [10.0.1.0], zone: a, nodeName: a}]}\n";
  expect_findings({
      {"too few endpoints",
       make_nodes("a b c") + scene::make_auto_hints_service() + scene::make_cart_pods("a b"),
       "warning hints-off",
       {kRoutingIssue},
       "Service/shop/cart"},
      {"enough", make_nodes("a b c") + scene::make_auto_hints_service() + scene::make_cart_pods("a b c")},
      {"at some sizes", make_web_workload(3) + hinted_web + make_pod_autoscaler(3, 6), "warning hints-off-at-scale"},
      {"slices without the hints",
       make_nodes("a b c") + scene::make_cart_service("trafficDistribution: PreferClose") + scene::make_cart_pods("a") +
           slice,
       "note hints-differ"},
      {"no outlier detection",
       mesh + scene::make_destination_rule(scene::make_locality_lb_setting("enabled: true")),
       "warning istio-ineffective",
       {kRoutingIssue},
       "outlierDetection"},
      {"weights that do not add up",
       mesh + scene::make_destination_rule(
                  scene::make_locality_lb_setting("distribute: [{from: r/a/*, to: {r/a/*: 50, r/b/*: 20}}]")),
       "error istio-invalid"},
      {"one zone",
       mesh + scene::make_destination_rule(
                  scene::make_locality_lb_setting("distribute: [{from: r/a/*, to: {r/a/*: 100}}]")),
       "warning istio-no-failover"},
  });
}

TEST(Check, ComparesSchedulerMessagesAcrossVersions) {
  const auto compare_message = [](std::string_view message, int cpu = 8) {
    const CheckResult result = check_yaml(
        make_nodes("a", {.spec = kTaint}) + make_nodes("b") +
        make_labelled_node("c", format_zone_label("c") + ", pool: x") +
        fmt::format("---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p, namespace: shop}}, spec: "
                    "{{nodeSelector: {{pool: x}},"
                    " containers: [{{name: c, image: x, resources: {{requests: {{cpu: {}}}}}}}]}},"
                    " status: {{conditions: [{{type: PodScheduled, status: 'False', message: \"{}\"}}]}}}}\n",
                    cpu, message));
    const auto found =
        std::ranges::find(result.findings, "message-differs", [](const Finding& each) { return each.rule->id; });
    return result.messages_compared == 0    ? "skipped"
           : found == result.findings.end() ? "same"
                                            : get_name(found->severity);
  };
  EXPECT_EQ(
      compare_message(
          "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) "
          "had untolerated "
          "taint {pool: system}. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.."),
      "same");
  EXPECT_EQ(compare_message(
                "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) didn't match node selector, 1 node(s) had "
                "taint {pool: system}, "
                "that the pod didn't tolerate."),
            "same");
  EXPECT_EQ(compare_message("0/3 nodes are available: 3 node(s) displeased a plugin of ours."), "same");
  EXPECT_EQ(compare_message("0/3 nodes are available: 2 Insufficient cpu, 1 node(s) had untolerated taint(s)."),
            "note");
  EXPECT_EQ(compare_message("0/3 nodes are available: 3 Insufficient cpu.", 1), "warning");
  EXPECT_EQ(compare_message("0/2 nodes are available: 2 Insufficient cpu.", 1), "skipped");
}

TEST(Check, ListsUncheckedWorkloads) {
  const CheckResult result = check_yaml(
      make_nodes("a b c") + make_running_stateful_set("a", "schedulerName: volcano, nodeSelector: {pool: old}"));
  EXPECT_EQ(format_rule_ids(result), "");
  EXPECT_EQ(result.unknown_count, 1);
  ASSERT_EQ(result.unchecked.size(), 1);
  EXPECT_EQ(result.unchecked[0].causes.at(0), FailureReason(OutageReason::kOtherScheduler, "volcano"));
}

TEST(Check, FiltersFindingsByNamespace) {
  const std::string yaml =
      make_web_workload(1) + make_budget("minAvailable: 1") + make_storage_class("ebs.csi.aws.com");
  EXPECT_EQ(format_rule_ids(check_yaml(yaml, {}, "shop")), "error budget-blocks-drain, warning immediate-binding");
  EXPECT_EQ(format_rule_ids(check_yaml(yaml, {}, "other")), "warning immediate-binding");
}

// The check dry-runs a pod on its own node without unbinding it. Unbinding each pod must give the same result.
TEST(Check, AgreesWithReschedulingEachPod) {
  std::mt19937 random(1);
  const std::string rules[] = {"",
                               format_spread(),
                               format_spread(kHost),
                               format_spread(kZone, "minDomains: 4"),
                               format_spread(kZone, "nodeTaintsPolicy: Honor"),
                               format_anti_affinity(kZone)};
  int unschedulable_count = 0;
  constexpr int kIterationCount = 200;
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    std::string yaml;
    for (const char* name : {"a", "b", "c"}) yaml += make_nodes(name, {.spec = random() % 6 == 0 ? kTaint : ""});
    std::string pod_nodes(1 + random() % 8, 'a');
    for (char& pod_node : pod_nodes) pod_node = "abc"[random() % 3];
    const std::string& rule = rules[random() % std::size(rules)];
    yaml += make_running_stateful_set(pod_nodes, rule, random() % 2 == 0 ? DiskMode::kZonal : DiskMode::kNone);

    simulate::SimulatedCluster simulated(read_objects(yaml), {});
    bool expected = false;
    for (const cluster::PodId pod : simulated.cluster().pod_ids()) {
      const auto before = simulated.mark();
      simulated.cluster().update_pod(pod, [](cluster::Pod& row) { row.node = cluster::NodeId::kNone; });
      expected = expected || simulated.scheduler().feasible(pod).empty();
      simulated.roll_back(before);
    }
    unschedulable_count += expected ? 1 : 0;
    ASSERT_EQ(format_rule_ids(check_yaml(yaml)).contains("pod-cannot-return"), expected) << yaml;
  }
  EXPECT_GT(unschedulable_count, kIterationCount / 10);
  EXPECT_LT(unschedulable_count, kIterationCount * 9 / 10);
}

TEST(Check, EveryRuleHasHeadingInDocs) {
  std::ostringstream page;
  page << std::ifstream(ZONAL_SOURCE_DIR "/docs/checks.md").rdbuf();
  for (const Rule& rule : get_check_rules())
    EXPECT_NE(page.str().find(fmt::format("### {}\n", rule.id)), std::string::npos) << rule.id;
}

}  // namespace
}  // namespace zonal::advise
