#include "simulate/controllers/node_lifecycle.h"

#include <algorithm>
#include <cmath>

#include "model/reasons/control_plane.h"

namespace zonal::simulate {
namespace {

using api::Effect;
using cluster::Node;
using cluster::Pod;
using namespace std::chrono_literals;

ZoneState compute_zone_state(const ZoneCount& zone, const Timers& timers) {
  const int not_ready = zone.nodes - zone.ready;
  if (zone.ready == 0 && not_ready > 0) return ZoneState::kFullDisruption;
  // The controller divides in single precision.
  const bool is_unhealthy = not_ready > 2 && static_cast<float>(not_ready) / static_cast<float>(zone.nodes) >=
                                                 static_cast<float>(timers.unhealthy_zone_share);
  return is_unhealthy ? ZoneState::kPartialDisruption : ZoneState::kNormal;
}

}  // namespace

std::size_t ControllerState::update_zone_counts(const api::Node& node, int nodes, int ready) {
  const std::string_view region = node.get_region();
  const std::string_view name = node.get_zone();
  auto zone =
      std::ranges::find_if(zones, [&](const ZoneCount& each) { return each.name == name && each.region == region; });
  if (zone == zones.end()) zone = zones.insert(zone, {std::string(region), std::string(name)});
  if (!node.meta.labels->has("node.kubernetes.io/exclude-disruption")) {
    zone->nodes += nodes;
    zone->ready += ready;
  }
  return zone - zones.begin();
}

NodeLifecycle::NodeLifecycle(ControllerContext& context)
    : context_(context), api_server_(context.api_server), cluster_(api_server_.cluster()) {}

void NodeLifecycle::add_taint(NodeId node, std::string_view key, Effect effect) {
  const cluster::TaintId taint = cluster_.nodes().intern_taint({.key = std::string(key), .effect = effect});
  if (!cluster_.nodes()[node].has_taint(taint))
    cluster_.update_node(node, [taint](Node& row) { row.taints.push_back(taint); });
  effect == Effect::kNoExecute ? api_server_.notify_watchers<&Watcher::handle_no_execute_taint>()
                               : api_server_.notify_watchers<&Watcher::handle_node_change>(NodeId::kNone);
}

void NodeLifecycle::cordon_node(NodeId node) {
  cluster_.update_node(node, [](Node& row) { row.cordoned = true; });
  add_taint(node, api::kUnschedulableTaint, Effect::kNoSchedule);
}

void NodeLifecycle::fail_nodes(std::span<const NodeId> nodes, FailureMode mode, Time delete_after) {
  update_zone_states();
  failed_.assign(nodes.begin(), nodes.end());
  for (const NodeId node : nodes) {
    api_server_.state().lost_nodes.insert(node);
    mode == FailureMode::kShift ? cordon_node(node) : cluster_.update_node(node, [](Node& row) { row.alive = false; });
    for (const PodId pod : cluster_.get_pod_ids_on_node(node))
      api_server_.update_pod(pod, [](Pod& row) { row.lost = true; });
  }
  if (mode == FailureMode::kShift) return;
  // The monitor pass that observes the last heartbeat can run up to one period after it.
  const Timers& timers = context_.timers;
  context_.clock.schedule_event(timers.node_monitor_grace + timers.node_monitor_period,
                                [this] { mark_nodes_unreachable(); });
  if (mode == FailureMode::kDeleted) context_.clock.schedule_event(delete_after, [this] { delete_nodes(); });
}

void NodeLifecycle::mark_nodes_unreachable() {
  bool has_marked_node = false;
  for (const NodeId node : failed_) {
    if (!cluster_.nodes()[node].present || !cluster_.nodes()[node].ready) continue;
    has_marked_node = true;
    cluster_.update_node(node, [](Node& row) { row.ready = false; });
    api_server_.schedule_write([this, node] { add_taint(node, api::kUnreachableTaint, Effect::kNoSchedule); });
    for (const PodId pod : cluster_.get_pod_ids_on_node(node)) {
      api_server_.update_pod(pod, [this](Pod& row) {
        row.ready = false;
        row.ready_since = context_.clock.get_current_time();
      });
    }
    const std::size_t zone = api_server_.state().update_zone_counts(*cluster_.nodes()[node].object, 0, -1);
    zones_.resize(std::max(zones_.size(), zone + 1));
    zones_[zone].untainted.push_back(node);
  }
  if (!has_marked_node) return;
  update_zone_states();
  // Nodes are queued during a monitor pass and rates change only at its end, so the first node of each zone is tainted
  // regardless of the zone's rate.
  for (std::size_t zone = 0; zone < zones_.size(); ++zone) {
    context_.random.shuffle(zones_[zone].untainted);
    if (context_.timers.eviction_rate > 0) taint_next_node(zone);
  }
}

void NodeLifecycle::update_zone_states() {
  const Timers& timers = context_.timers;
  const std::vector<ZoneCount>& counts = api_server_.state().zones;
  zones_.resize(counts.size());
  has_zone_state_.resize(counts.size());
  all_zones_down_ = std::ranges::none_of(counts, &ZoneCount::ready) && std::ranges::any_of(counts, &ZoneCount::nodes);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    ZoneEvictionQueue& zone = zones_[i];
    has_zone_state_[i] = counts[i].nodes > 0;
    zone.state = compute_zone_state(counts[i], timers);
    zone.rate = all_zones_down_ ? 0 : timers.eviction_rate;
    if (zone.state == ZoneState::kPartialDisruption) {
      zone.rate = counts[i].nodes > timers.large_zone_size ? timers.secondary_eviction_rate : 0;
    }
  }
}

