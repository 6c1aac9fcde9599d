#include "live/scheduler/loop/event_recorder.h"

#include "live/scheduler/log.h"
#include "live/scheduler/metrics/metrics.h"

namespace zonal::live::scheduler {
namespace {

constexpr std::size_t kMaxPendingEvents = 20'000;
constexpr int kMaxEventsInFlight = 48;
constexpr std::chrono::seconds kMaxEventDelay{30};

}  // namespace

EventRecorder::EventRecorder(const kube::ClientConfig& config, const kube::RequestLimits& limits, std::string instance,
                             MetricsSink& metrics_sink)
    : instance_(std::move(instance)), metrics_sink_(metrics_sink), client_(config, limits) {}

EventRecorder::~EventRecorder() {
  const std::scoped_lock lock(mutex_);
  pending_.clear();
  failing_ = true;
}

void EventRecorder::emit(Event event) {
  const std::scoped_lock lock(mutex_);
  if (pending_.size() == kMaxPendingEvents) return metrics_sink_.record(metrics::kEvents, 1, {{"result", "dropped"}});
  pending_.push_back(std::move(event));
  send_pending_events();
}

void EventRecorder::set_deferred(bool is_deferred) {
  const std::scoped_lock lock(mutex_);
  is_deferred_ = is_deferred;
  send_pending_events();
}

bool EventRecorder::is_idle() const {
  const std::scoped_lock lock(mutex_);
  return in_flight_ == 0 && pending_.empty();
}

void EventRecorder::send_pending_events() {
  const auto should_defer = [this] {
    return is_deferred_ && pending_.size() < kMaxPendingEvents * 3 / 4 &&
           std::chrono::system_clock::now() < pending_.front().time + kMaxEventDelay;
  };
  for (; !pending_.empty() && in_flight_ < kMaxEventsInFlight && !should_defer(); pending_.pop_front()) {
    ++in_flight_;
    client_.send(make_event_request(pending_.front(), instance_), [this](const kube::Response& response) {
      metrics_sink_.record(metrics::kEvents, 1, {{"result", response.is_ok() ? "sent" : "failed"}});
      const std::scoped_lock lock(mutex_);
      if (!std::exchange(failing_, !response.is_ok()) && failing_)
        log_warning("cannot record Events", {{"error", response.format_error()}});
      --in_flight_;
      send_pending_events();
    });
  }
}

}  // namespace zonal::live::scheduler
