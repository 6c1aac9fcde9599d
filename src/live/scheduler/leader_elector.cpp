#include "live/scheduler/leader_elector.h"

#include "base/json_writer.h"
#include "kube/watch.h"
#include "live/scheduler/log.h"
#include "live/scheduler/metrics/metrics.h"

namespace zonal::live::scheduler {

using namespace std::chrono_literals;

LeaderElector::LeaderElector(kube::Client& client, LeaderElectionOptions election, std::string identity,
                             MetricsSink& metrics_sink)
    : client_(client), election_(std::move(election)), identity_(std::move(identity)), metrics_sink_(metrics_sink) {}

bool LeaderElector::acquire_lease(const std::stop_token& stop) {
  std::string logged_holder;
  do {
    const AcquireResult outcome = try_acquire_or_renew(stop);
    publish_leader_metric();
    // A standby reports ready; otherwise a rolling update could never replace the leader.
    metrics_sink_.set_ready(outcome == AcquireResult::kHeldByOther);
    if (outcome == AcquireResult::kAcquired) {
      log_info("leading", {{"lease", election_.ns + "/" + election_.name}, {"identity", identity_}});
      return true;
    }
    if (outcome == AcquireResult::kHeldByOther && std::exchange(logged_holder, holder_) != holder_)
      log_info("standing by", {{"leader", holder_}});
  } while (kube::sleep_for(std::min<std::chrono::milliseconds>(election_.retry_period, 30s), stop));
  return false;
}

void LeaderElector::run_renewal_loop(const std::stop_token& stop) {
  while (kube::sleep_for(election_.retry_period, stop)) {
    if (is_leader() && try_acquire_or_renew(stop) != AcquireResult::kHeldByOther && is_leader()) continue;
    held_until_ = kImmediately;
    publish_leader_metric();
    log_warning("lost the Lease", {{"lease", election_.ns + "/" + election_.name}});
    return;
  }
}

void LeaderElector::release_lease() {
  // A cancelled renewal may have been applied, so the resourceVersion is read again.
  if (is_leader() && try_acquire_or_renew({}) == AcquireResult::kAcquired && write_lease({}, {}).is_ok())
    log_info("released the Lease");
  held_until_ = kImmediately;
}

LeaderElector::AcquireResult LeaderElector::try_acquire_or_renew(const std::stop_token& stop) {
  const TimePoint start_time = Clock::now();
  kube::Response response =
      send_request(kube::Request::make_get(kube::get_resource("Lease").get_path(election_.ns, election_.name)), stop);
  JsonParser parser;
  try {
    if (response.is_ok()) {
      const Json lease = parser.parse(response.body);
      const Json spec = lease["spec"];
      if (std::exchange(version_, lease["metadata"]["resourceVersion"].get_string()) != version_)
        expires_ = Clock::now() + std::chrono::seconds(spec["leaseDurationSeconds"].get_int32());
      holder_ = spec["holderIdentity"].get_view();
      acquired_at_ = spec["acquireTime"].get_view();
      transitions_ = spec["leaseTransitions"].get_int32();
    } else if (response.status == kube::kNotFound) {
      version_.clear();  // The holder of a deleted Lease remains the leader until the Lease would have expired.
    }
    if (response.is_ok() || response.status == kube::kNotFound) {
      if (!holder_.empty() && holder_ != identity_ && start_time < expires_) return AcquireResult::kHeldByOther;
      response = write_lease(identity_, stop);
    }
    if (response.is_ok()) {
      version_ = parser.parse(response.body)["metadata"]["resourceVersion"].get_view();
      held_until_ = start_time + election_.renew_deadline;
      return AcquireResult::kAcquired;
    }
  } catch (const api::InputError& error) {
    response = {.failure = std::string("the response is not from an API server: ") + error.what()};
  }
  if (response.status != kube::kConflict && !stop.stop_requested())
    log_warning("cannot reach the Lease", {{"error", response.format_error()}});
  return AcquireResult::kUnknown;
}

kube::Response LeaderElector::write_lease(std::string_view holder, const std::stop_token& stop) {
  const std::string now = format_timestamp();
  const bool holder_changes = holder != holder_ || acquired_at_.empty();
  JsonWriter out;
  out.begin_object().write_key("metadata").begin_object().write_field("name", election_.name);
  out.write_field("resourceVersion", version_)
      .end_object()
      .write_key("spec")
      .begin_object()
      .write_field("holderIdentity", holder);
  out.write_field("leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(election_.lease_duration).count());
  out.write_field("acquireTime", holder_changes ? now : acquired_at_).write_field("renewTime", now);
  out.write_field("leaseTransitions", transitions_ + (holder_changes && !holder.empty() && !version_.empty() ? 1 : 0));
  std::string body = out.end_object().end_object().take_text();
  const kube::Resource leases = kube::get_resource("Lease");
  return send_request(version_.empty()
                          ? kube::Request::make_create(leases.get_path(election_.ns), std::move(body))
                          : kube::Request::make_update(leases.get_path(election_.ns, election_.name), std::move(body)),
                      stop);
}

kube::Response LeaderElector::send_request(kube::Request request, const std::stop_token& stop) {
  request.timeout = std::min<std::chrono::milliseconds>(election_.renew_deadline / 2, 10s);
  request.throttled = false;
  request.stop = stop;
  return client_.send_and_wait(std::move(request));
}

void LeaderElector::publish_leader_metric() {
  metrics_sink_.record(metrics::kLeader, is_leader() ? 1 : 0, {{"name", election_.name}});
}

}  // namespace zonal::live::scheduler
