// Virtual time and its timers. The clock jumps from one event to the next.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "base/random.h"
#include "base/time.h"

namespace zonal::simulate {

// Uniform in [0, `limit`]. Draws no random number if `limit` is zero.
[[nodiscard]] inline Time get_random_delay(Random& random, Time limit) {
  return limit == Time{} ? limit : Time(random.next_below(limit.count() + 1));
}

class Clock {
 public:
  explicit Clock(Time start) : start_(start), now_(start) {}

  [[nodiscard]] Time get_current_time() const { return now_; }
  [[nodiscard]] Time get_elapsed_time() const { return now_ - start_; }
  // The clock does not advance to an event that is more than `horizon` after the start.
  void set_horizon(std::optional<Time> horizon) { horizon_ = horizon; }
  [[nodiscard]] bool has_horizon() const { return horizon_.has_value(); }

  // Events with the same time run in the order in which they were scheduled.
  void schedule_event(Time delay, std::function<void()> action);
  [[nodiscard]] bool has_events() const { return !events_.empty(); }
  [[nodiscard]] bool has_due_event() const { return has_events() && events_.front().at <= now_; }
  void run_due_events();         // Includes the events that they schedule with no delay.
  bool advance_to_next_event();  // Returns false if no event is within the horizon.

 private:
  struct Event {
    Time at;
    std::uint64_t sequence;
    std::function<void()> action;
    bool operator<(const Event& other) const { return std::tie(at, sequence) > std::tie(other.at, other.sequence); }
  };

  Time start_;
  Time now_;
  std::optional<Time> horizon_;
  std::vector<Event> events_;  // A heap with the earliest event first.
  std::uint64_t next_sequence_ = 0;
};

}  // namespace zonal::simulate
