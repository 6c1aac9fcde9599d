// Sends Events with a separate connection and rate limit, and defers them during a burst of binds.
#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "kube/client.h"
#include "live/scheduler/loop/api_requests.h"
#include "live/scheduler/metrics/metrics_server.h"

namespace zonal::live::scheduler {

// Thread-safe.
class EventRecorder {
 public:
  EventRecorder(const kube::ClientConfig& config, const kube::RequestLimits& limits, std::string instance,
                MetricsSink& metrics_sink);
  ~EventRecorder();

  void emit(Event event);  // Drops `event` if the queue is full.
  // While `is_deferred` is true, Events are delayed by up to 30 s so that other writes go first.
  void set_deferred(bool is_deferred);
  [[nodiscard]] bool is_idle() const;

 private:
  void send_pending_events();

  std::string instance_;
  MetricsSink& metrics_sink_;
  mutable std::mutex mutex_;
  std::deque<Event> pending_;
  int in_flight_ = 0;
  bool is_deferred_ = false;
  bool failing_ = false;
  kube::Client client_;  // Declared last, because its destructor runs the callbacks of pending requests.
};

}  // namespace zonal::live::scheduler
