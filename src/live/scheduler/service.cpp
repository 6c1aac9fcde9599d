#include "live/scheduler/service.h"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "live/scheduler/cache/cache_updater.h"
#include "live/scheduler/leader_elector.h"
#include "live/scheduler/log.h"
#include "live/scheduler/loop/scheduling_loop.h"
#include "live/scheduler/metrics/metrics.h"
#include "live/scheduler/shadow.h"

namespace zonal::live::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr auto kMaxSleep = 1s;
constexpr auto kShutdownTimeout = 5s;

std::string generate_identity() {
  std::array<char, 65> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

// One period of leadership. The cache is filled only after the replica becomes the leader, because only then is a list
// guaranteed to contain every bind of the previous leader.
class LeaderSession {
 public:
  LeaderSession(const SchedulerOptions& options, kube::Client& reader, MetricsSink& metrics_sink)
      : reader_(reader), metrics_sink_(metrics_sink), cache_(options.profiles, pool_, std::random_device()()) {}

  EventLoopState& loop_state() { return loop_state_; }
  SchedulerCache& cache() { return cache_; }

  // Runs `mode` until `stop` is requested, then waits for its pending writes while `can_drain` returns true. Returns
  // whether `mode` is quiescent.
  bool run_event_loop(SchedulerMode& mode, const std::stop_token& stop, const std::function<bool()>& can_drain) {
    CacheUpdater updater(reader_, pool_, loop_state_, cache_, mode, metrics_sink_);
    std::unique_lock lock(loop_state_.mutex);
    while (!stop.stop_requested()) {
      const TimePoint wakeup_time = loop_state_.wakeup_time = run_iteration(updater, mode);
      if (wakeup_time > Clock::now()) {
        loop_state_.wakeup.wait_until(lock, stop, wakeup_time, [&] { return loop_state_.wakeup_time < wakeup_time; });
      } else {
        sleep_unlocked(lock, 50us);
      }
    }
    metrics_sink_.set_ready(false);
    for (const TimePoint end = Clock::now() + kShutdownTimeout; can_drain() && Clock::now() < end;
         sleep_unlocked(lock, 10ms)) {
      if (mode.is_quiescent() && mode.flush_events()) break;
    }
    return mode.is_quiescent();
  }

 private:
  static void sleep_unlocked(std::unique_lock<std::mutex>& lock, std::chrono::microseconds time) {
    lock.unlock();
    std::this_thread::sleep_for(time);
    lock.lock();
  }

  // Returns the time of the next iteration.
  TimePoint run_iteration(CacheUpdater& updater, SchedulerMode& mode) {
    updater.refresh_cache();
    const TimePoint now = Clock::now();
    const bool is_synced = updater.is_synced();
    const auto nodes = std::int64_t{cache_.cluster().nodes().count()};
    const auto pods = static_cast<std::int64_t>(cache_.pod_count());
    if (!std::exchange(was_synced_, is_synced) && is_synced)
      log_info("cache synced with the cluster", {{"nodes", nodes}, {"pods", pods}});
    if (is_synced) mode.process_due_work(now);
    metrics_sink_.set_ready(is_synced);
    metrics_sink_.record(metrics::kCacheSize, static_cast<double>(nodes), {{"type", "nodes"}});
    metrics_sink_.record(metrics::kCacheSize, static_cast<double>(pods), {{"type", "pods"}});
    mode.publish_gauges();
    return std::min(now + kMaxSleep, is_synced ? mode.get_next_work_time() : kNever);
  }

  kube::Client& reader_;
  MetricsSink& metrics_sink_;
  api::Pool pool_;
  EventLoopState loop_state_;
  SchedulerCache cache_;
  bool was_synced_ = false;
};

std::int64_t run_shadow_mode(const SchedulerOptions& options, kube::Client& reader, MetricsSink& metrics_sink,
                             const std::stop_token& stop) {
  LeaderSession session(options, reader, metrics_sink);
  ShadowVerifier shadow(options, session.cache(), metrics_sink);
  session.run_event_loop(shadow, stop, [] { return false; });
  const auto [agreed, raced, unjudged, disagreed] = shadow.finish_verification();
  log_result("summary", {{"decisions", agreed + raced + unjudged + disagreed},
                         {"agreed", agreed},
                         {"raced", raced},
                         {"unjudged", unjudged},
                         {"disagreed", disagreed}});
  return disagreed;
}

void run_leader_mode(const SchedulerOptions& options, kube::Client& reader, MetricsSink& metrics_sink,
                     const std::stop_token& stop) {
  const std::string identity = generate_identity();
  const auto run_session = [&](const std::stop_token& end, const std::function<bool()>& may_write) {
    LeaderSession session(options, reader, metrics_sink);
    SchedulingLoop loop(options, reader.get_config(), may_write, identity, session.loop_state(), session.cache(),
                        metrics_sink);
    return session.run_event_loop(loop, end, may_write);
  };
  if (!options.election.enabled) {
    run_session(stop, [] { return true; });
    return;
  }
  // A replica that loses the Lease discards its state and becomes a standby, like a new process.
  for (LeaderElector elector(reader, options.election, identity, metrics_sink);
       !stop.stop_requested() && elector.acquire_lease(stop);) {
    std::stop_source end;
    const std::stop_callback on_stop(stop, [&] { end.request_stop(); });
    std::jthread renewal_thread([&](const std::stop_token& done) {
      elector.run_renewal_loop(done);
      end.request_stop();
    });
    const bool is_quiescent = run_session(end.get_token(), [&] { return elector.is_leader(); });
    renewal_thread = {};
    if (is_quiescent && stop.stop_requested()) elector.release_lease();
  }
}

}  // namespace

std::int64_t run_scheduler(const SchedulerOptions& options, const std::stop_token& stop) {
  // Each watch has a thread, and per-thread malloc arenas would each retain their peak memory.
  ::mallopt(M_ARENA_MAX, 1);
  std::signal(SIGPIPE, SIG_IGN);
  kube::ClientConfig config = kube::load_config(options.connection);
  // A scheduler runs close to the API server, and decompression would double the cost of a list.
  config.server.compress = false;
  const std::unique_ptr<MetricsSink> metrics_sink = open_metrics_sink(options.listen);
  kube::Client reader(config);
  for (const api::Profile& profile : options.profiles) {
    log_info(options.shadow ? "shadowing" : "scheduling",
             {{"schedulerName", profile.scheduler_name}, {"server", config.server.url}});
  }
  const std::int64_t disagreements = options.shadow ? run_shadow_mode(options, reader, *metrics_sink, stop)
                                                    : (run_leader_mode(options, reader, *metrics_sink, stop), 0);
  log_info("stopped");
  return disagreements;
}

}  // namespace zonal::live::scheduler
