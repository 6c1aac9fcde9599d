#include "live/lab/outage.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "api/decode/decode.h"
#include "kube/informer.h"

namespace zonal::live::lab {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::string format_workload_key(std::string_view kind, const std::string& ns, const std::string& name) {
  return fmt::format("{}/{}/{}", kind, ns, name);
}

const api::Taint kEvictingTaint{.key = std::string(api::kUnreachableTaint), .effect = api::Effect::kNoExecute};

// Returns nullopt if `pod` is never evicted.
std::optional<std::chrono::seconds> get_toleration_timeout(const api::Pod& pod) {
  const api::Toleration* toleration = api::find_toleration(pod.spec->tolerations, kEvictingTaint);
  if (toleration == nullptr) return 0s;
  if (!toleration->seconds) return std::nullopt;
  return std::chrono::seconds(std::clamp<std::int64_t>(*toleration->seconds, 0, INT32_MAX));
}

// Measures the delay of the recovery steps that should happen immediately or at a known time.
class LagMeter {
 public:
  explicit LagMeter(const simulate::Timers& timers)
      : detection_deadline_(timers.node_monitor_grace + timers.node_monitor_period) {}

  void on_node_update(const api::Node& node, Time now) {
    if (std::ranges::count(node.taints, kEvictingTaint) == 0) return;
    if (tainted_at_.empty()) detection_lag_ = std::max(detection_lag_, now - detection_deadline_);
    tainted_at_.try_emplace(node.meta.name, now);
  }

  void on_pod_update(kube::WatchEventType change, const api::Pod& pod, Time now) {
    if (change == kube::WatchEventType::kAdded) created_at_[pod.meta.uid] = now;
    if (!pod.unschedulable_message.empty()) created_at_.erase(pod.meta.uid);
    if (const auto created = created_at_.find(pod.meta.uid); created != created_at_.end() && pod.ready) {
      startup_lag_ = std::max(startup_lag_, now - created->second);
      created_at_.erase(created);
    }
    const auto tainted = tainted_at_.find(pod.node);
    const auto timeout = get_toleration_timeout(pod);
    if (pod.meta.deleting && tainted != tainted_at_.end() && timeout && evicted_.insert(pod.meta.uid).second) {
      eviction_lag_ = std::max(eviction_lag_, now - tainted->second - *timeout);
    }
  }

  // Whether the first taint is due before `time` and has not been observed.
  [[nodiscard]] bool is_taint_overdue(Time time) const { return tainted_at_.empty() && detection_deadline_ < time; }
  [[nodiscard]] Time get_total_lag() const { return detection_lag_ + eviction_lag_ + startup_lag_; }

 private:
  Time detection_deadline_;
  Time detection_lag_{};
  Time eviction_lag_{};
  Time startup_lag_{};
  std::map<std::string, Time> tainted_at_;
  std::map<std::string, Time> created_at_;
  std::set<std::string> evicted_;
};

// Counts each workload's ready and pending pods as they change.
class OutageRecorder {
 public:
  OutageRecorder(kube::Client& client, const api::Objects& before, const std::vector<std::string>& failed,
                 const simulate::Timers& timers)
      : failed_(failed.begin(), failed.end()), lag_meter_(timers) {
    for (const auto& workload : before.all<api::Workload>()) {
      const api::Meta& meta = workload->meta;
      if (!meta.owner) continue;
      parents_[format_workload_key(get_name(workload->kind), meta.ns, meta.name)] =
          format_workload_key(meta.owner->kind, meta.ns, meta.owner->name);
    }
    for (const auto& pod : before.all<api::Pod>()) {
      ReadySummary& summary = workloads_[get_workload_key(*pod)];
      if (pod->ready && !pod->meta.deleting) ++summary.ready_before;
      add_pod(*pod);
    }
    for (auto& [name, summary] : workloads_) {
      summary.ready_min = summary.ready_after;
      if (summary.ready_after < summary.ready_before) summary.recovered_at.reset();
    }
    const auto on_node_update = [this](Json json, bool& is_not_ready) {
      const auto node = std::get<api::Shared<api::Node>>(api::decode_object(json, {.pool = pool_, .kind = "Node"}));
      is_not_ready = !node->ready;
      lag_meter_.on_node_update(*node, get_elapsed_time());
      if (is_not_ready && !json["metadata"]["annotations"][kFailedAnnotation])
        unexpected_failed_node_ = node->meta.name;
    };
    const auto on_pod_change = [this](kube::WatchEventType change, Json pod) { on_pod_event(change, pod); };
    informer_.emplace(client, std::vector<kube::WatchOptions>{
                                  {.path = kube::get_resource("Pod").get_path(), .on_change = on_pod_change},
                                  kube::make_store_watch("Node", mutex_, not_ready_, on_node_update)});
  }

