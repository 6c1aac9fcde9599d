// Cluster mutations other than those of pods, and undo.
#include "cluster/cluster.h"

namespace zonal::cluster {
namespace {

template <typename Id>
std::vector<Id> get_subscriber_ids(const LabelSet& set, MatcherSubscriber::Kind kind) {
  std::vector<Id> ids;
  for (const MatcherSubscriber& subscriber : set.subscribers) {
    if (subscriber.kind == kind) ids.push_back(static_cast<Id>(subscriber.id));
  }
  std::ranges::sort(ids);
  return ids;
}

// Returns true if the matcher of `row` changed.
template <typename Object>
bool update_selector(LabelIndex& labels, SelectorObject<Object>& row, api::Shared<Object> object,
                     std::optional<api::Selector> selector, const MatcherSubscriber& subscriber) {
  const MatcherId matcher =
      selector ? labels.intern(labels.intern_namespace(object->meta.ns), std::move(*selector)) : MatcherId::kNone;
  row.object = std::move(object);
  if (matcher == row.matcher) return false;
  if (valid(row.matcher)) labels.unsubscribe(row.matcher, subscriber);
  row.matcher = matcher;
  if (valid(matcher)) labels.subscribe(matcher, subscriber);
  return true;
}

template <typename Log, typename Write>
void undo_log_entries(Log& log, std::size_t size, const Write& write) {
  for (; log.size() > size; log.pop_back()) write(log.back().first, std::move(log.back().second));
}

}  // namespace

Cluster::Cluster() { counters_.add({}); }

NodeId Cluster::intern_node(std::string_view name) {
  const NodeId id = nodes_.intern_slot(name);
  if (to_index(id) >= bound_pods_.size()) {
    bound_pods_.resize(nodes_.get_slot_count());
    node_versions_.resize(nodes_.get_slot_count());
    nominated_nodes_.resize(nodes_.words());
  }
  return id;
}

NodeId Cluster::put_node(api::Shared<api::Node> object) {
  const NodeId id = intern_node(object->meta.name);
  Node node = nodes_.make_node_row(std::move(object));
  node.csi = nodes_[id].csi;
  set_node(id, std::move(node));
  return id;
}

void Cluster::set_node(NodeId id, Node node) {
  if (journaling_) node_log_.emplace_back(id, nodes_[id]);
  write_row(id, std::move(node));
}

void Cluster::write_row(NodeId id, Node node) {
  node_versions_[id] = ++change_count_;
  nodes_.write_row(id, std::move(node));
}

void Cluster::set_workload(WorkloadId id, Workload workload) {
  if (journaling_) workload_log_.emplace_back(id, std::move(workloads_[id]));
  workloads_[id] = std::move(workload);
}

PodSetId Cluster::add_pod_set(PodSet set) {
  if (valid(set.workload)) {
    Workload workload = workloads_[set.workload];
    workload.sets.push_back(sets_.get_next_id());
    set_workload(set.workload, std::move(workload));
  }
  const api::Selector& selector = set.revision_template->selector;
  members_.add({.selector_digest = selector.empty() ? 0 : absl::HashOf(to_string(selector))});
  return sets_.add(std::move(set));
}

void Cluster::set_pod_set(PodSetId id, PodSet set) {
  if (journaling_) set_log_.emplace_back(id, std::move(sets_[id]));
  sets_[id] = std::move(set);
}

ReplicaCounts Cluster::get_replica_counts(WorkloadId id) const {
  ReplicaCounts sum;
  for (const PodSetId set : workloads_[id].sets) sum += get_replica_counts(set);
  return sum;
}

void Cluster::set_claim(ClaimId id, api::Shared<api::Claim> object) {
  if (journaling_) claim_log_.emplace_back(id, storage_[id].object);
  storage_.write_row(id, std::move(object), nodes_);
}

void Cluster::set_volume(VolumeId id, api::Shared<api::Volume> object) {
  if (journaling_) volume_log_.emplace_back(id, storage_[id].object);
  storage_.write_row(id, std::move(object), nodes_);
}

ServiceId Cluster::put_service(std::string_view key, api::Shared<api::Service> object) {
  const ServiceId id = service_ids_.intern(key, [this] { return services_.add({}); });
  if (journaling_) service_log_.emplace_back(id, services_[id].object);
  write_row(id, std::move(object));
  return id;
}

void Cluster::write_row(ServiceId id, api::Shared<api::Service> object) {
  auto selector =
      object && !object->selector.empty() ? std::optional(api::Selector::from_labels(object->selector)) : std::nullopt;
  const MatcherSubscriber subscriber{.kind = MatcherSubscriber::Kind::kService, .id = to_index(id)};
  if (update_selector(labels_, services_[id], std::move(object), std::move(selector), subscriber)) ++service_epoch_;
}

BudgetId Cluster::put_budget(std::string_view key, api::Shared<api::Budget> object) {
  const BudgetId id = budget_ids_.intern(key, [this] { return budgets_.add({}); });
  if (journaling_) budget_log_.emplace_back(id, budgets_[id].object);
  write_row(id, std::move(object));
  return id;
}

void Cluster::write_row(BudgetId id, api::Shared<api::Budget> object) {
  ++budget_epoch_;
  auto selector = object ? object->selector : std::nullopt;
  update_selector(labels_, budgets_[id], std::move(object), std::move(selector),
                  {.kind = MatcherSubscriber::Kind::kBudget, .id = to_index(id)});
}

std::vector<ServiceId> Cluster::find_matching_services(LabelSetId labels) const {
  return get_subscriber_ids<ServiceId>(labels_[labels], MatcherSubscriber::Kind::kService);
}

std::vector<BudgetId> Cluster::find_matching_budgets(LabelSetId labels) const {
  return get_subscriber_ids<BudgetId>(labels_[labels], MatcherSubscriber::Kind::kBudget);
}

Cluster::Mark Cluster::mark() {
  journaling_ = true;
  // The entries since the last mark are the trailing entries whose pods are flagged in `logged_`.
  for (std::size_t i = pod_log_.size(); i > 0 && logged_[to_index(pod_log_[i - 1].first)]; --i) {
    logged_[to_index(pod_log_[i - 1].first)] = false;
  }
  logged_.resize(pods_.size());
  return {pods_.size(),      sets_.size(),       workloads_.size(),    nodes_.get_slot_count(),
          pod_log_.size(),   set_log_.size(),    workload_log_.size(), node_log_.size(),
          claim_log_.size(), volume_log_.size(), service_log_.size(),  budget_log_.size()};
}

// Each write keeps the derived state consistent regardless of write order, so the logs can be undone one after another.
void Cluster::roll_back(const Mark& to) {
  const auto write_back = [this](auto id, auto row) { write_row(id, std::move(row)); };
  const auto write_storage = [this](auto id, auto object) { storage_.write_row(id, std::move(object), nodes_); };

  for (std::uint32_t i = to.pods; i < pods_.size(); ++i) write_row(static_cast<PodId>(i), Pod{});
  undo_log_entries(pod_log_, to.pod_log, [&](PodId id, const Pod& pod) {
    logged_[to_index(id)] = false;
    if (to_index(id) < to.pods) write_row(id, pod);
  });
  logged_.resize(to.pods);
  undo_log_entries(node_log_, to.node_log, write_back);
  undo_log_entries(service_log_, to.service_log, write_back);
  undo_log_entries(budget_log_, to.budget_log, write_back);
  undo_log_entries(volume_log_, to.volume_log, write_storage);
  undo_log_entries(claim_log_, to.claim_log, write_storage);
  undo_log_entries(set_log_, to.set_log, [this](PodSetId id, PodSet set) { sets_[id] = std::move(set); });
  undo_log_entries(workload_log_, to.workload_log,
                   [this](WorkloadId id, Workload row) { workloads_[id] = std::move(row); });

  pods_.resize(to.pods);
  list_indexes_.resize(to.pods);
  sets_.resize(to.sets);
  members_.resize(to.sets);
  workloads_.resize(to.workloads);
  nodes_.truncate_slots(to.node_slots);
}

}  // namespace zonal::cluster
