// The scheduling queue: the state and order of the pods whose binding is not yet confirmed.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/abseil.h"
#include "live/scheduler/cache/cache.h"
#include "live/scheduler/loop/api_requests.h"
#include "live/scheduler/scheduler_mode.h"

namespace zonal::live::scheduler {

enum class QueueState : std::uint8_t {
  kNew,
  kGated,
  kUnsupported,  // The spec uses a feature that zonal does not support.
  kActive,
  kBackoff,        // After an error.
  kUnschedulable,  // The pod fits no node.
  kEvicting,       // The pod's victims are being deleted.
  // In the following states the pod is assumed: it counts on its node until the watch confirms the bind or the pod is
  // released.
  kAwaitingVolumes,
  kBinding,
  kUnconfirmed,  // The bind succeeded or has an unknown outcome.
};
inline constexpr std::size_t kQueueStateCount = 10;

// A WaitForFirstConsumer claim, and the volume requested for it.
struct PendingVolumeBinding {
  std::string claim;   // The claim's key.
  std::string volume;  // Empty if a new volume is provisioned.
};

struct QueuedPodInfo {
  SchedulerCache::PodEntry* pod = nullptr;
  std::shared_ptr<const api::Owner> owner;
  std::string_view profile;
  ResourceVersion version = 0;
  std::uint64_t arrival_serial = 0;
  std::uint64_t state_serial = 0;  // Changes on every state transition, to detect stale responses.
  std::int32_t priority = 0;
  std::int32_t attempts = 0;
  std::int32_t errors = 0;
  std::int32_t pending_evictions = 0;
  QueueState state = QueueState::kNew;
  bool awaits_update = false;  // A write was rejected because the pod had changed.
  bool status_update_queued = false;
  bool status_update_in_flight = false;
  TimePoint queued_at;
  TimePoint attempted_at;
  TimePoint due = kNever;
  TimePoint outcome_unknown_until;  // Until this time, a bind without a definite response may still succeed.
  schedule::Likeness likeness{};    // Valid in state kUnschedulable.
  PodScheduledStatus desired_status;
  PodScheduledStatus recorded_status;
  std::vector<PendingVolumeBinding> volumes;

  [[nodiscard]] PodId get_id() const { return pod->second.id; }
  [[nodiscard]] const std::string& get_key() const { return pod->first; }
  [[nodiscard]] PodRef get_ref() const { return {get_key(), std::string(pod->second.get_uid())}; }
  [[nodiscard]] bool is_assumed() const { return state >= QueueState::kAwaitingVolumes; }
};

// Equivalent unschedulable pods. One failed attempt, or one check after a cluster change, applies to the whole group.
struct UnschedulablePodGroup {
  absl::flat_hash_set<QueuedPodInfo*> pods;
  schedule::Obstacle obstacle;
  std::string message;
  std::uint64_t generation = 0;  // The cache generation at which `message` was computed.
  TimePoint unschedulable_since;
  TimePoint backoff_ends;
  bool outdated = false;  // The pods are still unschedulable, but `message` may be stale.
};

class SchedulingQueue {
 public:
  [[nodiscard]] QueuedPodInfo* find(const SchedulerCache::PodEntry* pod);
  QueuedPodInfo& add(SchedulerCache::PodEntry& pod, std::int32_t priority);
  void remove(QueuedPodInfo& pod_info);

  void set_state(QueuedPodInfo& pod_info, QueueState state, TimePoint due = kNever);
  UnschedulablePodGroup& add_unschedulable(QueuedPodInfo& pod_info, const schedule::Likeness& likeness);
  void activate_group(const UnschedulablePodGroup& group);  // Erases `group` when its last pod is activated.
  void activate_all_unschedulable();

  // Returns the active pod with the highest priority, then the earliest arrival; null if no pod is active.
  [[nodiscard]] QueuedPodInfo* peek_active() const { return active_.empty() ? nullptr : *active_.begin(); }
  [[nodiscard]] QueuedPodInfo* peek_earliest_due() const { return timed_.empty() ? nullptr : *timed_.begin(); }
  [[nodiscard]] std::size_t count_pods(QueueState state) const { return counts_[static_cast<std::size_t>(state)]; }
  [[nodiscard]] absl::node_hash_map<schedule::Likeness, UnschedulablePodGroup>& groups() { return groups_; }
  [[nodiscard]] std::vector<QueuedPodInfo*> get_pods_awaiting_volumes() const {
    return {awaiting_.begin(), awaiting_.end()};
  }

 private:
  struct ByPriority {
    bool operator()(const QueuedPodInfo* a, const QueuedPodInfo* b) const {
      return std::tie(b->priority, a->arrival_serial) < std::tie(a->priority, b->arrival_serial);
    }
  };
  struct ByDueTime {
    bool operator()(const QueuedPodInfo* a, const QueuedPodInfo* b) const {
      return std::tie(a->due, a->arrival_serial) < std::tie(b->due, b->arrival_serial);
    }
  };

  absl::node_hash_map<const SchedulerCache::PodEntry*, QueuedPodInfo> pod_infos_;
  std::set<QueuedPodInfo*, ByPriority> active_;
  std::set<QueuedPodInfo*, ByPriority> awaiting_;
  std::set<QueuedPodInfo*, ByDueTime> timed_;
  absl::node_hash_map<schedule::Likeness, UnschedulablePodGroup> groups_;
  std::array<std::size_t, kQueueStateCount> counts_{};
  std::uint64_t serial_ = 0;
};

}  // namespace zonal::live::scheduler
