#include "simulate/control_plane/clock.h"

#include <algorithm>

namespace zonal::simulate {

void Clock::schedule_event(Time delay, std::function<void()> action) {
  events_.push_back({now_ + delay, next_sequence_++, std::move(action)});
  std::push_heap(events_.begin(), events_.end());
}

void Clock::run_due_events() {
  while (has_due_event()) {
    std::pop_heap(events_.begin(), events_.end());
    const std::function<void()> action = std::move(events_.back().action);
    events_.pop_back();
    action();
  }
}

bool Clock::advance_to_next_event() {
  if (events_.empty() || (horizon_ && events_.front().at > start_ + *horizon_)) return false;
  now_ = events_.front().at;
  return true;
}

}  // namespace zonal::simulate