std::map<std::string, ZoneState> NodeLifecycle::get_zone_states() const {
  const std::vector<ZoneCount>& counts = api_server_.state().zones;
  std::map<std::string, ZoneState> states;
  for (std::size_t i = 0; i < has_zone_state_.size(); ++i) {
    if (!has_zone_state_[i]) continue;
    const bool is_ambiguous = std::ranges::count(counts, counts[i].name, &ZoneCount::name) > 1;
    states[is_ambiguous ? counts[i].region + "/" + counts[i].name : counts[i].name] = zones_[i].state;
  }
  return states;
}

void NodeLifecycle::taint_next_node(std::size_t zone) {
  std::vector<NodeId>& untainted = zones_[zone].untainted;
  if (untainted.empty()) return;
  const NodeId node = untainted.back();
  untainted.pop_back();
  add_taint(node, api::kUnreachableTaint, Effect::kNoExecute);
  tainted_at_.push_back(context_.clock.get_elapsed_time());
  for (const PodId pod : cluster_.get_pod_ids_on_node(node)) start_eviction_timer(pod);
  if (zones_[zone].rate > 0 && !untainted.empty()) {
    const Time interval(std::llround(1000 / std::max(zones_[zone].rate, 1e-9)));
    context_.clock.schedule_event(interval, [this, zone] { taint_next_node(zone); });
  }
}

// Returns nullopt if `pod` tolerates its node's NoExecute taints indefinitely, or if there are no such taints.
std::optional<Time> NodeLifecycle::get_toleration_timeout(PodId pod) const {
  std::optional<Time> shortest;
  for (const cluster::TaintId id : cluster_.nodes()[cluster_[pod].node].taints) {
    const api::Taint& taint = cluster_.nodes().get_taint(id);
    if (taint.effect != Effect::kNoExecute) continue;
    const api::Toleration* toleration = find_toleration(cluster_.get_pod_spec(pod).spec->tolerations, taint);
    if (toleration != nullptr && !toleration->seconds) continue;
    const Time timeout =
        std::chrono::seconds(toleration == nullptr ? 0 : std::clamp<std::int64_t>(*toleration->seconds, 0, INT32_MAX));
    shortest = std::min(shortest.value_or(timeout), timeout);
  }
  return shortest;
}

void NodeLifecycle::start_eviction_timer(PodId pod, Time min_delay) {
  const std::optional<Time> timeout = get_toleration_timeout(pod);
  if (!timeout) return;
  context_.clock.schedule_event(std::max(*timeout, min_delay), [this, pod] {
    api_server_.schedule_write([this, pod] { api_server_.evict_pod(pod); });
  });
}

void NodeLifecycle::handle_pod_bound(PodId pod) {
  if (cluster_.nodes()[cluster_[pod].node].alive) return;
  const WorkloadId workload = cluster_.get_workload_id(pod);
  const int bind_count = ++dead_node_bind_counts_[workload];
  // `pod` is evicted, and its replacement may be bound to a dead node again. With a zero timeout and a grace period,
  // each evicted pod remains terminating, so the loop ends when the dead nodes are full.
  if (get_toleration_timeout(pod) == Time{} && cluster_.get_pod_spec(pod).spec->grace_seconds > 0)
    return start_eviction_timer(pod, 10ms);
  // Otherwise the cycle only repeats, so stop after `max_rounds` rounds.
  const int max_rounds = context_.clock.has_horizon() ? 1000 : 10;
  if (bind_count / max_rounds <= cluster_[workload].desired) start_eviction_timer(pod, 1s);
}

