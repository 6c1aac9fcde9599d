#include "live/scheduler/shadow.h"

#include "live/scheduler/log.h"
#include "live/scheduler/metrics/metrics.h"
#include "schedule/engine.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;
using api::Plugin;

constexpr auto kGracePeriod = 5s;     // Time allowed for binds that were decided earlier to arrive.
constexpr auto kMaxWatchLag = 500ms;  // Maximum delay of the other scheduler's watches relative to zonal's.
constexpr std::size_t kMaxHistorySize = 10'000;

bool is_any_plugin(Plugin /*plugin*/) { return true; }
bool is_pod_counting_plugin(Plugin plugin) {
  return plugin == Plugin::kPodTopologySpread || plugin == Plugin::kInterPodAffinity;
}
bool is_volume_plugin(Plugin plugin) { return plugin >= Plugin::kNodeVolumeLimits && plugin <= Plugin::kVolumeZone; }

}  // namespace

ShadowVerifier::ShadowVerifier(const SchedulerOptions& options, SchedulerCache& cache, MetricsSink& metrics_sink)
    : options_(options), cache_(cache), metrics_sink_(metrics_sink) {
  for (const char* result : {"agreed", "raced", "unjudged", "disagreed"})
    metrics_sink_.record(metrics::kShadowDecisions, 0, {{"result", result}});
}

void ShadowVerifier::on_update(const ObjectUpdate& update) {
  update.kind == WatchedKind::kPod ? on_pod_update(update) : on_other_update(update);
}

void ShadowVerifier::on_pod_update(const ObjectUpdate& update) {
  const TimePoint now = Clock::now();
  const api::Pod* pod = update.get_pod();
  const SchedulerCache::PodEntry* cached = cache_.find_pod(update.key);
  const bool is_same = cached != nullptr && pod != nullptr && cached->second.get_uid() == pod->meta.uid;
  const cluster::Pod before = cached != nullptr ? cache_.cluster()[cached->second.id] : cluster::Pod{};
  cache_.apply_update(update);
  if (before.is_bound()) {
    const cluster::Pod after = is_same ? cache_.cluster()[cached->second.id] : cluster::Pod{};
    if (after.labels != before.labels || after.terminating != before.terminating) add_history_entry({now, before});
  }

  if (pod != nullptr && pod->node.empty() && options_.has_profile(pod->spec->scheduler_name)) {
    if (!is_same) pending_pods_[update.key].since = now;
    pending_pods_[update.key].may_await_volumes = !pod->claims.empty() || !pod->spec->ephemeral_claims.empty();
    return;
  }
  const auto pending_entry = pending_pods_.extract(update.key);
  if (pending_entry.empty() || !is_same) return;
  // A list does not preserve the order of events.
  if (update.listed || !find_unsupported_feature(*pod->spec).empty())
    return increment_count(&ShadowCounts::unjudged, "unjudged");
  const TimePoint since = pending_entry.mapped().since;
  recheck_bindings([&](const UnverifiedBinding& binding) {
    return since <= binding.bound_at ? PluginFilter(is_pod_counting_plugin) : nullptr;
  });
  verify_binding(std::get<api::Shared<api::Pod>>(update.object), since);
}

void ShadowVerifier::on_other_update(const ObjectUpdate& update) {
  const bool is_node = update.kind == WatchedKind::kNode || update.kind == WatchedKind::kCsiNode;
  HistoryEntry entry{.until = Clock::now()};
  if (is_node) {
    entry.node = cache_.cluster().intern_node(update.key);
    entry.node_row = cache_.cluster().nodes()[entry.node];
  }
  if (!cache_.apply_update(update)) return;
  if (is_node && (!update.listed || entry.node_row.present)) add_history_entry(std::move(entry));
  if (update.kind == WatchedKind::kBudget) return;
  recheck_bindings([&](const UnverifiedBinding& binding) -> PluginFilter {
    if (is_node && update.key == binding.pod->node) return is_any_plugin;
    return update.kind == WatchedKind::kVolume || update.kind == WatchedKind::kClaim ? is_volume_plugin
                                                                                     : is_pod_counting_plugin;
  });
}

void ShadowVerifier::add_history_entry(HistoryEntry entry) {
  history_.push_back(std::move(entry));
  if (history_.size() <= kMaxHistorySize) return;
  history_truncated_at_ = history_.front().until;
  history_.pop_front();
}

