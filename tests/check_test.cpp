// End-to-end tests of `zonal check`, and a comparison of its validation with a real API server's.
#include <fmt/core.h>

#include "base/json.h"
#include "live/lab/bulk.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

std::string make_pod_template(std::string_view rules) {
  return fmt::format(
      "metadata: {{name: web, namespace: default, labels: {{app: web}}}}, spec: {{containers: [{{name: c, image: x}}], "
      "{}}}",
      rules);
}
std::string make_deployment(std::string_view rules) {
  return fmt::format(
      "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: default}}, spec: {{selector: "
      "{{matchLabels: {{app: web}}}}, template: {{{}}}}}}}\n",
      make_pod_template(rules));
}

CommandResult run_check(const std::string& yaml, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"check", "-f", create_temp_file(yaml, "input.yaml")});
  return run_zonal(flags);
}

bool is_accepted_by_server(kube::Client& client, const std::string& yaml) {
  const std::string object = parse_yaml_documents(yaml).front();
  JsonParser parser;
  const std::string path = live::lab::get_collection_path(parser.parse(object)) + "?dryRun=All&fieldValidation=Strict";
  return client.send_and_wait(kube::Request::make_create(path, object)).is_ok();
}

TEST(CheckCommand, ExitStatusFollowsTheWorstFinding) {
  const std::string warned =
      make_deployment("topologySpreadConstraints: [{maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule}]");
  EXPECT_EQ(run_check(make_deployment("")).status, 0);
  EXPECT_EQ(run_check(warned).status, 1);
  EXPECT_EQ(run_check(warned, {"--fail-on", "error"}).status, 0);
  EXPECT_EQ(run_check(warned, {"--fail-on", "fatal"}).status, 2);
  EXPECT_EQ(run_check(make_deployment("schedulerName: volcano")).status, 3);

  EXPECT_TRUE(contains(run_check(warned).out, "warning selector-misses"));
  JsonParser parser;
  const std::string json = run_check(warned, {"-o", "json"}).out;
  const Json finding = *parser.parse(json)["findings"].get_items();
  EXPECT_EQ(finding["id"].get_view(), "selector-misses");
  EXPECT_EQ(finding["object"].get_view(), "Deployment/default/web");
}

