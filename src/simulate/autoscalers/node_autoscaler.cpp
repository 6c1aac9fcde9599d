#include "simulate/autoscalers/node_autoscaler.h"

#include <fmt/core.h>

#include "model/reasons/control_plane.h"
#include "schedule/scheduler.h"
#include "simulate/cluster_model.h"
#include "simulate/controllers/daemon_set.h"

namespace zonal::simulate {
namespace {

constexpr Time kScanInterval{10'000};
constexpr std::string_view kAddedNodePrefix = "new.";

}  // namespace

void NodeAutoscaler::NodeGroupUsage::add_node(const api::Node& node) {
  ++node_count;
  ++nodes_by_zone[node.get_zone()];
  resources.add(node.allocatable);
}

NodeAutoscaler::NodeAutoscaler(ControllerContext& context, schedule::Scheduler& scheduler, NodeLifecycle& lifecycle,
                               std::function<void()> schedule_pods)
    : context_(context),
      cluster_(context.api_server.cluster()),
      model_(context.api_server.model()),
      state_(context.api_server.state()),
      scheduler_(scheduler),
      lifecycle_(lifecycle),
      schedule_pods_(std::move(schedule_pods)) {}

void NodeAutoscaler::enable_scale_up() {
  is_enabled_ = !model_.node_groups.empty();
  if (!state_.unschedulable_groups.empty()) handle_pod_unschedulable();
}

void NodeAutoscaler::handle_nodes_deleted() {
  unfittable_pods_.clear();
  usage_.clear();
  if (!state_.unschedulable_groups.empty()) handle_pod_unschedulable();
}

void NodeAutoscaler::schedule_scan(Time delay) {
  if (is_enabled_ && !std::exchange(is_scan_scheduled_, true))
    context_.clock.schedule_event(delay, [this] { scan_pending_pods(); });
}

void NodeAutoscaler::compute_group_usage() {
  const cluster::Nodes& nodes = cluster_.nodes();
  const std::vector<NodeGroup>& node_groups = model_.node_groups;
  if (!usage_.empty()) return;

  // A zone is unusable for new nodes if all of its loaded nodes are lost.
  std::map<std::string_view, bool> is_zone_usable;
  for (std::uint32_t i = 0; i < model_.loaded_node_count; ++i) {
    if (nodes[NodeId{i}].object)
      is_zone_usable[nodes[NodeId{i}].object->get_zone()] |= !state_.lost_nodes.contains(NodeId{i});
  }
  const bool is_first = options_.empty();
  for (std::size_t group_index = 0; group_index < node_groups.size(); ++group_index) {
    NodeGroupUsage& usage = usage_.emplace_back();
    for (const NodeId node : node_groups[group_index].members) {
      if (nodes[node].present) usage.add_node(*nodes[node].object);
    }
    const std::string prefix = fmt::format("{}{}.", kAddedNodePrefix, node_groups[group_index].name);
    for (std::uint32_t i = model_.loaded_node_count; i < nodes.get_slot_count(); ++i) {
      if (nodes[NodeId{i}].present && nodes.name(NodeId{i}).starts_with(prefix))
        usage.add_node(*nodes[NodeId{i}].object);
    }
    for (const cluster::Node& template_node : node_groups[group_index].template_nodes) {
      if (is_first && is_zone_usable.try_emplace(template_node.object->get_zone(), true).first->second)
        options_.push_back({group_index, &template_node});
    }
  }
}

void NodeAutoscaler::scan_pending_pods() {
  const cluster::Nodes& nodes = cluster_.nodes();
  readiness_ = {.node_count = nodes.count(), .unready_count = (nodes.present() - nodes.alive()).count()};
  compute_group_usage();
  std::optional<Time> next_scan_delay;
  std::vector<UnschedulablePodGroup>& pod_groups = state_.unschedulable_groups;
  // Scheduling pods rearranges the groups, so the scan restarts after each new node.
  for (std::size_t group = 0; group < pod_groups.size();) {
    const PodId pod = pod_groups[group++].get_first_pending_pod(cluster_);
    if (!valid(pod) || valid(cluster_[pod].pinned_node) || unfittable_pods_.contains(pod)) continue;
    const Time remaining_delay = cluster_[pod].created + context_.timers.scale_up - context_.clock.get_current_time();
    if (remaining_delay > Time{}) {
      next_scan_delay = std::min(next_scan_delay.value_or(remaining_delay), remaining_delay);
    } else if (add_node_for_pod(pod)) {
      group = 0;
    } else {
      unfittable_pods_.insert(pod);
    }
  }
  is_scan_scheduled_ = false;
  if (next_scan_delay) schedule_scan(std::max(*next_scan_delay, kScanInterval));
}

bool NodeAutoscaler::is_within_limits(const ExpansionOption& option) const {
  const NodeGroup& node_group = model_.node_groups[option.group_index];
  NodeGroupUsage new_usage = usage_[option.group_index];
  new_usage.add_node(*option.template_node->object);
  return new_usage.node_count <= node_group.max_nodes &&
         new_usage.nodes_by_zone[option.template_node->object->get_zone()] <= node_group.max_nodes_per_zone &&
         std::ranges::all_of(node_group.limits,
                             [&](const auto& limit) { return new_usage.resources.get(limit.first) <= limit.second; });
}

bool NodeAutoscaler::can_fit_pod(PodId pod, ExpansionOption& option) {
  if (!valid(option.prepared_node)) {
    const std::string& group_name = model_.node_groups[option.group_index].name;
    option.prepared_node = lifecycle_.prepare_node(
        *option.template_node, fmt::format("{}{}.{}", kAddedNodePrefix, group_name, cluster_.nodes().get_slot_count()));
  }
  const NodeId node = option.prepared_node;
  cluster_.update_node(node, [](cluster::Node& row) { row.present = true; });
  bool fits = scheduler_.feasible(pod).contains(node);
  if (fits) {
    std::vector<cluster::ResourceAmount> demands(cluster_.get_pod_spec(pod).requests.begin(),
                                                 cluster_.get_pod_spec(pod).requests.end());
    for (const WorkloadId daemon_set : model_.daemon_sets) {
      if (!find_daemon_nodes(cluster_, daemon_set).contains(node)) continue;
      const cluster::CompiledPodSpec& daemon = cluster_[cluster_[cluster_[daemon_set].get_current_set()].spec_id];
      for (cluster::ResourceAmount& demand : demands) demand.amount += daemon.get_request(demand.resource);
    }
    fits = std::ranges::all_of(demands, [&](const cluster::ResourceAmount& demand) {
      return demand.amount <= cluster_.nodes().capacity().get_free(demand.resource)[to_index(node)];
    });
  }
  cluster_.update_node(node, [](cluster::Node& row) { row.present = false; });
  return fits;
}

bool NodeAutoscaler::add_node_for_pod(PodId pod) {
  std::ranges::stable_sort(options_, {}, &ExpansionOption::added_count);
  for (ExpansionOption& option : options_) {
    const NodeGroup& node_group = model_.node_groups[option.group_index];
    if (!node_group.policy->scales_up_for(cluster_.get_pod_spec(pod)) || !can_fit_pod(pod, option)) continue;
    if (node_group.policy->is_halted(readiness_)) {
      halted_policy_ = node_group.policy;
    } else if (!is_within_limits(option)) {
      groups_at_limit_.insert(node_group.name);
    } else {
      const NodeId node = std::exchange(option.prepared_node, NodeId::kNone);
      ++option.added_count;
      ++nodes_added_;
      usage_[option.group_index].add_node(*option.template_node->object);
      lifecycle_.join_node(node);
      schedule_pods_();
      const auto is_unpinned = [this](const cluster::BoundPod& each) { return !valid(cluster_[each.pod].pinned_node); };
      return std::ranges::any_of(cluster_.get_bound_pods(node), is_unpinned) || cluster_[pod].is_bound();
    }
  }
  return false;
}

std::optional<FailureReason> NodeAutoscaler::get_scale_up_blocker() const {
  if (halted_policy_ != nullptr && halted_policy_->is_halted(readiness_)) return halted_policy_->describe_halt();
  if (groups_at_limit_.empty()) return {};
  const std::vector<std::string> names(groups_at_limit_.begin(), groups_at_limit_.end());
  return FailureReason(ControlPlaneReason::kPoolsAtLimit, names);
}

}  // namespace zonal::simulate
