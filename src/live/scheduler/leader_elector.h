// Leader election on a Lease with kube-scheduler's protocol, so that zonal and kube-scheduler can share one Lease.
//
// Clocks are never compared across processes. A candidate acquires the Lease after observing it unchanged for the lease
// duration, and a leader stops writing after the shorter renew deadline, measured from when it sent its last renewal.
#pragma once

#include <atomic>
#include <stop_token>
#include <string>

#include "kube/client.h"
#include "live/scheduler/metrics/metrics_server.h"
#include "live/scheduler/scheduler_mode.h"
#include "live/scheduler/scheduler_options.h"

namespace zonal::live::scheduler {

class LeaderElector {
 public:
  LeaderElector(kube::Client& client, LeaderElectionOptions election, std::string identity, MetricsSink& metrics_sink);

  // Blocks until this replica is the leader. Returns false if `stop` is requested first.
  bool acquire_lease(const std::stop_token& stop);
  // Renews the Lease until `stop` is requested or the Lease is lost.
  void run_renewal_loop(const std::stop_token& stop);
  // Lets another replica take over immediately. Call only if no write has an unknown outcome.
  void release_lease();

  // Thread-safe. Also returns false if the process was suspended past the renew deadline.
  [[nodiscard]] bool is_leader() const { return Clock::now() < held_until_.load(); }

 private:
  enum class AcquireResult : std::uint8_t { kAcquired, kHeldByOther, kUnknown };

  AcquireResult try_acquire_or_renew(const std::stop_token& stop);
  kube::Response write_lease(std::string_view holder, const std::stop_token& stop);
  kube::Response send_request(kube::Request request, const std::stop_token& stop);
  void publish_leader_metric();

  kube::Client& client_;
  LeaderElectionOptions election_;
  std::string identity_;
  MetricsSink& metrics_sink_;

  // The Lease's fields as last read or written.
  std::string version_;
  std::string holder_;
  std::string acquired_at_;
  int transitions_ = 0;
  TimePoint expires_;

  std::atomic<TimePoint> held_until_ = kImmediately;
};

}  // namespace zonal::live::scheduler