  [[nodiscard]] Time get_elapsed_time() const { return std::chrono::duration_cast<Time>(Clock::now() - start_time_); }

  [[nodiscard]] Time get_lag() {
    const std::scoped_lock lock(mutex_);
    return lag_meter_.get_total_lag();
  }

  [[nodiscard]] bool is_taint_overdue(Time time) {
    const std::scoped_lock lock(mutex_);
    return lag_meter_.is_taint_overdue(time);
  }

  [[nodiscard]] bool has_pods_on_failed_nodes() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(pods_, [](const auto& entry) { return entry.second.stranded; });
  }

  // Whether the only recent activity is eviction loops: a pod that tolerates failed nodes can be bound to one, evicted
  // and replaced indefinitely. The newest pod of such a loop is not counted as pending.
  [[nodiscard]] bool has_only_eviction_loops() {
    const std::scoped_lock lock(mutex_);
    return !cycling_.empty() && get_elapsed_time() - last_progress_at_ > 30s;
  }

  [[nodiscard]] OutageObservation finish_recording() {
    const std::scoped_lock lock(mutex_);
    if (!unexpected_failed_node_.empty()) {
      throw Error(fmt::format(
          "node {} missed its heartbeats although it was not failed: this machine is too busy for this --speed",
          unexpected_failed_node_));
    }
    for (const auto& [uid, entry] : pods_) {
      if (entry.pending && cycling_.contains(entry.summary) && get_elapsed_time() - entry.updated_at < 2s)
        --entry.summary->pending;
    }
    return {workloads_, get_elapsed_time(), lag_meter_.get_total_lag()};
  }

 private:
  struct PodRecord {
    ReadySummary* summary = nullptr;
    bool ready = false;
    bool pending = false;
    bool stranded = false;
    Time updated_at{};  // Time of the pod's last change.
  };

  [[nodiscard]] std::string get_workload_key(const api::Pod& pod) const {
    const api::Meta& meta = pod.meta;
    const std::string owner = meta.owner ? format_workload_key(meta.owner->kind, meta.ns, meta.owner->name)
                                         : format_workload_key("Pod", meta.ns, meta.name);
    const auto parent = parents_.find(owner);
    return parent == parents_.end() ? owner : parent->second;
  }

  static void update_counts(const PodRecord& entry, int sign) {
    entry.summary->ready_after += entry.ready ? sign : 0;
    entry.summary->pending += entry.pending ? sign : 0;
  }

  void add_pod(const api::Pod& pod) {
    const bool active = !pod.meta.deleting && !pod.is_finished();
    const bool stranded = failed_.contains(pod.node);
    update_counts(pods_[pod.meta.uid] = {&workloads_[get_workload_key(pod)], active && pod.ready && !stranded,
                                         active && pod.node.empty(), stranded, get_elapsed_time()},
                  1);
  }

