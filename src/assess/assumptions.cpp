#include "assess/assumptions.h"

#include <set>

#include "assess/unavailability.h"
#include "model/reasons/assumption.h"
#include "simulate/admission/admission.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/volumes.h"
#include "simulate/failure_target.h"

namespace zonal::assess {
namespace {

using NameSet = std::set<std::string>;

using simulate::ClusterModel;

// Does nothing if `names` is empty.
void add_assumption(FailureReasons& list, Assumption code, const NameSet& names) {
  if (!names.empty()) list.emplace_back(code, std::vector(names.begin(), names.end()));
}

void add_workload_assumptions(const SimulatedCluster& simulated, Assumptions& assumptions) {
  const Cluster& cluster = simulated.cluster();
  const ClusterModel& model = simulated.model();
  NameSet sidecars, placeholders, priority_classes;
  bool has_disks = false;
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    const cluster::Workload& workload = cluster[id];
    const api::PodTemplate& pod = workload.object->pod;
    if (workload.desired == 0) continue;
    if (simulate::should_inject_sidecar(model, cluster, workload.get_current_set()))
      sidecars.insert(workload.identity->ns);
    if (is_placeholder_workload(cluster, id)) placeholders.insert(workload.identity->get_key());
    if (model.workload_models[id].sample_pod == nullptr && !pod.spec->priority_class.empty() &&
        !model.admission.has_priority_class(pod.spec->priority_class)) {
      priority_classes.insert(pod.spec->priority_class);
    }
    has_disks = has_disks || !pod.claims.empty() || !workload.object->claim_templates.empty();
  }
  NameSet unmatched_rules;
  for (const simulate::WorkloadRule& rule : model.options.workloads) {
    const auto matches_rule = [&](const cluster::Workload& each) {
      return simulate::matches_workload_pattern(rule.match, each.identity->kind, each.identity->ns,
                                                each.identity->name);
    };
    if (std::ranges::none_of(cluster.workloads(), matches_rule)) unmatched_rules.insert(rule.match);
  }
  add_assumption(assumptions.not_modelled, Assumption::kUnmatchedRules, unmatched_rules);
  add_assumption(assumptions.assumed, Assumption::kSidecarInjected, sidecars);
  add_assumption(assumptions.assumed, Assumption::kPlaceholderPods, placeholders);
  add_assumption(assumptions.assumed, Assumption::kPriorityClassExists, priority_classes);
  if (has_disks && simulated.is_synthetic()) {
    assumptions.assumed.emplace_back(Assumption::kZonalDisks);
  }
  if (!model.objects.all<api::PodAutoscaler>().empty()) {
    assumptions.assumed.emplace_back(Assumption::kPodAutoscalersIdle);
  }
}

void add_node_assumptions(const SimulatedCluster& simulated, bool scales_up, Assumptions& assumptions) {
  const ClusterModel& model = simulated.model();
  if (simulated.is_synthetic()) {
    assumptions.assumed.emplace_back(Assumption::kEmptyNodes);
    return;
  }
  NameSet zoneless, scalable_groups, unknown_groups;
  for (const simulate::NodeGroup& node_group : model.node_groups) scalable_groups.insert(node_group.name);
  for (const auto& node : model.objects.all<api::Node>()) {
    if (simulate::is_zoneless(*node)) zoneless.insert(node->meta.name);
    if (const std::string group_name = simulate::get_node_group_name(*node);
        !group_name.empty() && !scalable_groups.contains(group_name))
      unknown_groups.insert(group_name);
  }
  if (scales_up && !scalable_groups.empty()) {
    assumptions.assumed.emplace_back(Assumption::kScaleUp, std::vector(scalable_groups.begin(), scalable_groups.end()),
                                     model.options.timers.scale_up);
    if (std::ranges::any_of(model.node_groups, &simulate::NodeGroup::is_karpenter)) {
      assumptions.assumed.emplace_back(Assumption::kNoKarpenterRepair);
    }
  }
  add_assumption(assumptions.assumed, Assumption::kPoolLimitsUnknown, unknown_groups);
  add_assumption(assumptions.not_modelled, Assumption::kZonelessNodes, zoneless);
  const auto& pods = model.objects.all<api::Pod>();
  if (!pods.empty() && pods.front()->meta.is_stored() &&
      std::ranges::all_of(pods, [&](const auto& pod) { return pod->meta.ns == pods.front()->meta.ns; })) {
    assumptions.not_modelled.emplace_back(Assumption::kSingleNamespace, pods.front()->meta.ns);
  }
}

void add_missing_object_assumptions(const SimulatedCluster& simulated, Assumptions& assumptions) {
  const ClusterModel& model = simulated.model();
  NameSet forbidden, webhooks_without_backends, conditional_webhooks;
  for (const auto& provenance : model.objects.all<api::Provenance>()) {
    forbidden.insert(provenance->forbidden_kinds.begin(), provenance->forbidden_kinds.end());
  }
  for (const simulate::Webhook& webhook : model.webhooks) {
    if (webhook.backends.empty()) webhooks_without_backends.insert(webhook.name);
    if (webhook.has_conditions) conditional_webhooks.insert(webhook.name);
  }
  add_assumption(assumptions.not_modelled, Assumption::kForbiddenKinds, forbidden);
  add_assumption(assumptions.assumed, Assumption::kWebhookStaysUp, webhooks_without_backends);
  add_assumption(assumptions.assumed, Assumption::kMatchConditionsHold, conditional_webhooks);
  const auto& workloads = simulated.cluster().workloads();
  if (std::ranges::any_of(
          workloads, [](const cluster::Workload& each) { return each.is_inferred && is_built_in(each.controller); })) {
    assumptions.assumed.emplace_back(Assumption::kControllersInferred);
  }
}

}  // namespace