void ShadowVerifier::on_rebuild() {
  if (!history_.empty()) history_truncated_at_ = history_.back().until;
  history_.clear();
  recheck_bindings([](const UnverifiedBinding&) {
    return [](Plugin plugin) { return plugin == Plugin::kInterPodAffinity || is_volume_plugin(plugin); };
  });
}

void ShadowVerifier::verify_binding(const api::Shared<api::Pod>& pod, TimePoint pending_since) {
  const TimePoint now = Clock::now();
  UnverifiedBinding binding{.pod = pod, .pending_since = pending_since, .bound_at = now, .due = now + kGracePeriod};
  evaluate_binding(binding, is_any_plugin);
  binding.failures.empty() ? record_verdict(binding) : unverified_.push_back(std::move(binding));
}

void ShadowVerifier::recheck_bindings(const std::function<PluginFilter(const UnverifiedBinding&)>& get_plugin_filter) {
  unverified_.remove_if([&](UnverifiedBinding& binding) {
    const PluginFilter can_clear = get_plugin_filter(binding);
    if (!can_clear || std::ranges::none_of(binding.failures, can_clear, &FilterFailure::plugin)) return false;
    evaluate_binding(binding, can_clear);
    if (binding.failures.empty()) record_verdict(binding);
    return binding.failures.empty();
  });
}

// Evaluates an unbound copy of the pod, with the real pod temporarily removed. A kubelet may already have rejected the
// real pod.
void ShadowVerifier::evaluate_binding(UnverifiedBinding& binding, const PluginFilter& can_clear) {
  cluster::Cluster& cluster = cache_.cluster();
  const SchedulerCache::PodEntry* cached = cache_.find_pod(binding.pod->meta.get_key());
  const PodId real =
      cached != nullptr && cached->second.get_uid() == binding.pod->meta.uid ? cached->second.id : PodId::kNone;
  const cluster::Pod real_row = valid(real) ? cluster[real] : cluster::Pod{};
  if (valid(real)) cluster.set_pod(real, {});

  cluster::Pod row = cluster.describe_pod(*binding.pod);
  const NodeId node = std::exchange(row.node, NodeId::kNone);
  const PodId copy = cluster.add_pod(row);
  cache_.set_pod_owner(copy, binding.pod->meta.owner.get());
  if (binding.failures.empty()) {
    binding.failures = find_filter_failures(copy, node);
  } else {
    clear_resolved_failures(binding, copy, node, can_clear);
  }
  check_earlier_states(binding, copy, node, can_clear);

  cluster.remove_pod(copy);
  if (valid(real)) cluster.set_pod(real, real_row);
}

// Reverts the changes since the pod became pending, newest first. Binds are kept, because some were decided before this
// pod's.
void ShadowVerifier::check_earlier_states(UnverifiedBinding& binding, PodId id, NodeId node,
                                          const PluginFilter& can_clear) {
  cluster::Cluster& cluster = cache_.cluster();
  const auto has_failure = [&](const auto& test) {
    return std::ranges::any_of(binding.failures, test, &FilterFailure::plugin);
  };
  std::vector<PodId> restored_pods;
  std::vector<std::pair<NodeId, cluster::Node>> current_nodes;
  for (auto entry = history_.rbegin(); entry != history_.rend() && has_failure(can_clear); ++entry) {
    if (entry->until < binding.pending_since - kMaxWatchLag) break;
    if (valid(entry->node)) {
      if (entry->node != node && !has_failure(is_pod_counting_plugin)) continue;
      current_nodes.emplace_back(entry->node, cluster.nodes()[entry->node]);
      cluster.set_node(entry->node, entry->node_row);
    } else {
      if (!has_failure(is_pod_counting_plugin) || cluster.get_bound_pods(entry->pod.node).size() > 1000) continue;
      restored_pods.push_back(cluster.add_pod(entry->pod));
    }
    if (clear_resolved_failures(binding, id, node, can_clear)) binding.raced = true;
  }
  for (const PodId restored_pod : restored_pods) cluster.remove_pod(restored_pod);
  for (; !current_nodes.empty(); current_nodes.pop_back())
    cluster.set_node(current_nodes.back().first, std::move(current_nodes.back().second));
}