void NodeLifecycle::delete_nodes() {
  for (ZoneEvictionQueue& zone : zones_) zone.untainted.clear();
  for (const NodeId node : failed_) {
    const Node& row = cluster_.nodes()[node];
    if (!row.present) continue;
    api_server_.state().update_zone_counts(*row.object, -1, row.ready ? -1 : 0);
    cluster_.update_node(node, [](Node& each) { each.present = false; });
  }
  api_server_.notify_watchers<&Watcher::handle_nodes_deleted>();
  // Pod GC detects a missing Node within one period, and acts in the first pass after the quarantine. This delay is the
  // average.
  const Timers& timers = context_.timers;
  context_.clock.schedule_event(timers.pod_gc_quarantine + timers.pod_gc_period, [this] {
    for (const NodeId node : failed_) {
      for (const PodId pod : cluster_.get_pod_ids_on_node(node))
        api_server_.schedule_write([this, pod] { api_server_.remove_pod(pod); });
    }
  });
}

void NodeLifecycle::restore_nodes(std::span<const NodeId> nodes) {
  for (const NodeId node : nodes) {
    Node row = cluster_.nodes()[node];
    api_server_.state().update_zone_counts(*row.object, row.present ? 0 : 1, row.present && row.ready ? 0 : 1);
    row.present = row.ready = row.alive = true;
    row.cordoned = row.object->unschedulable;
    const auto should_remove_taint = [&](cluster::TaintId id) {
      const std::string& key = cluster_.nodes().get_taint(id).key;
      return key == api::kUnreachableTaint || key == api::kNotReadyTaint ||
             (key == api::kUnschedulableTaint && !row.cordoned);
    };
    row.taints.erase(std::remove_if(row.taints.begin(), row.taints.end(), should_remove_taint), row.taints.end());
    cluster_.set_node(node, std::move(row));
    api_server_.state().lost_nodes.erase(node);
    api_server_.notify_watchers<&Watcher::handle_node_ready>(node);
  }
}

NodeId NodeLifecycle::prepare_node(const Node& template_node, std::string_view name) {
  api::Node object = *template_node.object;
  api::Labels labels = *object.meta.labels;
  labels.set(api::kHostnameLabel, name);
  object.meta = {.name = std::string(name), .labels = api::share_labels(std::move(labels))};
  object.unschedulable = false;
  object.ready = true;
  object.images.clear();
  // Remove the taints that node conditions or an autoscaler added to `template_node`.
  std::erase_if(object.taints, [](const api::Taint& taint) {
    return taint.key.starts_with("node.kubernetes.io/") || taint.key.ends_with("ClusterAutoscaler") ||
           taint.key == "karpenter.sh/disrupted";
  });
  Node row = cluster_.nodes().make_node_row(std::make_shared<const api::Node>(std::move(object)));
  row.csi = template_node.csi;
  row.present = row.alive = false;
  const NodeId node = cluster_.intern_node(name);
  cluster_.set_node(node, std::move(row));
  api_server_.state().lost_nodes.resize(cluster_.nodes().words());
  return node;
}

void NodeLifecycle::join_node(NodeId node) { restore_nodes({&node, 1}); }

FailureReason NodeLifecycle::explain_missing_eviction(PodId pod) const {
  const Pod& row = cluster_[pod];
  if (dead_node_bind_counts_.contains(cluster_.get_workload_id(pod))) {
    return ControlPlaneReason::kRebindsToDeadNodes;
  }
  const api::Taint taint{.key = std::string(api::kUnreachableTaint), .effect = Effect::kNoExecute};
  const api::Toleration* toleration = find_toleration(cluster_.get_pod_spec(pod).spec->tolerations, taint);
  if (toleration != nullptr && !toleration->seconds) {
    return ControlPlaneReason::kToleratesForever;
  }
  for (const ZoneEvictionQueue& zone : zones_) {
    if (zone.rate > 0 || !std::ranges::contains(zone.untainted, row.node)) continue;
    if (all_zones_down_) return ControlPlaneReason::kAllZonesDown;
    return zone.state == ZoneState::kPartialDisruption ? ControlPlaneReason::kPartialDisruption
                                                       : ControlPlaneReason::kEvictionRateZero;
  }
  return context_.clock.has_events() ? ControlPlaneReason::kNotEvictedAtHorizon : ControlPlaneReason::kNodesAlreadyDead;
}

}  // namespace zonal::simulate
