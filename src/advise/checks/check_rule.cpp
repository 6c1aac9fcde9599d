#include "advise/checks/check_rule.h"

#include <algorithm>
#include <cassert>

#include "api/kinds.h"
#include "traffic/checks.h"

namespace zonal::advise {
namespace {

constexpr Rule kCheckRules[] = {
    {"spec-rejected", "The API server would reject a spread or affinity field",
     "Correct the field. The object is left out of the other checks until then."},
    {"time-zone-invalid", "A CronJob's time zone is not valid",
     "Set spec.timeZone to a name from the IANA database, such as Europe/Berlin or Etc/UTC."},
    {"anti-affinity-refused", "Admission refuses the pods' required anti-affinity",
     "Use a topology spread constraint, or make the term preferred."},
    {"topology-key-missing", "No node has a rule's topology key", "Correct the topologyKey, or label the nodes."},
    {"phantom-zone", "A hard spread counts a domain where the pods cannot run",
     "Set nodeTaintsPolicy and nodeAffinityPolicy to Honor, or leave those nodes out with a node affinity."},
    {"min-domains-unmet", "minDomains is above the number of domains",
     "Lower or remove minDomains, or add nodes in another domain."},
    {"volumes-split", "No node can reach all of a pod's volumes",
     "Restore one volume in the other's zone, and give the class volumeBindingMode: WaitForFirstConsumer."},
    {"pod-unschedulable", "Pods fit on no node", "`zonal explain` shows what each node has against them."},
    {"pod-cannot-return", "A running pod could not be scheduled again",
     "Remove the obstacle before the next restart, rollout or drain."},
    {"budget-blocks-drain", "A PodDisruptionBudget blocks drains",
     "Let each pod have one budget, which allows at least one pod to be unavailable."},
    {"autoscaler-maximum", "A HorizontalPodAutoscaler's maximum cannot be placed",
     "Lower maxReplicas, or relax the rule that stops the pods."},
    {"spread-broken", "Running pods are more skewed than their spread allows",
     "Kubernetes never moves a running pod: restart the workload, or evict pods from the fullest domain."},
    {"selector-misses", "A rule's selector does not count the workload's own pods",
     "Give the labelSelector the labels of the pod template."},
    {"immediate-binding", "A class of zonal disks binds before the pod is scheduled",
     "Make the class again with volumeBindingMode: WaitForFirstConsumer. Existing volumes stay where they are."},
    {"zone-label-missing", "Nodes have no zone", "Label the nodes, or keep zone-aware workloads off them."},
    {"zone-labels-disagree", "Nodes' beta and GA labels disagree",
     "Give both labels the true value, or remove the beta label."},
    {"message-differs", "zonal and the cluster's scheduler disagree about a Pending pod",
     "Check that the input has every namespace and the scheduler's configuration. If so, zonal may be wrong here."},
    {traffic::kHintsOff, "Topology hints are asked for, but off",
     "`zonal traffic` shows the routing. trafficDistribution: PreferClose needs no balance between zones."},
    {traffic::kHintsOffAtScale, "Topology hints go off at some replica counts",
     "Raise minReplicas above those counts, or use trafficDistribution: PreferClose."},
    {traffic::kHintsDiffer, "zonal and the cluster's EndpointSlices disagree about hints",
     "Take a new snapshot. If the difference stays, zonal may be wrong about this Service."},
    {traffic::kIstioInvalid, "Istio refuses a locality setting", "Correct the setting."},
    {traffic::kIstioIneffective, "An Istio locality setting does nothing", "Complete the setting, or remove it."},
    {traffic::kIstioNoFailover, "Istio sends some clients to one zone only",
     "Give another zone a share in distribute, or use failover with outlierDetection."},
};

const Rule* get_check_rule(std::string_view id) {
  const Rule* rule = std::ranges::find(kCheckRules, id, &Rule::id);
  assert(rule != std::end(kCheckRules));
  return rule;
}

}  // namespace

std::span<const Rule> get_check_rules() { return kCheckRules; }

int CheckResult::count_findings(Severity severity) const {
  return static_cast<int>(std::ranges::count(findings, severity, &Finding::severity));
}

ObjectRef make_object_ref(std::string_view kind, const api::Meta& meta) {
  const auto row = std::ranges::find(api::get_kinds(), kind, &api::Kind::name);
  return {std::string(row == api::get_kinds().end() ? "" : row->group), std::string(kind), meta.ns, meta.name,
          meta.origin};
}

void FindingCollector::add(std::string_view rule_id, Severity severity, const ObjectRef& subject,
                           FailureReason evidence) {
  if (!is_in_scope(subject.ns)) return;
  const Rule* rule = get_check_rule(rule_id);
  Finding& finding = findings_.try_emplace({rule, subject.get_key()}, Finding{rule, subject, severity}).first->second;
  if (is_at_least(severity, finding.severity)) finding.severity = severity;
  if (!std::ranges::contains(finding.worst.reasons, evidence)) finding.worst.reasons.push_back(std::move(evidence));
}

bool FindingCollector::contains(std::string_view rule_id, Severity min_severity, const ObjectRef& subject) const {
  const auto found = findings_.find({get_check_rule(rule_id), subject.get_key()});
  return found != findings_.end() && is_at_least(found->second.severity, min_severity);
}

std::vector<Finding> FindingCollector::get_sorted_findings() const {
  std::vector<Finding> all;
  for (const SeverityProperties& each : kSeverities) {
    for (const auto& [key, finding] : findings_) {
      if (finding.severity == each.severity) all.push_back(finding);
    }
  }
  return all;
}

}  // namespace zonal::advise
