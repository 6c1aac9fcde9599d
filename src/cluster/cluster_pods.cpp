// Pod mutations, and the counts derived from pods.
#include <fmt/core.h>

#include "base/error.h"
#include "cluster/cluster.h"

namespace zonal::cluster {
namespace {

void update_replica_counts(ReplicaCounts& counts, const Pod& pod, int sign) {
  if (pod.terminating) {
    counts.terminating += sign;
    return;
  }
  counts.active += sign;
  counts.ready += pod.ready ? sign : 0;
  counts.serving += pod.is_serving() ? sign : 0;
  counts.pending += pod.is_bound() ? 0 : sign;
}

// Returns five characters from the alphabet of Kubernetes' generated names, unique to `id`.
std::string make_name_suffix(PodId id) {
  constexpr std::string_view kAlphabet = "bcdfghjklmnpqrstvwxz2456789";
  std::uint64_t number = (to_index(id) + std::uint64_t{1}) * 8'867'987;  // Coprime with the alphabet size, 27.
  std::string suffix;
  for (; suffix.size() < 5; number /= kAlphabet.size()) suffix += kAlphabet[number % kAlphabet.size()];
  return suffix;
}

std::vector<PodId> sort_pod_ids(std::vector<PodId> pods) {
  std::ranges::sort(pods);
  return pods;
}

}  // namespace

std::string Cluster::name(PodId id) const {
  const Pod& pod = pods_[id];
  if (pod.source != nullptr) return pod.source->meta.name;
  const std::string_view prefix = valid(pod.set) ? sets_[pod.set].revision_template->name : std::string_view("pod");
  return fmt::format("{}-{}", prefix, pod.ordinal >= 0 ? std::to_string(pod.ordinal) : make_name_suffix(id));
}

std::string Cluster::key(PodId id) const { return labels_.get_name(get_pod_spec(id).ns) + "/" + name(id); }

Pod Cluster::describe_pod(const api::Pod& object, const Pod* replica) {
  const NamespaceId ns = replica != nullptr ? NamespaceId::kNone : labels_.intern_namespace(object.meta.ns);
  const auto intern_optional_node = [this](const std::string& name) {
    return name.empty() ? NodeId::kNone : intern_node(name);
  };
  absl::InlinedVector<ClaimId, 4> claims;
  for (const std::string& claim : object.claims) claims.push_back(storage_.intern_claim(object.meta.ns, claim));
  for (const api::ClaimTemplate& each : object.spec->ephemeral_claims) {
    claims.push_back(storage_.intern_claim(object.meta.ns, object.meta.name + "-" + each.name));
  }
  const LabelSetId labels = replica != nullptr ? replica->labels : labels_.intern(ns, object.meta.labels);
  return {.spec_id = replica != nullptr ? replica->spec_id : intern_pod_spec(ns, object.spec),
          .labels = labels,
          .node = intern_optional_node(object.node),
          .pinned_node = intern_optional_node(object.pinned_node),
          .nominated = object.node.empty() ? intern_optional_node(object.nominated_node) : NodeId::kNone,
          .claims = storage_.intern_claim_list(claims),
          .ready = object.ready,
          .terminating = object.meta.deleting,
          .preempted = object.preempted,
          .created = std::chrono::seconds(object.meta.created),
          .started = std::chrono::seconds(object.started),
          .ready_since = std::chrono::seconds(object.ready_since),
          .source = &object};
}

PodId Cluster::add_pod(const Pod& pod) {
  PodId id = pods_.get_next_id();
  // While journaling, new pods are appended, so that roll_back() can truncate them.
  if (journaling_ || free_pods_.empty()) {
    pods_.add({});
    list_indexes_.add({});
  } else {
    id = free_pods_.back();
    free_pods_.pop_back();
  }
  write_row(id, pod);
  return id;
}

void Cluster::set_pod(PodId id, const Pod& pod) {
  // Only the row at the latest mark needs journaling; a pod created after the mark has no such row.
  if (to_index(id) < logged_.size() && !logged_[to_index(id)]) {
    logged_[to_index(id)] = true;
    pod_log_.emplace_back(id, pods_[id]);
  }
  write_row(id, pod);
}

void Cluster::bind(PodId id, NodeId node, Time now) {
  update_pod(id, [&](Pod& pod) {
    pod.node = node;
    pod.nominated = NodeId::kNone;
    pod.started = now;
  });
}

void Cluster::remove_pod(PodId id) {
  set_pod(id, Pod{});
  if (!journaling_) free_pods_.push_back(id);
}

void Cluster::reserve_pods(std::size_t count) {
  pods_.reserve(count);
  list_indexes_.reserve(count);
}

void Cluster::write_row(PodId id, const Pod& pod) {
  Pod& row = pods_[id];
  if (valid(row.set)) update_replica_counts(members_[row.set].replica_counts, row, -1);
  if (valid(pod.set)) update_replica_counts(members_[pod.set].replica_counts, pod, 1);
  if (row.set != pod.set) {
    if (valid(row.set)) update_pod_list(members_[row.set].pods, &PodListIndexes::in_set, id, -1);
    if (valid(pod.set)) update_pod_list(members_[pod.set].pods, &PodListIndexes::in_set, id, 1);
  }
  const bool changes_group = row.labels != pod.labels || row.set != pod.set;
  if (changes_group || row.ready != pod.ready || row.lost != pod.lost || row.terminating != pod.terminating) {
    if (valid(row.labels)) update_label_set_counts(id, row, -1, changes_group);
    if (valid(pod.labels)) update_label_set_counts(id, pod, 1, changes_group);
  }
  if (row.nominated != pod.nominated) {
    if (valid(row.nominated)) update_nomination(id, row.nominated, -1);
    if (valid(pod.nominated)) update_nomination(id, pod.nominated, 1);
  }

  const bool moves =
      row.node != pod.node || row.spec_id != pod.spec_id || row.labels != pod.labels || row.claims != pod.claims;
  if (moves || row.terminating != pod.terminating || row.started != pod.started) {
    if (row.is_bound()) update_active_counters(row, -1);
    if (pod.is_bound()) update_active_counters(pod, 1);
  }
  if (moves) {
    if (row.is_bound()) update_node_accounting(id, row, -1);
    if (pod.is_bound()) update_node_accounting(id, pod, 1);
  }
  row = pod;
}

void Cluster::update_active_counters(const Pod& pod, int sign) {
  node_versions_[pod.node] = ++change_count_;
  if (pod.terminating) return terminating_.add(pod.node, sign, nodes_);
  for (const MatcherSubscriber& subscriber : labels_[pod.labels].subscribers) {
    if (subscriber.kind == MatcherSubscriber::Kind::kActiveCounter)
      counters_[CounterId{subscriber.id}].add(pod.node, sign, nodes_);
  }
}

void Cluster::update_node_accounting(PodId id, const Pod& pod, int sign) {
  const CompiledPodSpec& compiled_spec = pod_specs_[pod.spec_id];
  const NodeId node = pod.node;
  std::vector<BoundPod>& bound_pods = bound_pods_[node];
  if (sign < 0) {
    *std::ranges::find(bound_pods, id, &BoundPod::pod) = bound_pods.back();
    bound_pods.pop_back();
  } else if (bound_pods.size() < PodCounter::kMaxPerNode) {
    bound_pods.push_back({id, compiled_spec.priority});
  } else {
    throw api::InputError(fmt::format("node {} holds more than {} pods", nodes_.name(node), PodCounter::kMaxPerNode));
  }

  CapacityTable& capacity = nodes_.capacity();
  capacity.allocate_pod(node, compiled_spec.non_zero_requests, sign);
  for (const auto& [resource, amount] : compiled_spec.requests)
    capacity.allocate_resource(node, resource, sign * amount);
  for (const CounterId counter : compiled_spec.counters) counters_[counter].add(node, sign, nodes_);
  for (const MatcherSubscriber& subscriber : labels_[pod.labels].subscribers) {
    if (subscriber.kind == MatcherSubscriber::Kind::kCounter)
      counters_[CounterId{subscriber.id}].add(node, sign, nodes_);
  }
  for (const Attachment& attachment : compiled_spec.attachments)
    storage_.update_attachment(attachment, node, sign, nodes_);
  for (const ClaimId claim : storage_[pod.claims]) storage_.update_claim_users(claim, node, sign, nodes_);
}

void Cluster::update_pod_list(std::vector<PodId>& list, std::uint32_t PodListIndexes::* index_field, PodId id,
                              int sign) {
  if (sign > 0) {
    list_indexes_[id].*index_field = static_cast<std::uint32_t>(list.size());
    list.push_back(id);
  } else {
    const std::uint32_t list_index = list_indexes_[id].*index_field;
    list_indexes_[list[list_index] = list.back()].*index_field = list_index;
    list.pop_back();
  }
}

void Cluster::update_label_set_counts(PodId id, const Pod& pod, int sign, bool changes_group) {
  if (to_index(pod.labels) >= label_set_pods_.size()) label_set_pods_.resize(labels_.get_label_set_count());
  LabelSetPods& label_set_pods = label_set_pods_[pod.labels];
  label_set_pods.healthy += pod.ready && !pod.terminating ? sign : 0;
  label_set_pods.serving += pod.is_serving() ? sign : 0;
  if (!changes_group) return;
  update_pod_list(label_set_pods.pods, &PodListIndexes::in_label_set, id, sign);
  if (!valid(pod.set)) return;
  auto* owner = std::ranges::lower_bound(label_set_pods.sets, pod.set, {}, &std::pair<PodSetId, std::int32_t>::first);
  if (owner == label_set_pods.sets.end() || owner->first != pod.set)
    owner = label_set_pods.sets.emplace(owner, pod.set, 0);
  owner->second += sign;
  // Each bare pod has its own pod set, so the list can be long; only trailing zero entries are removed.
  while (!label_set_pods.sets.empty() && label_set_pods.sets.back().second == 0) label_set_pods.sets.pop_back();
}

const LabelSetPods& Cluster::get_label_set_pods(LabelSetId labels) const {
  static const LabelSetPods none;
  return to_index(labels) < label_set_pods_.size() ? label_set_pods_[labels] : none;
}

void Cluster::update_nomination(PodId id, NodeId node, int sign) {
  std::vector<PodId>& pods = nominations_[node];
  if (sign > 0) {
    pods.insert(std::ranges::upper_bound(pods, id), id);
  } else {
    std::erase(pods, id);
  }
  node_versions_[node] = ++change_count_;
  nominated_nodes_.set(node, !pods.empty());
  if (pods.empty()) nominations_.erase(node);
}

std::span<const PodId> Cluster::get_nominated_pods(NodeId node) const {
  return nominated_nodes_.contains(node) ? std::span<const PodId>(nominations_.at(node)) : std::span<const PodId>();
}

std::vector<PodId> Cluster::get_pod_ids_on_node(NodeId node) const {
  std::vector<PodId> pods;
  pods.reserve(bound_pods_[node].size());
  for (const BoundPod& bound_pod : bound_pods_[node]) pods.push_back(bound_pod.pod);
  return sort_pod_ids(std::move(pods));
}

std::vector<PodId> Cluster::get_workload_pods(WorkloadId id) const {
  std::vector<PodId> pods;
  for (const PodSetId set : workloads_[id].sets)
    pods.insert(pods.end(), get_pod_set_members(set).begin(), get_pod_set_members(set).end());
  return sort_pod_ids(std::move(pods));
}

std::vector<PodId> Cluster::find_matching_pods(MatcherId matcher) const {
  std::vector<PodId> pods;
  if (!valid(matcher)) return pods;
  for (const LabelSetId set : labels_[matcher].sets) {
    pods.insert(pods.end(), get_label_set_pods(set).pods.begin(), get_label_set_pods(set).pods.end());
  }
  return sort_pod_ids(std::move(pods));
}

CounterId Cluster::intern_counter(MatcherId matcher, bool with_terminating) {
  const MatcherSubscriber::Kind kind =
      with_terminating ? MatcherSubscriber::Kind::kCounter : MatcherSubscriber::Kind::kActiveCounter;
  for (const MatcherSubscriber& subscriber : labels_[matcher].subscribers) {
    if (subscriber.kind == kind) return CounterId{subscriber.id};
  }
  // Collecting the nodes first lets the cache misses overlap, and sorting them makes each counter insertion an append.
  absl::InlinedVector<NodeId, 128> pod_nodes;
  for (const LabelSetId set : labels_[matcher].sets) {
    for (const PodId each : get_label_set_pods(set).pods) prefetch(pods_[each].node);
    for (const PodId each : get_label_set_pods(set).pods) {
      const Pod& pod = pods_[each];
      if (pod.is_bound() && (with_terminating || !pod.terminating)) pod_nodes.push_back(pod.node);
    }
  }
  std::ranges::sort(pod_nodes);
  const CounterId id = counters_.add(PodCounter(pod_nodes, nodes_));
  labels_.subscribe(matcher, {.kind = kind, .id = to_index(id)});
  return id;
}

}  // namespace zonal::cluster
