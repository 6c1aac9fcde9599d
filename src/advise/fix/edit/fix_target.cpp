#include <set>

#include "advise/fix/edit/edit.h"
#include "simulate/cluster_model.h"

namespace zonal::advise {
namespace {

constexpr int kMaxNewReplicas = 1000;

// With an even spread, the loss of the fullest zone removes ceil(count / zones) replicas.
int compute_min_safe_replicas(int desired, int zones, const simulate::WorkloadRule& rule, bool may_need_majority) {
  for (int count = desired; zones > 1 && count <= desired + kMaxNewReplicas; ++count) {
    const bool needs_majority = rule.quorum || (may_need_majority && !rule.min_ready && count >= 3);
    const int min_ready_count = needs_majority   ? count / 2 + 1
                                : rule.min_ready ? rule.min_ready->scale_rounding_up(count)
                                                 : 1;
    if (count - (count + zones - 1) / zones >= min_ready_count) return count;
  }
  return 0;
}

void collect_zones_and_taints(cluster::Nodes& nodes, const api::PodSpec& spec, FixTarget& fix_target) {
  cluster::NodeSet usable =
      nodes.present() - nodes.get_toleration_set(nodes.intern_toleration_set(spec.tolerations)).excluded_nodes;
  const cluster::SelectionId selection = nodes.intern_selection(spec.node_selector, spec.node_affinity.required);
  if (valid(selection)) usable &= nodes.get_selected_nodes(selection);

  const bool is_labelled = !nodes.get_topology(nodes.intern_topology(api::kZoneLabel)).labelled_nodes().empty();
  fix_target.zone_key = is_labelled ? api::kZoneLabel : api::kBetaZoneLabel;
  const cluster::Topology& zones = nodes.get_topology(nodes.intern_topology(fix_target.zone_key));
  std::set<std::string_view> names;
  (usable & zones.labelled_nodes()).for_each([&](cluster::NodeId node) {
    names.insert(zones.get_value(zones.get_domain(node)));
  });
  fix_target.zones.assign(names.begin(), names.end());

  if (std::ranges::none_of(spec.tolerations, [](const api::Toleration& each) { return each.key.empty(); })) return;
  usable.for_each([&](cluster::NodeId node) {
    for (const api::Taint& taint : nodes[node].object->taints) {
      const bool is_known = std::ranges::count(fix_target.taints, taint.key, &api::Taint::key) > 0;
      if (!is_known && !taint.key.starts_with("node.kubernetes.io/")) fix_target.taints.push_back(taint);
    }
  });
}

}  // namespace

std::string_view FixTarget::get_revision_label() const {
  if (object->kind == api::WorkloadKind::kRollout) return "rollouts-pod-template-hash";
  return object->kind == api::WorkloadKind::kDeployment ? api::kTemplateHashLabel : "";
}

bool FixTarget::selects_own_pods(const api::AffinityTerm& term) const {
  const bool covers_namespace =
      term.namespaces.empty() || term.namespace_selector || std::ranges::contains(term.namespaces, object->meta.ns);
  return covers_namespace && term.selector && term.selector->matches(*object->pod.labels);
}

bool FixTarget::is_zone_self_affinity(const api::AffinityTerm& term) const {
  return is_zone_key(term.topology_key) && selects_own_pods(term);
}

bool is_zone_key(std::string_view topology_key) {
  return topology_key == api::kZoneLabel || topology_key == api::kBetaZoneLabel;
}

bool tolerates_dead_nodes(const api::Toleration& toleration) {
  return toleration.key.empty() || toleration.key == api::kUnreachableTaint;
}

FixTarget build_fix_target(simulate::SimulatedCluster& simulated_cluster, simulate::WorkloadId id) {
  cluster::Cluster& cluster = simulated_cluster.cluster();
  const cluster::Workload& workload = cluster[id];
  FixTarget fix_target{.object = workload.object,
                       .desired = workload.desired,
                       .rule = simulated_cluster.model().workload_models[id].rule};
  const cluster::PodSet& set = cluster[workload.get_current_set()];
  if (!valid(set.spec_id)) return fix_target;

  for (const auto& each : simulated_cluster.get_objects().all<api::PodAutoscaler>()) {
    if (each->target_name == workload.identity->name && each->meta.ns == workload.identity->ns &&
        each->target_kind == workload.identity->kind) {
      fix_target.autoscaler = each;
    }
  }
  if (const auto budgets = cluster.find_matching_budgets(set.labels); budgets.size() == 1) {
    fix_target.budget = cluster.budgets()[budgets.front()].object;
  }
  const cluster::CompiledPodSpec& compiled_spec = cluster[set.spec_id];
  fix_target.requests = {compiled_spec.get_request(cluster::ResourceId::kCpu),
                         compiled_spec.get_request(cluster::ResourceId::kMemory)};
  collect_zones_and_taints(cluster.nodes(), *compiled_spec.spec, fix_target);
  // A minimum that is shared with peers does not constrain this workload's own replica count.
  const bool has_peers = valid(simulated_cluster.model().availability_policies[id].peers);
  fix_target.min_safe_replicas =
      compute_min_safe_replicas(workload.desired, static_cast<int>(fix_target.zones.size()),
                                has_peers ? simulate::WorkloadRule() : fix_target.rule,
                                workload.controller == cluster::Controller::kStatefulSet && !has_peers);
  return fix_target;
}

}  // namespace zonal::advise
