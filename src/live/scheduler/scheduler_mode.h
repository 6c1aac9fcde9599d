// The interface shared by the scheduling loop and shadow mode: each receives cluster updates and requests a time for
// its next work.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "live/scheduler/cache/update.h"

namespace zonal::live::scheduler {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
inline constexpr TimePoint kImmediately{};
inline constexpr TimePoint kNever = TimePoint::max();

// `mutex` guards the cache and the SchedulerMode. Watch and response threads lock it to apply their own update, and
// wake the scheduling thread only if work becomes due earlier, so most events cause no context switch.
struct EventLoopState {
  std::mutex mutex;
  std::condition_variable_any wakeup;
  TimePoint wakeup_time = kImmediately;  // When the scheduling thread next wakes.

  void schedule_wakeup(TimePoint time) {
    if (time >= wakeup_time) return;
    wakeup_time = time;
    wakeup.notify_one();
  }
};

// Every method is called with EventLoopState::mutex held.
class SchedulerMode {
 public:
  virtual ~SchedulerMode() = default;

  virtual void on_update(const ObjectUpdate& update) = 0;  // Must apply `update` to the cache.
  virtual void on_rebuild() = 0;                           // Called after the cache's ids have changed.
  // Performs a few milliseconds of the work that is due at `now`. The cache is synced and refreshed.
  virtual void process_due_work(TimePoint now) = 0;
  [[nodiscard]] virtual TimePoint get_next_work_time() const = 0;
  virtual void publish_gauges() {}
  // Whether the outcome of every write is known, so that another replica can take over immediately.
  [[nodiscard]] virtual bool is_quiescent() const { return true; }
  virtual bool flush_events() { return true; }  // Sends the pending Events. Returns true once none remain.
};

}  // namespace zonal::live::scheduler