Assumptions collect_assumptions(const SimulatedCluster& simulated, bool scales_up) {
  Assumptions assumptions;
  const Time start_up = simulated.get_options().timers.start_up;
  assumptions.assumed.emplace_back(start_up == Time{} ? Assumption::kInstantStartUp : Assumption::kStartUpDelay,
                                   start_up);
  add_workload_assumptions(simulated, assumptions);
  add_node_assumptions(simulated, scales_up, assumptions);
  add_missing_object_assumptions(simulated, assumptions);
  assumptions.not_modelled.emplace_back(Assumption::kGeneralLimits);
  return assumptions;
}

std::vector<ObjectRef> find_unreconciled_workloads(const SimulatedCluster& simulated, std::string_view ns) {
  std::vector<ObjectRef> unreconciled;
  for (const auto& object : simulated.get_objects().all<api::Custom>()) {
    if (object->replicas.value_or(0) == 0 || object->meta.is_stored() || (!ns.empty() && object->meta.ns != ns))
      continue;
    const auto is_owned = [&](const auto& other) {
      return other->meta.ns == object->meta.ns && other->meta.owner &&
             *other->meta.owner == api::Owner{object->group, object->kind, object->meta.name};
    };
    if (std::ranges::none_of(simulated.get_objects().all<api::Pod>(), is_owned) &&
        std::ranges::none_of(simulated.get_objects().all<api::Workload>(), is_owned)) {
      unreconciled.push_back({object->group, object->kind, object->meta.ns, object->meta.name, object->meta.origin});
    }
  }
  return unreconciled;
}

SystemRole get_system_role(const SimulatedCluster& simulated, WorkloadId id) {
  const cluster::Workload& workload = simulated.cluster()[id];
  if (workload.controller == cluster::Controller::kDaemonSet) return SystemRole::kNone;
  const api::PodTemplate& pod = workload.object->pod;
  const std::string_view app = pod.labels->get("app.kubernetes.io/name");
  if (pod.labels->get("k8s-app") == "kube-dns" || app == "coredns") return SystemRole::kClusterDns;
  if (app == "karpenter" || workload.identity->name.contains("cluster-autoscaler")) return SystemRole::kNodeAutoscaler;
  for (const api::Container& container : pod.spec->containers) {
    if (container.name == "csi-provisioner" || container.name == "csi-attacher") return SystemRole::kCsiController;
  }
  for (const simulate::Webhook& webhook : simulated.model().webhooks) {
    if (std::ranges::count(webhook.backends, id) > 0) return SystemRole::kPodWebhook;
  }
  return SystemRole::kNone;
}

}  // namespace zonal::assess