TEST(CheckCommand, RejectsWhatTheApiServerRejects) {
  ZONAL_NEEDS_KUBE();
  live::lab::ControlPlane plane;
  const std::string required = "requiredDuringSchedulingIgnoredDuringExecution: ";
  const std::string preferred = "preferredDuringSchedulingIgnoredDuringExecution: ";
  std::vector<std::string> all;

  const std::string selectors[] = {
      "",
      "labelSelector: {}",
      "labelSelector: {app: web}",
      "labelSelector: {matchLabels: {app: 'a b'}}",
      "labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}",
      "labelSelector: {matchExpressions: [{key: app, operator: In, values: ['a b']}]}",
      "labelSelector: {matchExpressions: [{key: app, operator: In}]}",
      "labelSelector: {matchExpressions: [{key: app, operator: Equals, values: [web]}]}",
      "labelSelector: {matchExpressions: [{key: app, operator: Exists, values: [web]}]}",
      "matchLabelKeys: [app]",
      "matchLabelKeys: [app], labelSelector: {}",
      "matchLabelKeys: [/app], labelSelector: {}",
      "matchLabelKeys: [app], labelSelector: {matchLabels: {app: web}}",
      "matchLabelKeys: [app], labelSelector: {matchExpressions: [{key: app, operator: Exists}]}",
      "matchLabelKeys: [tier], labelSelector: {matchLabels: {tier: x}}",
      "mismatchLabelKeys: [app], labelSelector: {matchLabels: {app: web}}",
      "matchLabelKeys: [app], mismatchLabelKeys: [app], labelSelector: {}",
      "namespaces: [shop]",
      "namespaces: [Shop]",
      "namespaceSelector: {matchLabels: {'a b': c}}",
      "minDomains: 0",
      "minDomains: 2",
      "nodeTaintsPolicy: Honor",
      "nodeAffinityPolicy: honor"};
  for (const std::string& each : selectors) {
    all.push_back("topologySpreadConstraints: [{maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule, " + each +
                  "}]");
    all.push_back(fmt::format("affinity: {{podAntiAffinity: {{{}[{{topologyKey: k, {}}}]}}}}", required, each));
  }
  for (const char* each :
       {"maxSkew: 0, topologyKey: k, whenUnsatisfiable: DoNotSchedule", "maxSkew: 1, whenUnsatisfiable: DoNotSchedule",
        "maxSkew: 1, topologyKey: k", "maxSkew: 1, topologyKey: 'a b', whenUnsatisfiable: ScheduleAnyway",
        "maxSkew: 1, topologyKey: k, whenUnsatisfiable: ScheduleAnyway, minDomains: 2",
        "maxSkew: 1, topologyKey: k, whenUnsatisfiable: ScheduleAnyway}, {maxSkew: 2, topologyKey: k, "
        "whenUnsatisfiable: ScheduleAnyway",
        "maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 2, topologyKey: k, "
        "whenUnsatisfiable: ScheduleAnyway"}) {
    all.push_back(fmt::format("topologySpreadConstraints: [{{{}}}]", each));
  }
  for (const char* each :
       {"weight: 100, podAffinityTerm: {topologyKey: k}", "weight: 101, podAffinityTerm: {topologyKey: k}",
        "weight: 1, podAffinityTerm: {}", "weight: 1, podAffinityTerm: {topologyKey: 'a b'}",
        "weight: 1, topologyKey: k, podAffinityTerm: {topologyKey: k}"}) {
    all.push_back(fmt::format("affinity: {{podAffinity: {{{}[{{{}}}]}}}}", preferred, each));
  }
  std::vector<std::string> node_affinities{required + "{}",
                                           required + "null",
                                           required + "{nodeSelectorTerms: []}",
                                           "required: {}",
                                           preferred + "[{weight: 0, preference: {}}]",
                                           preferred + "[{weight: 1}]"};
  for (const char* term : {"", "matchLabels: {a: b}", "matchExpressions: [{key: k, operator: In, values: ['a b']}]",
                           "matchExpressions: [{key: k, operator: Gt, values: ['1']}]",
                           "matchExpressions: [{key: k, operator: Gt, values: ['1', '2']}]",
                           "matchExpressions: [{key: k, operator: NotIn}]",
                           "matchFields: [{key: metadata.name, operator: In, values: [a]}]",
                           "matchFields: [{key: metadata.name, operator: In, values: [a, b]}]",
                           "matchFields: [{key: spec.x, operator: In, values: [a]}]"}) {
    node_affinities.push_back(fmt::format("{}{{nodeSelectorTerms: [{{{}}}]}}", required, term));
    node_affinities.push_back(fmt::format("{}[{{weight: 1, preference: {{{}}}}}]", preferred, term));
  }
  for (const std::string& each : node_affinities) all.push_back("affinity: {nodeAffinity: {" + each + "}}");

  int accepted = 0;
  for (const std::string& rules : all) {
    // The server may accept a template and still reject its pods.
    const bool is_valid =
        is_accepted_by_server(plane.client(), make_deployment(rules)) &&
        is_accepted_by_server(plane.client(), "{apiVersion: v1, kind: Pod, " + make_pod_template(rules) + "}\n");
    const CommandResult result = run_check(make_deployment(rules));
    EXPECT_LE(result.status, 1) << rules << "\n" << result.err;
    EXPECT_EQ(!contains(result.out, "spec-rejected"), is_valid) << rules << "\n" << result.out;
    accepted += is_valid ? 1 : 0;
  }
  EXPECT_GT(accepted, 20);

  for (const char* zone : {"UTC", "Etc/GMT+5", "US/Eastern", "Europe/Berlin", "europe/berlin", "Europe", "Europe/",
                           "CEST", "UTC+1", "+01:00", "", "Local"}) {
    const std::string job = fmt::format(
        "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: j, namespace: default}}, spec: {{schedule: '0 3 * * "
        "*', timeZone: '{}',"
        " jobTemplate: {{spec: {{template: {{{}}}}}}}}}}}\n",
        zone, make_pod_template("restartPolicy: Never"));
    EXPECT_EQ(run_check(job).status, is_accepted_by_server(plane.client(), job) ? 0 : 1) << zone;
  }
}

}  // namespace
}  // namespace zonal::test
