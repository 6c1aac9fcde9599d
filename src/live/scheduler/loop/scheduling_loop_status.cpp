// Updates each unbound pod's PodScheduled condition and nominatedNodeName with the result of its last attempt.
//
// An update is sent only if the status differs, with the last seen resourceVersion as a precondition, so it never
// modifies a bound pod.
#include "live/scheduler/log.h"
#include "live/scheduler/loop/scheduling_loop.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;

bool needs_status_update(const QueuedPodInfo& pod_info) {
  const bool is_reportable = pod_info.is_assumed() ? pod_info.state == QueueState::kUnconfirmed && pod_info.errors > 0
                                                   : pod_info.state != QueueState::kGated;
  return is_reportable && pod_info.attempts + (pod_info.state == QueueState::kUnsupported ? 1 : 0) > 0 &&
         !pod_info.desired_status.reason.empty() && pod_info.desired_status != pod_info.recorded_status &&
         !pod_info.status_update_in_flight;
}

}  // namespace

void SchedulingLoop::set_pod_condition(QueuedPodInfo& pod_info, std::string_view reason, std::string message) {
  pod_info.desired_status.reason = reason;
  pod_info.desired_status.message = std::move(message);
  enqueue_status_update(pod_info);
}

void SchedulingLoop::enqueue_status_update(QueuedPodInfo& pod_info) {
  if (!needs_status_update(pod_info) || std::exchange(pod_info.status_update_queued, true)) return;
  // Nominations are sent first, because the next leader needs them to avoid preempting twice.
  pod_info.desired_status.nominated != pod_info.recorded_status.nominated ? status_queue_.push_front(pod_info.get_key())
                                                                          : status_queue_.push_back(pod_info.get_key());
}

void SchedulingLoop::send_status_updates(TimePoint now) {
  for (; !status_queue_.empty() && status_updates_in_flight_ < max_writes_in_flight_ / 4 && now >= status_retry_at_;
       status_queue_.pop_front()) {
    QueuedPodInfo* pod_info = find_pod_info(status_queue_.front());
    if (pod_info == nullptr || !std::exchange(pod_info->status_update_queued, false) || !needs_status_update(*pod_info))
      continue;
    pod_info->status_update_in_flight = true;
    ++status_updates_in_flight_;
    send_request(make_status_request(pod_info->get_key(), pod_info->version, pod_info->desired_status,
                                     pod_info->recorded_status.reason.empty()),
                 *pod_info,
                 [this, key = pod_info->get_key(), arrival = pod_info->arrival_serial, sent_version = pod_info->version,
                  status = pod_info->desired_status](QueuedPodInfo*, const kube::Response& response) {
                   --status_updates_in_flight_;
                   if (QueuedPodInfo* current = find_pod_info(key);
                       current != nullptr && current->arrival_serial == arrival)
                     handle_status_response(*current, sent_version, status, response);
                 });
    if (pod_info->desired_status.message != pod_info->recorded_status.message)
      events_.emit(
          {Event::Reason::kFailedScheduling, pod_info->get_ref(), pod_info->profile, pod_info->desired_status.message});
  }
}

void SchedulingLoop::handle_status_response(QueuedPodInfo& pod_info, ResourceVersion sent_version,
                                            const PodScheduledStatus& status, const kube::Response& response) {
  pod_info.status_update_in_flight = false;
  if (response.is_ok()) {
    ResourceVersion version = sent_version;
    try {
      version = get_resource_version(JsonParser().parse(response.body));
    } catch (const api::InputError& error) {
      log_warning("cannot parse the response to a status update",
                  {{"pod", pod_info.get_key()}, {"error", error.what()}});
    }
    if (version >= pod_info.version) {
      pod_info.version = version;
      pod_info.recorded_status = status;
    }
  } else if (response.status == kube::kConflict || response.status == kube::kNotFound) {
    if (pod_info.version == sent_version) return;  // The watch will deliver the newer version.
  } else if (Clock::now() >= status_retry_at_) {
    status_retry_at_ = Clock::now() + 1s;
    log_warning("cannot update a pod's status", {{"pod", pod_info.get_key()}, {"error", response.format_error()}});
  }
  enqueue_status_update(pod_info);
}

}  // namespace zonal::live::scheduler