  void on_pod_event(kube::WatchEventType change, Json json) {
    const std::scoped_lock lock(mutex_);
    const auto pod = std::get<api::Shared<api::Pod>>(api::decode_object(json, {.pool = pool_, .kind = "Pod"}));
    lag_meter_.on_pod_update(change, *pod, get_elapsed_time());
    ReadySummary& summary = workloads_[get_workload_key(*pod)];
    if (const auto old = pods_.extract(pod->meta.uid)) {
      update_counts(old.mapped(), -1);
      if (old.mapped().pending && failed_.contains(pod->node) && cycling_.insert(&summary).second)
        last_progress_at_ = get_elapsed_time();
    }
    if (!cycling_.contains(&summary)) last_progress_at_ = get_elapsed_time();
    if (change != kube::WatchEventType::kDeleted) add_pod(*pod);
    summary.ready_min = std::min(summary.ready_min, summary.ready_after);
    if (summary.ready_after < summary.ready_before) {
      summary.recovered_at.reset();
    } else if (!summary.recovered_at) {
      summary.recovered_at = get_elapsed_time();
    }
  }

  const std::set<std::string> failed_;
  const Clock::time_point start_time_ = Clock::now();
  std::map<std::string, std::string> parents_;

  std::mutex mutex_;
  api::Pool pool_;
  LagMeter lag_meter_;
  std::map<std::string, ReadySummary> workloads_;
  std::map<std::string, PodRecord> pods_;  // By uid.
  std::set<const ReadySummary*> cycling_;  // The workloads that have had a pod bound to a failed node.
  Time last_progress_at_{};                // Time of the last pod change in a workload outside `cycling_`.
  kube::ObjectMap<bool> not_ready_;
  std::string unexpected_failed_node_;
  std::optional<kube::Informer> informer_;
};

// Returns an upper bound on the time of the last eviction. It is computed from the objects, not from a drill, so that a
// wrong prediction cannot truncate the run that would expose it.
Time estimate_last_eviction(const api::Objects& before, const Outage& outage, const simulate::Timers& timers) {
  const std::set<std::string> failed(outage.nodes.begin(), outage.nodes.end());
  std::chrono::seconds max_timeout{};
  for (const auto& pod : before.all<api::Pod>()) {
    if (!failed.contains(pod->node)) continue;
    if (const auto timeout = get_toleration_timeout(*pod); timeout && *timeout <= outage.horizon)
      max_timeout = std::max(max_timeout, *timeout);
  }
  const bool may_be_slowed = std::ssize(before.all<api::Node>()) > timers.large_zone_size;
  const Time eviction_interval(
      static_cast<Time::rep>(1000 / (may_be_slowed ? timers.secondary_eviction_rate : timers.eviction_rate)));
  return timers.node_monitor_grace + 2 * timers.node_monitor_period + eviction_interval * (std::ssize(failed) + 1) +
         max_timeout;
}

}  // namespace

OutageObservation run_outage(Lab& lab, const api::Objects& before, const Outage& outage) {
  OutageRecorder recorder(lab.get_client(), before, outage.nodes, make_scaled_timers(lab.speed()));
  const auto wait_for = [&](const std::function<bool()>& is_done) {
    lab.control_plane().wait_until(
        "the outage", [&] { return is_done() || recorder.get_elapsed_time() >= outage.horizon; },
        outage.horizon + 1min);
  };
  set_nodes_failed(lab.get_client(), outage.nodes, true);
  if (outage.delete_after && *outage.delete_after < outage.horizon) {
    wait_for([&] { return recorder.get_elapsed_time() >= *outage.delete_after; });
    // At a high --speed the first taint is due only just before the deletion, and a slow lab must not reorder the two.
    wait_for([&] {
      return !recorder.is_taint_overdue(*outage.delete_after) ||
             recorder.get_elapsed_time() >= *outage.delete_after + 5s;
    });
    delete_nodes(lab.get_client(), outage.nodes);
    wait_for([&] { return !recorder.has_pods_on_failed_nodes(); });
  } else {
    const Time end = estimate_last_eviction(before, outage, make_scaled_timers(lab.speed()));
    wait_for([&] { return recorder.get_elapsed_time() >= end + recorder.get_lag(); });
  }
  lab.wait_until_stable([&recorder] { return recorder.has_only_eviction_loops(); });
  return recorder.finish_recording();
}

}  // namespace zonal::live::lab
