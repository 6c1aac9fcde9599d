#include "simulate/availability_policy.h"

#include <map>

#include "simulate/cluster_model.h"

namespace zonal::simulate {
namespace {

using cluster::Controller;
using cluster::MatcherSubscriber;

// The Services and budgets that select every pod of the workload.
std::vector<MatcherSubscriber> find_common_selectors(const Cluster& cluster, WorkloadId id) {
  const cluster::Workload& workload = cluster[id];
  std::vector<MatcherSubscriber> common;
  cluster::LabelSetId last = cluster::LabelSetId::kNone;
  const auto intersect_selectors = [&](cluster::LabelSetId labels) {
    if (labels == last) return;
    const auto& subscribers = cluster.labels()[labels].subscribers;
    if (!valid(std::exchange(last, labels))) common.assign(subscribers.begin(), subscribers.end());
    std::erase_if(common, [&](const MatcherSubscriber& each) {
      return each.kind < MatcherSubscriber::Kind::kService || std::ranges::find(subscribers, each) == subscribers.end();
    });
  };
  if (!workload.object->replaced_template) {
    for (const PodSetId set : workload.sets) {
      for (const PodId pod : cluster.get_pod_set_members(set)) intersect_selectors(cluster[pod].labels);
    }
  }
  if (!valid(last) && valid(cluster[workload.get_current_set()].labels))
    intersect_selectors(cluster[workload.get_current_set()].labels);
  std::ranges::sort(common, {}, &MatcherSubscriber::id);
  return common;
}

}  // namespace

AvailabilityPolicyIndex::AvailabilityPolicyIndex(const Cluster& cluster, const ClusterModel& model) {
  for (const auto& each : cluster.services()) groups_.add({"Service " + each.object->meta.get_key()});
  for (const auto& each : cluster.budgets()) {
    groups_.add({.name = "PodDisruptionBudget " + each.object->meta.get_key(), .budget = each.object});
  }
  policies_.resize(cluster.workloads().size());
  std::map<std::string, GroupId> named_groups;
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (cluster[id].controller == Controller::kJob) continue;
    add_to_selector_groups(cluster, id);
    std::string group = model.workload_models[id].rule.group;
    if (group.empty()) group = cluster[id].object->pod.labels->get("rollout-group");
    if (group.empty()) continue;
    const auto [entry, is_new] =
        named_groups.try_emplace("group " + cluster[id].identity->ns + "/" + group, groups_.get_next_id());
    if (is_new) groups_.add({entry->first});
    groups_[policies_[id].peers = entry->second].members.push_back(id);
  }
  for (const WorkloadId id : cluster.workloads().get_ids()) {
    if (!valid(policies_[id].peers) && cluster[id].controller == Controller::kStatefulSet)
      assign_zonal_peers(cluster, id);
  }
}

void AvailabilityPolicyIndex::add_to_selector_groups(const Cluster& cluster, WorkloadId id) {
  AvailabilityPolicy& policy = policies_[id];
  std::vector<GroupId> headless;
  for (const MatcherSubscriber& each : find_common_selectors(cluster, id)) {
    const bool is_service = each.kind == MatcherSubscriber::Kind::kService;
    const GroupId group{each.id + (is_service ? 0 : cluster.services().size())};
    groups_[group].members.push_back(id);
    if (!is_service) {
      policy.budgets.push_back(group);
    } else {
      (cluster.services()[cluster::ServiceId{each.id}].object->headless ? headless : policy.services).push_back(group);
    }
  }
  // A headless Service is often used only for discovery, so it counts only if the workload has no other Service.
  if (policy.services.empty()) policy.services = std::move(headless);
}

// Peers are StatefulSets that share a Service or a budget, run the same images, and select different nodes.
void AvailabilityPolicyIndex::assign_zonal_peers(const Cluster& cluster, WorkloadId id) {
  const api::PodSpec& own_spec = *cluster[id].object->pod.spec;
  const auto is_peer = [&](WorkloadId other) {
    const api::PodSpec& spec = *cluster[other].object->pod.spec;
    return other == id ||
           (cluster[other].controller == Controller::kStatefulSet &&
            std::ranges::equal(spec.containers, own_spec.containers, {}, &api::Container::image,
                               &api::Container::image) &&
            (spec.node_selector != own_spec.node_selector || spec.node_affinity != own_spec.node_affinity));
  };
  for (const auto* groups : {&policies_[id].services, &policies_[id].budgets}) {
    for (const GroupId group : *groups) {
      const std::vector<WorkloadId>& members = groups_[group].members;
      if (!valid(policies_[id].peers) && members.size() > 1 && std::ranges::all_of(members, is_peer)) {
        policies_[id].peers = group;
      }
    }
  }
}

}  // namespace zonal::simulate