// Removes the failures that no longer hold and that `can_clear` accepts. Returns whether any was removed.
bool ShadowVerifier::clear_resolved_failures(UnverifiedBinding& binding, PodId id, NodeId node,
                                             const PluginFilter& can_clear) {
  const std::vector<FilterFailure> current_failures = find_filter_failures(id, node);
  if (std::ranges::any_of(current_failures, &FilterFailure::is_prefilter)) return false;
  if (std::ranges::any_of(binding.failures, &FilterFailure::is_prefilter)) {
    binding.failures = current_failures;
    return true;
  }
  return std::erase_if(binding.failures, [&](const FilterFailure& each) {
           return can_clear(each.plugin) && std::ranges::find(current_failures, each) == current_failures.end();
         }) > 0;
}

// Ignores nominated pods, because a scheduler acts on its nominations before it writes them.
std::vector<ShadowVerifier::FilterFailure> ShadowVerifier::find_filter_failures(PodId id, NodeId node) {
  if (!cache_.cluster().nodes().present().contains(node))
    return {{Plugin::kNodeUnschedulable, "the node does not exist", true}};
  schedule::CycleState& cycle = cache_.scheduler().engine().begin_cycle(id);
  if (!cycle.prefilter_error.empty()) return {{Plugin::kVolumeBinding, cycle.prefilter_error, true}};
  std::vector<FilterFailure> failures;
  for (const schedule::FilterRule& rule : cycle.rules) {
    if (rule.is_static() ? cycle.rejects_node(rule, node) : cycle.find_rejected_nodes(rule).contains(node))
      failures.push_back({rule.get_plugin(), format_reason(rule, cycle.nodes.capacity())});
  }
  return failures;
}

void ShadowVerifier::process_due_work(TimePoint now) {
  unverified_.remove_if([&](UnverifiedBinding& binding) {
    if (binding.due > now) return false;
    // An older pending pod may have been assumed on a node while its volumes are provisioned.
    const auto may_count = [&](const auto& each) {
      return each.second.may_await_volumes && each.second.since <= binding.bound_at &&
             split_key(each.first).ns == binding.pod->meta.ns;
    };
    if (now < binding.bound_at + options_.volume_timeout &&
        std::ranges::all_of(binding.failures, is_pod_counting_plugin, &FilterFailure::plugin) &&
        std::ranges::any_of(pending_pods_, may_count)) {
      binding.due = now + kGracePeriod;
      return false;
    }
    record_verdict(binding);
    return true;
  });
}

TimePoint ShadowVerifier::get_next_work_time() const {
  return unverified_.empty() ? kNever : std::ranges::min_element(unverified_, {}, &UnverifiedBinding::due)->due;
}

void ShadowVerifier::record_verdict(const UnverifiedBinding& binding) {
  const std::string key = binding.pod->meta.get_key();
  const std::string& node = binding.pod->node;
  if (binding.failures.empty()) {
    if (!binding.raced) return increment_count(&ShadowCounts::agreed, "agreed");
    log_info("a bind was allowed only by an earlier state", {{"pod", key}, {"node", node}});
    return increment_count(&ShadowCounts::raced, "raced");
  }
  const auto& [plugin, reason, is_prefilter] = binding.failures.front();
  if (binding.pending_since - kMaxWatchLag <= history_truncated_at_) {
    log_info("a bind looks wrong, but the state in which it was decided is no longer known",
             {{"pod", key}, {"node", node}, {"plugin", get_name(plugin)}, {"reason", reason}});
    return increment_count(&ShadowCounts::unjudged, "unjudged");
  }
  log_result("disagreement", {{"pod", key}, {"node", node}, {"plugin", get_name(plugin)}, {"reason", reason}});
  increment_count(&ShadowCounts::disagreed, "disagreed");
}

void ShadowVerifier::increment_count(std::int64_t ShadowCounts::* verdict, std::string_view name) {
  ++(counts_.*verdict);
  metrics_sink_.record(metrics::kShadowDecisions, 1, {{"result", name}});
}

ShadowCounts ShadowVerifier::finish_verification() {
  for (const UnverifiedBinding& binding : unverified_) {
    // The binds of pods that are still pending may yet resolve the failures.
    const bool is_undecided =
        !pending_pods_.empty() && std::ranges::all_of(binding.failures, is_pod_counting_plugin, &FilterFailure::plugin);
    is_undecided ? increment_count(&ShadowCounts::unjudged, "unjudged") : record_verdict(binding);
  }
  unverified_.clear();
  return counts_;
}

}  // namespace zonal::live::scheduler
