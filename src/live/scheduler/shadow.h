// Shadow mode: verifies another scheduler's binds against zonal's filters, without writing to the cluster.
//
// A bind is observed after it was decided, and binds can be reordered. So a filter failure is reported only if it also
// held before each change that the other scheduler may have missed, and still holds after the changes that it may have
// seen first: its own binds in flight, and events that other watches deliver late.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "base/abseil.h"
#include "live/scheduler/cache/cache.h"
#include "live/scheduler/metrics/metrics_server.h"
#include "live/scheduler/scheduler_mode.h"
#include "live/scheduler/scheduler_options.h"

namespace zonal::live::scheduler {

struct ShadowCounts {
  std::int64_t agreed = 0;
  std::int64_t raced = 0;  // Valid only in a state that preceded the arrival of the bind.
  std::int64_t unjudged = 0;
  std::int64_t disagreed = 0;
};

class ShadowVerifier final : public SchedulerMode {
 public:
  ShadowVerifier(const SchedulerOptions& options, SchedulerCache& cache, MetricsSink& metrics_sink);

  void on_update(const ObjectUpdate& update) override;
  void on_rebuild() override;
  void process_due_work(TimePoint now) override;
  [[nodiscard]] TimePoint get_next_work_time() const override;

  [[nodiscard]] ShadowCounts finish_verification();  // Records the verdicts of the bindings that are still unverified.

 private:
  struct FilterFailure {
    api::Plugin plugin;
    std::string reason;
    bool is_prefilter = false;  // The pod failed before the filters ran, so other failures are unknown.
    bool operator==(const FilterFailure&) const = default;
  };
  using PluginFilter = std::function<bool(api::Plugin)>;

  struct UnverifiedBinding {
    api::Shared<api::Pod> pod;  // The pod after binding.
    TimePoint pending_since;
    TimePoint bound_at;
    TimePoint due;
    std::vector<FilterFailure> failures;
    bool raced = false;
  };
  struct PendingPod {
    TimePoint since;
    bool may_await_volumes = false;
  };
  // The state of a bound pod or a node before a change.
  struct HistoryEntry {
    TimePoint until;
    cluster::Pod pod;
    NodeId node = NodeId::kNone;
    cluster::Node node_row;
  };

  void on_pod_update(const ObjectUpdate& update);
  void on_other_update(const ObjectUpdate& update);
  void verify_binding(const api::Shared<api::Pod>& pod, TimePoint pending_since);
  void recheck_bindings(const std::function<PluginFilter(const UnverifiedBinding&)>& get_plugin_filter);
  void evaluate_binding(UnverifiedBinding& binding, const PluginFilter& can_clear);
  void check_earlier_states(UnverifiedBinding& binding, PodId id, NodeId node, const PluginFilter& can_clear);
  bool clear_resolved_failures(UnverifiedBinding& binding, PodId id, NodeId node, const PluginFilter& can_clear);
  [[nodiscard]] std::vector<FilterFailure> find_filter_failures(PodId id, NodeId node);
  void record_verdict(const UnverifiedBinding& binding);
  void increment_count(std::int64_t ShadowCounts::* verdict, std::string_view name);
  void add_history_entry(HistoryEntry entry);

  const SchedulerOptions& options_;
  SchedulerCache& cache_;
  MetricsSink& metrics_sink_;
  ShadowCounts counts_;
  absl::flat_hash_map<std::string, PendingPod> pending_pods_;
  std::list<UnverifiedBinding> unverified_;
  std::deque<HistoryEntry> history_;
  TimePoint history_truncated_at_;  // Time of the newest change that was dropped from `history_`.
};

}  // namespace zonal::live::scheduler
